package diagnose

import (
	"fmt"
	"slices"

	"github.com/pgogate/pgogate/internal/audit"
	"github.com/pgogate/pgogate/internal/changes"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/snapshot"
	"github.com/pgogate/pgogate/internal/symbol"
	"github.com/pgogate/pgogate/internal/text"
)

const trainingLost = "training-lost"

// explainedByLoss returns the metrics that lost functions account for: the one that measures
// the loss, the number of functions that ran, and the others only if the loss is more than
// the golden allows. A smaller one may be chance, and is no evidence for them.
func (q *inquiry) explainedByLoss(lostShare string, others ...string) []string {
	if rule, _ := q.Base.Rule(lostShare); !q.Worse(lostShare) && q.Value(lostShare) <= rule.Room() {
		others = nil
	}
	return append(others, lostShare, metric.FunctionsRun)
}

// lossCause words the functions that the profdata has lost, by what happened to most of their counts.
func (q *inquiry) lossCause() *lead {
	losses := q.Losses[metric.Match]
	gone := losses.Where(changes.Loss.Gone)
	drowned := losses.Where(changes.Loss.Drowned)
	cold := losses.Where(func(l changes.Loss) bool { return !l.Gone() && !l.Drowned() })
	switch {
	case len(losses) == 0:
		return nil
	case drowned.Share() > cold.Share()+gone.Share():
		return &lead{
			ID: "training-drowned", fault: true, explains: q.explainedByLoss(metric.LostShare, worseCode()...),
			Summary: fmt.Sprintf("One part of the training has grown until it drowns out the rest: %s. Beside that, code that is trained as much as before looks cold to the compiler: %s.",
				q.grown(), drowned.Names()),
			NextStep: "Shorten that part of the training, or give it less weight with `llvm-profdata merge --weighted-input`.",
		}
	case len(losses.Where(changes.Loss.Branchless)) == len(losses):
		return &lead{
			ID: "branchless-lost", explains: []string{metric.LostShare},
			Summary:  fmt.Sprintf("Only code without branches lost its counts: %s. Such code leaves no trace when it is inlined before instrumentation.", losses.Names()),
			NextStep: "If it was made inline, accept the change. If not, check that training still runs it.",
		}
	case cold.Share() > gone.Share():
		return &lead{
			ID: trainingLost, fault: true, explains: q.explainedByLoss(metric.LostShare, worseCode(metric.TotalCount, metric.TrainingFall)...),
			Summary: fmt.Sprintf("Part of the training was lost: it no longer runs %s. The program still has that code, which had %s of the golden's counts.",
				cold.Names(), text.Percent(cold.Share())),
			NextStep: "Check that every training test still runs and passes, and that every raw profile is merged.",
		}
	}
	return &lead{
		ID: "functions-gone", explains: q.explainedByLoss(metric.LostShare, metric.TotalCount, metric.TrainingFall),
		Summary: fmt.Sprintf("The profile has no record of %s, and nothing has taken over the counts.", gone.Names()),
		NextStep: "If that code was removed, accept the change. If not, check that it is still built with instrumentation, " +
			"that training still runs it, and that every raw profile is merged.",
	}
}

// grown words the functions that hold most of the profdata's counts.
func (q *inquiry) grown() string {
	const most = 0.9
	var names []string
	var share float64
	for _, fn := range q.Now.Funcs[metric.Match] {
		if share >= most {
			break
		}
		names = append(names, fn.Symbol)
		share += fn.Share
	}
	return fmt.Sprintf("%s of all counts are now in %s", text.Percent(share), symbol.Names(names))
}

func (q *inquiry) goLossCause() *lead {
	losses := q.Losses[metric.Go]
	if len(losses) == 0 {
		return nil
	}
	return &lead{
		ID: trainingLost, explains: q.explainedByLoss(metric.GoLostShare, metric.TotalCount),
		Summary: fmt.Sprintf("The new profile is of other work: it no longer shows %s, which had %s of the golden's samples.",
			losses.Names(), text.Percent(losses.Share())),
		NextStep: "Record under the program's usual load, or merge profiles of several moments with `go tool pprof -proto`.",
	}
}

func (q *inquiry) fallCause() *lead {
	// Below this part of the golden's counts, training is said to have collapsed.
	const collapsed = 0.05
	cause := &lead{
		ID: trainingLost, fault: true, explains: worseCode(metric.TotalCount, metric.TrainingFall),
		NextStep: fallRemedy(q.Now.Facts.ProfdataKind),
	}
	switch left := metric.Ratio(q.Value(metric.TotalCount), q.Base.Value(metric.TotalCount)); {
	case q.Worse(metric.TotalCount) && left <= collapsed:
		cause.ID = "training-collapsed"
		cause.Summary = fmt.Sprintf("Most of the training is not in the profile: it has %s of the golden's counts.", text.Percent(left))
	case q.Worse(metric.TotalCount):
		cause.Summary = fmt.Sprintf("Part of the training is not in the profile: it has %s of the golden's counts.", text.Percent(left))
	case q.Worse(metric.TrainingFall):
		cause.Summary = fmt.Sprintf("Part of the training is not in the profile: the functions that were not edited have lost %s of their counts.",
			text.Percent(q.Value(metric.TrainingFall)))
	default:
		return nil
	}
	return cause
}

func fallRemedy(kind string) string {
	switch kind {
	case snapshot.GoKind, snapshot.SampleKind:
		return "Record for longer or under more load, and check that every recording is merged."
	case snapshot.GCCKind:
		return "Check that the training ran to its end, and that every process exits normally, which is when it writes its .gcda files."
	}
	return "Check that the training ran to its end, that every raw profile is merged, and that LLVM_PROFILE_FILE " +
		"has %p or %m in it, without which processes overwrite each other's output."
}

func (q *inquiry) secondRoundCause() *lead {
	measures := []string{metric.Rounds, metric.SecondRoundShare, metric.SecondRoundCount}
	i := slices.IndexFunc(measures, q.Worse)
	// The count alone is only watched, and falls with the first round's.
	if i < 0 || measures[i] == metric.SecondRoundCount && !q.Base.Gates(metric.SecondRoundCount) {
		return nil
	}
	cause := &lead{
		ID: string(audit.RoundMissing), fault: true, explains: worseCode(measures...),
		Summary:  "The second round of context-sensitive training is missing: the golden's profile had it, and this one has only the first.",
		NextStep: "Check that the build with -fcs-profile-generate is trained, and that its raw profiles are merged with the first round's profile.",
	}
	if q.Now.Rounds.Second != snapshot.RoundAbsent {
		left := metric.Ratio(q.Value(measures[i]), q.Base.Value(measures[i]))
		cause.Summary = fmt.Sprintf("Part of the second round of context-sensitive training was lost: it has %s of what the golden's had.", text.Percent(left))
	}
	return cause
}
