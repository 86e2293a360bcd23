package compare

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/text"
)

const (
	// leastSpeedUp is the fall in executed jumps below which removing them cannot explain a
	// worse ratio: it is a little more than the 2% slack of the taken share.
	leastSpeedUp = 0.05
	// mostSpeedUp is the fall above which a run that did something else is the likelier story.
	mostSpeedUp = 0.5
	// sameWork is how far a function's executed jumps may move while it does the same work.
	// Random hash keys move those of a Rust word counter by under 1%.
	sameWork = 0.02
	// leastListed is the share of the golden's jumps that its functions must account for
	// before they are evidence of anything. Init lists over 95% of all but huge programs.
	leastListed = 0.5
)

// speedUpExcuses applies the rule that a speed-up must not fail. Removing well-predicted
// jumps makes every ratio worse, though nothing is predicted worse. So when some code got
// faster on the same workload, the sums decide in place of the ratios.
func (c *comparison) speedUpExcuses() map[string]string {
	work, known := c.work()
	fell := 1 - work
	if !known || fell < leastSpeedUp || fell > mostSpeedUp || !c.spedUp(work) {
		return nil
	}
	evidence := "neither the summed error nor the mismatched executions rose"
	sumsHeld := c.sumHeld(errorRatio, work) && c.sumHeld(mismatchRatio, work)
	if _, scored := c.reading(metric.ProbDiffError); !scored || !c.base.Gates(metric.ProbDiffError) {
		// Without probabilities, the taken jumps are the only sum to go by.
		evidence = "no more of them were taken"
		sumsHeld = sumsHeld && c.sumHeld(takenRatio, work)
	}
	if !sumsHeld {
		return nil
	}

	excuse := fmt.Sprintf("this looks like a speed-up: %s fewer jumps ran, and %s", text.Percent(fell), evidence)
	excuses := map[string]string{}
	others := c.traced.where(func(f tracedFunc) bool { return f.listed() && (f.didSameWork(work) || f.keptSize()) })
	for _, r := range []ratio{errorRatio, mismatchRatio, takenRatio} {
		if total, _ := c.base.rule(r.total); total.allows(others.sum(r.rise)) {
			excuses[r.total] = excuse
		}
	}
	if !slices.ContainsFunc(c.risenTooFar(), func(f tracedFunc) bool { return f.keptSize() || c.gainedError(f, work) }) {
		excuses[metric.WorstFunctionRise] = excuse
	}
	return excuses
}

// spedUp tells a speed-up from a smaller workload. A smaller workload takes jumps from most
// functions, and changes no code. A speed-up leaves most of them doing the same work.
func (c *comparison) spedUp(work float64) bool {
	listed := c.traced.where(tracedFunc.listed)
	steady := listed.where(func(f tracedFunc) bool { return f.didSameWork(work) })
	shrunk := listed.where(func(f tracedFunc) bool { return f.ran() && f.workRatio(work) < 1-sameWork })
	sameCode := len(listed.where(tracedFunc.keptSize)) == len(listed)
	return listed.shareBefore() >= leastListed && len(steady) > 0 && len(steady) >= len(shrunk) && !sameCode
}

// workRatio returns a listed function's executed jumps as a multiple of the golden's, given that of the whole run.
func (f tracedFunc) workRatio(work float64) float64 {
	return metric.Ratio(f.now.Share*work, f.was.Share)
}

func (f tracedFunc) didSameWork(work float64) bool { return math.Abs(f.workRatio(work)-1) <= sameWork }

// keptSize reports whether the function's code is known to be as long as it was.
func (f tracedFunc) keptSize() bool { return f.was.Size > 0 && f.was.Size == f.now.Size }

// sumHeld reports whether the sum behind a ratio, such as the count of mismatched
// executions, is within the slack's worth of the golden's. It is true without a rule.
func (c *comparison) sumHeld(r ratio, work float64) bool {
	total, named := c.base.rule(r.total)
	reading, measured := c.reading(r.total)
	if !named || !measured {
		return true
	}
	if r.total != metric.TakenShare { // the other two cover only the jumps with a probability
		scored := c.now.Readings[metric.ScoredShare].Value
		work *= metric.Ratio(scored, cmp.Or(c.base.value(metric.ScoredShare), scored))
	}
	badness := func(value float64) float64 {
		if total.def.Worse == metric.Lower {
			return 1 - value
		}
		return value
	}
	return total.allows(badness(reading.Value)*work - badness(total.Baseline))
}

// gainedError reports whether a function's summed error rose by more than the slack's worth.
func (c *comparison) gainedError(f tracedFunc, work float64) bool {
	limit, _ := c.base.rule(metric.WorstFunctionRise)
	return !limit.allows(f.now.Error*f.workRatio(work) - f.was.Error)
}
