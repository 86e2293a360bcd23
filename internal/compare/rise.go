package compare

import "github.com/pgogate/pgogate/internal/metric"

// A rise is how much a hot function's own error has grown since the golden.
type rise struct {
	tracedFunc
	amount float64
}

// rises returns the functions, hot then and now, whose own error rose.
//
// When f is inlined into g, f's error moves to g. That alone is not a regression. So a
// function that grew may have taken on the error of those that vanished, and one that
// shrank may have kept its error while its other jumps went to a new function.
func (c *comparison) rises() []rise {
	vanishedError := c.traced.where(tracedFunc.vanished).sum(func(f tracedFunc) float64 {
		return (f.was.Share - f.now.Share) * f.was.Error
	})
	appearedShare := c.traced.where(tracedFunc.appeared).shareNow()

	var rises []rise
	for _, f := range c.traced {
		if !f.was.IsHot() || !f.now.IsHot() || f.ignored || c.mayBeNoise(f) {
			continue
		}
		explained := (f.was.Error*f.was.Share + min(vanishedError, f.now.Share-f.was.Share)) / f.now.Share
		if f.now.Share < f.was.Share {
			explained = f.was.Error * min(f.was.Share, f.now.Share+appearedShare) / f.now.Share
		}
		amount := metric.Round(metric.Round(f.now.Error) - max(f.was.Error, explained))
		if amount > 0 {
			rises = append(rises, rise{f, amount})
		}
	}
	return rises
}

// smallShare is the share of the executed jumps below which chance can move a function's own
// error beyond the slack: a hash seed has moved that of one with 0.6% by 0.1.
const smallShare = 0.02

func (f tracedFunc) isSmall() bool { return f.now.Share < smallShare }

// mayBeNoise reports whether a rise in a small function's error may be chance. It is not
// if the workload is repeatable, the function did the same work, and the code has changed.
func (c *comparison) mayBeNoise(f tracedFunc) bool {
	return f.isSmall() && (c.sameCode() || c.base.Facts.NoiseRuns > 0 || !c.didItsPart(f))
}

// didItsPart reports whether a function executed as many jumps as in the golden: in number,
// or as a share of a workload of another size.
func (c *comparison) didItsPart(f tracedFunc) bool {
	work, _ := c.work()
	return f.didSameWork(work) || f.didSameWork(1)
}

// vanished reports whether the function has lost most of its share.
func (f tracedFunc) vanished() bool { return f.now.Share < f.was.Share/2 }

// appeared reports whether the function is too hot for the golden to have left it out by chance.
func (f tracedFunc) appeared() bool { return !f.listed() && f.now.Share >= clearlyHot && !f.ignored }

func (c *comparison) worstRise() (worst float64) {
	for _, r := range c.rises() {
		worst = max(worst, r.amount)
	}
	return worst
}

// risenTooFar returns the functions whose own error rose by more than the slack.
func (c *comparison) risenTooFar() (funcs tracedFuncs) {
	limit, _ := c.base.rule(metric.WorstFunctionRise)
	for _, r := range c.rises() {
		if !limit.allows(r.amount) {
			funcs = append(funcs, r.tracedFunc)
		}
	}
	return funcs
}

func (c *comparison) blameRises() []metric.Culprit {
	rises := c.rises()
	return metric.Worst(len(rises), func(i int) float64 { return rises[i].amount }, func(i int) metric.Culprit {
		return c.culprit(rises[i].tracedFunc, errorRatio)
	})
}
