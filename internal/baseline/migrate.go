package baseline

import (
	"slices"

	"github.com/pgogate/pgogate/golden"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/snapshot"
)

// Migrate brings what an earlier release wrote up to date. The file stays as it is until an update.
func (b *Baseline) Migrate() {
	b.addArchitecture()
	b.replaceExcusedRules()
}

// withoutRetired returns a golden's facts, less one that an earlier release wrote and that the rows of
// Go's hot calls have replaced.
func withoutRetired(facts []golden.Fact) []golden.Fact {
	return slices.DeleteFunc(slices.Clone(facts), func(fact golden.Fact) bool { return fact.Name == "go-missed" })
}

// addArchitecture completes a golden of a binary from a release that read only x86, and so did not say.
func (b *Baseline) addArchitecture() {
	ofABinary := b.Facts.Compiler != "" || b.Facts.ExecutedJumps > 0 || b.Facts.ProfileForm != ""
	if ofABinary && b.Facts.Architecture == "" {
		b.Facts.Architecture = "x86"
	}
}

// replaceExcusedRules replaces the rules that an earlier release could only judge with an excuse.
//
// That release gated the training's counts at 20%, and excused a fall that came from a speed-up
// or from another binary in the same profile. Each such rule gives way to one that needs no excuse:
//
//	summary.total_count          fails only on a collapse; match.training_fall has the 20%
//	summary.second_round_count   becomes summary.second_round_share
//	summary.functions_run        is only watched, if the profile is shared
//
// Such a golden is known by what it lacks: it gates match.training_fall, which needs the hashes
// of the functions' control flow, and yet has no fact control-flow. A slack that was edited stays.
func (b *Baseline) replaceExcusedRules() {
	if !b.Gates(metric.TrainingFall) || b.Facts.ControlFlow != "" {
		return
	}
	shared := slices.ContainsFunc(b.Funcs[metric.Match], func(fn snapshot.Row) bool { return fn.Missing > 0 })
	total := b.Value(metric.TotalCount)
	_, hasShare := b.Rule(metric.SecondRoundShare)
	b.Rules = slices.Clone(b.Rules)
	for i, r := range b.AllRules() {
		hasSlack := func(percent float64) bool {
			return r.Limit == nil && r.Slack == golden.Slack{Amount: percent, Percent: true}
		}
		switch {
		case r.Metric == metric.TotalCount && hasSlack(20):
			b.Rules[i].Slack = SlackOf(r.Def.Slack)
		case r.Metric == metric.SecondRoundCount && hasSlack(20) && total > 0 && !hasShare:
			b.Rules[i].Metric = metric.SecondRoundShare
			b.Rules[i].Baseline = metric.Round(r.Baseline / total)
		case r.Metric == metric.FunctionsRun && hasSlack(30) && shared:
			b.Rules[i].Slack = golden.Slack{Watch: true}
		}
	}
}
