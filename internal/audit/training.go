package audit

import (
	"fmt"
	"slices"

	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/snapshot"
	"github.com/pgogate/pgogate/internal/text"
)

const (
	// noticeableMiss is the share of the work from which code that training missed is reported. Two
	// runs on different data leave less.
	noticeableMiss = 0.01
	// seriousMiss is the share from which it fails an audit. Cold code is optimised for size, and
	// if that doubles its time, a tenth of the work uses up all that PGO usually gains.
	seriousMiss = 0.1
)

// checkTraining finds the work that ran in code which the compiler had no counts for, or took for cold.
func (a *auditor) checkTraining() {
	if a.Work == nil || a.Binary.PGO == snapshot.No {
		return
	}
	unprofiled, cold := a.stillOpen(a.Work.Unprofiled), a.stillOpen(a.Work.Cold)
	weights := map[string]float64{}
	for _, fn := range slices.Concat(unprofiled, cold) {
		weights[fn.Symbol] += fn.Weight
	}
	all := snapshot.Ranked(weights)
	share := metric.Round(snapshot.Weigh(all))
	if share < noticeableMiss {
		return
	}
	summary := fmt.Sprintf("Training missed %s of this run's work, by its %s.", text.Percent(share), a.Work.Basis)
	describe := func(funcs []snapshot.Suspect, where string) {
		if weight := metric.Round(snapshot.Weigh(funcs)); weight >= leastShare {
			for len(funcs) > 1 && funcs[len(funcs)-1].Weight < leastShare {
				funcs = funcs[:len(funcs)-1]
			}
			summary += fmt.Sprintf(" %s ran in %s: %s.", text.Percent(weight), where, listed(symbolsOf(funcs)))
		}
	}
	describe(unprofiled, "code with no profile")
	describe(cold, "code that the compiler took for cold")
	step := "Add work like this run's to the training, in about the proportion that it has in real use."
	if isGCC(a.Snapshot) && unprofiled != nil {
		step += " Until then, -fprofile-partial-training keeps GCC from optimising untrained functions for size."
	}
	a.add(Fault{ID: TrainingMissed, Share: share, Symbols: symbolsOf(all), Minor: share < seriousMiss, Summary: summary, NextStep: step})
}
