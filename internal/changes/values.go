package changes

import (
	"math"
	"slices"

	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/snapshot"
	"github.com/pgogate/pgogate/internal/symbol"
)

// comparedValues returns the values of the metrics that depend on the golden: on its rows and
// facts, or on the functions that it ignores.
func (s *Set) comparedValues() map[string]float64 {
	optLevelChanged := slices.ContainsFunc(s.Recipe, func(c snapshot.RecipeChange) bool { return c.Fact == snapshot.OptLevelFact })
	values := map[string]float64{
		metric.LostShare:       s.Losses[metric.Match].Share(),
		metric.FlowLostShare:   s.Losses[metric.Flow].Share(),
		metric.GoLostShare:     s.Losses[metric.Go].Share(),
		metric.TrainingFall:    max(s.trainingFall(), s.fallInOneBinary()),
		metric.ResizedShare:    s.resizedShare(),
		metric.MissingShare:    snapshot.ShareMissing(s.Missing()),
		metric.GoMatchedShare:  s.goMatchedShare(),
		metric.GoInlinedShare:  s.goInlinedShare(),
		metric.OptLevelChanged: metric.FlagOf(optLevelChanged),
		metric.NewFindings:     float64(len(s.NewKinds())),
	}
	values[metric.UnappliedShare] = 0
	for _, fn := range s.Unapplied() {
		values[metric.UnappliedShare] += fn.Share
	}
	values[metric.WorstFunctionRise] = 0
	for _, rise := range s.Rises() {
		values[metric.WorstFunctionRise] = max(values[metric.WorstFunctionRise], rise.Amount)
	}
	return values
}

// A Rise is how much a hot function's own error has grown since the golden.
type Rise struct {
	TracedFunc
	Amount float64
}

// Rises returns the functions, hot then and now, whose own error rose.
//
// When f is inlined into g, f's error moves to g. That alone is not a regression. So a
// function that grew may have taken on the error of those that vanished, and one that
// shrank may have kept its error while its other jumps went to a new function.
func (s *Set) Rises() (rises []Rise) {
	var vanishedError, appearedShare float64
	for _, f := range s.Traced {
		if f.Now.Share < f.Was.Share/2 {
			vanishedError += (f.Was.Share - f.Now.Share) * f.Was.Error
		}
		if !f.Listed() && f.Now.Share >= snapshot.ClearlyHot && !f.Ignored {
			appearedShare += f.Now.Share
		}
	}
	for _, f := range s.Traced {
		if !f.Was.IsHot() || !f.Now.IsHot() || f.Ignored || s.mayBeChance(f) {
			continue
		}
		explained := (f.Was.Error*f.Was.Share + min(vanishedError, f.Now.Share-f.Was.Share)) / f.Now.Share
		if f.Now.Share < f.Was.Share {
			explained = f.Was.Error * min(f.Was.Share, f.Now.Share+appearedShare) / f.Now.Share
		}
		if amount := metric.Round(metric.Round(f.Now.Error) - max(f.Was.Error, explained)); amount > 0 {
			rises = append(rises, Rise{f, amount})
		}
	}
	return rises
}

// mayBeChance reports whether a function is so small that chance can move its error beyond the slack:
// a hash seed has moved that of one with 0.6% of the jumps by 0.1. It is no chance if the workload
// repeats, the code has changed, and the function executed as many jumps as before, in number or as a share.
func (s *Set) mayBeChance(f TracedFunc) bool {
	const smallShare = 0.02
	work, _ := s.Work()
	growth := f.Now.Share / f.Was.Share
	didSameWork := math.Abs(growth-1) <= sameWork || math.Abs(growth*work-1) <= sameWork
	return f.Now.Share < smallShare && (s.SameCode() || s.Base.Facts.NoiseRuns > 0 || !didSameWork)
}

