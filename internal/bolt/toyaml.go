package bolt

import (
	"cmp"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/pgogate/pgogate/internal/bolt/graph"
	"github.com/pgogate/pgogate/internal/format/boltyaml"
	"github.com/pgogate/pgogate/internal/parallel"
)

// YAML returns the conversion by blocks. Call it once.
func (c *Conversion) YAML() *boltyaml.File {
	p := c.profile
	p.makeCounts()
	c.route.apply(p)
	w := yamlWriter{Profile: p, numbers: p.Binary.Numbers(), entries: make([][]uint32, len(p.byIndex))}
	funcs := slices.DeleteFunc(slices.Clone(p.Funcs), func(f *FuncCounts) bool { return !f.Profiled })
	parallel.For(len(funcs), func(i int) { w.entries[funcs[i].Index] = funcs[i].Entries() })

	out := &boltyaml.File{
		Binary: p.Binary.Program.Path, BuildID: hex.EncodeToString(p.Binary.Program.BuildID),
		Events: strings.Join(c.route.data.Events, ","), Sampled: p.Sampled, Funcs: make([]boltyaml.FuncProfile, len(funcs)),
	}
	parallel.For(len(funcs), func(i int) {
		f := funcs[i]
		out.Funcs[i] = boltyaml.FuncProfile{Name: c.names[f.Index], ID: w.numbers[f.Index], Exec: f.Exec}
		if f.Graph != nil {
			out.Funcs[i].NumBlocks = uint32(f.Own)
			out.Funcs[i].Blocks = w.blocks(f)
		}
	})
	return out
}

type yamlWriter struct {
	*Profile
	numbers []uint32   // by function
	entries [][]uint32 // by function
}

// blocks lists the entries, and the blocks that have a count or touch an edge with one.
func (w *yamlWriter) blocks(f *FuncCounts) (blocks []boltyaml.Block) {
	touched := make([]bool, f.Own)
	calls := w.calls(f)
	for b := range f.Own {
		for edge, end := f.OwnEdges(b); edge < end; edge++ {
			if f.EdgeCounts[edge] > 0 {
				touched[b] = true
				touched[f.Succ[edge]] = true
			}
		}
	}
	for b := range f.Own {
		block := boltyaml.Block{ID: uint32(b), Insts: uint32(f.Blocks[b].Insts), Calls: calls[b]}
		listed := touched[b] || f.Blocks[b].Entry || len(block.Calls) > 0
		switch count := f.BlockCounts[b]; {
		case w.Sampled && count > 0:
			block.Samples = count
		case !w.Sampled && listed:
			block.Exec = count
			for edge, end := f.OwnEdges(b); edge < end; edge++ {
				block.Succs = append(block.Succs, boltyaml.Succ{Block: uint32(f.Succ[edge]), Count: f.EdgeCounts[edge], Mispredicted: f.mispredicted[edge]})
			}
		default:
			continue
		}
		blocks = append(blocks, block)
	}
	return blocks
}

// calls returns a function's calls by block, with equal ones added up.
func (w *yamlWriter) calls(f *FuncCounts) [][]boltyaml.Call {
	byBlock := make([][]boltyaml.Call, f.Own)
	for _, t := range f.Targets {
		if t.Call != graph.None && t.Count > 0 {
			b := f.Calls[t.Call].Block
			byBlock[b] = append(byBlock[b], w.call(f, t))
		}
	}
	compare := func(a, b boltyaml.Call) int {
		return cmp.Or(cmp.Compare(a.Offset, b.Offset), cmp.Compare(a.Callee, b.Callee), cmp.Compare(a.Entry, b.Entry))
	}
	for b, calls := range byBlock {
		slices.SortFunc(calls, compare)
		sums := calls[:0]
		for _, c := range calls {
			if n := len(sums) - 1; n >= 0 && compare(sums[n], c) == 0 {
				sums[n].Count += c.Count
				sums[n].Mispredicted += c.Mispredicted
			} else {
				sums = append(sums, c)
			}
		}
		byBlock[b] = sums
	}
	return byBlock
}

// call describes a call. The callee of a direct one is the instruction's, whatever the record says.
func (w *yamlWriter) call(f *FuncCounts, t Target) boltyaml.Call {
	site := f.Calls[t.Call]
	callee := t.Callee
	c := boltyaml.Call{Offset: site.Off - f.Blocks[site.Block].Off, Count: t.Count}
	if site.Kind == graph.Direct || site.Kind == graph.Conditional {
		callee = site.Callee
		if callee == t.Callee && callee != graph.None {
			if entry, ok := slices.BinarySearch(w.entries[callee], uint32(t.To)); ok {
				c.Entry = uint32(entry)
			}
		}
	}
	if site.Kind != graph.Direct {
		c.Mispredicted = t.Mispredicted
	}
	if callee != graph.None {
		c.Callee = w.numbers[callee]
	}
	return c
}
