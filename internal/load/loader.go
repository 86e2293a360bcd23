package load

import (
	"cmp"
	"fmt"
	"sync"

	"github.com/pgogate/pgogate/internal/api"
	"github.com/pgogate/pgogate/internal/binary/cfg"
	"github.com/pgogate/pgogate/internal/binary/elfbin"
	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/format/perf"
	"github.com/pgogate/pgogate/internal/parallel"
)

// A Loader reads data that was recorded from one program.
type Loader struct {
	Code *cfg.Program
	// Base says how the addresses in pre-aggregated files relate to the binary's.
	Base Base

	profiles *profileSum
}

// NewLoader checks the inputs, opens their binary if there is one, and reads their profiles.
func NewLoader(in api.Inputs, binaries *Binaries) (Loader, error) {
	o, err := newOpening(in, binaries)
	if err == nil {
		err = parallel.Do(o.openBinary, o.readProfiles)
	}
	if err != nil {
		return Loader{}, err
	}
	return o.withProfiles()
}

// An opening is a Loader in the making. Each of its steps is done once, by whoever needs it first.
type opening struct {
	// loader opens the binary, if there is one. What it returns has no profiles.
	loader       func() (Loader, error)
	readProfiles func() error
	profiles     *profileSum
}

func newOpening(in api.Inputs, binaries *Binaries) (*opening, error) {
	base, err := parseBase(in.Base)
	if err := cmp.Or(validate(in), err); err != nil {
		return nil, err
	}
	o := &opening{profiles: &profileSum{}}
	o.loader = sync.OnceValues(func() (Loader, error) {
		if in.Binary == "" {
			return Loader{}, nil
		}
		code, err := binaries.Open(in.Binary, in.DebugFile)
		return Loader{Code: code, Base: base}, err
	})
	o.readProfiles = sync.OnceValue(func() error { return o.profiles.read(in.Profiles) })
	o.profiles.binary = func() *elfbin.File {
		l, err := o.loader()
		if err != nil {
			return nil // openBinary reports it
		}
		return l.Code.File
	}
	return o, nil
}

func (o *opening) openBinary() error {
	_, err := o.loader()
	return err
}

// withProfiles returns the loader for [Loader.Profile] or [Loader.Data].
func (o *opening) withProfiles() (Loader, error) {
	l, err := o.loader()
	if err := cmp.Or(err, o.readProfiles()); err != nil {
		return Loader{}, err
	}
	l.profiles = o.profiles
	l.profiles.Loader = l
	return l, nil
}

func (o *opening) trace(paths []string) (Trace, error) {
	l, err := o.loader()
	if err != nil {
		return Trace{}, err
	}
	return l.Trace(paths)
}

func (o *opening) profile([]string) (Recording, error) {
	l, err := o.withProfiles()
	if err != nil {
		return Recording{}, err
	}
	return l.Profile()
}

// each opens the files in turn.
func each(paths []string, read func(*fileio.File) error) error {
	for _, path := range paths {
		f, err := fileio.Open(perf.FileOf(path))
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
