package engine

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/pgogate/pgogate/internal/api"
	"github.com/pgogate/pgogate/internal/audit"
	"github.com/pgogate/pgogate/internal/fileio"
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
		binaries = append(binaries, product.Binary{File: t.Binary, Trace: t.File, Path: relativePath(golden, t.Binary)})
	}
	m, err := product.Open(binaries, in)
	if err != nil {
		return nil, err
	}
	return &subject{meter: m, inputs: in, parts: m.Parts, traced: traced, close: m.Close}, nil
}

// requireGoodRuns returns an error if a recording remembers that its run crashed or failed.
func (s *subject) requireGoodRuns() error { return s.parts[0].RequireGoodRuns() }

// newCommand prepares the inputs' command, and finds out before a long run what would make it useless.
// Known lists binaries that are the project's wherever it is run from.
func newCommand(in api.Inputs, known []string) (*workload.Command, error) {
	if len(in.Traces)+len(in.Profiles) > 0 || in.Base != "" {
		return nil, errors.New("found a command and a recording; the command is traced afresh, so leave out --trace, --profile and --base")
	}
	for _, path := range api.Files(api.Inputs{Profdata: in.Profdata, DebugFile: in.DebugFile}) {
		info, err := os.Stat(path)
		switch {
		case path == fileio.Stdin || err == nil && !info.IsDir() && !info.Mode().IsRegular():
			return nil, fileio.Errorf(path, "found a stream beside a command, want a file").Hint("save it to one")
		case err != nil:
			return nil, fmt.Errorf("%s: %w", path, errors.Unwrap(err))
		}
	}
	if program := workload.Program(in.Command); in.Command.Err == nil {
		if _, err := os.Stat(program); err != nil {
			return nil, fmt.Errorf("%s: %w; build it first", program, errors.Unwrap(err))
		}
	}
	c := &workload.Command{Template: in.Command, OKStatus: in.OKStatus}
	if named := binariesOf(in); len(named) > 0 {
		var err error
		c.Project, err = workload.Only(named)
		return c, err
	}
	c.Project = workload.Around(workload.Program(in.Command))
	c.Project.Add(known...)
	return c, nil
}

func binariesOf(in api.Inputs) []string {
	return api.Files(api.Inputs{Binary: in.Binary, Binaries: in.Binaries})
}

// traceOnce runs the inputs' command, and has open load the traces before they are removed.
func (e Engine) traceOnce(in api.Inputs, known []string, open func(*workload.Run) (*subject, error)) (*subject, error) {
	command, err := newCommand(in, known)
	if err != nil {
		return nil, err
	}
	runner, err := workload.Start(e.CatchSignals)
	if err != nil {
		return nil, err
	}
	defer runner.Close()
	traced, err := command.Trace(runner)
	if err != nil {
		return nil, err
	}
	s, err := open(traced)
	if err == nil && runner.Err() != nil {
		s.close()
		return nil, runner.Err()
	}
	return s, err
}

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
