package measure

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/pgogate/pgogate/internal/binary/calls"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/parallel"
)

// Audited lists the families whose evidence an audit reads. Every check warns by it, whatever its golden gates.
var Audited = []metric.Family{metric.Build, metric.Summary, metric.Match, metric.Go, metric.GCC}

// Snapshot measures the wanted families. One that lacks an input has its metrics
// unavailable. With none named, it measures all that the inputs allow. The families
// that an audit reads are always measured, if the inputs allow.
func (a *Loaded) Snapshot(wanted ...metric.Family) (*metric.Snapshot, error) {
	s := &metric.Snapshot{Readings: map[string]metric.Reading{}, Funcs: map[metric.Family][]metric.Func{}}
	s.Warnings = slices.Concat(a.TraceWarnings, a.ProfdataWarnings)
	a.describeProfile(s)
	a.describeBinary(s)

	a.bolt = sync.OnceValues(a.attachBolt)
	defer func() { a.bolt = nil }()
	reports := make([]metric.Report, len(families))
	errs := make([]error, len(families))
	parallel.For(len(families), func(i int) {
		f := families[i]
		lacking := slices.IndexFunc(f.needs, func(n need) bool { return !a.has(n) })
		named := slices.Contains(wanted, f.name)
		switch {
		case lacking < 0 && (named || len(wanted) == 0 || slices.Contains(Audited, f.name)):
			reports[i], errs[i] = f.measure(a, s)
		case named:
			reports[i] = unavailable(f.name, f.needs[lacking].lack())
		}
	})
	if err := cmp.Or(errs...); err != nil {
		return nil, err
	}
	for i, report := range reports {
		for _, reading := range report.Readings {
			s.Readings[reading.Name] = reading
		}
		if report.Funcs != nil && (len(wanted) == 0 || slices.Contains(wanted, families[i].name)) {
			s.Funcs[families[i].name] = report.Funcs
		}
		s.Warnings = append(s.Warnings, report.Warnings...)
	}
	return s, nil
}

// describeProfile adds what every family that reads the branch profile depends on.
func (a *Loaded) describeProfile(s *metric.Snapshot) {
	p := a.Profile
	if p == nil {
		return
	}
	s.Facts.ProfileForm = string(p.Form)
	s.Facts.ProfileCount = p.Count()
	s.Profile.LacksRuns = p.LacksRuns()
	s.Profile.RunShare = metric.Ratio(p.Ran, p.Landed)
	s.Warnings = append(s.Warnings, a.coverage.Warnings()...)
	for _, loss := range p.Misfits {
		s.Profile.Misfits = append(s.Profile.Misfits, loss.Symbol)
	}
	if s.Facts.ProfileCount < metric.FewCounts {
		s.Warnings = append(s.Warnings, fmt.Sprintf("the profile has only %.0f counts, so gaps may be hidden in the noise; record for longer", s.Facts.ProfileCount))
	}
}

func (a *Loaded) describeBinary(s *metric.Snapshot) {
	if a.Code == nil {
		return
	}
	s.Facts.Architecture = a.Code.Arch.Family()
	s.Binary.Given = true
	s.Binary.Graph = calls.Of(a.Code)
	s.Facts.Compiler = a.Code.Compilers()
	s.Binary.Symbols = make([]string, len(a.Code.Funcs))
	for i := range a.Code.Funcs {
		s.Binary.Symbols[i] = a.Code.Funcs[i].Name
	}
	if a.Code.Stripped() && a.Code.GoBuild() == nil {
		s.Warnings = append(s.Warnings, "the binary is stripped, so functions are named by address and cannot be followed across builds; pass --debug-file")
	}
}
