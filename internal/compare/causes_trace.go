package compare

import (
	"fmt"

	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/symbol"
	"github.com/pgogate/pgogate/internal/text"
)

const (
	// leastSurprise is the rise in a function's error, from paths that training never took,
	// from which it is named. It is twice the slack of the total error.
	leastSurprise = 0.001
	// leastExplained is the part of the rise in error that those paths must account for.
	leastExplained = 0.1
	// severalMisled is how many functions must behave otherwise than in training before
	// the workload is blamed. One may just have been edited.
	severalMisled = 2
)

// mostMisplaced is a misplaced share that no build with block placement has come near: those
// have under 0.05, and those without it over 0.12. It serves a golden with no rule for the metric.
const mostMisplaced = 0.08

// isMisplaced reports whether far more likely paths are jumped to than in the golden.
func (c *comparison) isMisplaced() bool {
	if _, named := c.base.rule(metric.MisplacedShare); named {
		return c.worse(metric.MisplacedShare)
	}
	return c.worse(metric.TakenShare) && c.now.Readings[metric.MisplacedShare].Value > mostMisplaced
}

func (c *comparison) placementCause() *Cause {
	if !c.isMisplaced() {
		return nil
	}
	return &Cause{
		ID: "placement-off", fault: true, explains: []string{metric.TakenShare, metric.MisplacedShare, metric.ResizedShare},
		Summary: fmt.Sprintf("Block placement is off: the code was not laid out by the compiler's own probabilities, which costs %s of the executed jumps a needless branch.",
			text.Percent(c.now.Readings[metric.MisplacedShare].Value)),
		NextStep: "Look for a change in the optimisation level or in flags such as -disable-block-placement and -fno-reorder-blocks.",
	}
}

// surprised returns the functions in which jumps went a way that training never did, and
// the part of the rise in error that those jumps account for.
func (c *comparison) surprised() (tracedFuncs, float64) {
	if _, named := c.base.rule(metric.ProbDiffError); !named {
		return nil, 0
	}
	// Only what the golden's error does not already account for is news.
	news := func(f tracedFunc) float64 { return f.now.Surprise - f.was.Error }
	funcs := c.traced.where(func(f tracedFunc) bool { return f.now.IsHot() && news(f) > leastSurprise && !c.wasGivenOtherWork(f) })
	explained := funcs.sum(func(f tracedFunc) float64 { return f.now.Share * f.now.Scored * news(f) })
	rise := (c.now.Readings[metric.ProbDiffError].Value - c.base.value(metric.ProbDiffError)) * c.now.Readings[metric.ScoredShare].Value
	return funcs, metric.Ratio(explained, max(rise, explained))
}

func (c *comparison) untrainedCause() *Cause {
	funcs, explained := c.surprised()
	// Samples miss rare paths by chance, and land on other paths once lines move.
	if explained < leastExplained || c.now.Facts.ProfdataKind == metric.SampleKind {
		return nil
	}
	return missedCause(funcs, "It has a profile, by which some of the paths that now run were never taken.")
}

// unprofiledCause names hot code that has no entry count because training never ran it.
// Counts that were lost on the way to the compiler are an audit's findings.
func (c *comparison) unprofiledCause() *Cause {
	if !c.worse(metric.UnprofiledShare) {
		return nil
	}
	untrained := map[string]bool{}
	for _, b := range c.now.Use.Bodies {
		if b.State == metric.Untrained {
			untrained[symbol.Key(b.Symbol)] = true
		}
	}
	unprofiled := c.traced.where(tracedFunc.newlyUnprofiled)
	missed := unprofiled.where(func(f tracedFunc) bool { return untrained[f.now.Key] })
	misled := c.risenTooFar().where(func(f tracedFunc) bool { return f.now.Unprofiled < mostly })
	hasProfile := c.now.Use.Basis == metric.ProfileCounts
	switch {
	case len(missed) > 0 && hasProfile:
		return missedCause(missed, "The profile has a record of it, with no count.")
	case len(missed) > 0:
		return missedCause(missed, "The profile applies to its callers, and says that training never called it.")
	case len(unprofiled) > 0 && len(misled) >= severalMisled && !hasProfile:
		return missedCause(unprofiled, "It has no count, and the functions that do have one behave otherwise than they did in training.")
	}
	return nil
}

func missedCause(funcs tracedFuncs, evidence string) *Cause {
	return &Cause{
		ID: trainingMissed, fault: true, explains: wholeFamily(metric.Accuracy),
		Summary:  fmt.Sprintf("Training missed this code: %s. %s", funcs.names(), evidence),
		NextStep: "Check that every training test still runs, and that the training workload does what the traced one does.",
	}
}

// unscoredCause applies when the hot functions without probabilities account for most of the fall in the scored share.
func (c *comparison) unscoredCause() *Cause {
	fall := c.base.value(metric.ScoredShare) - c.now.Readings[metric.ScoredShare].Value
	if !c.worse(metric.ScoredShare) || c.unscored().shareNow() < fall/2 {
		return nil
	}
	return c.describeUnscored()
}

func (c *comparison) unscored() tracedFuncs {
	return c.traced.where(func(f tracedFunc) bool { return f.now.IsHot() && f.now.Scored == 0 })
}

func (c *comparison) describeUnscored() *Cause {
	summary := fmt.Sprintf("Only %s of the executed jumps have a probability, where %s had.",
		text.Percent(c.now.Readings[metric.ScoredShare].Value), text.Percent(c.base.value(metric.ScoredShare)))
	if funcs := c.unscored(); len(funcs) > 0 {
		summary += fmt.Sprintf(" These have none: %s.", funcs.names())
	}
	return &Cause{
		ID: "no-probabilities", fault: true, explains: wholeFamily(metric.Accuracy),
		Summary:  summary,
		NextStep: "Check that every source file is still compiled with the profile and the address map.",
	}
}
