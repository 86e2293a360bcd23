package engine

import (
	"errors"
	"slices"

	"github.com/pgogate/pgogate/internal/api"
	"github.com/pgogate/pgogate/internal/audit"
	"github.com/pgogate/pgogate/internal/load"
	"github.com/pgogate/pgogate/internal/measure"
	"github.com/pgogate/pgogate/internal/measure/product"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/snapshot"
	"github.com/pgogate/pgogate/internal/workload"
)

// A subject is what is measured, once it is loaded: the files that some inputs name, or the
// binaries that their command ran.
type subject struct {
	meter
	inputs api.Inputs
	// parts holds a meter for each binary of a product, and otherwise the only one.
	parts []*measure.Meter
	// traced is nil without a command.
	traced *workload.Run
	close  func()
}

// A meter is a [measure.Meter] or a [product.Meter].
type meter interface {
	RequireTraining() error
	Possible() []metric.Family
	Snapshot(wanted, evidence []metric.Family) (*snapshot.Snapshot, error)
}

// openFiles loads inputs that have no command. The subject lives as long as binaries keeps its binary open.
func openFiles(in api.Inputs, binaries *load.Binaries) (*subject, error) {
	if len(in.Binaries) > 0 {
		return nil, errors.New("found several binaries and no command; give the command that runs them after --")
	}
	loaded, err := load.All(in, binaries)
	if err != nil {
		return nil, err
	}
	return subjectOf(in, loaded), nil
}

func subjectOf(in api.Inputs, loaded *load.Loaded) *subject {
	m := measure.New(loaded)
	return &subject{meter: m, inputs: in, parts: []*measure.Meter{m}, close: func() {}}
}

// openProduct loads what a command ran. The parts get their paths from the folder of the golden.
func openProduct(in api.Inputs, traced *workload.Run, golden string) (*subject, error) {
	var binaries []product.Binary
	for _, t := range traced.Traces {
		binaries = append(binaries, product.Binary{File: t.Code, Trace: t.File, Path: relativePath(golden, t.Binary)})
	}
	m, err := product.Open(binaries, in)
	if err != nil {
		return nil, err
	}
	m.LeaveOutGoRuntime()
	return &subject{meter: m, inputs: in, parts: m.Parts, traced: traced, close: m.Close}, nil
}

// requireGoodRuns returns an error if a recording remembers that its run crashed or failed.
func (s *subject) requireGoodRuns() error { return s.parts[0].RequireGoodRuns() }

// A run is a snapshot and the subject that it was taken of, which is still open so that
// source lines can be looked up for what is printed.
type run struct {
	*subject
	now *snapshot.Snapshot
}

// newRun measures some families, and whatever an audit reads: every check warns by that,
// whatever its golden gates.
func newRun(s *subject, families []metric.Family) (*run, error) {
	now, err := s.Snapshot(families, audit.Needs())
	if err == nil && s.traced != nil {
		now.Warnings = slices.Concat(s.traced.Warnings, now.Warnings)
	}
	return &run{s, now}, err
}

// line returns the source line of an address of the snapshot. Only one that has a binary holds addresses.
func (r *run) line(addr uint64) (file string, line int) { return product.Line(r.parts, addr) }
