// Package engine takes inputs through every step, in order. Both package gate and the command call it.
//
//	(trace) → load → measure → verdict → diagnose
//
// It decides nothing itself. It reads and writes goldens, keeps the binaries open until source
// lines have been looked up, and turns what the steps return into an [api.Result].
// To follow a check from start to end, read check.go.
package engine

import (
	"cmp"
	"slices"

	"github.com/pgogate/pgogate/internal/api"
	"github.com/pgogate/pgogate/internal/baseline"
	"github.com/pgogate/pgogate/internal/changes"
	"github.com/pgogate/pgogate/internal/diagnose"
	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/load"
	"github.com/pgogate/pgogate/internal/measure"
	"github.com/pgogate/pgogate/internal/workload"
)

// An Engine runs the gate. The zero value is ready, and is what package gate uses. The command's
// reports need the rest.
type Engine struct {
	api.Options
	// Approve, if set, is told every file that a check names before any is measured or
	// updated. If it returns an error, that is the check's only result.
	Approve func(files []string) error
	// Inspect, if set, is shown each result while its inputs are still open. Of a product, it gets the
	// binary whose cost rose most.
	Inspect func(*api.Result, *measure.Meter, *baseline.Baseline)
	// NewGolden, if set, has a measurement propose a golden for this path.
	NewGolden string
	// CatchSignals has a signal end a traced command with an error, so that its traces are removed.
	CatchSignals bool
}

// Measure computes every metric that the inputs allow.
func (e Engine) Measure(in api.Inputs) (result *api.Result, err error) {
	err = fileio.Guard(func() error {
		var binaries load.Binaries
		defer binaries.Close()
		s, err := e.open(in, cmp.Or(e.NewGolden, "new.golden"), nil, &binaries)
		if err != nil {
			return err
		}
		defer s.close()
		if err := s.RequireTraining(); err != nil {
			return err
		}
		r, err := newRun(s, s.Possible())
		if err != nil {
			return err
		}
		alone := r.alone()
		result = r.measured(alone)
		if e.NewGolden != "" {
			result.Proposed = r.newGolden(e.NewGolden, r.newBaseline(api.Strict))
		}
		e.inspect(result, r, alone)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return result, nil
}

// open loads the files that the inputs name or, if they have a command, the product that it runs.
// Known lists binaries that a golden at that path has.
func (e Engine) open(in api.Inputs, golden string, known []string, binaries *load.Binaries) (*subject, error) {
	if in.Command != nil {
		return e.traceOnce(in, known, func(traced *workload.Run) (*subject, error) { return openProduct(in, traced, golden) })
	}
	if err := load.RequireCounts(in); err != nil {
		return nil, err
	}
	return openFiles(in, binaries)
}

func (e Engine) inspect(result *api.Result, r *run, s *changes.Set) {
	if e.Inspect != nil {
		e.Inspect(result, r.parts[max(0, slices.Index(s.Parts, diagnose.Dearest(s)))], s.Base)
	}
}
