package changes

import (
	"cmp"
	"slices"

	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/snapshot"
	"github.com/pgogate/pgogate/internal/symbol"
)

// A TracedFunc is a function of the accuracy family, in the golden and in this run. A side
// that lacks it has the zero Func.
type TracedFunc struct {
	Was, Now snapshot.Row
	Ignored  bool
}

// Listed reports whether the golden has a row for the function.
func (f TracedFunc) Listed() bool { return f.Was.Key != "" }

// Ran reports whether it executed a conditional jump in this run.
func (f TracedFunc) Ran() bool { return f.Now.Key != "" }

// Name returns the function's symbol or, if it did not run, its key.
func (f TracedFunc) Name() string { return cmp.Or(f.Now.Symbol, f.Was.Key) }

// Unscored reports whether it is hot, and none of its jumps has a probability.
func (f TracedFunc) Unscored() bool { return f.Now.IsHot() && f.Now.Scored == 0 }

// resized reports whether the function's code is known to have another size.
func (f TracedFunc) resized() bool { return f.Was.Size > 0 && f.Was.Size != f.Now.Size }

// TracedFuncs holds the functions that ran, hottest first, and then the golden's others.
type TracedFuncs []TracedFunc

func (s *Set) pairTraced() TracedFuncs {
	now := s.Now.Funcs[metric.Accuracy]
	if len(now) == 0 {
		return nil
	}
	unpaired := ByKey(s.Base.Funcs[metric.Accuracy])
	funcs := make(TracedFuncs, 0, len(now)+len(unpaired))
	// Sorting the functions themselves would copy hundreds of bytes at each step.
	hottestFirst := make([]*snapshot.Row, len(now))
	for i := range now {
		hottestFirst[i] = &now[i]
	}
	slices.SortFunc(hottestFirst, func(a, b *snapshot.Row) int {
		if a.Share != b.Share {
			return cmp.Compare(b.Share, a.Share)
		}
		return cmp.Compare(a.Symbol, b.Symbol)
	})
	for _, fn := range hottestFirst {
		funcs = append(funcs, TracedFunc{Was: unpaired[fn.Key], Now: *fn})
		delete(unpaired, fn.Key)
	}
	for _, fn := range unpaired {
		funcs = append(funcs, TracedFunc{Was: fn})
	}
	slices.SortFunc(funcs[len(now):], func(a, b TracedFunc) int {
		return cmp.Or(cmp.Compare(b.Was.Share, a.Was.Share), cmp.Compare(a.Was.Key, b.Was.Key))
	})
	for i := range funcs {
		funcs[i].Ignored = s.Base.Ignore.Matches(funcs[i].Name())
	}
	return funcs
}

// Where returns the functions to keep, in the same order.
func (funcs TracedFuncs) Where(keep func(TracedFunc) bool) (kept TracedFuncs) {
	for _, f := range funcs {
		if keep(f) {
			kept = append(kept, f)
		}
	}
	return kept
}

// Sum adds up one figure of each function.
func (funcs TracedFuncs) Sum(of func(TracedFunc) float64) (sum float64) {
	for _, f := range funcs {
		sum += of(f)
	}
	return sum
}

// ShareBefore returns the functions' share of the golden's jumps.
func (funcs TracedFuncs) ShareBefore() float64 {
	return funcs.Sum(func(f TracedFunc) float64 { return f.Was.Share })
}

// Names words the first few of the functions.
func (funcs TracedFuncs) Names() string { return symbol.List(funcs, TracedFunc.Name) }

// Work returns this run's executed jumps as a multiple of the golden's, and whether both are known.
func (s *Set) Work() (float64, bool) {
	was, is := s.Base.Facts.ExecutedJumps, s.Now.Facts.ExecutedJumps
	return metric.Ratio(is, was), was > 0 && is > 0
}

// Workload returns the size of this run's workload as a multiple of the golden's, and whether
// that can be told. It is the work of the typical hot function whose code kept its size: a
// smaller workload takes jumps from most of those, and a speed-up elsewhere leaves them alone.
func (s *Set) Workload() (float64, bool) {
	work, known := s.Work()
	var ratios []float64
	for _, f := range s.Traced {
		if f.Listed() && f.Ran() && !f.resized() {
			ratios = append(ratios, work*f.Now.Share/f.Was.Share)
		}
	}
	return upperMedian(ratios), known && len(ratios) > 0
}

// Skipped returns the golden's hot functions that the binary still has and that never ran, though
// no edit took them out of use. It is empty if their jumps turn up in other functions, as after inlining.
func (s *Set) Skipped() TracedFuncs {
	skipped := s.Traced.Where(func(f TracedFunc) bool {
		return !f.Ran() && !f.Ignored && !s.retired[f.Was.Key] && s.hasCode(f.Was.Key)
	})
	// Half is enough, since inlining removes some jumps.
	if len(skipped) == 0 || s.gainedJumps() >= skipped.ShareBefore()/2 {
		return nil
	}
	return skipped
}

// gainedJumps returns, in the golden's shares, the jumps that functions run beyond what they did
// then. It allows for a workload of another size.
func (s *Set) gainedJumps() float64 {
	var ratios []float64
	for _, f := range s.Traced {
		if f.Listed() && f.Ran() {
			ratios = append(ratios, f.Now.Share/f.Was.Share)
		}
	}
	scale := lowerMedian(ratios)
	// If only one function still runs, the others may have been inlined into it, so it cannot be the measure.
	if work, known := s.Work(); known && len(ratios) < 2 {
		scale = 1 / work
	}
	return s.Traced.Sum(func(f TracedFunc) float64 {
		if f.Listed() || f.Now.Share >= snapshot.ClearlyHot {
			return max(0, f.Now.Share/scale-f.Was.Share)
		}
		return 0
	})
}
