package perf

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/pgogate/pgogate/internal/fileio"
)

// headName is the file of a directory of recordings that has the header. The records of
// perf's threads are beside it, in data.0, data.1 and so on.
const headName = "data"

// FileOf returns the file to open for a path, which may be a directory that perf has recorded into.
func FileOf(path string) string {
	head := filepath.Join(path, headName)
	if _, err := os.Stat(head); err != nil {
		return path
	}
	return head
}

// partsBeside returns the paths of the threads' files.
func partsBeside(head string) ([]string, error) {
	dir := filepath.Dir(head)
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	count := 0
	for _, entry := range entries {
		digits, isPart := strings.CutPrefix(entry.Name(), headName+".")
		if _, isNumber := fileio.ParseCount([]byte(digits)); isPart && isNumber {
			count++
		}
	}
	// If one is missing, so is one of these names, and opening it fails.
	paths := make([]string, max(count, 1))
	for n := range paths {
		paths[n] = filepath.Join(dir, headName+"."+strconv.Itoa(n))
	}
	return paths, nil
}

// scanPart visits the records of a thread's file, which has no header.
func scanPart(path string, visit func(record) error) error {
	part, err := os.Open(path)
	if err != nil {
		return fileio.Errorf(path, "cannot open this part of a directory of recordings").Hint("copy the whole directory")
	}
	defer func() { _ = part.Close() }()
	return newScanner(path, part, 0).each(visit)
}
