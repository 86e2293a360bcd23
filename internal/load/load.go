// Package load reads a run's inputs: a binary, and the traces and profiles that go with it.
//
// [All] picks each file's reader by its content, adds up the files of one kind, and attaches
// the counts to the binary's code. It refuses data that is empty or belongs to another build,
// so that package measure can take all that it gets for sound.
package load

import (
	"errors"
	"fmt"
	"slices"

	"github.com/pgogate/pgogate/internal/api"
	"github.com/pgogate/pgogate/internal/binary/cfg"
	"github.com/pgogate/pgogate/internal/binary/gobin"
	"github.com/pgogate/pgogate/internal/counts"
	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/format"
	"github.com/pgogate/pgogate/internal/format/stamp"
	"github.com/pgogate/pgogate/internal/load/objects"
	"github.com/pgogate/pgogate/internal/parallel"
	"github.com/pgogate/pgogate/internal/profile"
)

// Loaded holds the inputs once they are read. What is not among them is nil.
type Loaded struct {
	Inputs api.Inputs
	Code   *cfg.Program
	// Run is the sum of the traces.
	Run profile.Trace
	// Profile is the sum of the branch profiles, attached to the code. Branches holds the same as the files gave it.
	Profile  *profile.Profile
	Branches *format.Branches
	// Profdata is the sum of the profiles that the compiler reads.
	Profdata *counts.Profile
	// Go is the binary's table of functions, if the profdata is Go's.
	Go *gobin.Program
	// GCC holds the profdata by object file, if it is GCC's.
	GCC *objects.Set

	// TraceWarnings say what is amiss with the trace.
	TraceWarnings []string
	// ProfdataWarnings say which files were skipped.
	ProfdataWarnings []string

	stamps []stamp.Stamp
}

// All reads the inputs. The result lives as long as binaries keeps its binary open.
func All(in api.Inputs, binaries *Binaries) (*Loaded, error) {
	o, err := newOpening(in, binaries)
	if err != nil {
		return nil, err
	}
	var trace Trace
	var sum *profdataSum
	var recording Recording
	// The steps that wait for others come last, so that no core is idle while there is work.
	err = parallel.Do(
		o.openBinary,
		o.readProfiles,
		loading(in.Profdata, &sum, readProfdata),
		loading(in.Traces, &trace, o.trace),
		loading(in.Profiles, &recording, o.profile),
	)
	if err != nil {
		return nil, err
	}
	loader, _ := o.loader() // openBinary has succeeded
	a := &Loaded{Inputs: in, Code: loader.Code, Run: trace.Run, Profile: recording.Profile, Branches: recording.Data, stamps: trace.Stamps}
	if a.Branches != nil {
		a.stamps = append(a.stamps, a.Branches.Stamps...)
	}
	if trace.Warnings != nil {
		a.TraceWarnings = trace.Warnings()
	}
	if sum != nil {
		if err := a.setProfdata(sum); err != nil {
			return nil, err
		}
	}
	return a, nil
}

// RequireGoodRuns returns an error if a trace or profile remembers that its run crashed or
// failed, unless the inputs say that its status is normal.
func (a *Loaded) RequireGoodRuns() error { return stamp.CheckStatus(a.stamps, a.Inputs.OKStatus) }

// loading returns the task that reads paths into *result, if there are any.
func loading[T any](paths []string, result *T, read func([]string) (T, error)) func() error {
	return func() (err error) {
		if len(paths) > 0 {
			*result, err = read(paths)
		}
		return err
	}
}

// RequireCounts returns an error if there is no trace or profile of any kind. Only an audit does without.
func RequireCounts(in api.Inputs) error {
	if len(in.Traces)+len(in.Profiles)+len(in.Profdata) == 0 {
		return errors.New("nothing to measure: give --binary with --trace or --profile, or give --profdata")
	}
	return nil
}

func validate(in api.Inputs) error {
	files := api.Files(in)
	first := slices.Index(files, fileio.Stdin)
	switch recordings := len(in.Traces) + len(in.Profiles); {
	case recordings > 0 && in.Binary == "":
		return errors.New("a trace or profile needs the binary that it was recorded from: give --binary")
	case slices.ContainsFunc(in.OKStatus, func(status int) bool { return status < 0 || status > 255 }):
		return fmt.Errorf("the statuses that are normal are %v, want each from 0 to 255", in.OKStatus)
	case first >= 0 && slices.Contains(files[first+1:], fileio.Stdin):
		return errors.New("standard input can stand for only one file")
	}
	return nil
}
