package verdict

import (
	"cmp"
	"math"
	"slices"

	"github.com/pgogate/pgogate/golden"
	"github.com/pgogate/pgogate/internal/api"
	"github.com/pgogate/pgogate/internal/audit"
	"github.com/pgogate/pgogate/internal/baseline"
	"github.com/pgogate/pgogate/internal/changes"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/snapshot"
)

// Unaccepted returns a serious finding that a plain update must not accept, or nil. It is
// one of a new kind, or one that has spread to more functions and fails a signal.
func (r *Result) Unaccepted() *audit.Fault {
	findings := r.NewKinds()
	if r.SignalFailed() {
		findings = append(findings, r.NewFindings...)
	}
	if i := slices.IndexFunc(findings, func(f audit.Fault) bool { return !f.Minor }); i >= 0 {
		return &findings[i]
	}
	return nil
}

// An update works out what a golden says once a run is accepted.
type update struct {
	*Result
	next *baseline.Baseline
	// moved holds the families in which a gated metric left its slack or the run is in doubt,
	// and worsened those in which that is for the worse. The empty family stands for any.
	moved, worsened map[metric.Family]bool
}

func (r *Result) newUpdate() *update {
	u := &update{r, r.Base.Clone(), map[metric.Family]bool{}, map[metric.Family]bool{}}
	for _, o := range r.Outcomes {
		if o.Status != api.Unavailable && o.Gated() {
			u.note(metric.FamilyOf(o.Metric), o.Movement(o.Value))
		}
	}
	if r.Mismatch != nil || r.OtherBinaries() {
		for family := range r.Now.Funcs {
			u.note(family, baseline.Worse)
		}
	}
	if r.NewGoProfile() || r.lacksGoCalls() {
		u.note(metric.Go, baseline.Worse)
	}
	if r.Doubt != nil {
		for _, family := range r.Doubt.Families {
			u.note(family, baseline.Worse)
		}
	}
	u.moved[metric.GoCalls] = u.moved[metric.Go]
	return u
}

// lacksGoCalls reports whether the golden is from before hot calls had rows.
func (r *Result) lacksGoCalls() bool {
	return len(r.Base.Funcs[metric.GoCalls]) == 0 && len(r.Now.Funcs[metric.GoCalls]) > 0
}

// staysWithBaselines reports whether a family's rows are written only with its baselines. Those
// of cost account for all small steps, and Go's metrics are worked out from theirs.
func staysWithBaselines(family metric.Family) bool {
	return family == metric.Cost || family == metric.Go || family == metric.GoCalls
}

func (u *update) note(family metric.Family, moved baseline.Movement) {
	for _, f := range []metric.Family{family, ""} {
		u.moved[f] = u.moved[f] || moved != baseline.Within
		u.worsened[f] = u.worsened[f] || moved == baseline.Worse
	}
}

// AcceptAll returns the baseline with this run's values, wherever they left their slack.
// A value within its slack stays, so that small steps add up to a failure. If nothing
// that is gated or hot has changed, neither do the baselines and the rows.
func (r *Result) AcceptAll() *baseline.Baseline {
	u := r.newUpdate()
	u.addDefaults()
	u.next.Parts = r.acceptParts()
	if !u.moved[""] && r.Mismatch == nil && !u.outdated() {
		u.followSource()
		return u.next
	}
	for _, family := range familiesWithRows(u.next, r.Now) {
		switch {
		case u.moved[family] || len(u.next.Funcs[family]) == 0:
			u.next.Funcs[family] = updatedRows(r.Set, family, rewriteAll)
		case !staysWithBaselines(family):
			u.next.Funcs[family] = updatedRows(r.Set, family, rewriteChanged)
		}
	}
	for _, fact := range snapshot.FactDefs {
		u.updateFact(fact)
	}
	u.next.Facts.Findings = r.FindingsFact()
	u.updateRules(func(o Outcome) bool { return o.Moved() || u.belongsToThisBuild(o) })
	return u.next
}

// belongsToThisBuild reports whether an update takes a value over even within its slack, because
// the old one counts things that the golden no longer has: paths of another source, or other rows of Go's calls.
func (u *update) belongsToThisBuild(o Outcome) bool {
	ofGoCalls := o.Metric == metric.GoInlinedShare || o.Metric == metric.GoMatchedShare
	return o.Metric == metric.UntrainedPaths && u.Source.Changed || ofGoCalls && u.moved[metric.Go]
}

