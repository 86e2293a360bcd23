package bolt

import (
	"github.com/pgogate/pgogate/internal/bolt/graph"
	"github.com/pgogate/pgogate/internal/parallel"
)

// FuncCounts is a function with its counts.
type FuncCounts struct {
	*graph.Graph // nil if BOLT builds none
	Index        int32
	Addr         uint64

	// Profiled says that the data has something on the function, and Valid that BOLT uses it.
	Profiled, Valid bool
	// Stale says that the data does not fit the function's code.
	Stale bool
	// CallsListed says that the Targets stand for all of its calls, though the function is not Valid.
	CallsListed bool
	// Exec counts the arrivals at its start, and Extern those of them from outside the binary.
	Exec, Extern uint64
	// BlockCounts and EdgeCounts go by the graph's numbers.
	BlockCounts, EdgeCounts []uint64
	// Targets holds the branches that are no edges: calls, and any that the graph has no place for.
	Targets []Target

	mispredicted map[int32]uint64 // by edge
	stated       uint64           // the sum of the counts that the data gives for it
}

// A Target counts the branches from one instruction to one place.
type Target struct {
	Call   int32 // index in the graph's Calls, or graph.None
	Callee int32 // the function, or graph.None if unknown
	// From and To are offsets in the two functions.
	From, To            uint64
	Count, Mispredicted uint64
}

// A place is an offset in a function, or for graph.None an address outside.
type place struct {
	fn  int32
	off uint64
}

// A transfer is a branch, or a fall-through from one block to the next.
type transfer struct {
	from, to            place
	count, mispredicted uint64
}

// addJump counts a transfer within the function, and reports whether it fits.
func (f *FuncCounts) addJump(t transfer, translated bool) bool {
	if f.Graph == nil {
		f.addTarget(t)
		return true
	}
	path, ok := f.Match(t.from.off, t.to.off, translated)
	f.addPath(path, t.count, t.mispredicted)
	if ok && path[0] == graph.None && t.to.off != 0 && f.CallAt(t.from.off) != graph.None {
		f.Targets = append(f.Targets, Target{graph.None, f.Index, t.from.off, t.to.off, t.count, t.mispredicted})
	}
	return ok
}

func (f *FuncCounts) addPath(path graph.Path, count, mispredicted uint64) {
	for _, edge := range path {
		if edge != graph.None {
			f.EdgeCounts[edge] += count
		}
	}
	if mispredicted > 0 && path[0] != graph.None {
		if f.mispredicted == nil {
			f.mispredicted = map[int32]uint64{}
		}
		f.mispredicted[path[0]] += mispredicted
	}
}

// addTarget counts a transfer to another function, or to this one's start.
func (f *FuncCounts) addTarget(t transfer) {
	call := int32(graph.None)
	if f.Graph != nil {
		call = f.CallAt(t.from.off)
	}
	f.Targets = append(f.Targets, Target{call, t.to.fn, t.from.off, t.to.off, t.count, t.mispredicted})
}

// addArrival counts a transfer from elsewhere, if it is to an entry or, where those count, a landing pad.
func (f *FuncCounts) addArrival(off, count uint64, padsCount bool) {
	if off == 0 {
		f.Exec += count
	}
	if f.Graph == nil {
		return
	}
	b := f.At(off)
	if b == graph.None {
		return
	}
	countedPad := padsCount && f.Blocks[b].Pad
	if f.Blocks[b].Entry || countedPad {
		f.BlockCounts[b] += count
	}
}

// deriveCounts gives every block of a simple function a count, from its edges and calls.
func (f *FuncCounts) deriveCounts(scratch *[]uint64) {
	if !f.Valid {
		clear(f.BlockCounts)
		clear(f.EdgeCounts)
		return
	}
	direct := parallel.Zeroed(scratch, len(f.Calls))
	for _, t := range f.Targets {
		if t.Call == graph.None {
			continue
		}
		if edge := f.StubEdge(f.Calls[t.Call]); edge != graph.None {
			f.EdgeCounts[edge] += t.Count
		} else if f.Calls[t.Call].Kind == graph.Direct {
			direct[t.Call] += t.Count
		}
	}
	for edge, count := range f.EdgeCounts {
		if target := f.Succ[edge]; target != 0 { // the first block has its count from the calls
			f.BlockCounts[target] += count
		}
	}
	f.fallThroughNops()
	for b := range int32(len(f.Blocks)) {
		for edge, end := f.Edges(b); edge < end; edge++ {
			f.raise(b, f.EdgeCounts[edge])
			f.raise(f.Succ[edge], f.EdgeCounts[edge])
		}
	}
	for call, count := range direct {
		f.raise(f.Calls[call].Block, count)
	}
}

func (f *FuncCounts) raise(block int32, count uint64) {
	f.BlockCounts[block] = max(f.BlockCounts[block], count)
}

// fallThroughNops passes on the count of each block that is a single nop and has no count out.
func (f *FuncCounts) fallThroughNops() {
	for b := range f.Own {
		if !f.Blocks[b].SoleNop {
			continue
		}
		if edge, end := f.Edges(b); end-edge == 1 && f.EdgeCounts[edge] == 0 {
			f.EdgeCounts[edge] = f.BlockCounts[b]
			f.BlockCounts[f.Succ[edge]] += f.BlockCounts[b]
		}
	}
}
