package workload

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/snapshot"
)

// A Project says which binaries are the user's own.
type Project struct{ places []place }

// A place is a binary, or a folder of them.
type place struct {
	// given is how the user reaches it. A link such as build or libz.so stays, while its target changes.
	given  string
	target string
}

// Around returns the project of the working directory: all that lies below it or in its repository.
// The links in those two folders count, since a build folder often lies elsewhere. So does the program,
// if a path within the project leads to it.
func Around(program string) *Project {
	wd := fileio.RealPath(".")
	roots := []string{wd}
	if checkout := fileio.Checkout(wd); checkout != "" && checkout != wd {
		roots = append(roots, checkout)
	}
	p := &Project{}
	p.Add(roots...)
	program, _ = filepath.Abs(program)
	for _, root := range roots {
		var links []string
		entries, _ := os.ReadDir(root) // a folder that cannot be listed has no links to go by
		for _, entry := range entries {
			if path := filepath.Join(root, entry.Name()); entry.Type()&fs.ModeSymlink != 0 && fileio.IsFolder(path) {
				links = append(links, path)
			}
		}
		if fileio.IsBelow(root, program) {
			links = append(links, program)
		}
		for _, link := range links {
			if target := fileio.RealPath(link); systemFolderOf(target) == "" && !fileio.IsBelow(target, root) {
				p.Add(link)
			}
		}
	}
	return p
}

// OfBuild returns the project that [Around] does, with a program and what is built or installed beside it.
func OfBuild(program string) *Project {
	p := &Project{}
	p.Add(program)
	folder := filepath.Dir(fileio.RealPath(program))
	if filepath.Base(folder) == "bin" { // whose libraries lie in ../lib
		folder = filepath.Dir(folder)
	}
	p.places = append(p.places, Around(program).places...)
	if systemFolderOf(folder) == "" {
		p.Add(folder)
	}
	return p
}

// Only returns the project that has just these binaries, and those below these folders.
func Only(paths []string) (*Project, error) {
	p := &Project{}
	p.Add(paths...)
	for _, at := range p.places {
		entries, _ := os.ReadDir(filepath.Dir(at.target))
		isAnotherVersion := func(e fs.DirEntry) bool { return at.isVersionOf(filepath.Join(filepath.Dir(at.target), e.Name())) }
		if _, err := os.Stat(at.target); err != nil && !slices.ContainsFunc(entries, isAnotherVersion) {
			return nil, fmt.Errorf("%s: %w; build it, or name another with --binary", at.given, fs.ErrNotExist)
		}
	}
	return p, nil
}

// Add makes more binaries and folders the project's. A binary that is not there stands for its other versions.
func (p *Project) Add(paths ...string) {
	for _, path := range paths {
		p.places = append(p.places, place{path, fileio.RealPath(path)})
	}
}

// find returns the path by which the project has a file, if it does. One below the working
// directory or in its repository starts at that directory.
func (p *Project) find(file string) (path string, has bool) {
	path, has = p.reach(file)
	wd := fileio.RealPath(".")
	if near, err := filepath.Rel(wd, path); err == nil && fileio.IsBelow(cmp.Or(fileio.Checkout(wd), wd), path) {
		path = near
	}
	return path, has
}

func (p *Project) reach(file string) (path string, has bool) {
	file = fileio.RealPath(file)
	system := systemFolderOf(file)
	for _, at := range p.places {
		// A container's working directory is often /, which must not make the C library the project's.
		if fileio.IsBelow(at.target, file) && (system == "" || fileio.IsBelow(system, at.target)) {
			inside, _ := filepath.Rel(at.target, file)
			if inside == "." {
				return at.given, true
			}
			return filepath.Join(at.given, inside), true
		}
	}
	for _, at := range p.places {
		if _, err := os.Stat(at.target); err != nil && at.isVersionOf(file) {
			return filepath.Join(filepath.Dir(at.given), filepath.Base(file)), true
		}
	}
	return "", false
}

func (at place) isVersionOf(file string) bool {
	return snapshot.Unversioned(filepath.ToSlash(at.target)) == snapshot.Unversioned(filepath.ToSlash(file))
}

var systemFolders = []string{
	"/bin", "/sbin", "/lib", "/lib32", "/lib64",
	"/usr/bin", "/usr/sbin", "/usr/lib", "/usr/lib32", "/usr/lib64", "/usr/libexec", "/usr/local/bin", "/usr/local/lib",
}

// systemFolderOf returns the folder of installed programs or libraries that a real path lies in, if there is one.
func systemFolderOf(path string) string {
	for _, folder := range systemFolders {
		if fileio.IsBelow(folder, path) {
			return folder
		}
	}
	return ""
}
