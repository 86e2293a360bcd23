package graph

import (
	"slices"

	"github.com/pgogate/pgogate/internal/isa"
)

// Entries returns the offsets of the function's entries in order. A nil graph has none.
func (g *Graph) Entries() (offsets []uint32) {
	if g == nil {
		return nil
	}
	for _, b := range g.Blocks {
		if b.Entry {
			offsets = append(offsets, b.Off)
		}
	}
	return offsets
}

// Numbering returns the own blocks in the order in which a YAML profile numbers them:
// by address, or depth first from the entries, which leaves out those that none reaches.
func (g *Graph) Numbering(depthFirst bool) []int32 {
	order := make([]int32, 0, g.Own)
	if !depthFirst {
		for b := range g.Own {
			order = append(order, b)
		}
		return order
	}
	pads := make([][]int32, g.Own)
	for _, c := range g.Calls {
		if c.Pad != None {
			pads[c.Block] = append(pads[c.Block], c.Pad)
		}
	}
	var stack []int32
	for b := g.Own - 1; b >= 0; b-- {
		if g.Blocks[b].Entry {
			stack = append(stack, b)
		}
	}
	for seen := make([]bool, g.Own); len(stack) > 0; {
		b := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		if seen[b] {
			continue
		}
		seen[b] = true
		order = append(order, b)
		first, end := g.OwnEdges(b)
		stack = append(append(stack, firstOfEach(pads[b])...), g.Succ[first:end]...)
		if end-first == 2 && g.takenFirst(b) {
			slices.Reverse(stack[len(stack)-2:])
		}
	}
	return order
}

func firstOfEach(blocks []int32) []int32 {
	seen := map[int32]bool{}
	return slices.DeleteFunc(blocks, func(b int32) bool {
		repeated := seen[b]
		seen[b] = true
		return repeated
	})
}

// takenFirst reports whether a block ends in a conditional jump whose taken side is
// numbered first. Of a condition and its opposite exactly one is, so that a compiler's
// choice between them does not change the numbers.
func (g *Graph) takenFirst(block int32) bool {
	b := &g.Blocks[block]
	in := g.Code.Insts[b.Last]
	if in.Kind == isa.Jump && b.Last > b.First {
		in = g.Code.Insts[b.Last-1]
	}
	if in.Kind != isa.CondJump {
		return false
	}
	// Here the opposites, ja and jg, have the odd codes and come last.
	const (
		be = 0x6
		le = 0xe
	)
	condition := g.Code.Code[in.Off+uint32(in.RelAt)-1] & 0xf
	return (condition&1 != 0) != (condition&^1 == be || condition&^1 == le)
}
