package summary

import (
	"math"

	"github.com/pgogate/pgogate/internal/counts"
	"github.com/pgogate/pgogate/internal/profile"
)

// OfBranches summarises how often each block ran, in the functions that a branch
// profile touches. A function's first block stands for its first counter.
func OfBranches(p *profile.Profile, opts Options) *Summary {
	const largest = 1<<64 - 1<<12 // of the counts that a float64 holds and that are no marks
	b, flow := NewBuilder(opts), p.Flow()
	var r counts.Record
	for _, fn := range flow.Funcs {
		if p.Code.Funcs[fn.Index].PLT || len(fn.Blocks) == 0 {
			continue
		}
		r.Name, r.Counts = append(r.Name[:0], p.Code.Funcs[fn.Index].Name...), r.Counts[:0]
		for i := range fn.Blocks {
			r.Counts = append(r.Counts, uint64(min(math.Round(flow.Weight(&fn.Blocks[i])), largest)))
		}
		b.Add(&r)
	}
	return b.Summary()
}
