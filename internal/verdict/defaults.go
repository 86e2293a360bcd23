package verdict

import (
	"slices"

	"github.com/pgogate/pgogate/golden"
	"github.com/pgogate/pgogate/internal/baseline"
	"github.com/pgogate/pgogate/internal/changes"
	"github.com/pgogate/pgogate/internal/metric"
)

// NewBaseline returns the baseline of a new golden, with a rule for every metric that has
// a value. For an aging profile, limits take the place of slacks.
func NewBaseline(now *metric.Snapshot, aging bool) *baseline.Baseline {
	b := &baseline.Baseline{Funcs: map[metric.Family][]metric.Func{}}
	s := changes.Of(b, now)
	b.Facts = now.Facts
	b.Facts.Findings = s.FindingsFact()
	b.Facts.GoMissed = goMissed(s)
	for _, def := range metric.Catalogue {
		if rule, ok := defaultRule(s, def, aging); ok {
			b.Rules = append(b.Rules, rule)
		}
	}
	for _, family := range familiesWithRows(b, now) {
		b.Funcs[family] = updatedRows(s, family, rewriteAll)
	}
	return b
}

// defaultRule returns the rule that a new golden of this build has for a metric, if it has one.
func defaultRule(s *changes.Set, def metric.Def, aging bool) (golden.Rule, bool) {
	reading, measured := s.Reading(def.Name)
	if !measured || def.Omits(reading) {
		return golden.Rule{}, false
	}
	r := golden.Rule{Metric: def.Name, Baseline: metric.Round(reading.Value), Slack: golden.Slack{Watch: true}}
	if def.Differential {
		r.Baseline = 0
	}
	switch {
	case def.Watch || reading.Noisy || leftToCost(s, def) || countsOtherBinaries(s, def):
	case def.Never:
		r.Slack = golden.Slack{}
		r.Limit = new(float64)
	case aging && def.Aging == metric.Unlimited:
	case aging && def.Aging.Value != 0:
		// A limit must leave at least the room that these inputs' noise needs.
		if reading.Slack != nil && reading.Slack.Of(r.Baseline) > def.Aging.Of(r.Baseline) {
			def.Aging = *reading.Slack
		}
		limit := baseline.AgingLimit(def, r.Baseline)
		r.Limit = &limit
	case reading.Slack != nil:
		r.Slack = baseline.SlackOf(*reading.Slack)
	default:
		r.Slack = baseline.SlackOf(def.Slack)
	}
	return r, true
}

// leftToCost reports whether a metric is only watched because an exact cost covers it. That is so
// for a cost that stands in for a better one. It is also so for the taken share of a build that has
// no probabilities and cannot show an edit, where every edit that moved it would fail.
func leftToCost(s *changes.Set, def metric.Def) bool {
	measured := func(name string) bool {
		_, ok := s.Reading(name)
		return ok
	}
	if def.Name == metric.TakenShare {
		showsEdits := s.Now.Facts.Source != "" || s.Now.Facts.ControlFlow != ""
		return measured(metric.TakenBranches) && !measured(metric.ProbDiffError) && !showsEdits
	}
	return def.StandsInFor != "" && measured(def.StandsInFor)
}

// countsOtherBinaries reports whether a metric covers the whole of a profile that several binaries
// share. Another binary's training must not fail this one, which the match family judges by its own functions.
func countsOtherBinaries(s *changes.Set, def metric.Def) bool {
	shared := slices.ContainsFunc(s.Now.Profdata.Missing, func(fn metric.MissingFunc) bool { return fn.Foreign })
	return shared && def.Name == metric.FunctionsRun
}

// familiesWithRows returns the families whose hot functions a golden with these rules lists.
func familiesWithRows(b *baseline.Baseline, now *metric.Snapshot) (families []metric.Family) {
	has := func(name string) bool {
		_, named := b.Rule(name)
		return named
	}
	for family := range now.Funcs {
		switch {
		case family == metric.Flow && !has(metric.FlowLostShare):
		case family == metric.Cost && !has(metric.Instructions) && !has(metric.Jumps):
		default:
			families = append(families, family)
		}
	}
	return families
}
