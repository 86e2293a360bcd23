package fileio

import (
	"os"
	"path/filepath"
)

// RealPath returns an absolute path without links, as far as the file's folder exists.
func RealPath(path string) string {
	path, _ = filepath.Abs(path) // fails only without a working directory
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	if dir, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil {
		return filepath.Join(dir, filepath.Base(path))
	}
	return path
}

// IsBelow reports whether a path is the folder's own, or leads into it. It follows no link.
func IsBelow(folder, path string) bool {
	inside, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(inside)
}

// Checkout returns the nearest folder with a .git, from an absolute one upwards. It is empty if there is none.
func Checkout(dir string) string {
	for ; ; dir = filepath.Dir(dir) {
		// A submodule has a file of that name, and so has a linked work tree.
		if _, err := os.Stat(filepath.Join(dir, ".git")); err == nil {
			return dir
		}
		if dir == filepath.Dir(dir) {
			return ""
		}
	}
}
