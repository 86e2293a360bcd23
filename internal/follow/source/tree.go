// Package source reads a Go project at one point of its history, as far as a CPU profile can
// speak of it: its modules, their functions, and each function's lines and calls.
//
// A [Tree] is a folder or a commit. [Open] reads its go.mod, and gives the [Module] of each package.
// Files are read and parsed only on demand. Nothing is built, so the code need not compile.
package source

import (
	"os"
	"path/filepath"
)

// A Tree holds files. Its names have slashes, and start in the main module's folder, which they may leave by "..".
type Tree interface {
	ReadFile(name string) ([]byte, error)
	// List returns the names in a folder, sorted, and nothing if there is no such folder.
	List(dir string) (files, folders []string)
	// Describe returns a file's name as a user knows it.
	Describe(name string) string
}

// A Folder is the Tree at a path on disk.
type Folder string

// ReadFile implements [Tree].
func (f Folder) ReadFile(name string) ([]byte, error) { return os.ReadFile(f.Describe(name)) }

// Describe implements [Tree].
func (f Folder) Describe(name string) string {
	return filepath.Join(string(f), filepath.FromSlash(name))
}

// List implements [Tree]. As for the go command, a link to a folder is no folder.
func (f Folder) List(dir string) (files, folders []string) {
	entries, _ := os.ReadDir(f.Describe(dir)) // what cannot be listed holds no source
	for _, entry := range entries {
		if entry.IsDir() {
			folders = append(folders, entry.Name())
		} else {
			files = append(files, entry.Name())
		}
	}
	return files, folders
}
