package gatetest

import (
	"io/fs"
	"os"
	"path/filepath"

	"github.com/pgogate/pgogate/gate"
	"github.com/pgogate/pgogate/golden"
	"github.com/pgogate/pgogate/internal/api"
	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/tracer"
)

// The go command reuses a passed test's result while the files that the test process
// looked at are unchanged. It misses files that only a subprocess reads, and ignores
// paths that do not start with the module's folder, which is where build output
// usually lies. Either would pass a gate that should fail. So this process looks at
// every input itself, by a path that starts in the package's folder and leaves it
// through "..".

// packageDir is where go test started the process.
var packageDir, _ = os.Getwd()

// watch ties the test's cached result to a file or folder, and to the inputs of any golden there.
func watch(path string) {
	files, folders, _ := fileio.Find(path, golden.Extension)
	for _, folder := range folders {
		notice(folder) // its time changes when a golden is added
	}
	for _, file := range files {
		watchGolden(file)
	}
}

func watchGolden(path string) {
	if info := notice(path); info == nil || !info.Mode().IsRegular() {
		return
	}
	file, err := golden.Read(path)
	if err != nil {
		return
	}
	dir, _ := filepath.EvalSymlinks(filepath.Dir(path))
	target, _ := filepath.EvalSymlinks(path)
	for _, s := range file.Settings {
		if filepath.IsAbs(s.Value) {
			watchInput(s.Value)
		} else {
			watchInput(filepath.Join(dir, s.Value))
			watchInput(filepath.Join(filepath.Dir(target), s.Value))
		}
	}
}

// watchInputs ties it to some inputs.
func watchInputs(in gate.Inputs) {
	for _, path := range api.Files(in) {
		watchInput(path)
	}
	if cmd := in.Command; cmd != nil {
		notice(tracer.Program(cmd))
		for _, arg := range cmd.Args {
			if !filepath.IsAbs(arg) {
				arg = filepath.Join(cmd.Dir, arg)
			}
			notice(arg) // which may be the workload's input
		}
	}
}

// watchBinaries ties it to the binaries that a command ran.
func watchBinaries(r *gate.Result) {
	for _, b := range r.Binaries {
		if b.Ran {
			notice(b.File)
		}
	}
}

// watchInput also sees to all that lies below a folder.
func watchInput(path string) {
	files, folders, _ := fileio.FindAll(path)
	for _, name := range append(files, folders...) {
		notice(name)
	}
}

// notice looks at a file, by its own name and by that of whatever it links to.
func notice(path string) fs.FileInfo {
	base, _ := filepath.EvalSymlinks(packageDir)
	absolute, _ := filepath.Abs(path)
	target, _ := filepath.EvalSymlinks(absolute)
	for _, name := range []string{absolute, target} {
		if relative, err := filepath.Rel(base, name); err == nil {
			_, _ = os.Stat(packageDir + string(filepath.Separator) + relative) // Join would clean the ".." away
		}
	}
	info, _ := os.Stat(path)
	return info
}
