package flow

import (
	"fmt"

	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/profile"
	"github.com/pgogate/pgogate/internal/snapshot"
	"github.com/pgogate/pgogate/internal/symbol"
	"github.com/pgogate/pgogate/internal/text"
)

// quietMisfit is the share of counts that may misfit without a warning. An exact profile
// has a stray record for each signal and each longjmp.
const quietMisfit = 0.0001

// Report returns the flow family's readings, and a row for each function that did some work.
func (r *Result) Report() snapshot.Report {
	p := r.Profile
	report := snapshot.Report{Funcs: r.rows()}
	report.Add(metric.MatchedShare, p.MatchedShare(), r.blameMisfits()...)
	report.Add(metric.FlowTotalCount, p.Count())
	report.Add(metric.FlowLostShare, 0)
	switch p.Form {
	case profile.Samples:
		report.Lack("the profile has only samples, and no branches; record with `perf record -j any,u` or `pgogate trace`",
			metric.CFGGap, metric.CallGap, metric.Discontinuity)
	case profile.Edges:
		r.addGaps(&report)
	case profile.Traces:
		r.addGaps(&report)
		report.Add(metric.Excess, r.Seams.ExcessShare(), r.blameExcess()...)
		report.Add(metric.RunShare, r.Seams.RunShare())
	}
	if len(p.Misfits) > 0 && 1-p.MatchedShare() > quietMisfit {
		report.Warnings = append(report.Warnings, fmt.Sprintf("%s of the profile's counts do not fit the binary, in %s",
			text.Percent(1-p.MatchedShare()), names(p.Misfits)))
	}
	if len(p.Undecodable) > 0 {
		report.Warnings = append(report.Warnings, fmt.Sprintf("%s of the profile's counts are set aside, in code that does not decode: %s",
			text.Percent(p.SetAside/p.Count()), names(p.Undecodable)))
	}
	return report
}

func (r *Result) addGaps(report *snapshot.Report) {
	r.addGap(report, metric.CFGGap, "unbalanced", func(s *Sums) *Gap { return &s.Body })
	r.addGap(report, metric.CallGap, "unbalanced at its entry", func(s *Sums) *Gap { return &s.Entry })
	r.addGap(report, metric.Discontinuity, "out of reach", func(s *Sums) *Gap { return &s.Unreached })
}

func (r *Result) addGap(report *snapshot.Report, name, fault string, pick func(*Sums) *Gap) {
	total := pick(&r.Sums)
	if total.Weight == 0 {
		report.Lack("the profile has no flow through the blocks that this metric covers; record for longer", name)
		return
	}
	gapOf := func(i int) *Gap { return pick(&r.Funcs[i].Sums) }
	blame := snapshot.Worst(len(r.Funcs), func(i int) float64 { return gapOf(i).Sum }, func(i int) snapshot.Suspect {
		g := gapOf(i)
		detail := fmt.Sprintf("%s of its flow is %s, %s of the total", text.Percent(g.Sum/g.Weight), fault, text.Percent(g.Sum/total.Sum))
		return snapshot.Suspect{Symbol: r.Funcs[i].Symbol, Addr: g.WorstAt, Detail: detail}
	})
	report.Add(name, total.Sum/total.Weight, blame...)
}

func (r *Result) blameExcess() []snapshot.Suspect {
	code := r.Profile.Code
	type sum struct {
		fn int
		Gap
	}
	var sums []sum
	var total float64
	for _, e := range r.Seams.Excess {
		total += e.Runs
		fn := code.FuncAt(e.Addr)
		if fn < 0 {
			continue
		}
		if len(sums) == 0 || sums[len(sums)-1].fn != fn {
			sums = append(sums, sum{fn: fn})
		}
		sums[len(sums)-1].add(e.Runs, 0, e.Addr)
	}
	return snapshot.Worst(len(sums), func(i int) float64 { return sums[i].Sum }, func(i int) snapshot.Suspect {
		s := sums[i]
		detail := fmt.Sprintf("%.0f of its runs lack the branch that starts or ends them, %s of the total", s.Sum, text.Percent(s.Sum/total))
		return snapshot.Suspect{Symbol: code.Funcs[s.fn].Name, Addr: s.WorstAt, Detail: detail}
	})
}

func (r *Result) blameMisfits() []snapshot.Suspect {
	p := r.Profile
	return snapshot.Worst(len(p.Misfits), func(i int) float64 { return float64(p.Misfits[i].Count) }, func(i int) snapshot.Suspect {
		loss := p.Misfits[i]
		fault := "do not fit its code"
		if loss.Addr == 0 {
			fault = "are for this function, which the binary lacks"
		}
		detail := fmt.Sprintf("%s of the profile's counts %s", text.Percent(float64(loss.Count)/(p.Fit+p.Misfit)), fault)
		return snapshot.Suspect{Symbol: loss.Symbol, Addr: loss.Addr, Detail: detail}
	})
}

func names(losses []profile.Loss) string {
	return symbol.List(losses, func(l profile.Loss) string { return l.Symbol })
}
