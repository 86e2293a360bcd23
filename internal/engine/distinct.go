package engine

import (
	"os"

	"github.com/pgogate/pgogate/golden"
	"github.com/pgogate/pgogate/internal/fileio"
)

// requireDistinct returns an error if two lines of the golden at path lead to one file. Counts are
// added up, so the file would count twice, and make up for as much training as was lost.
func requireDistinct(path string, settings []golden.Setting) error {
	for i, later := range settings {
		for _, earlier := range settings[:i] {
			if earlier.Key == later.Key && later.Key != golden.Binary && isPath(later) && overlap(resolved(path, earlier), resolved(path, later)) {
				err := fileio.Errorf(path, "found %s %s after %s %s, which would count the same file twice",
					later.Key, fileio.Quote(later.Value), earlier.Key, fileio.Quote(earlier.Value))
				err.Line = later.Line
				return err.Hint("keep one of the two")
			}
		}
	}
	return nil
}

// overlap reports whether two paths lead to the same file, or one to a folder that holds the other.
func overlap(a, b string) bool {
	infoA, _ := os.Stat(a) // a missing file is the same as no other
	infoB, _ := os.Stat(b)
	a, b = fileio.RealPath(a), fileio.RealPath(b)
	return os.SameFile(infoA, infoB) || fileio.IsBelow(a, b) || fileio.IsBelow(b, a)
}
