package accuracy

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/symbol"
	"github.com/pgogate/pgogate/internal/text"
)

// executedFact is the golden's count of executed conditional jumps.
const executedFact = "executed-jumps"

// Report returns the accuracy family's readings.
func (r *Result) Report(before metric.Baseline) metric.Report {
	c := comparison{r, before, before.Rows["accuracy"]}
	report := metric.Report{
		Facts: []metric.Fact{{Name: executedFact, Value: strconv.FormatUint(r.Executed, 10), Noise: metric.Amount{Value: 2, Relative: true}}},
		Table: c.table(),
	}
	report.Add(metric.TakenShare, metric.Ratio(r.Taken, r.Executed), c.blame(takenLens))
	if r.Missing != nil {
		report.Lack(r.Missing.Error(), metric.WorstFunctionRise, metric.ScoredShare)
		for _, s := range Statistics {
			report.Lack(r.Missing.Error(), s.Metric)
		}
	} else {
		c.addScored(&report)
	}
	switch {
	case r.training.known():
		report.Add(metric.UnprofiledShare, metric.Ratio(r.Unprofiled, r.Executed), c.blame(unprofiledLens))
	case r.Missing != nil:
		report.Lack(r.Missing.Error(), metric.UnprofiledShare)
	default:
		report.Lack("the binary holds no entry counts; add func-entry-count to -pgo-analysis-map", metric.UnprofiledShare)
	}
	if lost := c.newlyUnprofiled(); len(lost) > 0 {
		report.Warnings = append(report.Warnings, "hot code that had an entry count now runs with none: "+names(lost))
	}
	c.excuseSpeedUp(&report)
	report.Causes = c.diagnose()
	return report
}

// A comparison is a result beside the golden.
type comparison struct {
	*Result
	before metric.Baseline
	rows   map[string]metric.Row
}

func (c comparison) addScored(report *metric.Report) {
	lenses := map[string]lens{
		metric.ProbDiffError: errorLens, metric.ProbDiffErrorUnique: errorLens,
		metric.MatchPercent: mismatchLens, metric.MatchPercentUnique: mismatchLens,
	}
	for _, s := range Statistics {
		report.Add(s.Metric, s.Value(&c.Score), nil)
		if l, ok := lenses[s.Metric]; ok {
			report.Reading(s.Metric).Blame = c.blame(l)
		}
	}
	report.Add(metric.ScoredShare, metric.Ratio(c.Scored, c.Executed), nil)

	rises, worst := c.rises(), 0.0
	if len(rises) > 0 {
		worst = rises[0].Weight
	}
	report.Add(metric.WorstFunctionRise, worst, func() []metric.Culprit { return rises })
	report.Reading(metric.WorstFunctionRise).Watch = c.code.Stripped()
	if _, gated := c.before.Values[metric.WorstFunctionRise]; gated && len(c.rows) > 0 && !c.overlaps() {
		report.Warnings = append(report.Warnings, "none of the golden's hot functions ran, so no function's own error could be compared; update the golden")
	}
}

// excuseSpeedUp applies the rule that a speed-up must not fail. Removing
// well-predicted jumps makes every ratio worse, though nothing is predicted worse.
// So when 5% to 50% fewer jumps ran, the sums decide in place of the ratios.
func (c comparison) excuseSpeedUp(report *metric.Report) {
	executed, err := strconv.ParseFloat(c.before.Facts[executedFact], 64)
	fell := 1 - float64(c.Executed)/executed
	if err != nil || fell < 0.05 || fell > 0.5 {
		return
	}
	was, slack := c.before.Values, c.before.Slacks
	scored := executed * cmp.Or(was[metric.ScoredShare], metric.Ratio(c.Scored, c.Executed))
	held := func(name string, sum, ratio, total float64) bool {
		_, named := was[name]
		return !named || sum <= (ratio+slack[name])*total
	}
	ok := held(metric.ProbDiffError, c.WeightedDiff, was[metric.ProbDiffError], scored) &&
		held(metric.MatchPercent, float64(c.Scored-c.Matched), 1-was[metric.MatchPercent], scored)
	evidence := "neither the summed error nor the mismatched executions rose"
	if _, vouched := was[metric.ProbDiffError]; !vouched || c.Missing != nil {
		// Without probabilities, the taken jumps are the only sum to go by.
		ok = ok && held(metric.TakenShare, float64(c.Taken), was[metric.TakenShare], executed)
		evidence = "no more of them were taken"
	}
	if !ok {
		return
	}
	for _, name := range []string{metric.ProbDiffError, metric.MatchPercent, metric.TakenShare, metric.WorstFunctionRise} {
		report.Reading(name).Excuse = fmt.Sprintf("this looks like a speed-up: %s fewer jumps ran, and %s", text.Percent(fell), evidence)
	}
}

// SampleReport returns the sample family's readings, for predictions that came from a profile.
func (r *Result) SampleReport() metric.Report {
	c := comparison{Result: r}
	var report metric.Report
	report.Add(metric.SampleCoveredShare, metric.Ratio(r.Scored, r.Executed), c.blame(uncoveredLens))
	if r.Scored == 0 {
		report.Lack("the profile saw none of the trace's jumps; record both from the same workload", metric.SampleProbDiffError, metric.SampleMatchPercent)
		return report
	}
	report.Add(metric.SampleProbDiffError, r.MeanError(), c.blame(errorLens))
	report.Add(metric.SampleMatchPercent, metric.Ratio(r.Matched, r.Scored), c.blame(mismatchLens))
	return report
}

func names(funcs []*Func) string {
	return symbol.List(funcs, func(fn *Func) string { return fn.Symbol })
}
