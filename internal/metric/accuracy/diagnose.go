package accuracy

import (
	"fmt"

	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/text"
)

var wholeFamily = []string{"accuracy"}

// diagnose names the faults that the pattern of changes gives evidence for.
func (c comparison) diagnose() []metric.Cause {
	unprofiled := metric.Ratio(c.Unprofiled, c.Executed)
	switch {
	case c.training.known() && c.worse(metric.UnprofiledShare, unprofiled):
		return c.diagnoseUnprofiled(unprofiled)
	case c.worse(metric.TakenShare, metric.Ratio(c.Taken, c.Executed)) && c.held(metric.ProbDiffError, c.MeanError()):
		return []metric.Cause{{
			ID: "placement-off", Explains: []string{metric.TakenShare},
			Summary:  "Block placement is off: the compiler's probabilities are as good as before, but more jumps are taken, so the code was not laid out by them.",
			NextStep: "Look for a change in the optimisation level or in flags such as -disable-block-placement and -fno-reorder-blocks.",
		}}
	}
	return nil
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

// diagnoseUnprofiled tells why hot code has no entry count. The count itself does
// not say whether the profile was lost or the code never ran, but its callers' do.
func (c comparison) diagnoseUnprofiled(unprofiled float64) []metric.Cause {
	counted := c.training.counted()
	if counted == 0 {
		return []metric.Cause{{
			ID: "not-applied", Explains: wholeFamily,
			Summary:  "The profile was not applied at all: no function in the binary has an entry count.",
			NextStep: "Check that -fprofile-use (for Rust, -Cprofile-use) reaches the compiler and names this program's profile.",
		}}
	}
	ran, missed := c.splitUnprofiled()
	stale := metric.Cause{
		ID: "stale-profile", Explains: wholeFamily,
		NextStep: "Train again on this source. If it has not changed, look for a new source path, crate version or compiler flag, " +
			"which change the names and hashes that the profile is keyed by.",
	}
	switch {
	case executions(ran) > executions(missed):
		stale.Summary = fmt.Sprintf("The profile no longer matches these functions: %s. The callers' counts show that this code ran in training, yet it was compiled with no count.", names(ran))
		return []metric.Cause{stale}
	case unprofiled-c.before.Values[metric.UnprofiledShare] > 0.5 && counted <= 2:
		stale.Summary = fmt.Sprintf("The profile no longer matches these functions: %s. It was applied, but to only %s.", names(c.unprofiledFuncs()), text.Plural(counted, "function"))
		return []metric.Cause{stale}
	case len(missed) > 0:
		return []metric.Cause{{
			ID: "training-missed", Explains: wholeFamily,
			Summary:  fmt.Sprintf("Training missed this code: %s. The profile applies to its callers, and says that training never called it.", names(missed)),
			NextStep: "Check that every training test still runs, and that the training workload does what the traced one does.",
		}}
	}
	return nil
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
