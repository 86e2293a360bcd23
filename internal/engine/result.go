package engine

import (
	"github.com/pgogate/pgogate/internal/api"
	"github.com/pgogate/pgogate/internal/baseline"
	"github.com/pgogate/pgogate/internal/changes"
	"github.com/pgogate/pgogate/internal/diagnose"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/snapshot"
	"github.com/pgogate/pgogate/internal/symbol"
	"github.com/pgogate/pgogate/internal/verdict"
)

// measured returns the run's result without a golden.
func (r *run) measured() *api.Result {
	alone := changes.Of(&baseline.Baseline{}, r.now)
	result := &api.Result{Inputs: r.meter.Inputs, Verdict: api.Measured, Price: diagnose.Price(alone), Costs: costsOf(alone)}
	if err := r.meter.RequireGoodRuns(); err != nil {
		result.Warnings = append(result.Warnings, err.Error())
	}
	result.Warnings = append(result.Warnings, diagnose.Warnings(alone, nil)...)
	for _, def := range metric.Catalogue {
		reading, _ := alone.Reading(def.Name)
		if _, reported := r.now.Readings[def.Name]; !reported || def.Differential || def.Omits(reading.Unavailable == "", reading.Value) {
			continue
		}
		m := newMetric(def.Name, reading.Value, api.Watched)
		if reading.Unavailable != "" {
			m.Status = api.Unavailable
			m.Reason = reading.Unavailable
		}
		result.Metrics = append(result.Metrics, m)
	}
	return result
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
	result := &api.Result{
		Golden:        judged.Base.Path,
		Inputs:        r.meter.Inputs,
		Verdict:       judged.Verdict(),
		Price:         diagnosis.Price,
		Costs:         costsOf(judged.Set),
		Causes:        diagnosis.Causes,
		PipelineFault: diagnosis.PipelineFault,
		Warnings:      diagnose.Warnings(judged.Set, diagnosis.Causes),
	}
	for _, o := range judged.Outcomes {
		m := newMetric(o.Metric, o.Value, o.Status)
		m.Reason = o.Reason
		m.Line = o.Line
		m.Baseline = o.Baseline
		m.Slack = o.Slack.String()
		m.Moved = o.Moved()
		m.Blame = r.locate(diagnosis.Blame[o.Metric])
		if o.Status == api.OverLimit {
			m.Allowed = o.Limit
		} else if o.CanFail() {
			allowed := o.Allowed()
			m.Allowed = &allowed
		}
		result.Metrics = append(result.Metrics, m)
	}
	if judged.Failed() && r.meter.Code != nil {
		result.Warnings = append(result.Warnings, r.meter.Code.SourceWarnings()...)
	}
	return result
}

// line returns the source line of an address in the binary. Only a result that has a binary holds addresses.
func (r *run) line(addr uint64) (file string, line int) { return r.meter.Code.Line(addr) }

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
