package compare

import (
	"fmt"

	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/text"
)

const (
	// leastSurprise is the rise in a function's error, from paths that training never took,
	// from which it is named. It is twice the slack of the total error.
	leastSurprise = 0.001
	// leastExplained is the part of the rise in error that those paths must account for.
	leastExplained = 0.1
	// fewCounted is the number of functions that keep their counts when every name has
	// changed: main, and perhaps one more that is not mangled.
	fewCounted = 2
	// severalMisled is how many functions must behave otherwise than in training before
	// the workload is blamed. One may just have been edited.
	severalMisled = 2
)

func (c *comparison) placementCause() *Cause {
	if !c.worse(metric.TakenShare) || !c.held(metric.ProbDiffError) {
		return nil
	}
	return &Cause{
		ID: "placement-off", explains: []string{metric.TakenShare},
		Summary:  "Block placement is off: the compiler's probabilities are as good as before, but more jumps are taken, so the code was not laid out by them.",
		NextStep: "Look for a change in the optimisation level or in flags such as -disable-block-placement and -fno-reorder-blocks.",
	}
}

// untrainedCause looks for jumps that went a way which training never did.
func (c *comparison) untrainedCause() *Cause {
	// Only what the golden's error does not already account for is news.
	news := func(f tracedFunc) float64 { return f.now.Surprise - f.was.Error }
	surprised := c.traced.where(func(f tracedFunc) bool { return f.now.IsHot() && news(f) > leastSurprise })
	explained := surprised.sum(func(f tracedFunc) float64 { return f.now.Share * f.now.Scored * news(f) })
	rise := (c.readings[metric.ProbDiffError].Value - c.base.value(metric.ProbDiffError)) * c.readings[metric.ScoredShare].Value
	if len(surprised) == 0 || explained < leastExplained*rise {
		return nil
	}
	return missedCause(surprised, "It has a profile, by which some of the paths that now run were never taken.")
}

// unprofiledCause tells why hot code has no entry count. The count itself does not
// say whether the profile was lost or the code never ran, but its callers' do.
func (c *comparison) unprofiledCause() *Cause {
	if !c.worse(metric.UnprofiledShare) {
		return nil
	}
	counted := c.now.Binary.Counted
	if counted == 0 {
		return &Cause{
			ID: "not-applied", explains: wholeFamily(metric.Accuracy),
			Summary:  "The profile was not applied at all: no function in the binary has an entry count.",
			NextStep: "Check that -fprofile-use (for Rust, -Cprofile-use) reaches the compiler and names this program's profile.",
		}
	}
	unprofiled := c.traced.where(tracedFunc.newlyUnprofiled)
	called := unprofiled.where(func(f tracedFunc) bool { return f.now.Callers == metric.CalledInTraining })
	missed := unprofiled.where(func(f tracedFunc) bool { return f.now.Callers == metric.NeverCalled })
	misled := c.risenTooFar().where(func(f tracedFunc) bool { return f.now.Unprofiled < mostly })
	switch {
	case called.shareNow() > missed.shareNow():
		return staleCause(called, "The callers' counts show that this code ran in training, yet it was compiled with no count.")
	case unprofiled.shareNow() > mostly && counted <= fewCounted:
		return staleCause(unprofiled, "It was applied, but to only "+text.Plural(counted, "function")+".")
	case len(missed) > 0:
		return missedCause(missed, "The profile applies to its callers, and says that training never called it.")
	case len(unprofiled) > 0 && len(misled) >= severalMisled:
		return missedCause(unprofiled, "It has no count, and the functions that do have one behave otherwise than they did in training.")
	}
	return nil
}

func missedCause(funcs tracedFuncs, evidence string) *Cause {
	return &Cause{
		ID: "training-missed", explains: wholeFamily(metric.Accuracy),
		Summary:  fmt.Sprintf("Training missed this code: %s. %s", funcs.names(), evidence),
		NextStep: "Check that every training test still runs, and that the training workload does what the traced one does.",
	}
}

func staleCause(funcs tracedFuncs, evidence string) *Cause {
	return &Cause{
		ID: "stale-profile", explains: wholeFamily(metric.Accuracy),
		Summary: fmt.Sprintf("The profile no longer matches these functions: %s. %s", funcs.names(), evidence),
		NextStep: "Train again on this source. If it has not changed, look for a new source path, crate version or compiler flag, " +
			"which change the names and hashes that the profile is keyed by.",
	}
}
