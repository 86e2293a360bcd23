package gate

import (
	"maps"
	"slices"

	"github.com/pgogate/pgogate/internal/input"
	"github.com/pgogate/pgogate/internal/measure"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/symbol"
)

// A run is one measurement of some inputs.
type run struct {
	*measure.Loaded
	reports  map[string]metric.Report // by family
	readings map[string]metric.Reading
}

// measuring measures inputs without a golden, and calls use while they are open.
func measuring(in Inputs, use func(*run) error) error {
	return input.Guard(func() error {
		var binaries measure.Binaries
		defer binaries.Close()
		a, err := measure.Load(measure.Inputs(in), &binaries)
		if err != nil {
			return err
		}
		r, err := newRun(a, metric.Baseline{})
		if err != nil {
			return err
		}
		return use(r)
	})
}

func newRun(a *measure.Loaded, before metric.Baseline) (r *run, err error) {
	r = &run{Loaded: a, readings: map[string]metric.Reading{}}
	if r.reports, err = a.Reports(before); err != nil {
		return nil, err
	}
	for _, report := range r.reports {
		for _, reading := range report.Readings {
			r.readings[reading.Name] = reading
		}
	}
	return r, nil
}

// families returns the reports' keys in a fixed order.
func (r *run) families() []string { return slices.Sorted(maps.Keys(r.reports)) }

// result returns a result that holds no metric yet.
func (r *run) result(verdict Verdict) *Result {
	result := &Result{Inputs: Inputs(r.Inputs), Verdict: verdict}
	for _, family := range r.families() {
		result.Warnings = append(result.Warnings, r.reports[family].Warnings...)
	}
	return result
}

// measured returns the run's result without a golden.
func (r *run) measured() *Result {
	result := r.result(Measured)
	for _, def := range metric.Catalogue {
		if reading, ok := r.readings[def.Name]; ok && !def.Differential {
			result.Metrics = append(result.Metrics, unjudged(def, reading))
		}
	}
	return result
}

func unjudged(def metric.Def, reading metric.Reading) Metric {
	m := Metric{Name: def.Name, Value: reading.Value, Status: Watched, Meaning: def.Meaning, HigherIsWorse: def.Worse == metric.Higher}
	if reading.Unavailable != "" {
		m.Status, m.Reason = Unavailable, reading.Unavailable
	}
	return m
}

// blame names the functions behind a reading. Only these few are demangled and
// looked up in DWARF, which is slow.
func (r *run) blame(reading metric.Reading) []Culprit {
	const most = 5
	if reading.Blame == nil {
		return nil
	}
	var culprits []Culprit
	ranked := reading.Blame()
	for _, c := range ranked[:min(len(ranked), most)] {
		culprit := Culprit{Function: symbol.Display(c.Symbol), Symbol: c.Symbol, Detail: c.Detail}
		if c.Addr != 0 {
			culprit.File, culprit.Line = r.Code.Line(c.Addr)
		}
		culprits = append(culprits, culprit)
	}
	return culprits
}

// causes returns the faults that explain any of the failures, each once.
func (r *run) causes(failures []Metric) []Cause {
	var causes []Cause
	for _, family := range r.families() {
		candidates := r.reports[family].Causes
		if doubt := r.reports[family].Doubt; doubt != nil {
			candidates = append([]metric.Cause{*doubt}, candidates...)
		}
		for _, c := range candidates {
			explains := slices.ContainsFunc(failures, func(m Metric) bool {
				return slices.Contains(c.Explains, m.Name) || slices.Contains(c.Explains, metric.Family(m.Name))
			})
			if explains && !slices.ContainsFunc(causes, func(seen Cause) bool { return seen.ID == c.ID }) {
				causes = append(causes, Cause{c.ID, c.Summary, c.NextStep})
			}
		}
	}
	return causes
}
