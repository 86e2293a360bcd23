package gate

import (
	"github.com/pgogate/pgogate/internal/baseline"
	"github.com/pgogate/pgogate/internal/changes"
	"github.com/pgogate/pgogate/internal/diagnose"
	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/measure"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/symbol"
	"github.com/pgogate/pgogate/internal/verdict"
)

// A run is a snapshot and the inputs that it was taken from, which are still open so that
// source lines can be looked up for what is printed.
type run struct {
	loaded   *measure.Loaded
	snapshot *metric.Snapshot
}

// measuring measures all that the inputs allow, and calls use while they are open.
func measuring(in Inputs, use func(*run) error) error {
	if err := measure.Inputs(in).RequireCounts(); err != nil {
		return err
	}
	return withRun(in, nil, use)
}

// withRun measures some families, or with none named all, and calls use while the inputs are open.
func withRun(in Inputs, families []metric.Family, use func(*run) error) error {
	return fileio.Guard(func() error {
		var binaries measure.Binaries
		defer binaries.Close()
		loaded, err := measure.Load(measure.Inputs(in), &binaries)
		if err != nil {
			return err
		}
		if err := loaded.RequireTraining(); err != nil {
			return err
		}
		snapshot, err := loaded.Snapshot(families...)
		if err != nil {
			return err
		}
		return use(&run{loaded, snapshot})
	})
}

// measured returns the run's result without a golden.
func (r *run) measured() *Result {
	alone := changes.Of(&baseline.Baseline{}, r.snapshot)
	result := &Result{Inputs: Inputs(r.loaded.Inputs), Verdict: Measured, Price: diagnose.Price(alone), Costs: costsOf(alone)}
	if err := r.loaded.RequireGoodRuns(); err != nil {
		result.Warnings = append(result.Warnings, err.Error())
	}
	result.Warnings = append(result.Warnings, diagnose.Warnings(alone, nil)...)
	for _, def := range metric.Catalogue {
		reading, _ := alone.Reading(def.Name)
		if _, reported := r.snapshot.Readings[def.Name]; !reported || def.Differential || def.Omits(reading) {
			continue
		}
		m := newMetric(def.Name, reading.Value, Watched)
		if reading.Unavailable != "" {
			m.Status = Unavailable
			m.Reason = reading.Unavailable
		}
		result.Metrics = append(result.Metrics, m)
	}
	return result
}

func costsOf(s *changes.Set) (costs []Cost) {
	for _, def := range metric.Catalogue {
		if reading, ok := s.Reading(def.Name); ok && metric.FamilyOf(def.Name) == metric.Cost {
			rule, _ := s.Base.CostRule(def.Name)
			costs = append(costs, Cost{def.Name, reading.Value, rule.Baseline})
		}
	}
	return costs
}

// resultOf returns the run's result beside the golden at path.
func (r *run) resultOf(path string, judged *verdict.Result) *Result {
	result := &Result{Golden: path, Inputs: Inputs(r.loaded.Inputs), Verdict: Pass, Costs: costsOf(judged.Set)}
	for _, o := range judged.Outcomes {
		m := newMetric(o.Metric, o.Value, Status(o.Status))
		m.Reason = o.Reason
		m.Line = o.Line
		m.Baseline = o.Baseline
		m.Slack = o.Slack.String()
		m.Moved = o.Moved()
		if o.Status == verdict.OverLimit {
			m.Allowed = o.Limit
		} else if o.CanFail() {
			allowed := o.Allowed()
			m.Allowed = &allowed
		}
		result.Metrics = append(result.Metrics, m)
	}
	return result
}

// explain gives a result its price and warnings and, if it has failures that no update accepted, its blame and causes.
func (r *run) explain(result *Result, judged *verdict.Result) {
	if len(result.Failures()) == 0 {
		result.Price = diagnose.Price(judged.Set)
		result.Warnings = append(diagnose.Warnings(judged.Set, nil), result.Warnings...)
		return
	}
	diagnosis := diagnose.Of(judged, r.line)
	result.Verdict = Regression
	result.Price = diagnosis.Price
	result.PipelineFault = diagnosis.PipelineFault
	for _, c := range diagnosis.Causes {
		result.Causes = append(result.Causes, Cause{c.ID, c.Summary, c.NextStep})
	}
	for i, m := range result.Metrics {
		result.Metrics[i].Blame = r.locate(diagnosis.Blame[m.Name])
	}
	result.Warnings = append(diagnose.Warnings(judged.Set, diagnosis.Causes), result.Warnings...)
	if r.loaded.Code != nil {
		result.Warnings = append(result.Warnings, r.loaded.Code.SourceWarnings()...)
	}
}

// line returns the source line of an address in the binary. Only a result that has a binary holds addresses.
func (r *run) line(addr uint64) (file string, line int) { return r.loaded.Code.Line(addr) }

func newMetric(name string, value float64, status Status) Metric {
	def, _ := metric.Lookup(name)
	return Metric{Name: name, Value: value, Status: status, Meaning: def.Meaning, HigherIsWorse: def.Worse == metric.Higher}
}

// locate demangles the culprits and finds their source lines. That is slow, so it is done
// only for these few.
func (r *run) locate(culprits []metric.Culprit) (located []Culprit) {
	for _, c := range culprits {
		culprit := Culprit{Function: symbol.Display(c.Symbol), Symbol: c.Symbol, File: c.File, Line: c.Line, Detail: c.Detail}
		if c.Addr != 0 {
			culprit.File, culprit.Line = r.line(c.Addr)
		}
		located = append(located, culprit)
	}
	return located
}
