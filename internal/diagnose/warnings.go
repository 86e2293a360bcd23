package diagnose

import (
	"fmt"
	"slices"

	"github.com/pgogate/pgogate/internal/api"
	"github.com/pgogate/pgogate/internal/changes"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/text"
	"github.com/pgogate/pgogate/internal/verdict"
)

// Warnings returns what deserves a look whatever the verdict, beside the causes that are reported.
func Warnings(s *changes.Set, reported []api.Cause) []string {
	var warnings []string
	// Serious findings come on every run, since a golden that was taken from a faulty build would otherwise pass for ever.
	// Go's misses that cost nothing show in no metric, so even a few are told.
	hasHiddenMisses := len(s.GoMisses()) < len(s.Now.Go.Misses)
	for _, f := range s.Findings {
		isDue := !f.Minor || hasHiddenMisses && slices.Contains(f.Explains, metric.GoMatchedShare)
		if isDue && !slices.ContainsFunc(reported, func(c api.Cause) bool { return c.ID == string(f.ID) }) {
			warnings = append(warnings, text.Uncapitalise(f.Summary)+" "+f.NextStep)
		}
	}
	for _, change := range s.Recipe {
		if !slices.ContainsFunc(reported, func(c api.Cause) bool { return c.Summary == change.Summary }) {
			warnings = append(warnings, text.Uncapitalise(change.Summary))
		}
	}
	warnings = slices.Concat(warnings, s.Now.Warnings, partWarnings(s))
	for _, test := range []func(*changes.Set) string{uselessRules, smallerWorkload, thinProfile, biasedGaps, lostEntryCounts} {
		if warning := test(s); warning != "" {
			warnings = append(warnings, warning)
		}
	}
	return warnings
}

// uselessRules names the rules that have a slack or a limit, and still cannot fail.
func uselessRules(s *changes.Set) string {
	var names []string
	for _, r := range s.Base.AllRules() {
		if r.Gated() && !r.CanFail() {
			names = append(names, r.Metric)
		}
	}
	if names == nil {
		return ""
	}
	return text.List(names) + " cannot fail, since the golden allows the worst value that there is"
}

// smallerWorkload keeps a shorter run from being taken for a gain.
func smallerWorkload(s *changes.Set) string {
	costs := s.Costs()
	workload, known := s.Workload()
	if len(costs) == 0 || !known {
		return ""
	}
	slack := metric.Ratio(costs[0].Rule.Room(), costs[0].Rule.Baseline)
	if costs[0].Change() >= -slack || workload >= 1-slack {
		return ""
	}
	return fmt.Sprintf("most unchanged functions do %s less work than in the golden's run; if the workload got smaller, the lower cost is no gain and can hide a loss",
		text.Percent(1-workload))
}

func thinProfile(s *changes.Set) string {
	count := s.Now.Facts.ProfileCount
	// Measuring has warned of a profile that is small by any standard.
	if verdict.TooFewSamples(s) == nil || count < metric.FewCounts {
		return ""
	}
	return fmt.Sprintf("the profile has %.0f counts, %s of the golden's, so gaps may be hidden in the noise",
		count, text.Percent(count/s.Base.Facts.ProfileCount))
}

// biasedGaps tells the owner of a golden without flow.excess when its gaps may only show the hardware's bias.
func biasedGaps(s *changes.Set) string {
	gapFails := func(name string) bool { return s.Base.Gates(name) && s.Worse(name) }
	_, knowsExcess := s.Base.Rule(metric.Excess)
	excess, measured := s.Reading(metric.Excess)
	if knowsExcess || !measured || !s.Now.Profile.Sampled || !gapFails(metric.CFGGap) && !gapFails(metric.CallGap) {
		return ""
	}
	return fmt.Sprintf("sampling alone can open gaps, so a new golden only watches them and gates %s, which is %s here and 0 on a sound profile",
		metric.Excess, metric.Format(excess.Value))
}

func lostEntryCounts(s *changes.Set) string {
	lost := s.Traced.Where(func(f changes.TracedFunc) bool { return lostEntryCount(f) && f.Now.IsHot() && !f.Ignored })
	if len(lost) == 0 {
		return ""
	}
	return "hot code that had an entry count now runs with none: " + lost.Names()
}
