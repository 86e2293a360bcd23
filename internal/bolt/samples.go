package bolt

import (
	"slices"
	"strings"

	"github.com/pgogate/pgogate/internal/bolt/graph"
)

// addSamples counts the samples at an offset.
func (f *FuncCounts) addSamples(off, count uint64) {
	f.Profiled = true
	f.Valid = f.Graph != nil
	if f.Graph == nil {
		return
	}
	if b := f.Holding(off); b != graph.None {
		f.BlockCounts[b] += count
	}
}

// estimateCounts turns the samples in each block into counts of blocks and edges.
func (f *FuncCounts) estimateCounts(events []string) {
	const scale = 1000 // so that dividing keeps some digits
	has := func(word string) bool {
		return slices.ContainsFunc(events, func(event string) bool { return strings.Contains(event, word) })
	}
	// An event that comes with every instruction, or with every branch, overrates the blocks that have many.
	divisors := slices.Repeat([]uint64{1}, int(f.Own))
	switch {
	case has("cycles") || has("instructions"):
		for b := range divisors {
			divisors[b] = uint64(f.Blocks[b].Insts)
		}
	case has("branches"):
		for _, call := range f.Calls {
			if call.Kind != graph.Dispatch {
				divisors[call.Block]++
			}
		}
	}
	f.Exec = 0
	for b, divisor := range divisors {
		f.BlockCounts[b] = f.BlockCounts[b] * scale / divisor
		if f.Blocks[b].Entry {
			f.Exec += f.BlockCounts[b]
		}
	}
	f.estimateEdges()
}

// estimateEdges shares each block's count among the edges into it, by the counts of their sources.
func (f *FuncCounts) estimateEdges() {
	n := len(f.Blocks)
	preds := make([]int32, n)
	total := make([]float64, n)
	for _, target := range f.Succ {
		preds[target]++
	}
	weights := f.edgeWeights(preds)
	for edge, target := range f.Succ {
		total[target] += weights[edge]
	}
	for b := range f.Own {
		if loop := f.Edge(b, b); loop != graph.None { // it gets what the other edges leave
			weights[loop] = max(0, float64(f.BlockCounts[b])-total[b])
			total[b] += weights[loop]
		}
	}
	inflow := make([]uint64, n)
	for edge, target := range f.Succ {
		if total[target] > 0 {
			f.EdgeCounts[edge] = uint64(weights[edge] / total[target] * float64(f.BlockCounts[target]))
		} else if preds[target] == 1 {
			f.EdgeCounts[edge] = f.BlockCounts[target]
		}
		inflow[target] += f.EdgeCounts[edge]
	}
	for b, count := range inflow {
		f.raise(int32(b), count)
	}
}

// edgeWeights weighs each edge but a self-loop by its source's count. Where it is one of
// several ways both out and in, it gets only its target's share among the source's successors.
func (f *FuncCounts) edgeWeights(preds []int32) []float64 {
	weights := make([]float64, len(f.Succ))
	for b := range int32(len(f.Blocks)) {
		first, end := f.Edges(b)
		var all float64
		for _, target := range f.Succ[first:end] {
			all += float64(f.BlockCounts[target])
		}
		for edge := first; edge < end; edge++ {
			switch target := f.Succ[edge]; {
			case target == b:
			case end-first == 1 || preds[target] == 1:
				weights[edge] = float64(f.BlockCounts[b])
			case all > 0:
				weights[edge] = float64(f.BlockCounts[b]) * (float64(f.BlockCounts[target]) / all)
			}
		}
	}
	return weights
}
