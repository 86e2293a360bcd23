package compare

import (
	"github.com/pgogate/pgogate/golden"
	"github.com/pgogate/pgogate/internal/metric"
)

// NewBaseline returns the baseline of a new golden, with a rule for every metric that has
// a value. For an aging profile, limits take the place of slacks.
func NewBaseline(now *metric.Snapshot, aging bool) *Baseline {
	b := &Baseline{Funcs: map[metric.Family][]metric.Func{}}
	c := newComparison(b, now)
	b.Facts = c.now.Facts
	b.Facts.GoMissed = c.goMissed()
	for _, def := range metric.Catalogue {
		if reading, ok := c.reading(def.Name); ok && !def.Omits(reading) {
			b.Rules = append(b.Rules, defaultRule(def, reading, aging))
		}
	}
	for family := range now.Funcs {
		b.Funcs[family] = c.updatedRows(family, rewriteAll)
	}
	return b
}

func defaultRule(def metric.Def, reading metric.Reading, aging bool) golden.Rule {
	r := golden.Rule{Metric: def.Name, Baseline: metric.Round(reading.Value), Slack: golden.Slack{Watch: true}}
	switch {
	case def.Watch || reading.Noisy || metric.FamilyOf(def.Name) == metric.Cost:
	case def.Never:
		r.Slack = golden.Slack{}
		r.Limit = new(float64)
	case aging && def.Aging == metric.Unlimited:
	case aging && def.Aging.Value != 0:
		// A limit must leave at least the room that these inputs' noise needs.
		if reading.Slack != nil && reading.Slack.Of(r.Baseline) > def.Aging.Of(r.Baseline) {
			def.Aging = *reading.Slack
		}
		limit := agingLimit(def, r.Baseline)
		r.Limit = &limit
	case reading.Slack != nil:
		r.Slack = slackOf(*reading.Slack)
	default:
		r.Slack = slackOf(def.Slack)
	}
	return r
}

func slackOf(amount metric.Amount) golden.Slack {
	return golden.Slack{Amount: amount.Value, Percent: amount.Relative}
}

func agingLimit(def metric.Def, baseline float64) float64 {
	return max(0, metric.Round(baseline+def.Worse.Sign()*def.Aging.Of(baseline)))
}
