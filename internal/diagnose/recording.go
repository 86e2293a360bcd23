package diagnose

import (
	"fmt"
	"slices"

	"github.com/pgogate/pgogate/internal/audit"
	"github.com/pgogate/pgogate/internal/changes"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/symbol"
	"github.com/pgogate/pgogate/internal/text"
	"github.com/pgogate/pgogate/internal/verdict"
)

var ofTheProfile = families(metric.OfTheProfile...)

// recordingCause names a fault of the branch profile as a whole.
func (q *inquiry) recordingCause() *lead {
	switch {
	case q.Now.Profile.LacksRuns && !q.Held(metric.RunShare):
		return &lead{
			ID: "lost-fall-throughs", fault: true, explains: ofTheProfile,
			Summary: fmt.Sprintf("The profile lost its fall-throughs: a straight run follows only %s of its branches, and should follow nearly all.",
				text.Percent(q.Now.Profile.RunShare)),
			NextStep: "Check the step that aggregates the profile: it must write T records, or F records beside the B records.",
		}
	case q.Worse(metric.Excess):
		return &lead{
			ID: "damaged-profile", fault: true, explains: ofTheProfile,
			Summary: fmt.Sprintf("Records were lost or miscounted after they were taken: %s of the straight runs lack the branch that starts or ends them, which sampling cannot cause.",
				text.Percent(q.Value(metric.Excess))),
			NextStep: "Check the steps that aggregate, filter and merge the profile, or pass perf.data itself.",
		}
	}
	return causeOf(verdict.TooFewSamples(q.Set))
}

func (q *inquiry) staleBranchesCause() *lead {
	if !q.Worse(metric.MatchedShare) {
		return nil
	}
	return &lead{
		ID: string(audit.StaleProfile), fault: true, explains: ofTheProfile,
		Summary:  fmt.Sprintf("The profile no longer matches these functions: %s. They have changed or gone since it was recorded.", symbol.Names(q.Now.Profile.Misfits)),
		NextStep: "Record the profile again from this build.",
	}
}

func (q *inquiry) branchLossCause() *lead {
	// Counts that are there and do not fit are stale, not lost. Nor does a damaged profile show what ran.
	losses := q.Losses[metric.Flow].Where(func(l changes.Loss) bool {
		return !slices.ContainsFunc(q.Now.Profile.Misfits, func(name string) bool { return symbol.Key(name) == l.Key })
	})
	if len(losses) == 0 || !q.Worse(metric.FlowLostShare) || q.Worse(metric.Excess) {
		return nil
	}
	return &lead{
		ID: trainingLost, fault: true, explains: ofTheProfile,
		Summary: fmt.Sprintf("Part of the workload is not in the profile: it no longer runs %s. The binary still has that code, which had %s of the golden's counts.",
			losses.Names(), text.Percent(losses.Share())),
		NextStep: "Check that every workload still runs and is recorded, that no recording overwrites another, and that all are merged.",
	}
}
