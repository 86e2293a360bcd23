package profile

import (
	"cmp"
	"math"
	"slices"

	"github.com/pgogate/pgogate/internal/isa"
)

// A Jump is a conditional jump's counts.
type Jump struct {
	Addr, Executed, Taken uint64
}

// Jumps holds conditional jumps that ran, once each, in address order.
type Jumps []Jump

// At returns the counts of the jump at addr, which are zero if it did not run.
func (js Jumps) At(addr uint64) Jump {
	if i, ok := slices.BinarySearchFunc(js, addr, func(j Jump, addr uint64) int { return cmp.Compare(j.Addr, addr) }); ok {
		return js[i]
	}
	return Jump{Addr: addr}
}

// Jumps returns the counts of the conditional jumps. It is empty for a profile of samples.
func (f *Flow) Jumps() Jumps {
	// An exact profile lacks one run for each thread, which must not stretch the others.
	// The deepest branch record, of 64 entries, has a scale of 1.016.
	const leastSampledScale = 1.001
	scale := f.scale
	if scale < leastSampledScale {
		scale = 1
	}
	taken := make([]uint64, len(f.Blocks))
	for _, b := range f.branches {
		if b.Kind == isa.CondJump {
			taken[f.BlockAt(b.From)] += b.Count
		}
	}
	var jumps Jumps
	for _, fn := range f.Funcs {
		for i := range fn.Blocks {
			b := &fn.Blocks[i]
			taken := taken[int(fn.first)+i]
			executed := taken + b.FellOut + uint64(math.Round((scale-1)*float64(b.FellOut)))
			if fn.Ends(b) == isa.CondJump && executed > 0 {
				jumps = append(jumps, Jump{fn.Address(int(b.Last)), executed, taken})
			}
		}
	}
	return jumps
}
