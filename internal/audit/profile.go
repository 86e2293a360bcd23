package audit

import (
	"fmt"

	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/snapshot"
	"github.com/pgogate/pgogate/internal/symbol"
	"github.com/pgogate/pgogate/internal/text"
)

func (a *auditor) checkCounters() {
	corrupt := a.Readings[metric.CorruptCounters].Blame
	if len(corrupt) == 0 {
		return
	}
	names := symbol.List(corrupt, func(c snapshot.Suspect) string { return c.Symbol })
	a.add(Fault{
		ID: CorruptCounter, Share: 1, Explains: explaining(string(metric.Summary)),
		Summary: fmt.Sprintf("A counter is corrupt, in %s: it is above 2^56, which no run can reach. "+
			"Beside it, the compiler takes all other code for cold.", names),
		NextStep: "Find the raw profile that holds it with `pgogate summary`, and train again without that file. " +
			"If it comes back, look for a stray write in the program, or for processes that write to one file.",
	})
}

// checkRounds looks at a profile that has records of context-sensitive training. One with
// none may never have been meant to, so only a golden can miss the second round.
func (a *auditor) checkRounds() {
	finding := Fault{ID: RoundMissing, Share: 1, Explains: explaining(string(metric.Summary), string(metric.Match), metric.OtherProfile)}
	switch rounds := a.Rounds; {
	case rounds.Second == snapshot.RoundAbsent:
		return
	case rounds.First != snapshot.RoundTrained:
		finding.Summary = "The profile has no counts of the first round of context-sensitive training, which guides inlining. It has only the second."
		finding.NextStep = "Merge the first round's profile with the second round's raw profiles, in one llvm-profdata merge."
	case rounds.Second == snapshot.RoundIdle:
		finding.Summary = "The second round of context-sensitive training is idle: the profile has its records, and no count in them."
		finding.NextStep = "Check that the build with -fcs-profile-generate ran the training to its end."
	default:
		return
	}
	a.add(finding)
}

const (
	// leastCompared is the number of entry counts below which all may be unexplained by chance.
	leastCompared = 5
	// leastExplained is the part of them that the binary's own profile always explains.
	leastExplained = 0.25
)

func (a *auditor) checkOwnProfile() {
	fit := a.Use.Fit
	var evidence string
	switch compared := float64(fit.Compared); {
	case float64(len(fit.Excess)) > snapshot.LeastExcess*compared:
		worst := fit.Excess[0]
		evidence = fmt.Sprintf("It was compiled with an entry count of %.0f for %s, whose counters in this profile add up to %.0f.",
			worst.EntryCount, symbol.Display(worst.Symbol), worst.Sum)
	case fit.Compared >= leastCompared && float64(fit.Explained) < leastExplained*compared:
		evidence = fmt.Sprintf("Only %d of its %d entry counts follow from this profile's counters.", fit.Explained, fit.Compared)
	default:
		return
	}
	if fit.Share >= leastShare {
		evidence += fmt.Sprintf(" The functions whose counts differ hold %s of the profile's.", text.Percent(fit.Share))
	}
	a.add(Fault{
		ID: OtherProfile, Share: max(fit.Share, seriousShare), Explains: explaining(metric.OtherProfile, metric.MissingShare),
		Summary: "The binary was built with another profile than this one. " + evidence,
		NextStep: "Build again from clean. Make the profile's content an input of every object, since build systems and caches " +
			"often go by its name alone; and check that this is the file which the build reads.",
	})
	a.settles = true
}

func (a *auditor) checkSecondRound() {
	fit := a.Use.SecondRound
	// A function that lost its first round's counts has lost its second's too.
	if !fit.Lacking() || a.bodies(snapshot.Discarded).share() > most {
		return
	}
	a.add(Fault{
		ID: RoundMissing, Share: 1 - float64(fit.Found)/float64(fit.Counters), Explains: explaining(metric.OtherProfile),
		Summary: fmt.Sprintf("The second round of context-sensitive training was not applied: the binary's frequencies give only %d of its %d large counters.",
			fit.Found, fit.Counters),
		NextStep: fmt.Sprintf("Build with the profile that has both rounds. With LTO the second is applied at link time, so pass %s to the link too.", a.tools.UseFlag),
	})
}
