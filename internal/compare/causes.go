package compare

import (
	"fmt"
	"slices"

	"github.com/pgogate/pgogate/internal/audit"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/text"
)

// A Cause is a likely reason for a regression.
type Cause struct {
	ID       string // stable, such as "not-applied"
	Summary  string // a sentence, with the evidence
	NextStep string // a sentence

	explains []string // metrics, or whole families
	fault    bool     // it is a fault of the pipeline, and no change that someone may have meant
}

// trainingMissed is the ID of the cause that the trace runs code or paths which training did not.
const trainingMissed = "training-missed"

// ComesWithAge reports whether a cause is one that ordinary edits bring to a checked-in profile.
func ComesWithAge(id string) bool {
	return id == string(audit.StaleProfile) || id == string(audit.ProfileMismatch) || id == trainingMissed
}

func wholeFamily(families ...metric.Family) (names []string) {
	for _, family := range families {
		names = append(names, string(family))
	}
	return names
}

func (c *Cause) explainsFailureIn(result *Result) bool {
	return slices.ContainsFunc(result.Outcomes, func(o Outcome) bool {
		return o.Status.Failed() && c.covers(o.Metric)
	})
}

func (c *Cause) covers(name string) bool {
	return slices.Contains(c.explains, name) || slices.Contains(c.explains, string(metric.FamilyOf(name)))
}

// firstCause returns the first cause that one of the tests finds, or nil.
func firstCause(tests ...func() *Cause) *Cause {
	for _, test := range tests {
		if cause := test(); cause != nil {
			return cause
		}
	}
	return nil
}

// causes returns what explains any of the failures: the doubt, then the findings that are
// new, then the changes that only the golden shows. What the trace alone suggests is the last
// resort, since every one of the others also shows there.
func (c *comparison) causes(result *Result) (causes []Cause) {
	add := func(candidates ...*Cause) {
		for _, cause := range candidates {
			seen := func(other Cause) bool { return other.Summary == cause.Summary }
			if cause != nil && cause.explainsFailureIn(result) && !slices.ContainsFunc(causes, seen) {
				causes = append(causes, *cause)
			}
		}
	}
	explained := func(name string) bool {
		return slices.ContainsFunc(causes, func(cause Cause) bool { return cause.covers(name) })
	}
	add(result.Doubt, c.profileCause(), c.staleBranchesCause(), c.branchLossCause())
	if c.optLevelChanged() { // it also makes the compiler discard counts
		add(c.optLevelCause())
	}
	add(c.findingCauses()...)
	add(c.compilerCause())
	if !explained(metric.GoLostShare) {
		add(c.goLossCause())
	}
	if !explained(metric.GoInlinedShare) {
		add(c.inliningCause())
	}
	if !explained(metric.Rounds) {
		add(c.secondRoundCause())
	}
	if !explained(metric.LostShare) {
		add(c.lossCause())
	}
	if !explained(metric.TotalCount) {
		add(c.fallCause())
	}
	if !explained(metric.TakenShare) {
		add(firstCause(c.placementCause, c.optLevelCause))
	}
	if !explained(metric.ProbDiffError) {
		add(firstCause(c.workloadCause, c.unprofiledCause, c.untrainedCause, c.unscoredCause))
	}
	return causes
}

func (c *comparison) compilerCause() *Cause {
	was, is := c.base.Facts.Compiler, c.now.Facts.Compiler
	if !changed(was, is) {
		return nil
	}
	return &Cause{
		ID: "compiler-changed", explains: wholeFamily(metric.Accuracy, metric.Layout, metric.Match, metric.Go, metric.GCC),
		Summary:  fmt.Sprintf("The compiler's version changed: the golden was measured on %s, and this build comes from %s.", was, is),
		NextStep: "Train again with the new compiler, since profiles do not carry over well. If the figures stay as they are, accept them.",
	}
}

func (c *comparison) secondRoundCause() *Cause {
	if !c.worse(metric.Rounds) && !c.fell(metric.SecondRoundCount) {
		return nil
	}
	cause := &Cause{
		ID: string(audit.RoundMissing), fault: true,
		explains: []string{metric.Rounds, metric.SecondRoundCount, metric.ResizedShare, string(metric.Accuracy)},
		Summary:  "The second round of context-sensitive training is missing: the golden's profile had it, and this one has only the first.",
		NextStep: "Check that the build with -fcs-profile-generate is trained, and that its raw profiles are merged with the first round's profile.",
	}
	if c.now.Rounds.Second != metric.RoundAbsent {
		left := metric.Ratio(c.now.Readings[metric.SecondRoundCount].Value, c.base.value(metric.SecondRoundCount))
		cause.Summary = fmt.Sprintf("Part of the second round of context-sensitive training was lost: it has %s of the golden's counts.", text.Percent(left))
	}
	return cause
}

// workloadCause applies when the code is the golden's, so that only the run can differ.
func (c *comparison) workloadCause() *Cause {
	if !c.sameCode() {
		return nil
	}
	return &Cause{
		ID: "workload-changed", explains: wholeFamily(metric.Accuracy),
		Summary: "The workload ran differently: the code is byte for byte the golden's.",
		NextStep: "Make the workload repeatable: fix its inputs, its random and hash seeds, and its number of threads. " +
			"If it must vary, declare its noise: run `pgogate check --update=noise` on five or more runs.",
	}
}

func (c *comparison) sameCode() bool {
	return c.base.Facts.Code != "" && c.base.Facts.Code == c.now.Facts.Code
}
