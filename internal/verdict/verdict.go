// Package verdict decides whether a build passes its golden, and what an update leaves.
//
// Every gated metric is a cost, a signal or a ratio, and a check fails when one leaves its slack:
//
//	a cost     what the run executed, such as 6% more instructions      never excused
//	a signal   a sign of a broken pipeline, such as a new finding       never excused
//	a ratio    how well the profile fits, such as branch accuracy       one excuse
//
// The signals are the metrics that package metric marks so: all of build., most of match. and summary.,
// and accuracy.unprofiled_share and accuracy.misplaced_share. The one excuse is for the other metrics
// of accuracy., and is in [Result.excuseRatios]. A run whose figures prove nothing, such as one that
// did far less work, gets no verdict at all: see [Doubt].
//
// A product of several binaries is judged as one, and each binary by a few rules of its own: see [Part].
//
// Nothing here asks why a metric moved. Package diagnose does, afterwards, and cannot change the verdict.
package verdict

import (
	"cmp"
	"slices"

	"github.com/pgogate/pgogate/internal/api"
	"github.com/pgogate/pgogate/internal/baseline"
	"github.com/pgogate/pgogate/internal/changes"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/snapshot"
)

// An Outcome is how a run fared on one rule.
type Outcome struct {
	baseline.Rule
	Value  float64
	Status api.Status
	Reason string // why it is Unavailable, Excused, or not excused
}

// Failed reports whether the outcome fails the gate.
func (o Outcome) Failed() bool { return o.Status.Failed() }

// Moved reports whether the value has left its slack or, if it is only watched, its usual noise.
func (o Outcome) Moved() bool {
	return o.Status != api.Unavailable && o.Movement(o.Value) != baseline.Within
}

// A Result is a build held against a golden.
type Result struct {
	*changes.Set
	Outcomes []Outcome // one for each rule, in their order
	// Doubt, if set, says why good values would not vouch for the run. Unless a metric fails, the run cannot be judged.
	Doubt *Doubt
	// Mismatch, if set, says why the golden does not apply to the run at all. Only a full update mends that.
	Mismatch error
	// Parts holds the binaries of a product that ran, in the snapshot's order. What the methods
	// say of the result holds for the whole and its parts together.
	Parts []Part

	// unmeasured says that a gated metric of a part has no value. A failure elsewhere stands, and no update is possible.
	unmeasured error
	accepted   bool // a full update has been written
}

// Judge holds a snapshot against a baseline that is valid. It is an error if a gated
// metric has no value, or no function to judge, unless that is one binary's and the product fails anyway.
func Judge(base *baseline.Baseline, now *snapshot.Snapshot) (*Result, error) {
	s := changes.Of(base, now)
	r := &Result{Set: s, Mismatch: mismatch(s), Doubt: doubt(s)}
	if err := checkMeasured(s); err != nil {
		if r.Doubt != nil {
			err.Hint("the likely cause: %s %s", r.Doubt.Summary, r.Doubt.NextStep)
		}
		return nil, cmp.Or(r.Mismatch, error(err))
	}
	r.judgeParts()
	for _, rule := range base.AllRules() {
		r.Outcomes = append(r.Outcomes, r.judge(rule))
	}
	r.excuseRatios()
	if r.unmeasured != nil && !r.Failed() {
		return nil, cmp.Or(r.Mismatch, r.unmeasured)
	}
	return r, nil
}

// judge holds one metric against its rule. The slack says how far a value may move from its baseline,
// which an update moves too. A limit is a worst value that stays where it is.
func (r *Result) judge(rule baseline.Rule) Outcome {
	reading, measured := r.Reading(rule.Metric)
	o := Outcome{Rule: rule, Value: reading.Value, Status: api.Held}
	switch moved := rule.Movement(reading.Value); {
	case !measured:
		o.Status = api.Unavailable
		o.Reason = reading.Unavailable
	case rule.OverLimit(reading.Value):
		o.Status = api.OverLimit
	case moved == baseline.Better && !rule.Slack.Watch && r.canImprove(rule.Def):
		o.Status = api.Improved
	case !rule.CanFail():
		o.Status = api.Watched
	case moved == baseline.Worse && !rule.Slack.Watch:
		o.Status = api.Regressed
	}
	return o
}

