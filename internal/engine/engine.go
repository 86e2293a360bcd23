// Package engine takes inputs through every step, in order. Both package gate and the command call it.
//
//	load → measure → verdict → diagnose
//
// It decides nothing itself. It reads and writes goldens, keeps the binary open until source
// lines have been looked up, and turns what the steps return into an [api.Result].
// To follow a check from start to end, read check.go.
package engine

import (
	"github.com/pgogate/pgogate/internal/api"
	"github.com/pgogate/pgogate/internal/audit"
	"github.com/pgogate/pgogate/internal/baseline"
	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/load"
	"github.com/pgogate/pgogate/internal/measure"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/snapshot"
)

// An Engine runs the gate. The zero value is ready, and is what package gate uses. The command's
// reports need the rest.
type Engine struct {
	api.Options
	// Approve, if set, is told every file that a check names before any is measured or
	// updated. If it returns an error, that is the check's only result.
	Approve func(files []string) error
	// Inspect, if set, is shown each result while its inputs are still open.
	Inspect func(*api.Result, *measure.Meter, *baseline.Baseline)
	// NewGolden, if set, has a measurement propose a golden for this path.
	NewGolden string
}

// Measure computes every metric that the inputs allow.
func (e Engine) Measure(in api.Inputs) (result *api.Result, err error) {
	if err := load.RequireCounts(in); err != nil {
		return nil, err
	}
	err = withRun(in, (*measure.Meter).Possible, func(r *run) error {
		result = r.measured()
		if e.NewGolden != "" {
			result.Proposed = r.newGolden(e.NewGolden, api.Strict)
		}
		e.inspect(result, r, &baseline.Baseline{})
		return nil
	})
	if err != nil {
		return nil, err
	}
	return result, nil
}

func (e Engine) inspect(result *api.Result, r *run, base *baseline.Baseline) {
	if e.Inspect != nil {
		e.Inspect(result, r.meter, base)
	}
}

// A run is a snapshot and the inputs that it was taken from, which are still open so that
// source lines can be looked up for what is printed.
type run struct {
	meter *measure.Meter
	now   *snapshot.Snapshot
}

// newRun measures some families, and whatever an audit reads: every check warns by that,
// whatever its golden gates.
func newRun(meter *measure.Meter, families []metric.Family) (*run, error) {
	now, err := meter.Snapshot(families, audit.Needs())
	return &run{meter, now}, err
}

// withRun loads the inputs, measures the families that choose picks, and calls use while the inputs are open.
func withRun(in api.Inputs, choose func(*measure.Meter) []metric.Family, use func(*run) error) error {
	return fileio.Guard(func() error {
		var binaries load.Binaries
		defer binaries.Close()
		loaded, err := load.All(in, &binaries)
		if err != nil {
			return err
		}
		if err := loaded.RequireTraining(); err != nil {
			return err
		}
		meter := measure.New(loaded)
		r, err := newRun(meter, choose(meter))
		if err != nil {
			return err
		}
		return use(r)
	})
}
