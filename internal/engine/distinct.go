package engine

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/pgogate/pgogate/golden"
	"github.com/pgogate/pgogate/internal/api"
	"github.com/pgogate/pgogate/internal/fileio"
)

// requireDistinct returns an error if two lines of the golden at path lead to one file. Counts are
// added up, so the file would count twice, and make up for as much training as was lost.
func requireDistinct(path string, settings []golden.Setting) error {
	for i, later := range settings {
		for _, earlier := range settings[:i] {
			if earlier.Key == later.Key && isPath(later) && overlap(resolved(path, earlier), resolved(path, later)) {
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
	a, b = realPath(a), realPath(b)
	return os.SameFile(infoA, infoB) || isBelow(a, b) || isBelow(b, a)
}

func realPath(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	path, _ = filepath.Abs(path) // fails only without a working directory
	return path
}

func isBelow(folder, path string) bool {
	inside, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(inside)
}

// requireOneSubject returns an error if goldens name different files for an input that the override
// replaces. The new file can stand for only one of those, and an update would write its figures into all.
func requireOneSubject(goldens []*goldenFile, override api.Inputs) error {
	for _, replaced := range settingsOf(override) {
		var first *goldenFile
		for _, g := range goldens {
			switch {
			case g == nil || len(g.files(replaced.Key)) == 0:
			case first == nil:
				first = g
			case !slices.Equal(g.files(replaced.Key), first.files(replaced.Key)):
				return fmt.Errorf("found --%s for both %s and %s, whose %[1]s lines name different files; check only the golden that the flag is meant for",
					replaced.Key, first.path, g.path)
			}
		}
	}
	return nil
}

// files returns where the golden's own lines of one kind lead.
func (g *goldenFile) files(key golden.Key) (paths []string) {
	for _, s := range g.Settings {
		if s.Key == key && isPath(s) {
			paths = append(paths, realPath(resolved(g.path, s)))
		}
	}
	return paths
}
