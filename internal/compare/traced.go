package compare

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/symbol"
	"github.com/pgogate/pgogate/internal/text"
)

// A tracedFunc is a function of the accuracy family, in the golden and in this run. A side
// that lacks it has the zero Func.
type tracedFunc struct {
	was, now metric.Func
	ignored  bool
}

func (f tracedFunc) listed() bool { return f.was.Key != "" }
func (f tracedFunc) ran() bool    { return f.now.Key != "" }

// name returns the function's symbol or, if it did not run, its key.
func (f tracedFunc) name() string { return cmp.Or(f.now.Symbol, f.was.Key) }

// tracedFuncs holds the functions that ran, hottest first, and then the golden's others.
type tracedFuncs []tracedFunc

func (c *comparison) pairTraced() tracedFuncs {
	now := c.now.Funcs[metric.Accuracy]
	if len(now) == 0 {
		return nil
	}
	unpaired := byKey(c.base.Funcs[metric.Accuracy])
	funcs := make(tracedFuncs, 0, len(now)+len(unpaired))
	// Sorting the functions themselves would copy hundreds of bytes at each step.
	hottestFirst := make([]*metric.Func, len(now))
	for i := range now {
		hottestFirst[i] = &now[i]
	}
	slices.SortFunc(hottestFirst, func(a, b *metric.Func) int {
		if a.Share != b.Share {
			return cmp.Compare(b.Share, a.Share)
		}
		return cmp.Compare(a.Symbol, b.Symbol)
	})
	for _, fn := range hottestFirst {
		funcs = append(funcs, tracedFunc{was: unpaired[fn.Key], now: *fn})
		delete(unpaired, fn.Key)
	}
	for _, fn := range unpaired {
		funcs = append(funcs, tracedFunc{was: fn})
	}
	slices.SortFunc(funcs[len(now):], func(a, b tracedFunc) int {
		return cmp.Or(cmp.Compare(b.was.Share, a.was.Share), cmp.Compare(a.was.Key, b.was.Key))
	})
	for i := range funcs {
		funcs[i].ignored = c.base.Ignore.matches(funcs[i].name())
	}
	return funcs
}

func byKey(funcs []metric.Func) map[string]metric.Func {
	index := make(map[string]metric.Func, len(funcs))
	for _, fn := range funcs {
		index[fn.Key] = fn
	}
	return index
}

func (funcs tracedFuncs) where(keep func(tracedFunc) bool) (kept tracedFuncs) {
	for _, f := range funcs {
		if keep(f) {
			kept = append(kept, f)
		}
	}
	return kept
}

func (funcs tracedFuncs) sum(of func(tracedFunc) float64) (sum float64) {
	for _, f := range funcs {
		sum += of(f)
	}
	return sum
}

func (funcs tracedFuncs) shareNow() float64 {
	return funcs.sum(func(f tracedFunc) float64 { return f.now.Share })
}

func (funcs tracedFuncs) shareBefore() float64 {
	return funcs.sum(func(f tracedFunc) float64 { return f.was.Share })
}

func (funcs tracedFuncs) names() string { return symbol.List(funcs, tracedFunc.name) }

// work returns this run's executed jumps as a multiple of the golden's, and whether both are known.
func (c *comparison) work() (float64, bool) {
	was, is := c.base.Facts.ExecutedJumps, c.now.Facts.ExecutedJumps
	return metric.Ratio(is, was), was > 0 && is > 0
}

// A ratio is one way in which a function can be bad, and the metric that totals it.
type ratio struct {
	metric.Column
	total  string
	format func(float64) string
	spot   func(metric.Spots) uint64
}

var (
	errorRatio      = ratio{metric.ErrorColumn, metric.ProbDiffError, metric.FormatError, func(s metric.Spots) uint64 { return s.Error }}
	mismatchRatio   = ratio{metric.MismatchedColumn, metric.MatchPercent, text.Percent, func(s metric.Spots) uint64 { return s.Mismatched }}
	takenRatio      = ratio{metric.TakenColumn, metric.TakenShare, text.Percent, func(s metric.Spots) uint64 { return s.Taken }}
	unprofiledRatio = ratio{metric.UnprofiledColumn, metric.UnprofiledShare, text.Percent, func(s metric.Spots) uint64 { return s.Executed }}
)

func (r ratio) of(fn metric.Func) float64 { return *r.Of(&fn) }

// rise returns what the function adds to the total by having a worse ratio than in the golden.
func (r ratio) rise(f tracedFunc) float64 { return f.now.Share * (r.of(f.now) - r.of(f.was)) }

const (
	// grownFactor is how many times a function's share must grow for the growth itself to be
	// blamed. Less comes about whenever other functions shrink.
	grownFactor = 2
	// lostCountBonus puts a function that lost its entry count before those that weigh a
	// few times more, since inlining shifts its error onto innocent callers.
	lostCountBonus = 3
	// leastBlame is the part of the heaviest culprit's weight below which one is not worth naming.
	leastBlame = 0.01
)

// blameRatio ranks the functions by how much more they add to a total than in the golden.
func (c *comparison) blameRatio(r ratio) []metric.Culprit {
	weight := func(i int) float64 {
		f := c.traced[i]
		added := r.rise(f)
		if f.now.Share > grownFactor*f.was.Share {
			added = f.now.Share*r.of(f.now) - f.was.Share*r.of(f.was)
		}
		switch {
		case f.ignored || metric.Round(added) <= 0:
			return 0
		case f.lostEntryCount():
			return lostCountBonus * added
		}
		return added
	}
	culprits := metric.Worst(len(c.traced), weight, func(i int) metric.Culprit { return c.culprit(c.traced[i], r) })
	return slices.DeleteFunc(slices.Clone(culprits), func(other metric.Culprit) bool { return other.Weight < leastBlame*culprits[0].Weight })
}

func (c *comparison) culprit(f tracedFunc, r ratio) metric.Culprit {
	change := r.format(r.of(f.now))
	if f.listed() {
		change = r.format(r.of(f.was)) + " → " + change
	}
	detail := fmt.Sprintf("%s %s, in %s of executed jumps", r.Name, change, text.Percent(f.now.Share))
	if f.lostEntryCount() {
		detail += "; lost its entry count"
	}
	if slices.Contains(c.edits.edited, f.now.Key) {
		detail += "; edited since the golden"
	}
	return metric.Culprit{Symbol: f.now.Symbol, Addr: r.spot(f.now.Spots), Detail: detail}
}

// mostly is the part of a function's jumps from which it counts as having no entry count.
// A function's clones may differ.
const mostly = 0.5

// newlyUnprofiled reports whether the function runs without an entry count, and did not in the golden.
func (f tracedFunc) newlyUnprofiled() bool { return f.now.Unprofiled-f.was.Unprofiled > mostly }

func (f tracedFunc) lostEntryCount() bool { return f.listed() && f.newlyUnprofiled() }

func (c *comparison) unprofiledWarnings() []string {
	lost := c.traced.where(func(f tracedFunc) bool { return f.lostEntryCount() && f.now.IsHot() && !f.ignored })
	if len(lost) == 0 {
		return nil
	}
	return []string{"hot code that had an entry count now runs with none: " + lost.names()}
}
