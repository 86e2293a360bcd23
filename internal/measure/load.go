package measure

import (
	"fmt"
	"sync"

	"github.com/pgogate/pgogate/internal/format/perf"
	"github.com/pgogate/pgogate/internal/input"
	"github.com/pgogate/pgogate/internal/parallel"
	"github.com/pgogate/pgogate/internal/program/cfg"
	"github.com/pgogate/pgogate/internal/program/elfbin"
)

// A Loader reads data that was recorded from one program.
type Loader struct {
	Code *cfg.Program
	// Base says how the addresses in pre-aggregated files relate to the binary's.
	Base Base

	profiles *profileSum
}

// newLoader opens a program and, meanwhile, reads its profiles for [Loader.Profile] or [Loader.Data].
func newLoader(open func() (*cfg.Program, error), base Base, profiles []string) (Loader, error) {
	open = sync.OnceValues(open)
	l := Loader{Base: base, profiles: &profileSum{}}
	l.profiles.binary = func() *elfbin.File {
		code, err := open()
		if err != nil {
			return nil // the error is returned below
		}
		return code.File
	}
	err := parallel.Do(func() (err error) {
		l.Code, err = open()
		return err
	}, func() error { return l.profiles.read(profiles) })
	l.profiles.Loader = l
	return l, err
}

// each opens the files in turn.
func each(paths []string, read func(*input.File) error) error {
	for _, path := range paths {
		f, err := input.Open(perf.FileOf(path))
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
