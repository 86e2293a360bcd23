package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/pgogate/pgogate/internal/api"
	"github.com/pgogate/pgogate/internal/diagnose"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/symbol"
	"github.com/pgogate/pgogate/internal/text"
)

// The sentences that all formats share. They are not escaped.

var verdictLabels = map[api.Verdict]string{api.Pass: "PASS", api.Regression: "FAIL", api.Error: "ERROR", api.Measured: "MEASURED"}

// subject returns the path that a result goes by: its golden's, or else an input's.
func subject(r *api.Result) string {
	if isAudit(r) && r.Audit.Arch != "" {
		return r.Audit.Binary + " (" + r.Audit.Arch + ")"
	}
	if files := api.Files(r.Inputs); r.Golden == "" && len(files) > 0 {
		return files[0]
	}
	return cmp.Or(r.Golden, "pgogate")
}

// title sums up a run for someone who does not know pgogate.
func title(results []*api.Result) string {
	if slices.ContainsFunc(results, isAudit) {
		return auditTitle(Verdict(results))
	}
	return map[api.Verdict]string{
		api.Pass:       "Profile-guided optimisation held",
		api.Regression: "Profile-guided optimisation got worse",
		api.Error:      "Profile-guided optimisation could not be judged",
		api.Measured:   "Profile-guided optimisation, measured",
	}[Verdict(results)]
}

// tally counts the verdicts, as in "3 goldens: 1 failed, 2 passed".
func tally(results []*api.Result) string {
	counts := map[api.Verdict]int{}
	for _, r := range results {
		counts[r.Verdict]++
	}
	words := map[api.Verdict]string{api.Error: "could not be judged", api.Regression: "failed", api.Pass: "passed"}
	var parts []string
	for _, v := range worstFirst {
		if counts[v] > 0 {
			parts = append(parts, fmt.Sprint(counts[v], " ", words[v]))
		}
	}
	all := text.Plural(len(results), "golden")
	if isAudit(results[0]) {
		all = fmt.Sprint(len(results), " binaries")
	}
	return all + ": " + strings.Join(parts, ", ")
}

// headline sums up a result.
func headline(r *api.Result) string {
	gated := 0
	for _, m := range r.Metrics {
		if m.Allowed != nil {
			gated++
		}
	}
	all := text.Plural(gated, "gated metric")
	switch updated := count(r, api.Updated); {
	case isAudit(r):
		return auditHeadline(r)
	case r.Verdict == api.Measured:
		return text.Plural(len(r.Metrics)-count(r, api.Unavailable), "metric") + " measured"
	case r.Verdict == api.Error:
		return "could not be judged"
	case r.Verdict == api.Regression:
		return fmt.Sprintf("%d of %s got worse", len(r.Failures()), all)
	case slices.ContainsFunc(r.Metrics, isWidened):
		return fmt.Sprintf("widened the slack of %d of %s", updated, all)
	case updated > 0:
		return fmt.Sprintf("updated %d of %s", updated, all)
	case r.Written:
		return all + " held; generated values updated"
	case count(r, api.Improved) > 0:
		return fmt.Sprintf("%d of %s improved", count(r, api.Improved), all)
	}
	return all + " held"
}

func isWidened(m api.Metric) bool { return m.Status == api.Updated && m.Reason != "" }

func count(r *api.Result, status api.Status) (n int) {
	for _, m := range r.Metrics {
		if m.Status == status {
			n++
		}
	}
	return n
}

// now words a metric's value.
func now(m api.Metric) string {
	if m.Status == api.Unavailable {
		return "n/a"
	}
	return metric.Format(m.Value)
}

// delta words the distance from the baseline, as in "+0.003". It is empty for none.
func delta(m api.Metric) string {
	switch d := metric.Round(metric.Round(m.Value) - m.Baseline); {
	case m.Status == api.Unavailable || d == 0:
		return ""
	case d > 0:
		return "+" + metric.Format(d)
	default:
		return "−" + metric.Format(-d)
	}
}

// spent returns how much of a gated metric's allowance is used: 0 at the baseline, 1 at
// the worst value that passes, and less than 0 for the better. It may be infinite.
func spent(m api.Metric) float64 {
	worse, room := metric.Round(m.Value)-m.Baseline, *m.Allowed-m.Baseline
	if !m.HigherIsWorse {
		worse, room = -worse, -room
	}
	switch {
	case room > 0:
		return worse / room
	case m.Status.Failed():
		return math.Inf(1)
	case worse < 0:
		return math.Inf(-1)
	}
	return 0
}

// failures returns a result's failed metrics, the furthest beyond its allowance first.
func failures(r *api.Result) []api.Metric {
	failed := r.Failures()
	slices.SortStableFunc(failed, func(a, b api.Metric) int { return cmp.Compare(spent(b), spent(a)) })
	return failed
}

// worst words a result's worst failure for the table of programs. Without one, it words the price.
func worst(r *api.Result) string {
	if isAudit(r) {
		return auditRow(r.Audit)
	}
	failed := failures(r)
	if len(failed) == 0 {
		return message(r.Price)
	}
	return fmt.Sprintf("%s %s → %s", label(failed[0]), metric.Format(failed[0].Baseline), now(failed[0]))
}

