package flow

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/profile"
	"github.com/pgogate/pgogate/internal/snapshot"
)

// usualDepth is the number of branches in a stack of most processors. The counts of one
// stack are no independent samples, and a profile does not say how many stacks it had.
const usualDepth = 32

// An activity says how much a function did.
type activity struct {
	// work is the executions of conditional jumps, which neither inlining nor layout changes, or else the plain samples.
	work float64
	// entered is how often branches or samples met its blocks.
	entered float64
}

// countSamples finds the activity in a profile of samples.
func (r *Result) countSamples() {
	for i, fn := range r.Flow.Funcs {
		for _, b := range fn.Blocks {
			r.activity[i].entered += float64(b.Entered)
		}
		r.activity[i].work = r.activity[i].entered
	}
}

// Samples estimates how many independent samples the profile amounts to.
func (r *Result) Samples() float64 {
	var entered float64
	for _, did := range r.activity {
		entered += did.entered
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
func (r *Result) rows() []snapshot.Row {
	code := r.Profile.Code
	type sums struct {
		key  string
		root int32
		activity
	}
	funcs := make([]sums, 0, len(r.Flow.Funcs))
	byKey := make(map[string]*sums, len(r.Flow.Funcs))
	var total float64
	for i := range r.Flow.Funcs {
		fn := &r.Flow.Funcs[i]
		did := r.activity[i]
		if did.work == 0 || fn.PLT {
			continue
		}
		key := code.Key(int(fn.Index))
		s := byKey[key]
		if s == nil {
			funcs = append(funcs, sums{key: key, root: fn.Root})
			s = &funcs[len(funcs)-1]
			byKey[key] = s
		}
		s.work += did.work
		s.entered += did.entered
		total += did.work
	}
	slices.SortFunc(funcs, func(a, b sums) int {
		if order := cmp.Compare(b.work/total, a.work/total); order != 0 {
			return order
		}
		return strings.Compare(a.key, b.key)
	})
	rows := make([]snapshot.Row, len(funcs))
	for i, s := range funcs {
		root := &code.Funcs[s.root]
		rows[i] = snapshot.Row{
			Key: s.key, Symbol: root.Name, Size: float64(root.Size),
			Share: s.work / total, Faint: r.samplesIn(s.entered) < metric.FewSamples,
		}
	}
	return rows
}
