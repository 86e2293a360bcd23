package flow

import (
	"fmt"

	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/profile"
	"github.com/pgogate/pgogate/internal/symbol"
	"github.com/pgogate/pgogate/internal/text"
)

// quietMisfit is the share of counts that may misfit without a warning. An exact profile
// has a stray record for each signal and each longjmp.
const quietMisfit = 0.0001

// Report returns the flow family's readings.
func (r *Result) Report() metric.Report {
	p := r.Profile
	var report metric.Report
	report.Add(metric.MatchedShare, p.MatchedShare(), r.blameMisfits()...)
	if p.Form == profile.Samples {
		report.Lack("the profile has only samples, and no branches; record with `perf record -j any,u` or `pgogate trace`",
			metric.CFGGap, metric.CallGap, metric.Discontinuity)
	} else {
		r.addGap(&report, metric.CFGGap, "unbalanced", func(s *Sums) *Gap { return &s.Body })
		r.addGap(&report, metric.CallGap, "unbalanced at its entry", func(s *Sums) *Gap { return &s.Entry })
		r.addGap(&report, metric.Discontinuity, "out of reach", func(s *Sums) *Gap { return &s.Unreached })
		report.Reading(metric.CallGap).Noisy = p.Form == profile.Edges
	}
	if len(p.Misfits) > 0 && 1-p.MatchedShare() > quietMisfit {
		report.Warnings = append(report.Warnings, fmt.Sprintf("%s of the profile's counts do not fit the binary, in %s",
			text.Percent(1-p.MatchedShare()), names(p.Misfits)))
	}
	if len(p.Undecodable) > 0 {
		report.Warnings = append(report.Warnings, fmt.Sprintf("%s of the profile's counts are set aside, in code that does not decode: %s",
			text.Percent(p.SetAside/(p.SetAside+p.Fit+p.Misfit)), names(p.Undecodable)))
	}
	return report
}

func (r *Result) addGap(report *metric.Report, name, fault string, pick func(*Sums) *Gap) {
	total := pick(&r.Sums)
	if total.Weight == 0 {
		report.Lack("the profile has no flow through the blocks that this metric covers; record for longer", name)
		return
	}
	gapOf := func(i int) *Gap { return pick(&r.Funcs[i].Sums) }
	blame := metric.Worst(len(r.Funcs), func(i int) float64 { return gapOf(i).Sum }, func(i int) metric.Culprit {
		g := gapOf(i)
		detail := fmt.Sprintf("%s of its flow is %s, %s of the total", text.Percent(g.Sum/g.Weight), fault, text.Percent(g.Sum/total.Sum))
		return metric.Culprit{Symbol: r.Funcs[i].Symbol, Addr: g.WorstAt, Detail: detail}
	})
	report.Add(name, total.Sum/total.Weight, blame...)
}

func (r *Result) blameMisfits() []metric.Culprit {
	p := r.Profile
	return metric.Worst(len(p.Misfits), func(i int) float64 { return float64(p.Misfits[i].Count) }, func(i int) metric.Culprit {
		loss := p.Misfits[i]
		fault := "do not fit its code"
		if loss.Addr == 0 {
			fault = "are for this function, which the binary lacks"
		}
		detail := fmt.Sprintf("%s of the profile's counts %s", text.Percent(float64(loss.Count)/(p.Fit+p.Misfit)), fault)
		return metric.Culprit{Symbol: loss.Symbol, Addr: loss.Addr, Detail: detail}
	})
}

func names(losses []profile.Loss) string {
	return symbol.List(losses, func(l profile.Loss) string { return l.Symbol })
}
