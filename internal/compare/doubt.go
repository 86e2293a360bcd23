package compare

import (
	"fmt"
	"slices"

	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/symbol"
	"github.com/pgogate/pgogate/internal/text"
)

const (
	// collapsedRun is the share of the golden's jumps below which a run is mostly start-up code.
	collapsedRun = 0.01
	// shortRun is the share of them below which a run must show that it did the same things:
	// its functions must have had familiarShare of the golden's jumps.
	shortRun      = 0.5
	familiarShare = 0.25
	// skippedShare is the share of the golden's jumps that may lie in code which no longer
	// runs. It is the taken share's slack: losing less cannot hide a regression of that size.
	skippedShare = 0.02
	// lostProbabilities is the fall in the scored share from which the other ratios describe
	// another program. Edits move it by under 0.05.
	lostProbabilities = 0.25
)

// doubt returns a reason why the values, however good, would not vouch for the build.
func (c *comparison) doubt() *Cause {
	return firstCause(c.shortRunDoubt, c.skippedCodeDoubt, c.probabilitiesDoubt, c.otherFunctionsDoubt, c.thinProfileDoubt)
}

const checkTheRun = "Check the traced program's arguments and exit status, and that the trace is whole."

// familiar returns the share that the functions which ran had in the golden. It means
// nothing if the golden lists fewer than two, since a lone function may have been renamed.
func (c *comparison) familiar() (share float64, telling bool) {
	listed := c.traced.where(tracedFunc.listed)
	return listed.where(tracedFunc.ran).shareBefore(), len(listed) > 1
}

func (c *comparison) shortRunDoubt() *Cause {
	work, known := c.work()
	familiar, telling := c.familiar()
	didOtherThings := work < shortRun && telling && familiar < familiarShare
	if !known || work >= collapsedRun && !didOtherThings {
		return nil
	}
	return &Cause{
		ID: "short-run", explains: wholeFamily(metric.Accuracy),
		Summary: fmt.Sprintf("The traced run ended early or did something else: %s ran, where the golden's had %.0f.",
			text.Plural(uint64(c.now.Facts.ExecutedJumps), "jump"), c.base.Facts.ExecutedJumps),
		NextStep: checkTheRun,
	}
}

// skippedCodeDoubt looks for hot functions that the binary still has and that never ran, as
// in a trace that was cut off. If they were inlined, their jumps turn up in other functions.
func (c *comparison) skippedCodeDoubt() *Cause {
	skipped := c.traced.where(func(f tracedFunc) bool { return !f.ran() && !f.ignored && !c.counted.retired[f.was.Key] })
	if skipped.shareBefore() <= skippedShare {
		return nil
	}
	inBinary := c.keysInBinary()
	skipped = skipped.where(func(f tracedFunc) bool { return inBinary[f.was.Key] })
	// Half is enough, since inlining removes some jumps.
	if skipped.shareBefore() <= skippedShare || c.gainedShare() >= skipped.shareBefore()/2 {
		return nil
	}
	return &Cause{
		ID: "short-run", explains: wholeFamily(metric.Accuracy),
		Summary: fmt.Sprintf("The traced run ended early or did something else: it never ran %s, which the binary still has, and where the golden had %s of its jumps.",
			skipped.names(), text.Percent(skipped.shareBefore())),
		NextStep: checkTheRun,
	}
}

// keysInBinary returns the keys of the functions that have code of their own. It is slow for a large Rust program.
func (c *comparison) keysInBinary() map[string]bool {
	keys := make(map[string]bool, len(c.now.Binary.Symbols))
	for _, name := range c.now.Binary.Symbols {
		keys[symbol.Key(name)] = true
	}
	return keys
}

// gainedShare returns, in the golden's shares, the jumps that functions run beyond what
// they did then. It allows for a workload of another size.
func (c *comparison) gainedShare() float64 {
	var ratios []float64
	for _, f := range c.traced {
		if f.was.Share > 0 && f.ran() {
			ratios = append(ratios, f.now.Share/f.was.Share)
		}
	}
	scale := typical(ratios)
	// A lone survivor may be the caller that took the jumps on, so it cannot be the measure.
	if work, known := c.work(); known && len(ratios) < 2 {
		scale = 1 / work
	}
	return c.traced.sum(func(f tracedFunc) float64 {
		if f.listed() || f.appeared() {
			return max(0, f.now.Share/scale-f.was.Share)
		}
		return 0
	})
}

// typical returns the lower median of some ratios, and 1 for none.
func typical(ratios []float64) float64 {
	if len(ratios) == 0 {
		return 1
	}
	slices.Sort(ratios)
	return ratios[(len(ratios)-1)/2]
}

func (c *comparison) probabilitiesDoubt() *Cause {
	scored, measured := c.reading(metric.ScoredShare)
	was := c.base.value(metric.ScoredShare)
	if !measured || was-scored.Value <= lostProbabilities {
		return nil
	}
	return c.describeUnscored()
}

func (c *comparison) otherFunctionsDoubt() *Cause {
	_, compared := c.base.rule(metric.WorstFunctionRise)
	familiar, telling := c.familiar()
	if !compared || !telling || familiar > 0 {
		return nil
	}
	return &Cause{
		ID: "other-functions", explains: wholeFamily(metric.Accuracy),
		Summary:  "None of the golden's hot functions ran, so no function can be compared.",
		NextStep: "Check that this is the right binary. If it is stripped, pass --debug-file.",
	}
}