// moved reports whether a reader needs a gated metric's row. Those that merely held are folded away.
func moved(m api.Metric) bool { return m.Allowed != nil && m.Status != api.Held }

// blamed returns the short name of each function that a metric blames.
func blamed(m api.Metric) []string {
	symbols := make([]string, len(m.Blame))
	for i, c := range m.Blame {
		symbols[i] = cmp.Or(c.Symbol, c.Function)
	}
	return symbol.Distinct(symbols)
}

// location words a place in the source. It is empty if the file is unknown.
func location(file string, line int) string {
	if file == "" {
		return ""
	}
	return fmt.Sprintf("%s:%d", file, line)
}

// allowance words the worst value that passes, as in "≤ 0.0062".
func allowance(m api.Metric) string {
	switch {
	case m.Allowed == nil:
		return ""
	case m.HigherIsWorse:
		return "≤ " + metric.Format(*m.Allowed)
	}
	return "≥ " + metric.Format(*m.Allowed)
}

// change words how a gated metric moved, and what was allowed.
func change(m api.Metric) string {
	verb, bound, rule := "rose", "at most", "slack of "+m.Slack
	if m.Value < m.Baseline {
		verb = "fell"
	}
	if !m.HigherIsWorse {
		bound = "at least"
	}
	if m.Status == api.OverLimit || m.Slack == "watch" {
		rule = "limit"
	}
	return fmt.Sprintf("%s %s from %s to %s; its %s allows %s %s",
		label(m), verb, metric.Format(m.Baseline), metric.Format(m.Value), rule, bound, metric.Format(*m.Allowed))
}

// faultOf returns the result that shows a broken pipeline, if any does. No other then offers an update,
// since the goldens of one report judge stages of one build as often as not.
func faultOf(results []*api.Result) *api.Result {
	for _, r := range ranked(results) {
		if r.PipelineFault && !isAudit(r) {
			return r
		}
	}
	return nil
}

// nextStep says how to accept what changed, and gives the command if there is one. The fault is that of the whole report.
func nextStep(r, fault *api.Result) (advice, command string) {
	switch {
	case hasAged(r):
		return "The profile has aged past its limit. To refresh it, run the training on this commit, check in the new profile, " +
			"build with it, and run `pgogate check --update`. An update alone does not move a limit.", ""
	case count(r, api.OverLimit) > 0:
		return "An update does not move a limit. If this is intended, edit the limit in " + r.Golden + ".", ""
	case r.Accept == "" || fault != nil && !r.PipelineFault:
		return "", ""
	case r.PipelineFault:
		return "Mend the build or its training, and check again. An update would only hide this; if it really is intended, run:", r.Accept
	case r.Verdict == api.Regression:
		return "If the change is intended, accept it with:", r.Accept
	case count(r, api.Improved) > 0:
		return "An update would lock in the improvement:", r.Accept
	}
	return "An update would make these values the baselines:", r.Accept
}

// hasAged reports whether a limit of the aging policy was passed, with no cause but a profile that is out of date.
func hasAged(r *api.Result) bool {
	passedAgingLimit := func(m api.Metric) bool { return m.Status == api.OverLimit && m.Slack == "watch" }
	isOtherFault := func(c api.Cause) bool { return !diagnose.ComesWithAge(c.ID) }
	return slices.ContainsFunc(r.Metrics, passedAgingLimit) && len(r.Causes) > 0 && !slices.ContainsFunc(r.Causes, isOtherFault)
}

// uneventful reports whether a result's headline says all that there is to say.
func uneventful(r *api.Result) bool {
	warnings, _ := Notes(r)
	hasFinding := isAudit(r) && len(r.Audit.Findings) > 0
	return r.Verdict == api.Pass && !hasFinding && r.Accept == "" && !r.Written && len(warnings) == 0
}

// Notes returns a result's warnings, and a note for each reason why a metric is
// left out or excused.
func Notes(r *api.Result) (warnings, notes []string) {
	var reasons []string
	names, excuses := map[string][]string{}, map[string]bool{}
	for _, m := range r.Metrics {
		if m.Status == api.Unavailable || m.Status == api.Excused {
			if names[m.Reason] == nil {
				reasons = append(reasons, m.Reason)
			}
			if !slices.Contains(names[m.Reason], label(m)) {
				names[m.Reason] = append(names[m.Reason], label(m))
			}
			excuses[m.Reason] = m.Status == api.Excused
		}
	}
	warnings = slices.Clone(r.Warnings)
	for _, reason := range reasons {
		if excuses[reason] {
			warnings = append(warnings, fmt.Sprintf("%s got worse, but %s", text.List(names[reason]), reason))
		} else {
			notes = append(notes, fmt.Sprintf("left out %s: %s", text.List(names[reason]), reason))
		}
	}
	return warnings, notes
}

// splitCallouts parts the one cause that leads a report from the others. An audit's findings all lead.
func splitCallouts(r *api.Result) (first, further []callout) {
	all := callouts(r)
	if isAudit(r) || len(all) == 0 {
		return all, nil
	}
	return all[:1], all[1:]
}

// hidesUpdate reports whether the command that accepts a result is folded away, since its cause has a better next step.
func hidesUpdate(r *api.Result) bool { return r.PipelineFault && r.Accept != "" && len(r.Causes) > 0 }
