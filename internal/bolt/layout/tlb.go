package layout

import (
	"math"

	"github.com/pgogate/pgogate/internal/bolt"
)

// A TLB is an estimate of how calls fare in the instruction TLB.
type TLB struct {
	// Calls sums the entries into functions, and Misses those that are expected to miss.
	Calls, Misses float64

	misses []float64 // by index in the profile's Funcs
}

func (t TLB) String() string { return percent(t.Calls-t.Misses, t.Calls) }

// estimateTLB applies BOLT's model. A call within a page always hits. Any other entry
// misses if none of the last few, taken to come in random order, went to its page. A
// function without a graph, or one that is not counted, has no page and never misses.
func estimateTLB(p *bolt.Profile, counted func(*bolt.FuncCounts) bool) TLB {
	placed := func(f *bolt.FuncCounts) bool { return f != nil && f.Graph != nil && counted(f) }
	calls := make([]float64, len(p.Binary.Funcs))
	near := make([]float64, len(p.Binary.Funcs))
	for _, f := range p.Funcs {
		if !placed(f) {
			continue
		}
		for _, c := range f.Calls {
			// By the time BOLT measures, its tail calls are plain jumps again.
			if count := float64(f.BlockCounts[c.Block]); count > 0 && !c.Tail && c.Callee != f.Index && placed(p.Func(c.Callee)) {
				calls[c.Callee] += count
				if p.Func(c.Callee).Addr/pageSize == f.Addr/pageSize {
					near[c.Callee] += count
				}
			}
		}
	}
	t := TLB{misses: make([]float64, len(p.Funcs))}
	pages := map[uint64]float64{}
	for _, f := range p.Funcs {
		calls[f.Index] = max(calls[f.Index], float64(f.Exec))
		t.Calls += calls[f.Index]
		if placed(f) {
			pages[f.Addr/pageSize] += calls[f.Index]
		}
	}
	for i, f := range p.Funcs {
		if placed(f) && calls[f.Index] > 0 {
			t.misses[i] = (calls[f.Index] - near[f.Index]) * math.Pow(1-pages[f.Addr/pageSize]/t.Calls, tlbEntries)
			t.Misses += t.misses[i]
		}
	}
	return t
}
