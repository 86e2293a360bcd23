package compare

import (
	"math"
	"slices"

	"github.com/pgogate/pgogate/internal/metric"
)

// An update works out what a golden says once a run is accepted.
type update struct {
	*comparison
	outcomes []Outcome
	next     *Baseline
	// moved holds the families in which a gated metric left its slack or the run is in doubt,
	// and worsened those in which that is for the worse. The empty family stands for any.
	moved, worsened map[metric.Family]bool
}

func (r *Result) newUpdate() *update {
	u := &update{r.comparison, r.Outcomes, r.comparison.base.clone(), map[metric.Family]bool{}, map[metric.Family]bool{}}
	for _, o := range r.Outcomes {
		rule := newRule(o.Rule)
		if o.Status != Unavailable && rule.gated() {
			u.note(metric.FamilyOf(o.Metric), rule.movement(o.Value))
		}
	}
	if r.Mismatch != nil {
		for family := range u.now.Funcs {
			u.note(family, worse)
		}
	}
	if u.newGoProfile() {
		u.note(metric.Go, worse)
	}
	if r.Doubt != nil {
		for _, family := range r.Doubt.explains {
			u.note(metric.Family(family), worse)
		}
	}
	return u
}

func (u *update) note(family metric.Family, moved movement) {
	for _, f := range []metric.Family{family, ""} {
		u.moved[f] = u.moved[f] || moved != within
		u.worsened[f] = u.worsened[f] || moved == worse
	}
}

// AcceptAll returns the baseline with this run's values, wherever they left their slack.
// A value within its slack stays, so that small steps add up to a failure. If nothing
// that is gated or hot has changed, neither does the baseline.
func (r *Result) AcceptAll() *Baseline {
	u := r.newUpdate()
	if !u.moved[""] && r.Mismatch == nil && !u.outdated() {
		return u.next
	}
	for family := range u.now.Funcs {
		which := rewriteChanged
		if u.moved[family] || len(u.base.Funcs[family]) == 0 {
			which = rewriteAll
		}
		u.next.Funcs[family] = u.updatedRows(family, which)
	}
	for _, fact := range metric.FactDefs {
		u.updateFact(fact)
	}
	u.next.Facts.Findings = u.now.Facts.Findings
	if u.goMissedMoved() {
		u.next.Facts.GoMissed = u.goMissed()
	}
	u.updateRules(func(o Outcome, moved movement) bool {
		return moved != within || o.Metric == metric.GoInlinedShare && u.newGoProfile()
	})
	return u.next
}

// workDrift is how far the executed jumps may move before the golden's count misleads the excuses.
const workDrift = leastSpeedUp

// outdated reports whether the golden describes other hot code than the run's, or lacks something.
func (u *update) outdated() bool {
	was, is := &u.base.Facts, &u.now.Facts
	work, known := u.work()
	switch {
	case len(u.edits.edited) > 0 || known && math.Abs(work-1) > workDrift:
		return true
	case changed(was.Compiler, is.Compiler) || changed(was.OptLevel, is.OptLevel) || was.Findings != is.Findings:
		return true
	case u.goMissedMoved():
		return true
	case slices.ContainsFunc(u.outcomes, func(o Outcome) bool { return o.Moved && o.Baseline == 0 }): // a rule that was added by hand
		return true
	}
	for _, fact := range metric.FactDefs {
		before, isNumber := fact.Number(was)
		now, _ := fact.Number(is)
		// These arm the guards against short runs and other kinds of input.
		if (isNumber || fact.Binding) && fact.Recorded(was) == "" && fact.Get(is) != "" {
			return true
		}
		if fact.Family == "" && now > 0 && math.Abs(now-before) > fact.Noise.Of(before) {
			return true
		}
	}
	for family := range u.now.Funcs {
		if u.rowsOutdated(family) {
			return true
		}
	}
	return false
}

// AcceptImprovements is AcceptAll for the values that got better, and no others.
func (r *Result) AcceptImprovements() *Baseline {
	u := r.newUpdate()
	if u.workGrew() && !r.Has(Improved) {
		return u.next
	}
	for family := range u.now.Funcs {
		u.next.Funcs[family] = u.updatedRows(family, rewriteImproved)
	}
	// Facts describe the baselines, so they stay while an old baseline does.
	for _, fact := range metric.FactDefs {
		if u.moved[fact.Family] && !u.worsened[fact.Family] {
			u.updateFact(fact)
		}
	}
	u.updateRules(func(o Outcome, moved movement) bool { return moved == better && u.isPraiseworthy(newRule(o.Rule).def) })
	return u.next
}

func (u *update) updateRules(accepts func(Outcome, movement) bool) {
	for i, o := range u.outcomes {
		r := newRule(o.Rule)
		if o.Status == Unavailable || r.def.Differential || !accepts(o, r.movement(o.Value)) {
			continue
		}
		u.next.Rules[i].Baseline = metric.Round(o.Value)
		if o.Metric == metric.GoMatchedShare || o.Metric == metric.GoInlinedShare {
			u.next.Facts.GoMissed = u.goMissed()
		}
	}
}

// updateFact takes over a fact that this run knows, unless it is a number within its noise.
func (u *update) updateFact(fact metric.FactDef) {
	if fact.Recorded(&u.base.Facts) == fact.Get(&u.now.Facts) {
		return
	}
	was, isNumber := fact.Number(&u.base.Facts)
	is, _ := fact.Number(&u.now.Facts)
	if fact.Get(&u.now.Facts) == "" || isNumber && math.Abs(is-was) <= fact.Noise.Of(was) {
		return
	}
	fact.Copy(&u.next.Facts, &u.now.Facts)
}
