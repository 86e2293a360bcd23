package accuracy

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/text"
)

// excuseSpeedUp applies the rule that a speed-up must not fail. Removing
// well-predicted jumps makes every ratio worse, though nothing is predicted worse.
// So when 5% to 50% fewer jumps ran, the sums decide in place of the ratios.
func (c comparison) excuseSpeedUp(report *metric.Report) {
	fell := 1 - float64(c.Executed)/c.executed
	if c.executed == 0 || fell < 0.05 || fell > 0.5 {
		return
	}
	was := c.before.Values
	scored := c.executed * cmp.Or(was[metric.ScoredShare], metric.Ratio(c.Scored, c.Executed))
	held := func(name string, sum, ratio, total float64) bool {
		_, named := was[name]
		return !named || sum <= (ratio+c.before.Slacks[name])*total
	}
	ok := held(metric.ProbDiffError, c.WeightedDiff, was[metric.ProbDiffError], scored) &&
		held(metric.MatchPercent, float64(c.Scored-c.Matched), 1-was[metric.MatchPercent], scored)
	evidence := "neither the summed error nor the mismatched executions rose"
	if _, vouched := was[metric.ProbDiffError]; !vouched || c.Missing != nil {
		// Without probabilities, the taken jumps are the only sum to go by.
		ok = ok && held(metric.TakenShare, float64(c.Taken), was[metric.TakenShare], c.executed)
		evidence = "no more of them were taken"
	}
	for name, explained := range map[string]bool{
		metric.ProbDiffError: true, metric.MatchPercent: true,
		metric.TakenShare: c.othersAreTakenAsBefore(), metric.WorstFunctionRise: c.noFunctionGainedError(),
	} {
		if ok && explained {
			report.Reading(name).Excuse = fmt.Sprintf("this looks like a speed-up: %s fewer jumps ran, and %s", text.Percent(fell), evidence)
		}
	}
}

// othersAreTakenAsBefore reports whether the taken share held in the functions that
// were not sped up: those that lost no share of the jumps, and took on none by inlining.
// Where a smaller workload only looks like a speed-up, that is all of them.
func (c comparison) othersAreTakenAsBefore() bool {
	var rise float64
	for _, fn := range c.Funcs {
		old := c.rows[fn.Key]
		if len(c.rows) > 1 && c.share(fn) >= 0.999*old.Share && float64(fn.Executed) <= 1.02*old.Share*c.executed {
			rise += c.share(fn) * (takenLens.ratio(fn) - old.Values[takenLens.column])
		}
	}
	return rise <= c.before.Slacks[metric.TakenShare]
}

// noFunctionGainedError applies the rule to each function whose own error rose too far.
func (c comparison) noFunctionGainedError() bool {
	risen := map[string]bool{}
	for _, rise := range c.rises() {
		risen[rise.Symbol] = rise.Weight > c.riseSlack()
	}
	return !slices.ContainsFunc(c.Funcs, func(fn *Func) bool {
		old := c.rows[fn.Key]
		return risen[fn.Symbol] && fn.WeightedDiff > (old.Values[errorLens.column]+c.riseSlack())*old.Share*c.executed
	})
}
