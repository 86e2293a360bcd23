package accuracy

import (
	"fmt"

	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/text"
)

var wholeFamily = []string{"accuracy"}

// diagnose names the fault that the pattern of changes gives evidence for, if any.
func (c comparison) diagnose() []metric.Cause {
	for _, test := range []func() *metric.Cause{c.unprofiledCause, c.untrainedCause, c.placementCause} {
		if cause := test(); cause != nil {
			return []metric.Cause{*cause}
		}
	}
	return nil
}

func (c comparison) placementCause() *metric.Cause {
	if !c.worse(metric.TakenShare, metric.Ratio(c.Taken, c.Executed)) || !c.held(metric.ProbDiffError, c.MeanError()) {
		return nil
	}
	return &metric.Cause{
		ID: "placement-off", Explains: []string{metric.TakenShare},
		Summary:  "Block placement is off: the compiler's probabilities are as good as before, but more jumps are taken, so the code was not laid out by them.",
		NextStep: "Look for a change in the optimisation level or in flags such as -disable-block-placement and -fno-reorder-blocks.",
	}
}

// untrainedCause looks for jumps that went a way which training never did. The
// compiler's own guesses are never that certain, so a lost profile cannot cause this.
func (c comparison) untrainedCause() *metric.Cause {
	var funcs []*Func
	var surprise float64
	for _, fn := range c.Funcs {
		var own float64
		for _, j := range fn.Jumps {
			if (j.Probability == 0 || j.Probability == always) && !c.training.lacks(j.Addr) {
				own += j.WeightedDiff()
			}
		}
		// Only what the golden's error does not already account for is news.
		if own -= c.rows[fn.Key].Values[errorLens.column] * float64(fn.Scored); own > 0.001*float64(fn.Scored) && c.share(fn) >= hotShare {
			funcs, surprise = append(funcs, fn), surprise+own
		}
	}
	const leastPart = 0.1 // of the rise in error
	rise := c.WeightedDiff - c.before.Values[metric.ProbDiffError]*float64(c.Scored)
	if len(funcs) == 0 || !c.training.known() || surprise < leastPart*rise {
		return nil
	}
	return missedCause(hottestFirst(funcs), "It has a profile, by which some of the paths that now run were never taken.")
}

func missedCause(funcs []*Func, evidence string) *metric.Cause {
	return &metric.Cause{
		ID: "training-missed", Explains: wholeFamily,
		Summary:  fmt.Sprintf("Training missed this code: %s. %s", names(funcs), evidence),
		NextStep: "Check that every training test still runs, and that the training workload does what the traced one does.",
	}
}

func staleCause(funcs []*Func, evidence string) *metric.Cause {
	return &metric.Cause{
		ID: "stale-profile", Explains: wholeFamily,
		Summary: fmt.Sprintf("The profile no longer matches these functions: %s. %s", names(funcs), evidence),
		NextStep: "Train again on this source. If it has not changed, look for a new source path, crate version or compiler flag, " +
			"which change the names and hashes that the profile is keyed by.",
	}
}

// worse reports whether a metric, for which higher is worse, is in the golden and beyond its slack.
func (c comparison) worse(name string, value float64) bool {
	was, ok := c.before.Values[name]
	return ok && value > was+c.before.Slacks[name]
}

// held reports whether a scored metric is in the golden and within its slack.
func (c comparison) held(name string, value float64) bool {
	_, ok := c.before.Values[name]
	return ok && c.Missing == nil && !c.worse(name, value)
}

// unprofiledCause tells why hot code has no entry count. The count itself does not
// say whether the profile was lost or the code never ran, but its callers' do.
func (c comparison) unprofiledCause() *metric.Cause {
	unprofiled, counted := metric.Ratio(c.Unprofiled, c.Executed), c.training.counted()
	if !c.training.known() || !c.worse(metric.UnprofiledShare, unprofiled) {
		return nil
	}
	if counted == 0 {
		return &metric.Cause{
			ID: "not-applied", Explains: wholeFamily,
			Summary:  "The profile was not applied at all: no function in the binary has an entry count.",
			NextStep: "Check that -fprofile-use (for Rust, -Cprofile-use) reaches the compiler and names this program's profile.",
		}
	}
	switch ran, missed := c.splitUnprofiled(); {
	case executions(ran) > executions(missed):
		return staleCause(ran, "The callers' counts show that this code ran in training, yet it was compiled with no count.")
	case unprofiled-c.before.Values[metric.UnprofiledShare] > 0.5 && counted <= 2:
		return staleCause(c.unprofiledFuncs(), "It was applied, but to only "+text.Plural(counted, "function")+".")
	case len(missed) > 0:
		return missedCause(missed, "The profile applies to its callers, and says that training never called it.")
	case len(ran) == 0 && c.misledFuncs() >= 2:
		return missedCause(c.unprofiledFuncs(), "It has no count, and the functions that do have one behave otherwise than they did in training.")
	}
	return nil
}

// misledFuncs counts the hot functions that have a profile and whose error has clearly risen.
func (c comparison) misledFuncs() (n int) {
	for _, rise := range c.rises() {
		if rise.Weight > c.riseSlack() && !c.training.lacks(rise.Addr) {
			n++
		}
	}
	return n
}

// unprofiledFuncs returns the functions that run without an entry count, and did not in the golden.
func (c comparison) unprofiledFuncs() []*Func {
	var funcs []*Func
	for _, fn := range c.Funcs {
		if unprofiledLens.ratio(fn)-c.rows[fn.Key].Values[unprofiledLens.column] > 0.5 {
			funcs = append(funcs, fn)
		}
	}
	return hottestFirst(funcs)
}

// splitUnprofiled divides unprofiledFuncs into those that training called and those
// that it did not. One that profiled code reaches only through pointers is in neither.
func (c comparison) splitUnprofiled() (ran, missed []*Func) {
	calls := c.training.callsToUnprofiled()
	for _, fn := range c.unprofiledFuncs() {
		root := c.code.Funcs[c.code.FuncAt(unprofiledLens.worst(fn))].Root
		if made, called := calls[int(root)]; made {
			ran = append(ran, fn)
		} else if called {
			missed = append(missed, fn)
		}
	}
	return ran, missed
}

func executions(funcs []*Func) (n uint64) {
	for _, fn := range funcs {
		n += fn.Executed
	}
	return n
}
