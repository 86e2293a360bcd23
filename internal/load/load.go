// Package load turns the files that a user names into counts attached to a
// program. It picks each file's reader by content, adds the files up, and refuses
// data that is empty or belongs to another build, with the evidence.
package load

import (
	"fmt"

	"github.com/pgogate/pgogate/internal/cfg"
	"github.com/pgogate/pgogate/internal/input"
)

// A Loader reads data that was recorded from one program.
type Loader struct {
	Code *cfg.Program
	// Base says how the addresses in pre-aggregated files relate to the binary's.
	Base Base
}

// each opens the files in turn.
func each(paths []string, read func(*input.File) error) error {
	for _, path := range paths {
		f, err := input.Open(path)
		if err != nil {
			return err
		}
		err = read(f)
		f.Close()
		if err != nil {
			return err
		}
	}
	return nil
}

// label names several files in an error about their sum.
func label(paths []string) string {
	if len(paths) == 1 {
		return paths[0]
	}
	return fmt.Sprintf("%s and %d more", paths[0], len(paths)-1)
}

const recordAgain = "record it again from this very build"
