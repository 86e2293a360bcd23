package compare

import (
	"fmt"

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
	case c.now.Profile.LacksRuns:
		return &Cause{
			ID: "lost-fall-throughs", explains: profileFamilies,
			Summary: fmt.Sprintf("The profile lost its fall-throughs: a straight run follows only %s of its branches, and should follow nearly all.",
				text.Percent(c.now.Profile.RunShare)),
			NextStep: "Check the step that aggregates the profile: it must write T records, or F records beside the B records.",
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

func (c *comparison) staleBranchesCause() *Cause {
	if !c.worse(metric.MatchedShare) {
		return nil
	}
	names := symbol.List(c.now.Profile.Misfits, func(name string) string { return name })
	return &Cause{
		ID: "stale-profile", explains: profileFamilies,
		Summary:  fmt.Sprintf("The profile no longer matches these functions: %s. They have changed or gone since it was recorded.", names),
		NextStep: "Record the profile again from this build.",
	}
}

func (c *comparison) profileWarnings() []string {
	count := c.now.Facts.ProfileCount
	// Measuring has warned of a profile that is small by any standard.
	if !c.profileIsThin() || count < metric.FewCounts {
		return nil
	}
	return []string{fmt.Sprintf("the profile has %.0f counts, %s of the golden's, so gaps may be hidden in the noise",
		count, text.Percent(count/c.base.Facts.ProfileCount))}
}
