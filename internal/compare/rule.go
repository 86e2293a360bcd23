package compare

import (
	"github.com/pgogate/pgogate/golden"
	"github.com/pgogate/pgogate/internal/metric"
)

// A rule is a golden's line together with its metric's definition.
type rule struct {
	golden.Rule
	def metric.Def
}

func newRule(r golden.Rule) rule {
	def, _ := metric.Lookup(r.Metric)
	return rule{r, def}
}

// A movement says where a value lies beside a baseline and its slack.
type movement int

const (
	better movement = iota - 1
	within
	worse
)

// movement is the one test of whether a value is beyond the slack. It compares figures as
// a report prints them, so that the two never disagree.
func (r rule) movement(value float64) movement {
	switch {
	case r.isWorse(value, r.bound(worse)):
		return worse
	case r.isWorse(r.bound(better), value):
		return better
	}
	return within
}

// allows reports whether a change for the worse is within the slack. It serves checks on
// some of the functions that a metric covers.
func (r rule) allows(worsening float64) bool {
	return r.movement(r.Baseline+r.def.Worse.Sign()*worsening) != worse
}

func (r rule) isWorse(value, than float64) bool {
	sign := r.def.Worse.Sign()
	return sign*metric.Round(value) > sign*metric.Round(than)
}

// bound returns the last value that is within the slack, on the better or the worse side.
func (r rule) bound(side movement) float64 {
	return metric.Round(r.Baseline + float64(side)*r.def.Worse.Sign()*r.slack())
}

// slack returns the slack as a distance. A watched metric has its usual noise.
func (r rule) slack() float64 {
	if r.Slack.Watch {
		return r.def.Slack.Of(r.Baseline)
	}
	return metric.Amount{Value: r.Slack.Amount, Relative: r.Slack.Percent}.Of(r.Baseline)
}

// worstPossible returns the worst value that the metric can have.
func (r rule) worstPossible() float64 {
	if r.def.Worse == metric.Higher {
		return r.def.Unit.Most()
	}
	return 0
}

// gated reports whether the rule has a slack or a limit.
func (r rule) gated() bool { return !r.Slack.Watch || r.Limit != nil }

// allowed returns the worst value that passes a gated rule.
func (r rule) allowed() float64 {
	if r.Slack.Watch || r.Limit != nil && r.isWorse(r.bound(worse), *r.Limit) {
		return *r.Limit
	}
	return r.bound(worse)
}

// canFail reports whether any value that the metric can have would fail the rule.
func (r rule) canFail() bool { return r.gated() && r.isWorse(r.worstPossible(), r.allowed()) }

// judge holds a reading against the rule, before any excuse.
func (r rule) judge(reading metric.Reading) Outcome {
	o := Outcome{Rule: r.Rule, Value: reading.Value, Status: Held}
	if r.canFail() {
		allowed := r.allowed()
		o.Allowed = &allowed
	}
	moved := r.movement(reading.Value)
	o.Moved = moved != within && reading.Unavailable == ""
	switch {
	case reading.Unavailable != "":
		o.Status = Unavailable
		o.Reason = reading.Unavailable
	case r.Limit != nil && r.isWorse(reading.Value, *r.Limit):
		o.Status = OverLimit
		o.Allowed = r.Limit
	case moved == better && !r.Slack.Watch:
		o.Status = Improved
	case !r.canFail():
		o.Status = Watched
	case moved == worse && !r.Slack.Watch:
		o.Status = Regressed
	}
	return o
}
