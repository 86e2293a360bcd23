package pgotest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// The go command reuses a passed test's result while the files and variables that the test
// process looked at are unchanged. It misses what only a subprocess reads, which here is
// everything, and ignores paths that do not start with the module's folder. Either would pass
// a gate that should fail. So this process looks at every input itself, by a path that starts
// in the package's folder and leaves it through "..".

// packageDir is where go test started the process.
var packageDir, _ = os.Getwd()

// notice looks at a file, by its own name and by that of whatever it links to.
func notice(path string) {
	base, _ := filepath.EvalSymlinks(packageDir)
	absolute, _ := filepath.Abs(path)
	target, _ := filepath.EvalSymlinks(absolute)
	for _, name := range []string{absolute, target} {
		if relative, err := filepath.Rel(base, name); err == nil {
			_, _ = os.Stat(packageDir + string(filepath.Separator) + relative) // Join would clean the ".." away
		}
	}
	_, _ = os.Stat(path)
}

// watchGolden ties the test's cached result to a golden, and to the inputs that it names.
func watchGolden(path string) {
	notice(path)
	// A relative input lies beside the golden or, if that is a link, perhaps beside its target.
	folder, _ := filepath.EvalSymlinks(filepath.Dir(path))
	target, _ := filepath.EvalSymlinks(path)
	for _, input := range otherInputs(readGolden(path)) {
		if filepath.IsAbs(input) {
			watchTree(input)
		} else {
			watchTree(filepath.Join(folder, input))
			watchTree(filepath.Join(filepath.Dir(target), input))
		}
	}
}

// watchTree ties it to a file, or to all that lies below a folder.
func watchTree(root string) {
	_ = filepath.WalkDir(root, func(path string, _ fs.DirEntry, _ error) error {
		notice(path) // even one that is missing, since it may appear
		return nil
	})
}

// watchBuildVariables ties it to the variables that change what go build makes.
func watchBuildVariables() {
	for _, name := range []string{"GOFLAGS", "GOWORK", "GOEXPERIMENT", "GOTOOLCHAIN", "GOAMD64", "GOARM64", "CGO_ENABLED"} {
		_ = os.Getenv(name)
	}
}

// watchSource ties it to all that a main package is built from with these flags.
func watchSource(goTool goCommand, flags []string, mainPackage string) error {
	const fields = "-json=Name,Dir,Standard,DepOnly,Module,GoFiles,CgoFiles,CFiles,CXXFiles,HFiles,SFiles,SysoFiles,EmbedFiles"
	args := append([]string{"list", "-buildvcs=false", "-deps", fields}, flags...)
	output, err := goTool.run(append(args, mainPackage)...)
	if err != nil {
		return err
	}
	for decoder := json.NewDecoder(bytes.NewReader(output)); decoder.More(); {
		var p listedPackage
		if err := decoder.Decode(&p); err != nil {
			return fmt.Errorf("reading the output of go list: %w", err)
		}
		if !p.DepOnly && p.Name != "main" {
			return fmt.Errorf("found package %s, want a main package", printable(p.Name))
		}
		if !p.isFixed() {
			p.watch()
		}
	}
	workspace, err := goTool.run("env", "GOWORK")
	if path := strings.TrimSpace(string(workspace)); filepath.IsAbs(path) {
		notice(path)
	}
	return err
}

// A listedPackage is what go list says of a package.
type listedPackage struct {
	Name, Dir         string
	Standard, DepOnly bool
	Module            *module

	GoFiles, CgoFiles, CFiles, CXXFiles, HFiles, SFiles, SysoFiles, EmbedFiles []string
}

// isFixed reports whether the package comes with Go or from a download, and so changes only with a go.mod.
func (p *listedPackage) isFixed() bool {
	m := p.Module
	return p.Standard || m != nil && m.GoMod != "" && m.Version != "" && (m.Replace == nil || m.Replace.Version != "")
}

func (p *listedPackage) watch() {
	notice(p.Dir) // its time changes when a file is added
	for _, names := range [][]string{p.GoFiles, p.CgoFiles, p.CFiles, p.CXXFiles, p.HFiles, p.SFiles, p.SysoFiles, p.EmbedFiles} {
		for _, name := range names {
			notice(filepath.Join(p.Dir, name))
		}
	}
	if p.Module != nil && p.Module.GoMod != "" {
		notice(p.Module.GoMod)
	}
}
