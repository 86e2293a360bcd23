package render

import (
	"fmt"
	"slices"

	"github.com/pgogate/pgogate/gate"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/text"
)

// The sentences that all formats share. They are not escaped.

// headline sums up a result that has a verdict.
func headline(r *gate.Result) string {
	gated := 0
	for _, m := range r.Metrics {
		if m.Allowed != nil {
			gated++
		}
	}
	all := text.Plural(gated, "gated metric")
	switch updated := count(r, gate.Updated); {
	case r.Verdict == gate.Error:
		return "could not be judged"
	case r.Verdict == gate.Regression:
		return fmt.Sprintf("%d of %s got worse", len(r.Failures()), all)
	case updated > 0:
		return fmt.Sprintf("updated %d of %s", updated, all)
	case r.Written:
		return all + " held; generated values updated"
	case count(r, gate.Improved) > 0:
		return fmt.Sprintf("%d of %s improved", count(r, gate.Improved), all)
	}
	return all + " held"
}

func count(r *gate.Result, status gate.Status) (n int) {
	for _, m := range r.Metrics {
		if m.Status == status {
			n++
		}
	}
	return n
}

// allowance words the worst value that passes, as in "≤ 0.0062".
func allowance(m gate.Metric) string {
	switch {
	case m.Allowed == nil:
		return ""
	case m.HigherIsWorse:
		return "≤ " + metric.Format(*m.Allowed)
	}
	return "≥ " + metric.Format(*m.Allowed)
}

// change words how a gated metric moved, and what was allowed.
func change(m gate.Metric) string {
	verb, bound, rule := "rose", "at most", "slack of "+m.Slack
	if m.Value < m.Baseline {
		verb = "fell"
	}
	if !m.HigherIsWorse {
		bound = "at least"
	}
	if m.Status == gate.OverLimit || m.Slack == "watch" {
		rule = "limit"
	}
	return fmt.Sprintf("%s %s from %s to %s; its %s allows %s %s",
		m.Name, verb, metric.Format(m.Baseline), metric.Format(m.Value), rule, bound, metric.Format(*m.Allowed))
}

// nextStep says how to accept what changed, and gives the command if there is one.
func nextStep(r *gate.Result) (advice, command string) {
	switch {
	case count(r, gate.OverLimit) > 0:
		return "An update does not move a limit. If this is intended, edit the limit in " + r.Golden + ".", ""
	case r.Accept == "":
		return "", ""
	case r.Verdict == gate.Regression:
		return "If the change is intended, accept it with:", r.Accept
	case count(r, gate.Improved) > 0:
		return "An update would lock in the improvement:", r.Accept
	}
	return "An update would make these values the baselines:", r.Accept
}

// Notes returns a result's warnings, and a note for each reason why a metric is
// left out or excused.
func Notes(r *gate.Result) (warnings, notes []string) {
	var reasons []string
	names := map[string][]string{}
	for _, m := range r.Metrics {
		if m.Status == gate.Unavailable || m.Status == gate.Excused {
			if names[m.Reason] == nil {
				reasons = append(reasons, m.Reason)
			}
			names[m.Reason] = append(names[m.Reason], m.Name)
		}
	}
	warnings = slices.Clone(r.Warnings)
	for _, reason := range reasons {
		if _, measured := r.Metric(names[reason][0]); measured {
			warnings = append(warnings, fmt.Sprintf("%s got worse, but %s", text.List(names[reason]), reason))
		} else {
			notes = append(notes, fmt.Sprintf("left out %s: %s", text.List(names[reason]), reason))
		}
	}
	return warnings, notes
}
