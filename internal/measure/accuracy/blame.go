package accuracy

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/profile"
	"github.com/pgogate/pgogate/internal/text"
)

// A lens is one way in which a function can be bad.
type lens struct {
	column string // in the golden, and in a culprit's detail
	format func(float64) string
	ratio  func(*Func) float64
	worst  func(*Func) uint64 // the jump that adds most to the ratio
}

var (
	errorLens = lens{
		"error", func(e float64) string { return fmt.Sprintf("%.4f", e) },
		(*Func).MeanError,
		worstScored(Jump.WeightedDiff),
	}
	mismatchLens = lens{
		"mismatched", text.Percent,
		func(fn *Func) float64 { return metric.Ratio(fn.Scored-fn.Matched, fn.Scored) },
		worstScored(func(j Jump) float64 {
			if j.Matches() {
				return 0
			}
			return float64(j.Executed)
		}),
	}
	takenLens = lens{
		"taken", text.Percent,
		func(fn *Func) float64 { return metric.Ratio(fn.Taken, fn.Executed) },
		worstTraced(func(j profile.Jump) uint64 { return j.Taken }),
	}
	unprofiledLens = lens{
		"unprofiled", text.Percent,
		func(fn *Func) float64 { return metric.Ratio(fn.Unprofiled, fn.Executed) },
		worstTraced(func(j profile.Jump) uint64 { return j.Executed }),
	}
	uncoveredLens = lens{
		"unseen", text.Percent,
		func(fn *Func) float64 { return 1 - metric.Ratio(fn.Scored, fn.Executed) },
		unprofiledLens.worst,
	}
)

func worstScored(badness func(Jump) float64) func(*Func) uint64 {
	return func(fn *Func) uint64 {
		if len(fn.Jumps) == 0 {
			return 0
		}
		return slices.MaxFunc(fn.Jumps, func(a, b Jump) int { return cmp.Compare(badness(a), badness(b)) }).Addr
	}
}

func worstTraced(badness func(profile.Jump) uint64) func(*Func) uint64 {
	return func(fn *Func) uint64 {
		return slices.MaxFunc(fn.traced, func(a, b profile.Jump) int { return cmp.Compare(badness(a), badness(b)) }).Addr
	}
}

// blame ranks the functions by how much more they add to a total than in the
// golden. Inlining shifts error onto innocent callers, so a function that has lost
// its entry count goes before those that weigh a few times more.
func (c comparison) blame(l lens) func() []metric.Culprit {
	return func() []metric.Culprit {
		const lostBonus = 3
		var culprits []metric.Culprit
		for _, fn := range c.Funcs {
			old, known := c.rows[fn.Key]
			share, was, now := c.share(fn), old.Values[l.column], l.ratio(fn)
			// A function's share also grows when others shrink, which is not its fault.
			weight := share * (now - was)
			if share > 2*old.Share {
				weight = share*now - old.Share*was
			}
			if metric.Round(weight) <= 0 || c.before.Ignores(fn.Symbol) {
				continue
			}
			change := l.format(now)
			if known {
				change = l.format(was) + " → " + change
			}
			culprit := metric.Culprit{
				Symbol: fn.Symbol, Addr: l.worst(fn), Weight: weight,
				Detail: fmt.Sprintf("%s %s, in %s of executed jumps", l.column, change, text.Percent(share)),
			}
			if c.lostEntryCount(fn) {
				culprit.Detail += "; lost its entry count"
				culprit.Weight *= lostBonus
			}
			culprits = append(culprits, culprit)
		}
		return significant(metric.Ranked(culprits))
	}
}

// significant drops the culprits that weigh next to nothing beside the heaviest.
func significant(ranked []metric.Culprit) []metric.Culprit {
	if i := slices.IndexFunc(ranked, func(c metric.Culprit) bool { return c.Weight < ranked[0].Weight/100 }); i >= 0 {
		return ranked[:i]
	}
	return ranked
}
