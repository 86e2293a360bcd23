package quality

import (
	"fmt"

	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/snapshot"
	"github.com/pgogate/pgogate/internal/text"
)

// NoScore says why a result has no scores, and what to do.
const NoScore = "no function that BOLT can rewrite has a valid profile; linking with -Wl,--emit-relocs lets it rewrite more"

var metrics = []struct {
	name   string
	figure figure[float64]
	detail string
}{
	{metric.BoltDiscontinuity, discontinuity, "%s of its blocks' counts are out of reach"},
	{metric.BoltCallGap, callGap, "its calls and the flow out of its entry differ by %s"},
	{metric.BoltWeightedGap, weightedGap, "its blocks' flow in and out differs by %s on average"},
	{metric.BoltWorstGap, worstGap, "its worst block's flow in and out differs by %s"},
	{metric.BoltPadShare, padShare, "its landing pads have %s of its blocks' counts"},
	{metric.BoltThrowShare, throwShare, "%s of its calls that can throw end in a landing pad"},
}

// Report returns the bolt family's readings, which are those of llvm-bolt with its defaults.
func (r *Result) Report() (report snapshot.Report) {
	scores := r.hottest(Defaults.Top)
	for _, m := range metrics {
		if len(scores) == 0 {
			report.Lack(NoScore, m.name)
			continue
		}
		value := m.figure.percentile(scores, Defaults.Percentile)
		weight := func(i int) float64 {
			// Only the functions from the percentile up make the figure.
			if own := m.figure(&scores[i]); own >= value {
				return own
			}
			return 0
		}
		blame := snapshot.Worst(len(scores), weight, func(i int) snapshot.Suspect {
			s := &scores[i]
			return snapshot.Suspect{Symbol: r.Profile.Symbol(s.FuncCounts), Addr: s.Addr, Detail: fmt.Sprintf(m.detail, text.Percent(m.figure(s)))}
		})
		report.Add(m.name, value, blame...)
	}
	return report
}
