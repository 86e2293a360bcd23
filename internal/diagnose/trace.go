package diagnose

import (
	"fmt"
	"slices"

	"github.com/pgogate/pgogate/internal/changes"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/snapshot"
	"github.com/pgogate/pgogate/internal/symbol"
	"github.com/pgogate/pgogate/internal/text"
	"github.com/pgogate/pgogate/internal/verdict"
)

// trainingMissed is the ID of the cause that the trace runs code or paths which training did not.
const trainingMissed = "training-missed"

const (
	// severalMisled is how many functions must behave otherwise than in training before
	// the workload is blamed. One may just have been edited.
	severalMisled = 2
	// mostMisplaced is a misplaced share that no build with block placement has come near: those
	// have under 0.05, and those without it over 0.12. It serves a golden with no rule for the metric.
	mostMisplaced = 0.08
)

// workloadCause applies when the code is the golden's, so that only the run can differ.
func (q *inquiry) workloadCause() *lead {
	if !q.SameCode() {
		return nil
	}
	return &lead{
		ID: "workload-changed", explains: families(metric.Cost, metric.Accuracy),
		Summary: "The workload ran differently: the code is byte for byte the golden's.",
		NextStep: "Make the workload repeatable: fix its inputs, its random and hash seeds, and its number of threads. " +
			"If it must vary, declare its noise: run `pgogate check --update=noise` on five or more runs.",
	}
}

// placementCause applies when far more likely paths are jumped to than in the golden.
func (q *inquiry) placementCause() *lead {
	misplaced := q.Worse(metric.MisplacedShare)
	if _, named := q.Base.Rule(metric.MisplacedShare); !named {
		misplaced = q.Worse(metric.TakenShare) && q.Value(metric.MisplacedShare) > mostMisplaced
	}
	if !misplaced {
		return nil
	}
	return &lead{
		ID: "placement-off", fault: true, explains: []string{string(metric.Cost), metric.TakenShare, metric.MisplacedShare, metric.ResizedShare},
		Summary: fmt.Sprintf("Block placement is off: the code was not laid out by the compiler's own probabilities, which costs %s of the executed jumps a needless branch.",
			text.Percent(q.Value(metric.MisplacedShare))),
		NextStep: "Look for a change in the optimisation level or in flags such as -disable-block-placement and -fno-reorder-blocks.",
	}
}

// untrainedCause applies when the run takes more paths that training never did. It goes by
// the total, since a function that is newly inlined, or no longer is, brings its old such paths along.
func (q *inquiry) untrainedCause() *lead {
	// Samples miss rare paths by chance, and land on other paths once lines move.
	if !q.Worse(metric.UntrainedPaths) || q.Now.Facts.ProfdataKind == snapshot.SampleKind {
		return nil
	}
	funcs := q.Traced.Where(func(f changes.TracedFunc) bool {
		return f.Now.Untrained > f.Was.Untrained && f.Now.IsHot() && !f.Ignored
	})
	if len(funcs) == 0 {
		return nil
	}
	return missedCause(funcs, worseCode(), "It has a profile, by which some of the paths that now run were never taken.")
}

// unprofiledCause names hot code that has no entry count because training never ran it.
// Counts that were lost on the way to the compiler are an audit's findings.
func (q *inquiry) unprofiledCause() *lead {
	if !q.Worse(metric.UnprofiledShare) {
		return nil
	}
	untrained := map[string]bool{}
	for _, b := range q.Now.Use.Bodies {
		if b.State == snapshot.Untrained {
			untrained[symbol.Key(b.Symbol)] = true
		}
	}
	unprofiled := q.Traced.Where(newlyUnprofiled)
	missed := unprofiled.Where(func(f changes.TracedFunc) bool { return untrained[f.Now.Key] })
	limit, _ := q.Base.Rule(metric.WorstFunctionRise)
	misled := slices.DeleteFunc(q.Rises(), func(r changes.Rise) bool { return r.Amount <= limit.Room() || r.Now.Unprofiled >= snapshot.Mostly })
	hasProfile := q.Now.Use.Basis == snapshot.ProfileCounts
	switch {
	case len(missed) > 0 && hasProfile:
		return missedCause(missed, worseCode(), "The profile has a record of it, with no count.")
	case len(missed) > 0:
		return missedCause(missed, worseCode(), "The profile applies to its callers, and says that training never called it.")
	case len(unprofiled) > 0 && len(misled) >= severalMisled && !hasProfile:
		return missedCause(unprofiled, worseCode(), "It has no count, and the functions that do have one behave otherwise than they did in training.")
	}
	return nil
}

func missedCause(funcs changes.TracedFuncs, explains []string, evidence string) *lead {
	return &lead{
		ID: trainingMissed, fault: true, explains: explains,
		Summary:  fmt.Sprintf("Training missed this code: %s. %s", funcs.Names(), evidence),
		NextStep: "Check that every training test still runs, and that the training workload does what the traced one does.",
	}
}

// unscoredCause applies when the hot functions without probabilities account for most of the fall in the scored share.
func (q *inquiry) unscoredCause() *lead {
	fall := q.Base.Value(metric.ScoredShare) - q.Value(metric.ScoredShare)
	unscored := q.Traced.Where(changes.TracedFunc.Unscored).Sum(func(f changes.TracedFunc) float64 { return f.Now.Share })
	if !q.Worse(metric.ScoredShare) || unscored < fall/2 {
		return nil
	}
	return causeOf(verdict.NoProbabilities(q.Set))
}

// newlyUnprofiled reports whether the function runs without an entry count, and did not in the golden.
func newlyUnprofiled(f changes.TracedFunc) bool {
	return f.Now.Unprofiled-f.Was.Unprofiled > snapshot.Mostly
}

func lostEntryCount(f changes.TracedFunc) bool { return f.Listed() && newlyUnprofiled(f) }
