package compare

import (
	"fmt"
	"slices"

	"github.com/pgogate/pgogate/golden"
	"github.com/pgogate/pgogate/internal/input"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/text"
)

// Validate returns an error for a rule that makes no sense, and for a golden that could never fail.
func (b *Baseline) Validate() error {
	lastLine := 1
	for _, r := range b.rules() {
		if err := b.validateRule(r); err != nil {
			return err
		}
		lastLine = r.Line
	}
	if !slices.ContainsFunc(b.rules(), rule.canFail) {
		return b.Errorf(lastLine, "this golden gates nothing, so it could never fail").Hint("give at least one metric a slack or a limit that a value can pass")
	}
	return nil
}

const inFractions = "shares and errors are fractions of 1, so write 0.02 for two percent; a slack may also be 2%% of the baseline"

// validateRule refuses numbers that the metric cannot have, and a slack or a limit that no
// value could go beyond. It spares those that init would write: they cannot fail only
// because the baseline is about as bad as a value gets, which earns a warning.
func (b *Baseline) validateRule(r rule) error {
	if r.def.Name == "" {
		return b.Errorf(r.Line, "found the unknown metric %s", input.Quote(r.Metric)).
			Hint("`pgogate metrics` lists the names; if a newer pgogate wrote this file, upgrade")
	}
	if r.def.Differential && r.Baseline != 0 {
		return b.Errorf(r.Line, "the baseline of %s is %v, want 0", r.Metric, r.Baseline).
			Hint("it is measured against the hot functions; to allow more, raise its slack")
	}
	most := r.def.Unit.Most()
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

func (r rule) slackIsUseless() bool {
	own := rule{golden.Rule{Baseline: r.Baseline, Slack: r.Slack}, r.def}
	usual := rule{golden.Rule{Baseline: r.Baseline, Slack: slackOf(r.def.Slack)}, r.def}
	switch {
	case r.Slack.Watch || own.canFail():
		return false
	case !r.Slack.Percent && r.Slack.Amount >= r.def.Unit.Most():
		return true
	}
	return usual.canFail()
}

// limitIsUseless reports whether the limit lies above the largest value, and further than init would put it.
func (r rule) limitIsUseless() bool {
	if r.Limit == nil || *r.Limit <= r.def.Unit.Most() {
		return false
	}
	return r.def.Worse == metric.Lower || r.def.Aging == metric.Unlimited || *r.Limit > agingLimit(r.def, r.worstPossible())
}

// edgeWarnings names the rules that have a slack or a limit, and still cannot fail.
func (c *comparison) edgeWarnings() []string {
	var names []string
	for _, r := range c.base.rules() {
		if r.gated() && !r.canFail() {
			names = append(names, r.Metric)
		}
	}
	if names == nil {
		return nil
	}
	return []string{fmt.Sprintf("%s cannot fail, since the golden allows the worst value that there is", text.List(names))}
}

// noteOmitted marks the golden's metrics that have no reading as unavailable. Measuring leaves
// out, without a word, those that only another kind of profile has.
func (c *comparison) noteOmitted() {
	for _, r := range c.base.Rules {
		if _, present := c.now.Readings[r.Metric]; !present {
			c.now.Readings[r.Metric] = metric.Reading{Name: r.Metric, Unavailable: whyOmitted(r.Metric)}
		}
	}
}

func whyOmitted(name string) string {
	switch name {
	case metric.Excess, metric.RunShare:
		return "it needs straight runs, as perf.data and pre-aggregated profiles have"
	case metric.BinaryShare, metric.DroppedShare:
		return "it needs perf.data, or `perf script` text with its mappings"
	}
	return "this kind of profile does not give it"
}

// checkMeasured returns an error if a gated metric has no value, or nothing to judge.
func (c *comparison) checkMeasured() *input.Error {
	for _, r := range c.base.rules() {
		if !r.gated() {
			continue
		}
		if reading, ok := c.reading(r.Metric); !ok {
			return c.base.Errorf(r.Line, "%s is gated but cannot be measured: %s", r.Metric, reading.Unavailable)
		}
		family := metric.FamilyOf(r.Metric)
		if r.def.PerFunction && slices.ContainsFunc(c.now.Funcs[family], metric.Func.IsHot) && !c.hasHot(family) {
			return c.base.Errorf(r.Line, "%s is gated, and the ignore lines leave it no hot function to judge", r.Metric).
				Hint("ignore fewer functions, or only watch this metric")
		}
	}
	return nil
}

// hasHot reports whether the run has a hot function that the golden does not ignore.
func (c *comparison) hasHot(family metric.Family) bool {
	return slices.ContainsFunc(c.now.Funcs[family], func(fn metric.Func) bool { return fn.IsHot() && !c.base.Ignore.matches(fn.Symbol) })
}

// mismatch returns an error if the golden was measured on another kind of input, or lacks
// what the run is to be compared with.
func (c *comparison) mismatch() error {
	for _, fact := range metric.FactDefs {
		was, is := fact.Recorded(&c.base.Facts), fact.Get(&c.now.Facts)
		if fact.Binding && changed(was, is) {
			return c.base.Errorf(c.base.FactLines[fact.Name], "the baselines were measured with %s %s, and cannot judge a run with %s", fact.Name, was, is).
				Hint("%s, or run `pgogate check --update`", fact.Remedy)
		}
	}
	for _, r := range c.base.rules() {
		_, measured := c.reading(r.Metric)
		if lack := c.lackFor(r); lack != "" && r.gated() && measured {
			return c.base.Errorf(r.Line, "%s %s", r.Metric, lack).
				Hint("run `pgogate check --update` to list them, or remove this line")
		}
	}
	return nil
}

// lackFor says what the golden lacks for a differential metric to be compared with. It is empty if it lacks nothing.
func (c *comparison) lackFor(r rule) string {
	family := metric.FamilyOf(r.Metric)
	rows := c.base.Funcs[family]
	lacks := func(column metric.Column) bool {
		has := func(fn metric.Func) bool {
			return fn.IsHot() && *column.Of(&fn) > 0 && !c.base.Ignore.matches(fn.Symbol)
		}
		return !slices.ContainsFunc(rows, has) && slices.ContainsFunc(c.now.Funcs[family], has)
	}
	switch {
	case r.Metric == metric.OptLevelChanged && c.base.Facts.OptLevel == "" && c.now.Facts.OptLevel != "":
		return "compares -O levels, and the golden's facts have none"
	case !r.def.Differential:
	case len(rows) == 0 && c.hasHot(family):
		return "compares hot functions, and the golden lists none"
	case r.Metric == metric.TrainingFall && lacks(metric.CountColumn):
		return "compares the counts of hot functions, and the golden lists none"
	case r.Metric == metric.ResizedShare && lacks(metric.SizeColumn):
		return "compares the sizes of hot functions, and the golden lists none"
	}
	return ""
}