// canImprove reports whether a better value of a metric means a better build. More training is
// only more training. And an edit that adds well-predicted jumps improves every ratio of the
// trace, while it slows the program down.
func (r *Result) canImprove(def metric.Def) bool {
	switch {
	case metric.FamilyOf(def.Name) == metric.Summary && def.Worse == metric.Lower:
		return false
	case def.Name == metric.GoInlinedShare:
		return !r.NewGoProfile()
	}
	return !def.IsTraceRatio() || !r.costsMore()
}

// costsMore reports whether a cost has risen by more than a rebuild does, be it within its slack.
func (r *Result) costsMore() bool {
	const rebuild = 0.01 // three times what another training seed gives
	return slices.ContainsFunc(r.Costs(), func(c changes.Cost) bool { return c.Change() > rebuild })
}

func rose(c changes.Cost) bool { return c.Rule.Movement(c.Value) == baseline.Worse }

// excuseRatios applies the one excuse. Ordinary edits move the ratios of the trace: removing a
// well-predicted jump makes them all worse, and the program faster. So once the source has
// changed, those ratios only warn, and the run's cost decides.
func (r *Result) excuseRatios() {
	status, reason := api.Excused, "the source changed, and the run's cost held"
	if slices.ContainsFunc(r.Costs(), rose) {
		reason = "the source changed, so the run's cost decides"
	}
	if obstacle := r.obstacleToExcuse(); obstacle != "" {
		status, reason = api.Regressed, "an edit is no excuse here, since "+obstacle
	}
	for i, o := range r.Outcomes {
		if o.Status == api.Regressed && o.Def.IsTraceRatio() {
			r.Outcomes[i].Status = status
			r.Outcomes[i].Reason = reason
		}
	}
}

// obstacleToExcuse says why the excuse does not apply. It is empty if it does.
func (r *Result) obstacleToExcuse() string {
	// A gated cost that rose fails the check by itself. One that is only watched would let the rise pass.
	roseUnchecked := func(c changes.Cost) bool { return rose(c) && !r.fails(c.Metric) }
	switch costs := r.Costs(); {
	case !r.Source.Changed:
		return "nothing shows that the source changed"
	case len(costs) == 0:
		return "there is no cost to go by"
	case slices.ContainsFunc(costs, roseUnchecked):
		return "the run's cost rose"
	case r.SignalFailed():
		return "a signal failed, so the pipeline is broken"
	case r.outranTraining():
		return "the run takes paths that training did not"
	}
	return ""
}

// outranTraining reports whether the run takes more paths that training never took than the golden's run did.
// A golden without that rule does not say how many its run took. There they all count as new,
// but only once its profdata shows that the training got shorter.
func (r *Result) outranTraining() bool {
	rule, named := r.Base.Rule(metric.UntrainedPaths)
	shorter := r.Value(metric.TrainingFall) > changes.SameCount
	return rule.Movement(r.Value(metric.UntrainedPaths)) == baseline.Worse && (named || shorter)
}

// Has reports whether any metric has the status.
func (r *Result) Has(status api.Status) bool {
	return slices.ContainsFunc(r.AllOutcomes(), func(o Outcome) bool { return o.Status == status })
}

// Failed reports whether any metric fails the gate.
func (r *Result) Failed() bool { return slices.ContainsFunc(r.AllOutcomes(), Outcome.Failed) }

// SignalFailed reports whether a signal does.
func (r *Result) SignalFailed() bool {
	return slices.ContainsFunc(r.AllOutcomes(), func(o Outcome) bool { return o.Failed() && o.Def.Signal })
}

func (r *Result) fails(name string) bool {
	return slices.ContainsFunc(r.Outcomes, func(o Outcome) bool { return o.Failed() && o.Metric == name })
}
