package measure

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/pgogate/pgogate/internal/binary/calls"
	"github.com/pgogate/pgogate/internal/measure/build"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/parallel"
	"github.com/pgogate/pgogate/internal/snapshot"
)

// Snapshot measures the wanted families. One that lacks an input has its metrics unavailable.
// The families that only give evidence are measured if the inputs allow, and keep no rows.
func (m *Meter) Snapshot(wanted, evidence []metric.Family) (*snapshot.Snapshot, error) {
	s := &snapshot.Snapshot{Readings: map[string]snapshot.Reading{}, Funcs: map[metric.Family][]snapshot.Row{}}
	s.Warnings = slices.Concat(m.TraceWarnings, m.ProfdataWarnings)
	m.describeProfile(s)
	m.describeBinary(s)

	m.bolt = sync.OnceValues(m.attachBolt)
	defer func() { m.bolt = nil }()
	reports := make([]snapshot.Report, len(families))
	errs := make([]error, len(families))
	parallel.For(len(families), func(i int) {
		f := families[i]
		need, lacks := m.lacking(f)
		switch isWanted := slices.Contains(wanted, f.name); {
		case isWanted && lacks:
			reports[i] = unavailable(f.name, need.lack())
		case isWanted || !lacks && slices.Contains(evidence, f.name):
			reports[i], errs[i] = f.measure(m, s)
		}
	})
	if err := cmp.Or(errs...); err != nil {
		return nil, err
	}
	for i, report := range reports {
		for _, reading := range report.Readings {
			s.Readings[reading.Name] = reading
		}
		if report.Funcs != nil && slices.Contains(wanted, families[i].name) {
			s.Funcs[families[i].name] = report.Funcs
		}
		s.Warnings = append(s.Warnings, report.Warnings...)
	}
	if s.Go.Calls != nil && slices.Contains(wanted, metric.Go) {
		s.Funcs[metric.GoCalls] = s.Go.Calls
	}
	return s, nil
}

// describeProfile adds what every family that reads the branch profile depends on.
func (m *Meter) describeProfile(s *snapshot.Snapshot) {
	p := m.Profile
	if p == nil {
		return
	}
	s.Facts.ProfileForm = string(p.Form)
	s.Facts.ProfileCount = p.Count()
	s.Profile.LacksRuns = p.LacksRuns()
	s.Profile.RunShare = metric.Ratio(p.Ran, p.Landed)
	s.Warnings = append(s.Warnings, m.Branches.Coverage.Warnings()...)
	for _, loss := range p.Misfits {
		s.Profile.Misfits = append(s.Profile.Misfits, loss.Symbol)
	}
	if s.Facts.ProfileCount < metric.FewCounts {
		s.Warnings = append(s.Warnings, fmt.Sprintf("the profile has only %.0f counts, so gaps may be hidden in the noise; record for longer", s.Facts.ProfileCount))
	}
}

func (m *Meter) describeBinary(s *snapshot.Snapshot) {
	if m.Code == nil {
		return
	}
	s.Facts.Architecture = m.Code.Arch.Family()
	s.Binary.Given = true
	s.Binary.Graph = calls.Of(m.Code)
	s.Facts.Compiler = m.Code.Compilers()
	if build.AboutGo(m.Code.File, m.Profdata) {
		s.Facts.Compiler = m.Code.GoCompiler()
	}
	s.Binary.Symbols = make([]string, len(m.Code.Funcs))
	for i := range m.Code.Funcs {
		s.Binary.Symbols[i] = m.Code.Funcs[i].Name
	}
	if m.Code.LacksNames() {
		s.Warnings = append(s.Warnings, "the binary is stripped, so functions are named by address and cannot be followed across builds; pass --debug-file")
	}
}
