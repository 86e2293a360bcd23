// Package diff compares what one run costs in two builds. It needs no golden, and gives no verdict.
//
// [Builds] measures each build with its exact trace, and returns a [Result] of plain data: the
// totals, each function's part in their change, and the differences in how the two were built.
// Running the builds is the job of package trial, and wording a result that of package report.
package diff

import (
	"errors"
	"slices"

	"github.com/pgogate/pgogate/internal/api"
	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/load"
	"github.com/pgogate/pgogate/internal/measure"
	"github.com/pgogate/pgogate/internal/measure/golang"
	"github.com/pgogate/pgogate/internal/measure/product"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/snapshot"
	"github.com/pgogate/pgogate/internal/text"
)

// A Build is a binary, and an exact trace of its run.
type Build struct {
	Binary, Trace string
	// Parts, if set, stands in for Trace. It holds the program and the build's other binaries that ran, each with its trace.
	Parts []product.Binary
}

// Program is the path that a build's own program has among its parts.
const Program = "."

// A Result is how two builds differ. Its text comes from users' files, and is not escaped.
type Result struct {
	Old, New string // the binaries' paths
	// Totals holds the cost metrics that both traces give, in the catalogue's order.
	Totals []Total
	// Breakdowns holds two: by instructions and by taken branches or, where a trace
	// has only conditional jumps, by those executed and those taken.
	Breakdowns []Breakdown
	Facts      []Fact
	Timing     *Timing // nil unless the builds were timed
	// Go is what Go's compiler made of a profile's hot calls. It is nil without such a profile.
	Go *golang.Comparison
	// Notes say what was not compared, and Warnings what may make the comparison unsound.
	// Each is a sentence in lower case.
	Notes, Warnings []string
}

// A Total is a cost metric in both builds.
type Total struct {
	Metric   string
	Old, New float64
}

// A Timing is how long the builds took natively, in pairs of runs.
type Timing struct {
	// Old and New hold the seconds of each pair's runs, in the order of the pairs.
	Old, New             []float64
	OldMedian, NewMedian float64
	// Change is the median of the pairs' changes, as a share of the old time.
	// Low and High bound it, with at least the given Confidence.
	Change, Low, High, Confidence float64
}

// WithinNoise reports whether equal speed would explain the runs.
func (t *Timing) WithinNoise() bool { return t.Low <= 0 && 0 <= t.High }

// A side is one build, measured. Its binaries are still open, for the call graph and source lines.
type side struct {
	Build
	parts    []*measure.Meter
	snapshot *snapshot.Snapshot
	close    func()
}

// Builds compares two builds. A trace of a run that exited with neither 0 nor one of okStatus is an error.
func Builds(was, is Build, okStatus []int) (*Result, error) {
	if was.Trace == fileio.Stdin && is.Trace == fileio.Stdin {
		return nil, errors.New("standard input can stand for only one file")
	}
	before, err := measureSide(was, okStatus)
	if err != nil {
		return nil, err
	}
	defer before.close()
	after, err := measureSide(is, okStatus)
	if err != nil {
		return nil, err
	}
	defer after.close()
	return compare(before, after), nil
}

func measureSide(b Build, okStatus []int) (s *side, err error) {
	s = &side{Build: b, close: func() {}}
	if b.Parts != nil {
		err = s.measureParts(okStatus)
	} else {
		err = s.measureTrace(okStatus)
	}
	if err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *side) measureParts(okStatus []int) error {
	meter, err := product.Open(s.Parts, api.Inputs{OKStatus: okStatus})
	if err != nil {
		return err
	}
	s.parts, s.close = meter.Parts, meter.Close
	s.snapshot, err = meter.Snapshot([]metric.Family{metric.Cost}, []metric.Family{metric.Build})
	return err
}

func (s *side) measureTrace(okStatus []int) error {
	var binaries load.Binaries
	s.close = binaries.Close
	loaded, err := load.All(api.Inputs{Binary: s.Binary, Traces: []string{s.Trace}, OKStatus: okStatus}, &binaries)
	if err != nil {
		return err
	}
	if err := loaded.RequireGoodRuns(); err != nil {
		if fault, ok := errors.AsType[*fileio.Error](err); ok { // whose own remedy speaks of a golden
			fault.Hint("mend the run and record it again; if it always ends so, pass that status with --ok-status")
		}
		return err
	}
	s.parts = []*measure.Meter{measure.New(loaded)}
	if s.snapshot, err = s.parts[0].Snapshot([]metric.Family{metric.Cost}, []metric.Family{metric.Build}); err != nil {
		return err
	}
	if _, exact := s.snapshot.Reading(metric.Jumps); !exact {
		return fileio.Errorf(s.Trace, "found a sampled or partial recording, which has no cost; want an exact trace").
			Hint("record one with `pgogate trace` or callgrind")
	}
	return nil
}

// lacksNames reports whether any of the side's binaries is stripped.
func (s *side) lacksNames() bool {
	return slices.ContainsFunc(s.parts, func(m *measure.Meter) bool { return m.Code.LacksNames() })
}

func compare(was, is *side) *Result {
	r := &Result{Old: was.Binary, New: is.Binary, Facts: factsOf(was.snapshot, is.snapshot)}
	for _, def := range metric.Catalogue {
		before, inOld := was.snapshot.Reading(def.Name)
		after, inNew := is.snapshot.Reading(def.Name)
		if inOld && inNew && metric.FamilyOf(def.Name) == metric.Cost {
			r.Totals = append(r.Totals, Total{def.Name, before.Value, after.Value})
		}
	}
	pairing := pair(was, is)
	for _, total := range r.Totals {
		if currency, ok := snapshot.CurrencyOf(total.Metric); ok && len(r.Breakdowns) < 2 {
			r.Breakdowns = append(r.Breakdowns, pairing.breakdown(currency, total))
		}
	}
	if hasGoRuntime(r.Breakdowns[0]) {
		r.Notes = append(r.Notes, runtimeNote(r.Breakdowns[0]))
	}
	for _, s := range []*side{was, is} {
		s.remark(r)
	}
	if was.lacksNames() || is.lacksNames() {
		r.Notes = append(r.Notes, "a build is stripped, so only the functions that both name are paired; "+
			"for the rest, compare the builds before they are stripped")
	}
	if was.snapshot.Facts.Architecture != is.snapshot.Facts.Architecture {
		r.Warnings = append(r.Warnings, "the builds are for different architectures, whose instructions do not do equal work")
	}
	// Both sides may have the same to say.
	r.Notes, r.Warnings = slices.Compact(r.Notes), slices.Compact(r.Warnings)
	return r
}

// remark adds what limits one side's part in the comparison.
func (s *side) remark(r *Result) {
	if reading, ok := s.snapshot.Reading(metric.Instructions); !ok {
		r.Notes = append(r.Notes, "only conditional jumps are compared: "+reading.Unavailable)
	}
	var others []string
	for _, part := range s.parts {
		for _, warning := range slices.Concat(part.TraceWarnings, part.Code.SourceWarnings()) {
			r.Warnings = append(r.Warnings, part.Inputs.Binary+": "+warning)
		}
	}
	for _, part := range s.Parts {
		if part.Path != Program {
			others = append(others, part.File)
		}
	}
	if others != nil {
		r.Notes = append(r.Notes, "the figures of "+s.Binary+" include "+text.List(others))
	}
}
