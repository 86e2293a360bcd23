package flow

import (
	"cmp"
	"slices"

	"github.com/pgogate/pgogate/internal/isa"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/profile"
)

// usualDepth is the number of branches in a stack of most processors. The counts of one
// stack are no independent samples, and a profile does not say how many stacks it had.
const usualDepth = 32

// Samples estimates how many independent samples the profile amounts to.
func (r *Result) Samples() float64 {
	var entered float64
	for i := range r.Flow.Blocks {
		entered += float64(r.Flow.Blocks[i].Entered)
	}
	return r.samplesIn(entered)
}

// samplesIn returns the samples that it takes for blocks to be entered so often.
func (r *Result) samplesIn(entered float64) float64 {
	if r.Profile.Form == profile.Samples {
		return entered
	}
	return entered / usualDepth
}

// rows returns each profiled function's share of the work, hottest first. Functions that
// share a key share a row.
func (r *Result) rows() []metric.Func {
	code := r.Profile.Code
	type sums struct {
		metric.Func
		work, entered float64
	}
	byKey := map[string]*sums{}
	var total float64
	for i := range r.Flow.Funcs {
		fn := &r.Flow.Funcs[i]
		work, entered := r.workOf(fn)
		if work == 0 || fn.PLT {
			continue
		}
		key := code.Key(int(fn.Index))
		if byKey[key] == nil {
			root := &code.Funcs[fn.Root]
			byKey[key] = &sums{Func: metric.Func{Key: key, Symbol: root.Name, Size: float64(root.Size)}}
		}
		byKey[key].work += work
		byKey[key].entered += entered
		total += work
	}
	rows := make([]metric.Func, 0, len(byKey))
	for _, s := range byKey {
		s.Share = s.work / total
		s.Faint = r.samplesIn(s.entered) < metric.FewSamples
		rows = append(rows, s.Func)
	}
	slices.SortFunc(rows, func(a, b metric.Func) int { return cmp.Or(cmp.Compare(b.Share, a.Share), cmp.Compare(a.Key, b.Key)) })
	return rows
}

// workOf returns how much a function did, and how often its blocks were entered. Work is the
// executions of conditional jumps, which neither inlining nor layout changes, or else the plain samples.
func (r *Result) workOf(fn *profile.FuncFlow) (work, entered float64) {
	for i := range fn.Blocks {
		b := &fn.Blocks[i]
		entered += float64(b.Entered)
		if fn.Ends(b) == isa.CondJump {
			work += r.Flow.Out(b)
		}
	}
	if r.Profile.Form == profile.Samples {
		return entered, entered
	}
	return work, entered
}
