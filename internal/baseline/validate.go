package baseline

import (
	"slices"

	"github.com/pgogate/pgogate/golden"
	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/metric"
)

// Validate returns an error for a rule that makes no sense, and for a golden that could never fail.
func (b *Baseline) Validate() error {
	lastLine := 1
	rules := b.AllRules()
	for _, part := range b.Parts {
		rules = append(rules, part.AllRules()...)
	}
	for _, r := range rules {
		if err := b.validateRule(r); err != nil {
			return err
		}
		lastLine = r.Line
	}
	if !slices.ContainsFunc(rules, Rule.CanFail) {
		return b.Errorf(lastLine, "this golden gates nothing, so it could never fail").Hint("give at least one metric a slack or a limit that a value can pass")
	}
	return nil
}

const inFractions = "shares and errors are fractions of 1, so write 0.02 for two percent; a slack may also be 2%% of the baseline"

// validateRule refuses numbers that the metric cannot have, and a slack or a limit that no
// value could go beyond. It spares those that init would write: they cannot fail only
// because the baseline is about as bad as a value gets, which earns a warning.
func (b *Baseline) validateRule(r Rule) error {
	if r.Def.Name == "" {
		return b.Errorf(r.Line, "found the unknown metric %s", fileio.Quote(r.Metric)).
			Hint("`pgogate metrics` lists the names; if a newer pgogate wrote this file, upgrade")
	}
	if r.Def.Differential && r.Baseline != 0 {
		return b.Errorf(r.Line, "the baseline of %s is %v, want 0", r.Metric, r.Baseline).
			Hint("it is measured against the hot functions; to allow more, raise its slack")
	}
	most := r.Def.Unit.Most()
	if r.Baseline > most {
		return b.Errorf(r.Line, "the baseline of %s is %v, want 0 to %v", r.Metric, r.Baseline, most).Hint(inFractions)
	}
	if r.slackIsUseless() {
		return b.Errorf(r.Line, "the slack of %s is %s, so no value could fail; want a smaller one, or watch", r.Metric, r.Slack).Hint(inFractions)
	}
	if r.limitIsUseless() {
		return b.Errorf(r.Line, "the limit of %s is %v, want one between 0 and the largest value that it can have", r.Metric, *r.Limit).Hint(inFractions)
	}
	return nil
}

func (r Rule) slackIsUseless() bool {
	own := Rule{golden.Rule{Baseline: r.Baseline, Slack: r.Slack}, r.Def}
	usual := Rule{golden.Rule{Baseline: r.Baseline, Slack: SlackOf(r.Def.Slack)}, r.Def}
	switch {
	case r.Slack.Watch || own.CanFail():
		return false
	case !r.Slack.Percent && r.Slack.Amount >= r.Def.Unit.Most():
		return true
	}
	return usual.CanFail()
}

// limitIsUseless reports whether the limit lies above the largest value, and further than init would put it.
func (r Rule) limitIsUseless() bool {
	if r.Limit == nil || *r.Limit <= r.Def.Unit.Most() {
		return false
	}
	return r.Def.Worse == metric.Lower || r.Def.Aging == metric.Unlimited || *r.Limit > AgingLimit(r.Def, r.worstPossible())
}
