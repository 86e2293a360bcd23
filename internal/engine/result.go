package engine

import (
	"slices"

	"github.com/pgogate/pgogate/internal/api"
	"github.com/pgogate/pgogate/internal/baseline"
	"github.com/pgogate/pgogate/internal/changes"
	"github.com/pgogate/pgogate/internal/diagnose"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/snapshot"
	"github.com/pgogate/pgogate/internal/symbol"
	"github.com/pgogate/pgogate/internal/verdict"
)

// alone compares the run with no golden.
func (r *run) alone() *changes.Set { return changes.Of(&baseline.Baseline{}, r.now) }

// describe returns what a result says of the run whatever its verdict.
func (r *run) describe(s *changes.Set) *api.Result {
	result := &api.Result{Golden: s.Base.Path, Inputs: r.inputs, Costs: costsOf(s)}
	for i, p := range s.Parts {
		b := api.Binary{Path: p.Path, Name: p.Name, Ran: p.Ran()}
		b.Baseline, b.Instructions = p.Cost(metric.Instructions)
		if p.Ran() {
			b.File = r.traced.Traces[i].Binary
			build := buildOf(p.Now)
			b.Compiler, b.PGO, b.Bolt = build.Compiler, build.PGO, build.Bolt
			_, b.Probabilities = p.Reading(metric.ProbDiffError)
		}
		result.Binaries = append(result.Binaries, b)
	}
	if r.traced != nil {
		result.LeftOut = r.traced.LeftOut
	}
	return result
}

// measured returns the run's result without a golden.
func (r *run) measured(alone *changes.Set) *api.Result {
	result := r.describe(alone)
	result.Verdict, result.Price = api.Measured, diagnose.Price(alone)
	if err := r.requireGoodRuns(); err != nil {
		result.Warnings = append(result.Warnings, err.Error())
	}
	result.Warnings = append(result.Warnings, diagnose.Warnings(alone, nil)...)
	result.Metrics = metricsOf(alone)
	for _, p := range alone.Parts {
		for _, m := range metricsOf(p.Set) {
			if family := metric.FamilyOf(m.Name); !slices.Contains(snapshot.OfTheWhole, family) {
				m.Binary = p.Name
				result.Metrics = append(result.Metrics, m)
			}
		}
	}
	return result
}

func metricsOf(alone *changes.Set) (metrics []api.Metric) {
	for _, def := range metric.Catalogue {
		reading, _ := alone.Reading(def.Name)
		if _, reported := alone.Now.Readings[def.Name]; !reported || def.Differential || def.Omits(reading.Unavailable == "", reading.Value) {
			continue
		}
		m := newMetric(def.Name, reading.Value, api.Watched)
		if reading.Unavailable != "" {
			m.Status = api.Unavailable
			m.Reason = reading.Unavailable
		}
		metrics = append(metrics, m)
	}
	return metrics
}

func costsOf(s *changes.Set) (costs []api.Cost) {
	for _, def := range metric.Catalogue {
		if reading, ok := s.Reading(def.Name); ok && metric.FamilyOf(def.Name) == metric.Cost {
			rule, _ := s.Base.CostRule(def.Name)
			costs = append(costs, api.Cost{Name: def.Name, Value: reading.Value, Baseline: rule.Baseline})
		}
	}
	return costs
}

// resultOf words a finished verdict, with its price and warnings and, for a failure, its blame and causes.
func (r *run) resultOf(judged *verdict.Result) *api.Result {
	diagnosis := diagnose.Of(judged, r.line)
	result := r.describe(judged.Set)
	result.Verdict = judged.Verdict()
	result.Price = diagnosis.Price
	result.Causes = diagnosis.Causes
	result.PipelineFault = diagnosis.PipelineFault
	result.Warnings = diagnose.Warnings(judged.Set, diagnosis.Causes)
	for _, o := range judged.Outcomes {
		result.Metrics = append(result.Metrics, r.metricOf(o, diagnosis.Blame[o.Metric]))
	}
	for i, p := range judged.Parts {
		for _, o := range p.Outcomes {
			m := r.metricOf(o, diagnosis.PartBlame[i][o.Metric])
			m.Binary = p.Binary.Name
			result.Metrics = append(result.Metrics, m)
		}
	}
	for _, part := range r.parts {
		if judged.Failed() && part.Code != nil {
			result.Warnings = append(result.Warnings, part.Code.SourceWarnings()...)
		}
	}
	return result
}

func (r *run) metricOf(o verdict.Outcome, blame []snapshot.Suspect) api.Metric {
	m := newMetric(o.Metric, o.Value, o.Status)
	m.Reason = o.Reason
	m.Line = o.Line
	m.Baseline = o.Baseline
	m.Slack = o.Slack.String()
	m.Moved = o.Moved()
	m.Blame = r.locate(blame)
	if o.Status == api.OverLimit {
		m.Allowed = o.Limit
	} else if o.CanFail() {
		allowed := o.Allowed()
		m.Allowed = &allowed
	}
	return m
}

func newMetric(name string, value float64, status api.Status) api.Metric {
	def, _ := metric.Lookup(name)
	return api.Metric{Name: name, Value: value, Status: status, Meaning: def.Meaning, HigherIsWorse: def.Worse == metric.Higher}
}

// locate demangles the suspects and finds their source lines. That is slow, so it is done
// only for these few.
func (r *run) locate(suspects []snapshot.Suspect) (located []api.Culprit) {
	for _, c := range suspects {
		culprit := api.Culprit{Function: symbol.Whole(c.Symbol), Symbol: c.Symbol, File: c.File, Line: c.Line, Detail: c.Detail}
		if c.Addr != 0 {
			culprit.File, culprit.Line = r.line(c.Addr)
		}
		located = append(located, culprit)
	}
	return located
}
