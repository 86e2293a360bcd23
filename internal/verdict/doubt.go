package verdict

import (
	"fmt"

	"github.com/pgogate/pgogate/internal/changes"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/text"
)

// A Doubt is a reason why a run's figures, however good, would not vouch for the build.
type Doubt struct {
	ID       string // stable, as a cause's is
	Summary  string // a sentence, with the evidence
	NextStep string // a sentence
	// Families are those whose figures prove nothing.
	Families []metric.Family
}

const (
	// collapsedRun is the share of the golden's work below which a run is mostly start-up code.
	collapsedRun = 0.01
	// shortRun is the share of it below which a run must show that it is the code which got faster.
	shortRun = 0.5
	// familiarShare is the part of the golden's jumps that the functions of such a run must have had.
	familiarShare = 0.25
	// skippedShare is the share of the golden's jumps that may lie in code which no longer
	// runs. It is the taken share's slack: losing less cannot hide a regression of that size.
	skippedShare = 0.02
	// lostProbabilities is the fall in the scored share from which the other ratios describe
	// another program. Edits move it by under 0.05.
	lostProbabilities = 0.25
	// uselessProfile is the count below which hardly a block of a branch profile has enough for a gap to show.
	uselessProfile = metric.FewCounts / 10
)

var ofTheTrace = []metric.Family{metric.Cost, metric.Accuracy}

func doubt(s *changes.Set) *Doubt {
	for _, test := range []func(*changes.Set) *Doubt{stoppedBinaries, didLessWork, skippedHotCode, lostItsProbabilities, ranOtherFunctions, hasTooFewSamples} {
		if d := test(s); d != nil {
			return d
		}
	}
	return nil
}

func shortRunDoubt(evidence string) *Doubt {
	return &Doubt{
		ID: "short-run", Families: ofTheTrace,
		Summary:  "The traced run ended early or did something else: " + evidence + ".",
		NextStep: "Check the traced program's arguments and exit status, and that the trace is whole.",
	}
}

// familiar returns the share that the functions which ran had in the golden. It means
// nothing if the golden lists fewer than two, since a lone function may have been renamed.
func familiar(s *changes.Set) (share float64, telling bool) {
	listed := s.Traced.Where(changes.TracedFunc.Listed)
	return listed.Where(changes.TracedFunc.Ran).ShareBefore(), len(listed) > 1
}

// didLessWork keeps a short run from passing as a gain. A run may cost under half of the golden's
// if it is the code that got faster: most unchanged functions still do their work or, where there
// are none to tell by, the source has changed.
func didLessWork(s *changes.Set) *Doubt {
	costs := s.Costs()
	if len(costs) == 0 || costs[0].Value >= shortRun*costs[0].Rule.Baseline {
		return nil
	}
	cost := costs[0]
	workload, known := s.Workload()
	share, telling := familiar(s)
	gotFaster := known && workload >= shortRun && !s.SameCode() || !known && s.Source.Changed
	didOtherThings := telling && share < familiarShare
	if gotFaster && !didOtherThings && cost.Value >= collapsedRun*cost.Rule.Baseline {
		return nil
	}
	return shortRunDoubt(fmt.Sprintf("%.0f %s ran, where the golden's had %.0f", cost.Value, cost.Noun, cost.Rule.Baseline))
}

// skippedHotCode finds a trace that was cut off, or a workload that lost a part.
func skippedHotCode(s *changes.Set) *Doubt {
	// Looking the functions up in the binary is slow for a large Rust program, so first see whether it matters.
	if s.Traced.Where(func(f changes.TracedFunc) bool { return !f.Ran() }).ShareBefore() <= skippedShare {
		return nil
	}
	skipped := s.Skipped()
	if skipped.ShareBefore() <= skippedShare {
		return nil
	}
	return shortRunDoubt(fmt.Sprintf("it never ran %s, which the binary still has, and where the golden had %s of its jumps",
		skipped.Names(), text.Percent(skipped.ShareBefore())))
}

func lostItsProbabilities(s *changes.Set) *Doubt {
	scored, measured := s.Reading(metric.ScoredShare)
	if !measured || s.Base.Value(metric.ScoredShare)-scored.Value <= lostProbabilities {
		return nil
	}
	return NoProbabilities(s)
}

// NoProbabilities words a fall in the scored share.
func NoProbabilities(s *changes.Set) *Doubt {
	summary := fmt.Sprintf("Only %s of the executed jumps have a probability, where %s had.",
		text.Percent(s.Value(metric.ScoredShare)), text.Percent(s.Base.Value(metric.ScoredShare)))
	if funcs := s.Traced.Where(changes.TracedFunc.Unscored); len(funcs) > 0 {
		summary += fmt.Sprintf(" These have none: %s.", funcs.Names())
	}
	return &Doubt{
		ID: "no-probabilities", Families: []metric.Family{metric.Accuracy},
		Summary:  summary,
		NextStep: "Check that every source file is still compiled with the profile and the address map.",
	}
}

func ranOtherFunctions(s *changes.Set) *Doubt {
	share, telling := familiar(s)
	if _, compared := s.Base.Rule(metric.WorstFunctionRise); !compared || !telling || share > 0 {
		return nil
	}
	return &Doubt{
		ID: "other-functions", Families: ofTheTrace,
		Summary:  "None of the golden's hot functions ran, so no function can be compared.",
		NextStep: "Check that this is the right binary. If it is stripped, pass --debug-file.",
	}
}

func hasTooFewSamples(s *changes.Set) *Doubt {
	if s.Now.Facts.ProfileCount >= uselessProfile {
		return nil
	}
	return TooFewSamples(s)
}

// TooFewSamples words a branch profile that is far shorter than the golden's. It is nil for any other.
func TooFewSamples(s *changes.Set) *Doubt {
	// Below this share of the golden's counts, the noise that gaps forgive is over twice as large.
	const thinProfile = 0.2
	was, is := s.Base.Facts.ProfileCount, s.Now.Facts.ProfileCount
	if is == 0 || is >= thinProfile*was || s.Now.Profile.LacksRuns {
		return nil
	}
	return &Doubt{
		ID: "too-few-samples", Families: metric.OfTheProfile,
		Summary:  fmt.Sprintf("There are too few samples: the profile has %.0f counts where the golden's had %.0f.", is, was),
		NextStep: "Record for longer or sample more often, and check that the workload ran to its end.",
	}
}
