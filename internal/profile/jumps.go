package profile

import (
	"cmp"
	"iter"
	"math"
	"slices"

	"github.com/pgogate/pgogate/internal/binary/cfg"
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

// ByFunc yields the index of each function that holds some of the jumps, with those jumps.
// All must lie in a function.
func (js Jumps) ByFunc(code *cfg.Program) iter.Seq2[int, Jumps] {
	return func(yield func(int, Jumps) bool) {
		for rest := js; len(rest) > 0; {
			index := code.FuncAt(rest[0].Addr)
			end := code.Funcs[index].End()
			n := 1
			for n < len(rest) && rest[n].Addr < end {
				n++
			}
			if !yield(index, rest[:n:n]) {
				return
			}
			rest = rest[n:]
		}
	}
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
	ranOn := map[int32]uint64{} // by function: the runs off its end, into the next
	for _, b := range f.branches {
		if b.Kind == isa.CondJump {
			taken[f.BlockAt(b.From)] += b.Count
		} else if b.Kind == isa.Plain && b.From.Inside() && b.To.Inside() {
			ranOn[b.From.Func] += b.Count
		}
	}
	jumps := make(Jumps, 0, len(f.branches)) // a guess, since most jumps are taken now and then
	for _, fn := range f.Funcs {
		for i := range fn.Blocks {
			b := &fn.Blocks[i]
			taken := taken[int(fn.first)+i]
			fell := b.FellOut
			if i == len(fn.Blocks)-1 {
				fell += ranOn[fn.Index]
			}
			executed := taken + fell + uint64(math.Round((scale-1)*float64(fell)))
			if executed > 0 && fn.Ends(b) == isa.CondJump {
				jumps = append(jumps, Jump{fn.Address(int(b.Last)), executed, taken})
			}
		}
	}
	return jumps
}
