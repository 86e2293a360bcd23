package workload

import (
	"debug/elf"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pgogate/pgogate/internal/fileio"
)

// OwnLibraries returns the names of the project's shared libraries that a binary asks the loader for.
// It runs nothing, so it misses plugins. A file that cannot be read has none.
func OwnLibraries(binary string) (names []string) {
	if info, err := os.Stat(binary); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	f, err := elf.Open(binary)
	if err != nil {
		return nil
	}
	defer func() { _ = f.Close() }()
	needed, _ := f.DynString(elf.DT_NEEDED)
	runPath, _ := f.DynString(elf.DT_RUNPATH)
	rPath, _ := f.DynString(elf.DT_RPATH)
	origin := filepath.Dir(fileio.RealPath(binary))
	search := strings.Join(slices.Concat(runPath, rPath, []string{os.Getenv("LD_LIBRARY_PATH"), origin}), ":")
	search = strings.NewReplacer("$ORIGIN", origin, "${ORIGIN}", origin).Replace(search)

	project := Around(binary)
	for _, name := range needed {
		isOwn := func(folder string) bool {
			path := name
			if filepath.Base(name) == name { // the loader searches only for a bare name
				path = filepath.Join(folder, name)
			}
			_, has := project.find(path)
			_, err := os.Stat(path)
			return has && err == nil
		}
		if slices.ContainsFunc(strings.Split(search, ":"), isOwn) {
			names = append(names, filepath.Base(name))
		}
	}
	return names
}
