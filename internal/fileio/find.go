package fileio

import (
	"os"
	"path/filepath"
	"strings"
)

// Find returns the files with an extension that lie below a folder, in order, and the
// folders that it looked in. It follows links, each folder once, and passes over hidden
// folders. A path that is no folder stands for itself.
func Find(path, extension string) (files, folders []string, err error) {
	return find(path, search{
		takes:  func(name string) bool { return filepath.Ext(name) == extension },
		enters: func(name string) bool { return !strings.HasPrefix(name, ".") },
	})
}

// FindAll is Find for files of any name. Of hidden folders it passes over only Git's,
// since libtool builds in one.
func FindAll(path string) (files, folders []string, err error) {
	return find(path, search{
		takes:  func(string) bool { return true },
		enters: func(name string) bool { return name != ".git" },
	})
}

func find(path string, s search) (files, folders []string, err error) {
	if !IsFolder(path) {
		return []string{path}, nil, nil
	}
	s.seen = map[string]bool{}
	err = s.folder(path)
	return s.files, s.folders, err
}

type search struct {
	takes, enters  func(name string) bool // of a file, and of a folder
	seen           map[string]bool        // by absolute path, with links resolved
	files, folders []string
}

func (s *search) folder(path string) error {
	resolved, _ := filepath.EvalSymlinks(path) // reading the folder reports what is wrong with it
	resolved, _ = filepath.Abs(resolved)
	if s.seen[resolved] {
		return nil
	}
	s.seen[resolved] = true
	s.folders = append(s.folders, path)
	entries, err := os.ReadDir(path)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		inner := filepath.Join(path, entry.Name())
		switch {
		case entry.Type().IsRegular() || !IsFolder(inner):
			if s.takes(entry.Name()) {
				s.files = append(s.files, inner)
			}
		case s.enters(entry.Name()):
			if err := s.folder(inner); err != nil {
				return err
			}
		}
	}
	return nil
}

// IsFolder reports whether path leads to a folder.
func IsFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
