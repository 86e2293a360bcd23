package summary

import (
	"fmt"
	"math/big"
	"slices"

	"github.com/pgogate/pgogate/internal/counts"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/symbol"
	"github.com/pgogate/pgogate/internal/text"
)

// fewFunctions is the number of functions that ran below which inlining two or
// three would look like a collapse.
const fewFunctions = 10

// Report returns the summary family's readings. Corrupt functions are counted and
// otherwise left out, so that the other figures still mean something.
func Report(p *counts.Profile, before metric.Baseline) metric.Report {
	b, ran := NewBuilder(Options{Cutoffs: metric.Cutoffs}), map[string]bool{}
	var corrupt []metric.Culprit
	for i := range p.Records {
		r := &p.Records[i]
		if count := r.Impossible(); count > 0 {
			corrupt = append(corrupt, metric.Culprit{Symbol: string(r.Name), Weight: float64(count), Detail: impossible(count)})
			continue
		}
		if b.Add(r); !r.Marked() && slices.ContainsFunc(r.Counts, func(n uint64) bool { return n > 0 }) {
			ran[string(r.Name)] = true
		}
	}
	s, corrupt := b.Summary(), metric.Ranked(corrupt)
	total, _ := new(big.Float).SetInt(s.Total).Float64()

	report := metric.Report{Facts: []metric.Fact{{Name: "profdata-kind", Value: kinds[p.Level], Binding: true}}}
	report.Add(metric.CorruptCounters, float64(len(corrupt)), func() []metric.Culprit { return corrupt })
	report.Add(metric.TotalCount, total, nil)
	report.Add(metric.FunctionsRun, float64(len(ran)), nil)
	report.Reading(metric.FunctionsRun).Watch = len(ran) < fewFunctions
	report.Add(metric.MaxFunctionCount, float64(s.MaxFunction), nil)
	report.Add(metric.MaxBlockCount, float64(s.MaxInternal), nil)
	for _, c := range s.Cutoffs {
		blocks, minCount := metric.CutoffNames(c.Millionths)
		report.Add(blocks, float64(c.Blocks), nil)
		report.Add(minCount, float64(c.MinCount), nil)
	}

	if len(corrupt) > 0 {
		names := symbol.List(corrupt, func(c metric.Culprit) string { return c.Symbol })
		report.Warnings = []string{"a count above 2^56, which no run can reach, is in " + names}
		report.Causes = []metric.Cause{{
			ID: "corrupt-counter", Explains: []string{"summary"},
			Summary: fmt.Sprintf("A counter is corrupt, in %s. Beside it, the compiler takes all other code for cold.", names),
			NextStep: "Find the raw profile that holds it with `pgogate summary`, and train again without that file. " +
				"If it comes back, look for a stray write in the program, or for processes that write to one file.",
		}}
	} else if was := before.Values[metric.TotalCount]; total < was-before.Slacks[metric.TotalCount] {
		report.Causes = []metric.Cause{{
			ID: "training-collapsed", Explains: []string{metric.TotalCount},
			Summary: fmt.Sprintf("Most of the training is not in the profile: it has %s of the golden's counts.", text.Percent(total/was)),
			NextStep: "Check that the training ran to its end, that every raw profile is merged, and that LLVM_PROFILE_FILE " +
				"has %p or %m in it, without which processes overwrite each other's output.",
		}}
	}
	return report
}

// kinds are the levels as a golden records them.
var kinds = map[counts.Level]string{counts.FrontEnd: "front-end", counts.IR: "ir", counts.Samples: "samples"}

func impossible(count uint64) string {
	return fmt.Sprintf("has a count of %d, which no run can reach", count)
}

// Warnings returns what is wrong with the summarised counts, each a sentence in lower case.
func (s *Summary) Warnings() (warnings []string) {
	const most = 20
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