// trainingFall returns how much less the program is trained than it was for the golden.
//
// An edit changes the counts of the functions that it touches, so the others are the measure. If
// those fell too, the fall of all counts is taken. But an edit that makes the program faster also
// calls other functions less, and then lowers the traced run's jumps alike. So after an edit only
// the fall beyond the trace's counts or, without a trace, that of the typical function.
func (s *Set) trainingFall() float64 {
	var was, is float64
	var ratios []float64
	for _, f := range s.Source.Unedited {
		was += f.Was.Count
		is += f.Now.Count
		ratios = append(ratios, metric.Ratio(f.Now.Count, f.Was.Count))
	}
	if was == 0 {
		return 0
	}
	left := is / was
	allLeft := left
	shared := slices.ContainsFunc(s.Counted, func(f *Pair) bool { return f.Was.Missing > 0 })
	if total := s.Base.Value(metric.TotalCount); total > 0 && !shared {
		allLeft = s.Now.Readings[metric.TotalCount].Value / total
	}
	if left < 1-SameCount {
		left = min(left, allLeft)
	}
	switch work, traced := s.Work(); {
	case !s.Source.Changed:
	case !traced:
		left = max(left, upperMedian(ratios))
	case work < 1-sameWork:
		left = max(left, allLeft/work)
	}
	return max(0, 1-left)
}

// Resized returns the hot functions whose code has another size though nothing in them was edited,
// and how many there are to compare. An edit changes the size of a few, and another -O level that of most.
func (s *Set) Resized() (funcs []*Pair, compared int) {
	// Below this size in bytes a function may be the same at every -O level, so keeping it shows nothing.
	const leastSize = 64
	hosts := s.hostsOfEdits()
	for _, f := range s.Source.Unedited {
		switch {
		case f.Was.Size == 0 || f.Now.Missing > 0 || f.Now.Unapplied > 0 || hosts[f.Was.Key]:
		case f.Now.Size != f.Was.Size:
			funcs = append(funcs, f)
			compared++
		case f.Was.Size >= leastSize:
			compared++
		}
	}
	return funcs, compared
}

// hostsOfEdits returns the keys of the functions that edited or new hot code is inlined into.
func (s *Set) hostsOfEdits() map[string]bool {
	if len(s.Source.Edited) == 0 {
		return nil
	}
	listed := map[string]bool{}
	for _, f := range s.Source.Unedited {
		listed[f.Now.Key] = true
	}
	hosts := map[string]bool{}
	for _, fn := range s.Now.Funcs[metric.Match] {
		if slices.Contains(s.Source.Edited, fn.Key) || !listed[fn.Key] && fn.Share >= snapshot.ClearlyHot {
			for _, host := range s.Now.Profdata.Hosts[fn.Key] {
				hosts[symbol.Key(host)] = true
			}
		}
	}
	return hosts
}

func (s *Set) resizedShare() float64 {
	// With fewer functions than this, all new sizes may come from edits that left the control flow alone.
	const leastResized = 3
	funcs, compared := s.Resized()
	if len(funcs) < leastResized {
		return 0
	}
	return float64(len(funcs)) / float64(compared)
}

// ownMissing returns the functions with counts that the binary lacks. In a profile that
// several binaries share, one that the golden's binary had is not another's.
func (s *Set) ownMissing() []snapshot.MissingFunc {
	funcs := slices.Clone(s.Now.Profdata.Missing)
	rows := ByKey(s.listing().Funcs[metric.Match])
	for i, fn := range funcs {
		if !fn.Foreign || fn.Share < snapshot.WarmShare {
			continue
		}
		if row, listed := rows[symbol.Key(fn.Symbol)]; listed && row.Missing == 0 && !s.SameCode() {
			funcs[i].Foreign = false
		}
	}
	return funcs
}

// Missing returns those of the missing functions that the golden does not ignore.
func (s *Set) Missing() []snapshot.MissingFunc {
	return slices.DeleteFunc(s.ownMissing(), func(fn snapshot.MissingFunc) bool {
		return !fn.Foreign && s.Base.Ignore.Matches(fn.Symbol)
	})
}

// Unapplied returns the functions that were compiled without their counts, less those that are ignored.
func (s *Set) Unapplied() (funcs []snapshot.Row) {
	for _, fn := range s.Now.Funcs[metric.Match] {
		if fn.Unapplied > 0 && !s.Base.Ignore.Matches(fn.Symbol) {
			funcs = append(funcs, fn)
		}
	}
	return funcs
}
