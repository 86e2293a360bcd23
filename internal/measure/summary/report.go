package summary

import (
	"fmt"
	"math/big"
	"slices"

	"github.com/pgogate/pgogate/internal/counts"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/snapshot"
	"github.com/pgogate/pgogate/internal/symbol"
	"github.com/pgogate/pgogate/internal/text"
)

// Report returns the summary family's readings. Corrupt functions are counted and
// otherwise left out, so that the other figures still mean something.
func Report(p *counts.Profile) snapshot.Report {
	builder := NewBuilder(Options{Cutoffs: metric.Cutoffs})
	ran := map[string]bool{}
	var corrupt []Corrupt
	for i := range p.Records {
		r := &p.Records[i]
		if count := r.Impossible(); count > 0 {
			corrupt = append(corrupt, Corrupt{string(r.Name), count})
			continue
		}
		builder.Add(r)
		if r.Ran() {
			ran[string(r.Name)] = true
		}
	}
	s := builder.Summary()
	total, _ := new(big.Float).SetInt(s.Total).Float64()

	var report snapshot.Report
	reportCorrupt(&report, corrupt)
	report.Add(metric.TotalCount, total)
	reportRounds(&report, p, total)
	report.Add(metric.FunctionsRun, float64(len(ran)))
	report.Add(metric.MaxFunctionCount, float64(s.MaxFunction))
	report.Add(metric.MaxBlockCount, float64(s.MaxInternal))
	for _, c := range s.Cutoffs {
		blocks, minCount := metric.CutoffNames(c.Millionths)
		report.Add(blocks, float64(c.Blocks))
		report.Add(minCount, float64(c.MinCount))
	}
	return report
}

// Rounds returns what a profile holds of the two rounds of context-sensitive training.
func Rounds(p *counts.Profile) (first, second snapshot.RoundState) {
	stateOf := func(records []counts.Record) snapshot.RoundState {
		switch {
		case len(records) == 0:
			return snapshot.RoundAbsent
		case slices.ContainsFunc(records, func(r counts.Record) bool { return r.Ran() }):
			return snapshot.RoundTrained
		}
		return snapshot.RoundIdle
	}
	if len(p.Records) > 0 && p.ContextSensitive(&p.Records[0]) {
		return snapshot.RoundAbsent, stateOf(p.Records)
	}
	return stateOf(p.Records), stateOf(p.SecondRound)
}

func reportRounds(report *snapshot.Report, p *counts.Profile, firstTotal float64) {
	first, second := Rounds(p)
	var rounds, total float64
	if second == snapshot.RoundTrained {
		rounds = 1 + metric.FlagOf(first == snapshot.RoundTrained)
	}
	for i := range p.SecondRound {
		total += p.SecondRound[i].SoundSum()
	}
	report.Add(metric.Rounds, rounds)
	report.Add(metric.SecondRoundCount, total)
	report.Add(metric.SecondRoundShare, metric.Ratio(total, firstTotal))
}

func reportCorrupt(report *snapshot.Report, corrupt []Corrupt) {
	blame := snapshot.Worst(len(corrupt), func(i int) float64 { return float64(corrupt[i].Count) }, func(i int) snapshot.Suspect {
		return snapshot.Suspect{Symbol: corrupt[i].Name, Detail: impossible(corrupt[i].Count)}
	})
	report.Add(metric.CorruptCounters, float64(len(corrupt)), blame...)
}

func impossible(count uint64) string {
	return fmt.Sprintf("has a count of %d, which no run can reach", count)
}

// Warnings returns what is wrong with the summarised counts, each a sentence in lower case.
func (s *Summary) Warnings() (warnings []string) {
	const most = 20
	warnings = slices.Clone(s.Skipped)
	for _, c := range s.Corrupt[:min(len(s.Corrupt), most)] {
		warnings = append(warnings, fmt.Sprintf("%s %s; the profile is corrupt", symbol.Display(c.Name), impossible(c.Count)))
	}
	if more := len(s.Corrupt) - most; more > 0 {
		warnings = append(warnings, "such a count is also in "+text.Plural(more, "other function"))
	}
	if !s.Total.IsUint64() {
		warnings = append(warnings, "the counts add up to more than 2^64-1; the total here is exact, but in LLVM it wraps around")
	}
	return warnings
}