// addDefaults gives the golden the rules that an update adds, with the rows that they need.
// To do without such a rule, a golden watches it.
func (u *update) addDefaults() {
	aging := isAging(cmp.Or(u.Product(), u.Set).Base)
	for _, def := range metric.Catalogue {
		if _, named := u.Base.Rule(def.Name); named || !def.AddedByUpdate {
			continue
		}
		if rule, ok := defaultRule(u.Set, def, aging); ok {
			u.next.Rules = append(u.next.Rules, rule)
			u.note(metric.FamilyOf(def.Name), baseline.Better)
		}
	}
}

// isAging reports whether a golden has the aging policy, which is known by its limits in place of slacks.
func isAging(b *baseline.Baseline) bool {
	hasOnlyALimit := func(r golden.Rule) bool { return r.Slack.Watch && r.Limit != nil }
	return slices.ContainsFunc(b.Rules, hasOnlyALimit) || slices.ContainsFunc(b.Parts, isAging)
}

// followSource takes over the checksums of an edited source, and nothing else. Until then, the
// source would count as changed, and the ratios of the trace would only warn.
func (u *update) followSource() {
	was, is := &u.next.Facts, &u.Now.Facts
	if is.Source != "" && is.Source != was.Source || is.ControlFlow != "" && is.ControlFlow != was.ControlFlow {
		was.Source, was.ControlFlow, was.Code = is.Source, is.ControlFlow, is.Code
	}
}

// outdated reports whether the golden describes another build or other hot code than the run's, or lacks something.
func (u *update) outdated() bool {
	was, is := &u.Base.Facts, &u.Now.Facts
	addedByHand := func(o Outcome) bool { return o.Moved() && o.Baseline == 0 }
	switch {
	case len(u.Source.Edited) > 0 || len(u.Recipe) > 0 || changes.Differ(was.OptLevel, is.OptLevel):
		return true
	case was.Findings != u.FindingsFact():
		return true
	case slices.ContainsFunc(u.Outcomes, addedByHand):
		return true
	}
	for _, fact := range snapshot.FactDefs {
		before, isNumber := fact.Number(was)
		now, _ := fact.Number(is)
		// Without these facts, a check cannot detect a truncated run or another kind of input.
		if (isNumber || fact.Binding) && fact.Get(was) == "" && fact.Get(is) != "" {
			return true
		}
		if now > 0 && math.Abs(now-before) > fact.Noise.Of(before) {
			return true
		}
	}
	return slices.ContainsFunc(familiesWithRows(u.Base, u.Now), func(family metric.Family) bool {
		return !staysWithBaselines(family) && rowsOutdated(u.Set, family)
	})
}

// AcceptImprovements is AcceptAll for the values that got better, and no others.
func (r *Result) AcceptImprovements() *baseline.Baseline {
	u := r.newUpdate()
	if !r.Has(api.Improved) && r.costsMore() {
		return u.next
	}
	u.next.Parts = r.changeParts(Part.AcceptImprovements)
	for _, family := range familiesWithRows(r.Base, r.Now) {
		which := rewriteImproved
		if family == metric.Cost && u.moved[family] && !u.worsened[family] {
			which = rewriteAll
		}
		u.next.Funcs[family] = updatedRows(r.Set, family, which)
	}
	// Facts describe the baselines, so they stay while an old baseline does.
	for _, fact := range snapshot.FactDefs {
		if u.moved[fact.Family] && !u.worsened[fact.Family] {
			u.updateFact(fact)
		}
	}
	u.updateRules(func(o Outcome) bool { return o.Movement(o.Value) == baseline.Better && r.canImprove(o.Def) })
	return u.next
}

func (u *update) updateRules(accepts func(Outcome) bool) {
	for i, o := range u.Outcomes {
		if o.Status == api.Unavailable || o.Def.Differential || !accepts(o) {
			continue
		}
		u.next.Rules[i].Baseline = metric.Round(u.OwnValue(o.Metric))
	}
}

// updateFact takes over a fact that this run knows, unless it is a number within its noise.
func (u *update) updateFact(fact snapshot.FactDef) {
	if fact.Get(&u.Base.Facts) == fact.Get(&u.Now.Facts) {
		return
	}
	was, isNumber := fact.Number(&u.Base.Facts)
	is, _ := fact.Number(&u.Now.Facts)
	if fact.Get(&u.Now.Facts) == "" || isNumber && math.Abs(is-was) <= fact.Noise.Of(was) {
		return
	}
	fact.Copy(&u.next.Facts, &u.Now.Facts)
}
