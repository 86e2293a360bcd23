package gate

import (
	"github.com/pgogate/pgogate/internal/compare"
	"github.com/pgogate/pgogate/internal/input"
	"github.com/pgogate/pgogate/internal/measure"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/symbol"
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
	return input.Guard(func() error {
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
	readings, warnings := compare.Alone(r.snapshot)
	result := &Result{Inputs: Inputs(r.loaded.Inputs), Verdict: Measured, Warnings: warnings, Costs: r.costs()}
	for _, def := range metric.Catalogue {
		reading, ok := readings[def.Name]
		if !ok || def.Differential || def.Omits(reading) {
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

func (r *run) costs() (costs []Cost) {
	for _, def := range metric.Catalogue {
		if reading, ok := r.snapshot.Reading(def.Name); ok && metric.FamilyOf(def.Name) == metric.Cost {
			costs = append(costs, Cost{Name: def.Name, Value: reading.Value})
		}
	}
	return costs
}

// judged returns the run's result beside the golden at path.
func (r *run) judged(path string, compared *compare.Result) *Result {
	result := &Result{Golden: path, Inputs: Inputs(r.loaded.Inputs), Verdict: Pass, Warnings: compared.Warnings, Costs: r.costs()}
	for _, o := range compared.Outcomes {
		m := newMetric(o.Metric, o.Value, Status(o.Status))
		m.Reason = o.Reason
		m.Line = o.Line
		m.Baseline = o.Baseline
		m.Slack = o.Slack.String()
		m.Allowed = o.Allowed
		m.Moved = o.Moved
		result.Metrics = append(result.Metrics, m)
	}
	return result
}

// explain gives a result whose failures were not accepted its verdict, blame and causes.
func (r *run) explain(result *Result, compared *compare.Result) {
	for i, m := range result.Metrics {
		if m.Status.Failed() {
			result.Verdict = Regression
			result.Metrics[i].Blame = r.locate(compared.Outcomes[i].Blame)
		}
	}
	if result.Verdict != Regression {
		result.Warnings = append(compared.Accepted(), result.Warnings...)
		return
	}
	if r.loaded.Code != nil {
		result.Warnings = append(result.Warnings, r.loaded.Code.SourceWarnings()...)
	}
	result.PipelineFault = compared.PipelineFault
	for _, c := range compared.Causes {
		result.Causes = append(result.Causes, Cause{c.ID, c.Summary, c.NextStep})
	}
}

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
			culprit.File, culprit.Line = r.loaded.Code.Line(c.Addr)
		}
		located = append(located, culprit)
	}
	return located
}
