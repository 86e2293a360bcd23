package workload

import (
	"cmp"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/pgogate/pgogate/internal/fileio"
)

// A selection sorts the files that one run loads into the project's and the others.
type selection struct {
	project *Project

	mu      sync.Mutex
	own     map[string]ownFile // by the tracer's path
	leftOut []string
}

// An ownFile is a binary of the project. It is held open, since a script may clean up after itself.
type ownFile struct {
	path string   // by which the project knows it
	held *os.File // nil if it could not be opened
}

func newSelection(project *Project) *selection {
	return &selection{project: project, own: map[string]ownFile{}}
}

// selects reports whether the tracer is to count a file.
func (s *selection) selects(file string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	path, has := s.project.find(file)
	if !has {
		s.leftOut = append(s.leftOut, file)
		return false
	}
	held, _ := os.Open(file) // that matters only if the file has gone by the end, which locate reports
	s.own[file] = ownFile{path, held}
	return true
}

// sortedLeftOut returns the files that are not the project's, with the system's last.
func (s *selection) sortedLeftOut() []string {
	return slices.SortedFunc(slices.Values(s.leftOut), func(a, b string) int {
		return cmp.Or(cmp.Compare(systemFolderOf(a), systemFolderOf(b)), cmp.Compare(a, b))
	})
}

// locate returns the project's path of a selected file, and where to read it after the run.
// If the command has removed the file, that is a copy below dir.
func (s *selection) locate(file, dir string) (path, code string, err error) {
	own := s.own[file]
	if _, err := os.Stat(own.path); err == nil {
		return own.path, own.path, nil
	}
	if code, err = own.copyBelow(dir); err != nil {
		return "", "", fileio.Errorf(own.path, "the command ran it and then removed it, and no copy could be made: %v", err).
			Hint("keep it, or name the other binaries with --binary")
	}
	return own.path, code, nil
}

func (f ownFile) copyBelow(dir string) (path string, err error) {
	if dir, err = os.MkdirTemp(dir, ""); err != nil {
		return "", err
	}
	copied, err := os.Create(filepath.Join(dir, filepath.Base(f.path)))
	if err != nil {
		return "", err
	}
	_, err = io.Copy(copied, f.held)
	return copied.Name(), errors.Join(err, copied.Close())
}

func (s *selection) close() {
	for _, own := range s.own {
		_ = own.held.Close() // it was only read
	}
}
