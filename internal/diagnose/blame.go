package diagnose

import (
	"fmt"
	"slices"

	"github.com/pgogate/pgogate/internal/changes"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/snapshot"
	"github.com/pgogate/pgogate/internal/text"
)

// blame returns the functions that made a metric worse.
func (q *inquiry) blame(name string) []snapshot.Suspect {
	if currency, isCost := snapshot.CurrencyOf(name); isCost {
		return q.blameCost(currency, nil)
	}
	switch name {
	case metric.ProbDiffError, metric.ProbDiffErrorUnique:
		return q.blameRatio(errorRatio)
	case metric.MatchPercent, metric.MatchPercentUnique:
		return q.blameRatio(mismatchRatio)
	case metric.TakenShare, metric.MisplacedShare:
		return q.blameRatio(takenRatio)
	case metric.UnprofiledShare:
		return q.blameRatio(unprofiledRatio)
	case metric.WorstFunctionRise:
		return q.blameRises()
	case metric.LostShare, metric.FlowLostShare, metric.GoLostShare:
		return q.blameLosses(metric.FamilyOf(name))
	case metric.MissingShare:
		return q.blameMissing()
	case metric.UnappliedShare:
		return q.blameUnapplied()
	case metric.TrainingFall, metric.TotalCount:
		return q.blameFalls()
	case metric.ResizedShare:
		return q.blameResized()
	case metric.GoMatchedShare, metric.GoOwnMatchedShare:
		return q.blameMisses()
	case metric.GoInlinedShare:
		return q.blameNotInlined()
	case metric.GCCMissingShare:
		return q.blameUnnamed()
	}
	return q.Now.Readings[name].Blame
}

// worthNaming leaves out the culprits with under a hundredth of the worst one's weight.
func worthNaming(culprits []snapshot.Suspect) []snapshot.Suspect {
	const leastPart = 0.01
	return slices.DeleteFunc(slices.Clone(culprits), func(c snapshot.Suspect) bool { return c.Weight < leastPart*culprits[0].Weight })
}

func (q *inquiry) editedRemark(key string) string {
	if slices.Contains(q.Source.Edited, key) {
		return "; edited since the golden"
	}
	return ""
}

// A ratio is one way in which a traced function can be bad.
type ratio struct {
	snapshot.Column
	format func(float64) string
	spot   func(snapshot.Spots) uint64
}

var (
	errorRatio      = ratio{snapshot.ErrorColumn, metric.FormatError, func(s snapshot.Spots) uint64 { return s.Error }}
	mismatchRatio   = ratio{snapshot.MismatchedColumn, text.Percent, func(s snapshot.Spots) uint64 { return s.Mismatched }}
	takenRatio      = ratio{snapshot.TakenColumn, text.Percent, func(s snapshot.Spots) uint64 { return s.Taken }}
	unprofiledRatio = ratio{snapshot.UnprofiledColumn, text.Percent, func(s snapshot.Spots) uint64 { return s.Executed }}
)

func (r ratio) of(fn snapshot.Row) float64 { return *r.Of(&fn) }

// blameRatio ranks the functions by how much more they add to a total than in the golden.
func (q *inquiry) blameRatio(r ratio) []snapshot.Suspect {
	const (
		// grownFactor is how many times a function's share must grow for the growth itself to be
		// blamed. Less comes about whenever other functions shrink.
		grownFactor = 2
		// lostCountBonus puts a function that lost its entry count before those that weigh a
		// few times more, since inlining shifts its error onto innocent callers.
		lostCountBonus = 3
	)
	weight := func(i int) float64 {
		f := q.Traced[i]
		added := f.Now.Share * (r.of(f.Now) - r.of(f.Was))
		if f.Now.Share > grownFactor*f.Was.Share {
			added = f.Now.Share*r.of(f.Now) - f.Was.Share*r.of(f.Was)
		}
		switch {
		case f.Ignored || metric.Round(added) <= 0:
			return 0
		case lostEntryCount(f):
			return lostCountBonus * added
		}
		return added
	}
	return worthNaming(snapshot.Worst(len(q.Traced), weight, func(i int) snapshot.Suspect { return q.tracedCulprit(q.Traced[i], r) }))
}

func (q *inquiry) blameRises() []snapshot.Suspect {
	rises := q.Rises()
	return snapshot.Worst(len(rises), func(i int) float64 { return rises[i].Amount }, func(i int) snapshot.Suspect {
		return q.tracedCulprit(rises[i].TracedFunc, errorRatio)
	})
}

func (q *inquiry) tracedCulprit(f changes.TracedFunc, r ratio) snapshot.Suspect {
	change := r.format(r.of(f.Now))
	if f.Listed() {
		change = r.format(r.of(f.Was)) + " → " + change
	}
	detail := fmt.Sprintf("%s %s, in %s of executed jumps", r.Name, change, text.Percent(f.Now.Share))
	if lostEntryCount(f) {
		detail += "; lost its entry count"
	}
	return snapshot.Suspect{Symbol: f.Now.Symbol, Addr: r.spot(f.Now.Spots), Detail: detail + q.editedRemark(f.Now.Key)}
}
