package accuracy

import (
	"strconv"

	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/symbol"
)

// executedFact is the golden's count of executed conditional jumps.
const executedFact = "executed-jumps"

// Report returns the accuracy family's readings.
func (r *Result) Report(before metric.Baseline) metric.Report {
	c := comparison{Result: r, before: before, rows: before.Rows["accuracy"]}
	c.executed, _ = strconv.ParseFloat(before.Facts[executedFact], 64)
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
	if report.Doubt = c.doubt(); report.Doubt == nil {
		report.Causes = c.diagnose()
	}
	return report
}

// A comparison is a result beside the golden.
type comparison struct {
	*Result
	before   metric.Baseline
	rows     map[string]metric.Row
	executed float64 // the golden's jumps; 0 if it does not say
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
