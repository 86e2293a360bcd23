package accuracy

import (
	"fmt"

	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/snapshot"
	"github.com/pgogate/pgogate/internal/text"
)

// Report returns the accuracy family's readings, and a row for each function that ran.
func (r *Result) Report() snapshot.Report {
	report := snapshot.Report{Funcs: r.rows()}
	report.Add(metric.TakenShare, metric.Ratio(r.Taken, r.Executed))
	if r.Missing != nil {
		report.Lack(r.Missing.Error(), metric.WorstFunctionRise, metric.ScoredShare, metric.MisplacedShare)
		for _, s := range Statistics {
			report.Lack(r.Missing.Error(), s.Metric)
		}
	} else {
		for _, s := range Statistics {
			report.Add(s.Metric, s.Value(&r.Score))
		}
		report.Add(metric.ScoredShare, metric.Ratio(r.Scored, r.Executed))
		report.Add(metric.MisplacedShare, r.misplaced/float64(r.Executed))
		report.Add(metric.WorstFunctionRise, 0)
	}
	switch {
	case r.training.Known():
		var untrained float64
		for _, row := range report.Funcs {
			untrained += row.Untrained
		}
		report.Add(metric.UntrainedPaths, untrained)
		report.Add(metric.UnprofiledShare, metric.Ratio(r.Unprofiled, r.Executed))
	case r.Missing != nil:
		report.Lack(r.Missing.Error(), metric.UnprofiledShare, metric.UntrainedPaths)
	default:
		report.Lack("the binary holds no entry counts; add func-entry-count to -pgo-analysis-map", metric.UnprofiledShare, metric.UntrainedPaths)
	}
	return report
}

// SampleReport returns the sample family's readings, for predictions that came from a profile.
func (r *Result) SampleReport() snapshot.Report {
	rows := r.rows()
	// blame ranks the functions by what they add to a total. Judge returns a function's own ratio and its worst jump.
	blame := func(fault string, format func(float64) string, judge func(*snapshot.Row) (float64, uint64)) []snapshot.Suspect {
		return snapshot.Worst(len(rows), func(i int) float64 {
			ratio, _ := judge(&rows[i])
			return metric.Round(rows[i].Share * ratio)
		}, func(i int) snapshot.Suspect {
			ratio, addr := judge(&rows[i])
			detail := fmt.Sprintf("%s %s, in %s of executed jumps", fault, format(ratio), text.Percent(rows[i].Share))
			return snapshot.Suspect{Symbol: rows[i].Symbol, Addr: addr, Detail: detail}
		})
	}

	var report snapshot.Report
	unseen := blame("unseen", text.Percent, func(fn *snapshot.Row) (float64, uint64) { return 1 - fn.Scored, fn.Spots.Executed })
	report.Add(metric.SampleCoveredShare, metric.Ratio(r.Scored, r.Executed), unseen...)
	if r.Scored == 0 {
		report.Lack("the profile saw none of the trace's jumps; record both from the same workload", metric.SampleProbDiffError, metric.SampleMatchPercent)
		return report
	}
	wrong := blame("error", metric.FormatError, func(fn *snapshot.Row) (float64, uint64) { return fn.Error, fn.Spots.Error })
	report.Add(metric.SampleProbDiffError, r.MeanError(), wrong...)
	mismatched := blame("mismatched", text.Percent, func(fn *snapshot.Row) (float64, uint64) { return fn.Mismatched, fn.Spots.Mismatched })
	report.Add(metric.SampleMatchPercent, metric.Ratio(r.Matched, r.Scored), mismatched...)
	return report
}
