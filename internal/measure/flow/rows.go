package flow

import (
	"cmp"
	"slices"
	"strings"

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
		key           string
		root          int32
		work, entered float64
	}
	funcs := make([]sums, 0, len(r.Flow.Funcs))
	byKey := make(map[string]*sums, len(r.Flow.Funcs))
	var total float64
	for i := range r.Flow.Funcs {
		fn := &r.Flow.Funcs[i]
		work, entered := r.workOf(fn)
		if work == 0 || fn.PLT {
			continue
		}
		key := code.Key(int(fn.Index))
		s := byKey[key]
		if s == nil {
			funcs = append(funcs, sums{key: key, root: fn.Root})
			s = &funcs[len(funcs)-1]
			byKey[key] = s
		}
		s.work += work
		s.entered += entered
		total += work
	}
	slices.SortFunc(funcs, func(a, b sums) int {
		if order := cmp.Compare(b.work/total, a.work/total); order != 0 {
			return order
		}
		return strings.Compare(a.key, b.key)
	})
	rows := make([]metric.Func, len(funcs))
	for i, s := range funcs {
		root := &code.Funcs[s.root]
		rows[i] = metric.Func{
			Key: s.key, Symbol: root.Name, Size: float64(root.Size),
			Share: s.work / total, Faint: r.samplesIn(s.entered) < metric.FewSamples,
		}
	}
	return rows
}

// workOf returns how much a function did, and how often its blocks were entered. Work is the
// executions of conditional jumps, which neither inlining nor layout changes, or else the plain samples.
func (r *Result) workOf(fn *profile.FuncFlow) (work, entered float64) {
	for i := range fn.Blocks {
		b := &fn.Blocks[i]
		entered += float64(b.Entered)
		out := r.Flow.Out(b)
		if out > 0 && fn.Ends(b) == isa.CondJump { // most blocks never ran, and their instructions need not be read
			work += out
		}
	}
	if r.Profile.Form == profile.Samples {
		return entered, entered
	}
	return work, entered
}
