package compare

import (
	"fmt"
	"slices"

	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/symbol"
	"github.com/pgogate/pgogate/internal/text"
)

// A Cause is a likely reason for a regression.
type Cause struct {
	ID       string // stable, such as "not-applied"
	Summary  string // a sentence, with the evidence
	NextStep string // a sentence

	explains []string // metrics, or whole families
}

func wholeFamily(families ...metric.Family) (names []string) {
	for _, family := range families {
		names = append(names, string(family))
	}
	return names
}

func (c *Cause) explainsFailureIn(result *Result) bool {
	return slices.ContainsFunc(result.Outcomes, func(o Outcome) bool {
		family := string(metric.FamilyOf(o.Metric))
		return o.Status.Failed() && (slices.Contains(c.explains, o.Metric) || slices.Contains(c.explains, family))
	})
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

// causes returns the faults that explain any of the failures, each once.
func (c *comparison) causes(result *Result) []Cause {
	if !result.Failed() {
		return nil
	}
	candidates := []*Cause{result.Doubt, c.profileCause(), c.staleBranchesCause(), c.branchLossCause(), c.compilerCause()}
	if result.Doubt == nil || !slices.Contains(result.Doubt.explains, string(metric.Accuracy)) {
		candidates = append(candidates, firstCause(c.unprofiledCause, c.untrainedCause, c.placementCause))
	}
	candidates = append(candidates, c.lossCause(), c.missingCause(), firstCause(c.corruptCause, c.collapseCause))

	var causes []Cause
	for _, cause := range candidates {
		if cause == nil || !cause.explainsFailureIn(result) {
			continue
		}
		if !slices.ContainsFunc(causes, func(seen Cause) bool { return seen.ID == cause.ID }) {
			causes = append(causes, *cause)
		}
	}
	return causes
}

func (c *comparison) compilerCause() *Cause {
	was, is := c.base.Facts.Compiler, c.now.Facts.Compiler
	if was == "" || is == "" || was == is {
		return nil
	}
	return &Cause{
		ID: "compiler-changed", explains: wholeFamily(metric.Accuracy, metric.Layout, metric.Match),
		Summary:  fmt.Sprintf("The compiler's version changed: the golden was measured on %s, and this build comes from %s.", was, is),
		NextStep: "Train again with the new compiler, since profiles do not carry over well. If the figures stay as they are, accept them.",
	}
}

func (c *comparison) corruptCause() *Cause {
	corrupt := c.readings[metric.CorruptCounters].Blame
	if len(corrupt) == 0 {
		return nil
	}
	names := symbol.List(corrupt, func(c metric.Culprit) string { return c.Symbol })
	return &Cause{
		ID: "corrupt-counter", explains: wholeFamily(metric.Summary),
		Summary: fmt.Sprintf("A counter is corrupt, in %s. Beside it, the compiler takes all other code for cold.", names),
		NextStep: "Find the raw profile that holds it with `pgogate summary`, and train again without that file. " +
			"If it comes back, look for a stray write in the program, or for processes that write to one file.",
	}
}

func (c *comparison) collapseCause() *Cause {
	if !c.worse(metric.TotalCount) {
		return nil
	}
	left := c.readings[metric.TotalCount].Value / c.base.value(metric.TotalCount)
	return &Cause{
		ID: "training-collapsed", explains: []string{metric.TotalCount},
		Summary: fmt.Sprintf("Most of the training is not in the profile: it has %s of the golden's counts.", text.Percent(left)),
		NextStep: "Check that the training ran to its end, that every raw profile is merged, and that LLVM_PROFILE_FILE " +
			"has %p or %m in it, without which processes overwrite each other's output.",
	}
}
