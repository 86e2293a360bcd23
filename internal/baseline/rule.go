package baseline

import (
	"math"

	"github.com/pgogate/pgogate/golden"
	"github.com/pgogate/pgogate/internal/metric"
)

// A Rule is a golden's line together with its metric's definition.
type Rule struct {
	golden.Rule
	Def metric.Def
}

// RuleOf looks up the definition for a line.
func RuleOf(r golden.Rule) Rule {
	def, _ := metric.Lookup(r.Metric)
	return Rule{r, def}
}

// A Movement says where a value lies beside a baseline and its slack.
type Movement int

// The movements.
const (
	Better Movement = iota - 1
	Within
	Worse
)

// Movement is the one test of whether a value is beyond the slack. It compares figures as
// a report prints them, so that the two never disagree.
func (r Rule) Movement(value float64) Movement {
	switch {
	case r.isWorse(value, r.bound(Worse)):
		return Worse
	case r.isWorse(r.bound(Better), value):
		return Better
	}
	return Within
}

// OverLimit reports whether the rule has a limit, and the value is worse than that.
func (r Rule) OverLimit(value float64) bool { return r.Limit != nil && r.isWorse(value, *r.Limit) }

func (r Rule) isWorse(value, than float64) bool {
	sign := r.Def.Worse.Sign()
	return sign*metric.Round(value) > sign*metric.Round(than)
}

// bound returns the last value that is within the slack, on the better or the worse side.
func (r Rule) bound(side Movement) float64 {
	room := r.Room()
	if r.Def.Unit == metric.Count && r.Baseline == math.Trunc(r.Baseline) {
		room = math.Floor(metric.Round(room))
	}
	return metric.Round(r.Baseline + float64(side)*r.Def.Worse.Sign()*room)
}

// Room returns the slack as a distance. A watched metric has its usual noise.
func (r Rule) Room() float64 {
	if r.Slack.Watch {
		return r.Def.Slack.Of(r.Baseline)
	}
	return metric.Amount{Value: r.Slack.Amount, Relative: r.Slack.Percent}.Of(r.Baseline)
}

// worstPossible returns the worst value that the metric can have.
func (r Rule) worstPossible() float64 {
	if r.Def.Worse == metric.Higher {
		return r.Def.Unit.Most()
	}
	return 0
}

// Gated reports whether the rule has a slack or a limit.
func (r Rule) Gated() bool { return !r.Slack.Watch || r.Limit != nil }

// Allowed returns the worst value that passes a gated rule.
func (r Rule) Allowed() float64 {
	if r.Slack.Watch || r.OverLimit(r.bound(Worse)) {
		return *r.Limit
	}
	return r.bound(Worse)
}

// CanFail reports whether any value that the metric can have would fail the rule.
func (r Rule) CanFail() bool { return r.Gated() && r.isWorse(r.worstPossible(), r.Allowed()) }

// SlackOf returns a default slack as a golden holds it.
func SlackOf(amount metric.Amount) golden.Slack {
	return golden.Slack{Amount: amount.Value, Percent: amount.Relative}
}

// AgingLimit returns the limit that the aging policy gives a metric with that baseline.
func AgingLimit(def metric.Def, baseline float64) float64 {
	return max(0, metric.Round(baseline+def.Worse.Sign()*def.Aging.Of(baseline)))
}
