package flow

import (
	"fmt"
	"strconv"

	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/profile"
	"github.com/pgogate/pgogate/internal/symbol"
	"github.com/pgogate/pgogate/internal/text"
)

// The facts that a golden keeps about a profile.
const (
	formFact  = "profile-form"
	countFact = "profile-count"
)

// Report returns the flow family's readings.
func (r *Result) Report() metric.Report {
	p := r.Profile
	var report metric.Report
	report.Add(metric.MatchedShare, p.MatchedShare(), r.blameMisfits)
	if p.Form == profile.Samples {
		report.Lack("the profile has only samples, and no branches; record with `perf record -j any,u` or `pgogate trace`",
			metric.CFGGap, metric.CallGap, metric.Discontinuity)
	} else {
		r.add(&report, metric.CFGGap, "unbalanced", func(s *Sums) *Gap { return &s.Body })
		r.add(&report, metric.CallGap, "unbalanced at its entry", func(s *Sums) *Gap { return &s.Entry })
		r.add(&report, metric.Discontinuity, "out of reach", func(s *Sums) *Gap { return &s.Unreached })
		report.Reading(metric.CallGap).Watch = p.Form == profile.Edges
	}
	if len(p.Misfits) > 0 && p.MatchedShare() < 0.9999 {
		report.Warnings = append(report.Warnings, fmt.Sprintf("%s of the profile's counts do not fit the binary, in %s",
			text.Percent(1-p.MatchedShare()), names(p.Misfits)))
	}
	if len(p.Undecodable) > 0 {
		report.Warnings = append(report.Warnings, fmt.Sprintf("%s of the profile's counts are set aside, in code that does not decode: %s",
			text.Percent(p.SetAside/(p.SetAside+p.Fit+p.Misfit)), names(p.Undecodable)))
	}
	return report
}

// Describe returns what every family that reads the profile depends on: its facts,
// and the faults that show in it.
func Describe(p *profile.Profile, before metric.Baseline) metric.Report {
	// Below this, blocks have too few counts for a gap to stand out from the noise that is forgiven.
	const fewCounts = 10_000
	count := p.Fit + p.Misfit + p.SetAside
	report := metric.Report{Facts: []metric.Fact{
		{Name: formFact, Value: string(p.Form), Binding: true},
		{Name: countFact, Value: metric.Format(count), Noise: metric.Amount{Value: 25, Relative: true}},
	}}
	readers := []string{"flow", "bolt", "layout", "sample"}
	old, _ := strconv.ParseFloat(before.Facts[countFact], 64)
	switch {
	case p.LacksRuns():
		report.Causes = append(report.Causes, metric.Cause{
			ID: "lost-fall-throughs", Explains: readers,
			Summary:  fmt.Sprintf("The profile lost its fall-throughs: a straight run follows only %s of its branches, and should follow nearly all.", text.Percent(p.Ran/p.Landed)),
			NextStep: "Check the step that aggregates the profile: it must write T records, or F records beside the B records.",
		})
	case count < old/5:
		few := metric.Cause{
			ID: "too-few-samples", Explains: readers,
			Summary:  fmt.Sprintf("There are too few samples: the profile has %.0f counts where the golden's had %.0f.", count, old),
			NextStep: "Record for longer or sample more often, and check that the workload ran to its end.",
		}
		if count < fewCounts/10 {
			report.Doubt = &few
			break
		}
		report.Causes = append(report.Causes, few)
		report.Warnings = append(report.Warnings, fmt.Sprintf("the profile has %.0f counts, %s of the golden's, so gaps may be hidden in the noise", count, text.Percent(count/old)))
	case count < fewCounts:
		report.Warnings = append(report.Warnings, fmt.Sprintf("the profile has only %.0f counts, so gaps may be hidden in the noise; record for longer", count))
	}
	if was, ok := before.Values[metric.MatchedShare]; ok && p.MatchedShare() < was-before.Slacks[metric.MatchedShare] {
		report.Causes = append(report.Causes, metric.Cause{
			ID: "stale-profile", Explains: readers,
			Summary:  fmt.Sprintf("The profile no longer matches these functions: %s. They have changed or gone since it was recorded.", names(p.Misfits)),
			NextStep: "Record the profile again from this build.",
		})
	}
	return report
}

func (r *Result) add(report *metric.Report, name, fault string, pick func(*Sums) *Gap) {
	total := pick(&r.Sums)
	report.Add(name, metric.Ratio(total.Sum, total.Weight), func() []metric.Culprit {
		var culprits []metric.Culprit
		for i := range r.Funcs {
			if g := pick(&r.Funcs[i].Sums); g.Sum > 0 {
				culprits = append(culprits, metric.Culprit{
					Symbol: r.Funcs[i].Symbol, Addr: g.WorstAt, Weight: g.Sum,
					Detail: fmt.Sprintf("%s of its flow is %s, %s of the total", text.Percent(g.Sum/g.Weight), fault, text.Percent(g.Sum/total.Sum)),
				})
			}
		}
		return metric.Ranked(culprits)
	})
}

func (r *Result) blameMisfits() []metric.Culprit {
	p := r.Profile
	culprits := make([]metric.Culprit, len(p.Misfits))
	for i, loss := range p.Misfits {
		fault := "do not fit its code"
		if loss.Addr == 0 {
			fault = "are for this function, which the binary lacks"
		}
		culprits[i] = metric.Culprit{
			Symbol: loss.Symbol, Addr: loss.Addr, Weight: float64(loss.Count),
			Detail: fmt.Sprintf("%s of the profile's counts %s", text.Percent(float64(loss.Count)/(p.Fit+p.Misfit)), fault),
		}
	}
	return culprits
}

func names(losses []profile.Loss) string {
	return symbol.List(losses, func(l profile.Loss) string { return l.Symbol })
}
