package input

import (
	"os"
	"path/filepath"
	"strings"
)

// Find returns the files with an extension that lie below a folder, in order, and the
// folders that it looked in. It follows links, each folder once, and passes over hidden
// folders. A path that is no folder stands for itself.
func Find(path, extension string) (files, folders []string, err error) {
	if !isFolder(path) {
		return []string{path}, nil, nil
	}
	seen := map[string]bool{}
	var search func(folder string) error
	search = func(folder string) error {
		resolved, _ := filepath.EvalSymlinks(folder)
		if resolved, _ = filepath.Abs(resolved); seen[resolved] {
			return nil
		}
		seen[resolved], folders = true, append(folders, folder)
		entries, err := os.ReadDir(folder)
		for _, entry := range entries {
			switch inner := filepath.Join(folder, entry.Name()); {
			case err != nil:
			case entry.Type().IsRegular() || !isFolder(inner):
				if filepath.Ext(inner) == extension {
					files = append(files, inner)
				}
			case !strings.HasPrefix(entry.Name(), "."):
				err = search(inner)
			}
		}
		return err
	}
	err = search(path)
	return files, folders, err
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
