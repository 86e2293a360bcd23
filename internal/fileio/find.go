package fileio

import (
	"os"
	"path/filepath"
	"strings"
)

// Find returns the files with an extension that lie below a folder, in order, and the folders that
// it looked in. It follows links, each folder once. Of hidden folders it passes over only Git's,
// since goldens are kept in some and libtool builds in one. A path that is no folder stands for itself.
func Find(path, extension string) (files, folders []string, err error) {
	if !IsFolder(path) {
		return []string{path}, nil, nil
	}
	s := search{extension: extension, seen: map[string]bool{}}
	err = s.folder(path)
	return s.files, s.folders, err
}

// FindAll is Find for files of any name.
func FindAll(path string) (files, folders []string, err error) { return Find(path, "") }

type search struct {
	extension      string
	seen           map[string]bool // by absolute path, with links resolved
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
			if strings.HasSuffix(entry.Name(), s.extension) {
				s.files = append(s.files, inner)
			}
		case entry.Name() != ".git":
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
