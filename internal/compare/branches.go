package compare

import (
	"fmt"
	"slices"

	"github.com/pgogate/pgogate/internal/audit"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/symbol"
	"github.com/pgogate/pgogate/internal/text"
)

const (
	// thinProfile is the share of the golden's counts below which a branch profile is too
	// short a recording. The noise that gaps forgive is then over twice as large.
	thinProfile = 0.2
	// uselessProfile is the count below which hardly a block has enough for a gap to show.
	uselessProfile = metric.FewCounts / 10
)

// profileFamilies are those that read the branch profile.
var profileFamilies = wholeFamily(metric.Flow, metric.Bolt, metric.Layout, metric.Sample)

func (c *comparison) profileIsThin() bool {
	count := c.now.Facts.ProfileCount
	return count > 0 && count < thinProfile*c.base.Facts.ProfileCount && !c.now.Profile.LacksRuns
}

func (c *comparison) thinProfileDoubt() *Cause {
	if !c.profileIsThin() || c.now.Facts.ProfileCount >= uselessProfile {
		return nil
	}
	return c.profileCause()
}

// profileCause names a fault of the recording as a whole.
func (c *comparison) profileCause() *Cause {
	switch {
	case c.now.Profile.LacksRuns && !c.held(metric.RunShare):
		return &Cause{
			ID: "lost-fall-throughs", fault: true, explains: profileFamilies,
			Summary: fmt.Sprintf("The profile lost its fall-throughs: a straight run follows only %s of its branches, and should follow nearly all.",
				text.Percent(c.now.Profile.RunShare)),
			NextStep: "Check the step that aggregates the profile: it must write T records, or F records beside the B records.",
		}
	case c.worse(metric.Excess):
		return &Cause{
			ID: "damaged-profile", fault: true, explains: profileFamilies,
			Summary: fmt.Sprintf("Records were lost or miscounted after they were taken: %s of the straight runs lack the branch that starts or ends them, which sampling cannot cause.",
				text.Percent(c.now.Readings[metric.Excess].Value)),
			NextStep: "Check the steps that aggregate, filter and merge the profile, or pass perf.data itself.",
		}
	case c.profileIsThin():
		return &Cause{
			ID: "too-few-samples", explains: profileFamilies,
			Summary: fmt.Sprintf("There are too few samples: the profile has %.0f counts where the golden's had %.0f.",
				c.now.Facts.ProfileCount, c.base.Facts.ProfileCount),
			NextStep: "Record for longer or sample more often, and check that the workload ran to its end.",
		}
	}
	return nil
}

// depthExcuse returns why a lower run share is no regression, or "" if it may be one.
func (c *comparison) depthExcuse() string {
	if !c.now.Profile.FromStacks {
		return ""
	}
	return "the stacks are shallower than the golden's; pgogate added them up itself, so no run was lost"
}

func (c *comparison) staleBranchesCause() *Cause {
	if !c.worse(metric.MatchedShare) {
		return nil
	}
	names := symbol.List(c.now.Profile.Misfits, func(name string) string { return name })
	return &Cause{
		ID: string(audit.StaleProfile), fault: true, explains: profileFamilies,
		Summary:  fmt.Sprintf("The profile no longer matches these functions: %s. They have changed or gone since it was recorded.", names),
		NextStep: "Record the profile again from this build.",
	}
}

func (c *comparison) profileWarnings() []string {
	return append(c.thinProfileWarnings(), c.biasWarnings()...)
}

// biasWarnings tells the owner of a golden without flow.excess when its gaps may only show the hardware's bias.
func (c *comparison) biasWarnings() []string {
	gapFails := func(name string) bool { return c.base.Gates(name) && c.worse(name) }
	_, knowsExcess := c.base.rule(metric.Excess)
	excess, measured := c.reading(metric.Excess)
	if knowsExcess || !measured || !c.now.Profile.Sampled || !slices.ContainsFunc([]string{metric.CFGGap, metric.CallGap}, gapFails) {
		return nil
	}
	return []string{fmt.Sprintf("sampling alone can open gaps, so a new golden only watches them and gates %s, which is %s here and 0 on a sound profile",
		metric.Excess, metric.Format(excess.Value))}
}

func (c *comparison) thinProfileWarnings() []string {
	count := c.now.Facts.ProfileCount
	// Measuring has warned of a profile that is small by any standard.
	if !c.profileIsThin() || count < metric.FewCounts {
		return nil
	}
	return []string{fmt.Sprintf("the profile has %.0f counts, %s of the golden's, so gaps may be hidden in the noise",
		count, text.Percent(count/c.base.Facts.ProfileCount))}
}
