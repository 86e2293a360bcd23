// Package flow measures how sound a branch profile is: whether what enters each
// block also leaves it.
//
// A block's weight w is the larger of its inflow and outflow. Its gap is their
// difference less √w, which forgives sampling noise. The metrics are sums of gaps
// over sums of weights, across all code, so an exact profile measures zero.
//
// Real sampling favours some branches as the ends of its stacks, which opens gaps too.
// A sampled profile is therefore judged by its [Seams].
package flow

import (
	"math"

	"github.com/pgogate/pgogate/internal/binary/cfg"
	"github.com/pgogate/pgogate/internal/branch"
	"github.com/pgogate/pgogate/internal/isa"
	"github.com/pgogate/pgogate/internal/parallel"
	"github.com/pgogate/pgogate/internal/profile"
)

// A Result holds a profile's gaps.
type Result struct {
	Profile *profile.Profile
	Flow    *profile.Flow
	Sums
	// Funcs holds the profiled functions in address order, each with its split-off parts.
	Funcs []FuncGaps
	// Seams is zero unless the profile's form is traces.
	Seams Seams
	// imbalance is Body's sum before any noise is forgiven.
	imbalance float64
	// activity holds what each of Flow.Funcs did.
	activity []activity
}

// Sums add up blocks.
type Sums struct {
	Entry, Body Gap // functions' first blocks, and all others
	Unreached   Gap // weight that no counted path reaches, of all weight
}

// A Gap is a sum of gaps and of the weights that they are a share of.
type Gap struct {
	Sum, Weight float64

	worst   float64
	WorstAt uint64 // address of the last instruction of the block with the largest gap
}

func (g *Gap) add(gap, weight float64, addr uint64) {
	g.Sum += gap
	g.Weight += weight
	if gap > g.worst {
		g.worst = gap
		g.WorstAt = addr
	}
}

// A FuncGaps is one function's part in the sums.
type FuncGaps struct {
	Symbol string
	Sums
}

// Measure finds the gaps of a profile, and the seams of the records by address that it was
// made from, if there are any. A profile of samples has neither.
func Measure(p *profile.Profile, records []branch.Record) *Result {
	r := &Result{Profile: p}
	tasks := []func(){r.findGaps, func() { r.Seams = findSeams(p.Code, records) }}
	parallel.For(len(tasks), func(i int) { tasks[i]() })
	return r
}

// Sampled reports whether the branches may come from short stacks, and not from counting them all.
func (r *Result) Sampled() bool {
	// Edges have no runs to tell by. But every stack leaves an imbalance at both of its ends.
	const exactImbalance = 0.005
	if r.Profile.Form == profile.Edges {
		return r.imbalance > exactImbalance*r.Body.Weight
	}
	return r.Seams.FromStacks || r.Seams.RunShare() < profile.LeastExactRunShare
}

func (r *Result) findGaps() {
	p := r.Profile
	r.Flow = p.Flow()
	r.activity = make([]activity, len(r.Flow.Funcs))
	if p.Form == profile.Samples {
		r.countSamples()
		return
	}
	reached := reach(p, r.Flow)
	slots := make(map[int32]int, len(r.Flow.Funcs))
	r.Funcs = make([]FuncGaps, 0, len(r.Flow.Funcs))
	for i := range r.Flow.Funcs {
		fn := &r.Flow.Funcs[i]
		if _, ok := slots[fn.Root]; !ok {
			slots[fn.Root] = len(r.Funcs)
			r.Funcs = append(r.Funcs, FuncGaps{Symbol: p.Code.Funcs[fn.Root].Name})
		}
		r.activity[i] = r.addFunc(fn, reached[:len(fn.Blocks)], &r.Funcs[slots[fn.Root]].Sums)
		reached = reached[len(fn.Blocks):]
	}
}

// addFunc adds a function's blocks to the sums, and to its own.
func (r *Result) addFunc(fn *profile.FuncFlow, reached []bool, own *Sums) (did activity) {
	for i := range fn.Blocks {
		b := &fn.Blocks[i]
		did.entered += float64(b.Entered)
		weight := r.Flow.Weight(b)
		if weight == 0 || fn.PLT {
			continue
		}
		if fn.Ends(b) == isa.CondJump {
			did.work += r.Flow.Out(b)
		}
		addr := fn.Address(int(b.Last))
		unreached := weight
		if reached[i] {
			unreached = 0
		}
		gap, scored := r.BlockGap(fn, b)
		isEntry := i == 0 && !fn.Part
		if scored && !isEntry {
			r.imbalance += math.Abs(r.Flow.In(b) - r.Flow.Out(b))
		}
		for _, sums := range [...]*Sums{&r.Sums, own} {
			sums.Unreached.add(unreached, weight, addr)
			if scored && isEntry {
				sums.Entry.add(gap, weight, addr)
			} else if scored {
				sums.Body.add(gap, weight, addr)
			}
		}
	}
	return did
}

// BlockGap returns a block's gap, and false if the block is not scored. PLT stubs
// are not. Nor, in a profile of edges, are the blocks that lack one side for want
// of returns: landing pads, and those that return.
func (r *Result) BlockGap(fn *profile.FuncFlow, b *profile.Block) (gap float64, scored bool) {
	switch form := r.Profile.Form; {
	case fn.PLT, form == profile.Samples:
		return 0, false
	case form == profile.Edges && (fn.Starts[b.First]&cfg.LandingPad != 0 || fn.Ends(b) == isa.Return):
		return 0, false
	}
	in, out := r.Flow.In(b), r.Flow.Out(b)
	return max(0, math.Abs(in-out)-math.Sqrt(max(in, out))), true
}
