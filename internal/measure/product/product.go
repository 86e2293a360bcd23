// Package product measures several binaries that ran together.
//
// [Open] loads each binary with its trace, and with its own part of a profile that they share.
// [Meter.Snapshot] measures each, and [Combine] adds the results up as if the binaries were one.
package product

import (
	"errors"
	"slices"

	"github.com/pgogate/pgogate/internal/api"
	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/load"
	"github.com/pgogate/pgogate/internal/measure"
	"github.com/pgogate/pgogate/internal/measure/match"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/snapshot"
)

// A Binary is one that ran, and the exact trace of that.
type Binary struct {
	File, Trace string
	// Path is what the snapshot calls it.
	Path string
}

// A Meter measures the binaries of a product.
type Meter struct {
	// Parts holds a meter for each binary, in the order in which they were given.
	Parts []*measure.Meter

	paths []string
	// profile holds all of the profdata, and is nil without any.
	profile *measure.Meter
	opened  []load.Binaries
}

// Open loads at least one binary. The inputs give what they have in common. Close the meter once
// its snapshots are no longer needed.
func Open(binaries []Binary, in api.Inputs) (*Meter, error) {
	m := &Meter{opened: make([]load.Binaries, len(binaries))}
	if err := m.load(binaries, in); err != nil {
		m.Close()
		return nil, err
	}
	return m, nil
}

func (m *Meter) load(binaries []Binary, in api.Inputs) error {
	alone := len(binaries) == 1
	debugFiles, err := pairDebugFiles(binaries, in.DebugFile)
	if err != nil {
		return err
	}
	for i, b := range binaries {
		own := api.Inputs{Binary: b.File, Traces: []string{b.Trace}, DebugFile: debugFiles[i], OKStatus: in.OKStatus}
		if alone {
			own.Profdata = in.Profdata
		}
		loaded, err := load.All(own, &m.opened[i])
		if fault, ok := errors.AsType[*fileio.Error](err); ok && fault.Path == b.Trace {
			fault.Path, fault.Line = b.File, 0 // the user has never heard of the temporary file
		}
		if err != nil {
			return err
		}
		m.Parts, m.paths = append(m.Parts, measure.New(loaded)), append(m.paths, b.Path)
	}
	switch {
	case len(in.Profdata) == 0:
		return nil
	case alone:
		m.profile = m.Parts[0]
		return nil
	}
	loaded, err := load.All(api.Inputs{Profdata: in.Profdata}, &load.Binaries{})
	if err != nil {
		return err
	}
	m.profile = measure.New(loaded)
	return share(loaded, m.Parts)
}

// Close releases the binaries.
func (m *Meter) Close() {
	for i := range m.opened {
		m.opened[i].Close()
	}
}

// RequireTraining returns an error if there is profdata, and no count in it.
func (m *Meter) RequireTraining() error {
	if m.profile == nil {
		return nil
	}
	return m.profile.RequireTraining()
}

// Possible returns the families that the inputs of any binary allow.
func (m *Meter) Possible() (possible []metric.Family) {
	for _, part := range m.Parts {
		possible = append(possible, part.Possible()...)
	}
	slices.Sort(possible)
	return slices.Compact(possible)
}

// Snapshot is [measure.Meter.Snapshot] for the product. A family is measured on the binaries whose inputs allow it.
func (m *Meter) Snapshot(wanted, evidence []metric.Family) (*snapshot.Snapshot, error) {
	// The accuracy family counts the jumps by which the binaries are weighed.
	wanted = append(slices.Clone(wanted), metric.Cost, metric.Accuracy)
	possible := m.Possible()
	var parts []snapshot.Part
	for i, part := range m.Parts {
		own := slices.DeleteFunc(slices.Clone(wanted), func(family metric.Family) bool {
			return slices.Contains(possible, family) && !slices.Contains(part.Possible(), family)
		})
		s, err := part.Snapshot(own, evidence)
		if err != nil {
			return nil, err
		}
		parts = append(parts, snapshot.Part{Path: m.paths[i], Snapshot: s})
	}
	switch m.profile {
	case nil:
		return Combine(parts, nil), nil
	case m.Parts[0]:
		return Combine(parts, parts[0].Snapshot), nil
	}
	profile, err := m.profile.Snapshot([]metric.Family{metric.Summary}, nil)
	if err != nil {
		return nil, err
	}
	profile.Facts.ControlFlow = match.ControlFlow(m.profile.Profdata)
	for _, part := range parts {
		// The profile is known to be shared, so what no binary has may be a program's that did not run.
		for i, fn := range part.Profdata.Missing {
			part.Profdata.Missing[i].Foreign = fn.NearMiss == snapshot.NothingLike
		}
	}
	whole := Combine(parts, profile)
	whole.Warnings = profile.Warnings
	return whole, nil
}

// Line returns the source line of an address in a snapshot of some parts. A lone binary's addresses are its own.
func Line(parts []*measure.Meter, addr uint64) (file string, line int) {
	part := 0
	if len(parts) > 1 {
		part, addr = snapshot.InPart(addr)
	}
	return parts[part].Code.Line(addr)
}
