package graph

import "github.com/pgogate/pgogate/internal/isa"

// A Path holds the edges that a branch inside a function counts for: none, one, or
// two when the branch skips a block that only passes control on. Unused ones are None.
type Path [2]int32

var noPath = Path{None, None}

// Match finds the edges that BOLT credits with a branch between two offsets. It fails
// for a branch that does not fit the graph. Translated says that the offsets were
// mapped back from an optimised binary, which leaves only their blocks certain.
func (g *Graph) Match(from, to uint64, translated bool) (Path, bool) {
	source := g.Holding(from)
	target := g.Holding(to)
	if source == None || target == None {
		return noPath, false
	}
	if first, end := g.OwnEdges(source); from == to || first == end {
		return noPath, true
	}
	if to != uint64(g.starts[target]) && to != uint64(g.afterNops(target)) {
		last := g.Code.Insts[g.Blocks[target].Last]
		if to <= uint64(last.Off) || target+1 == g.Own {
			closingJump := to == uint64(last.Off) && last.Kind == isa.Jump && !g.Blocks[target].EndsInCall
			return noPath, closingJump || g.voidedJump(from, to)
		}
		target++
	}
	standsForBlock := translated && from == uint64(g.starts[source])
	if !standsForBlock && !g.canBranch(source, from) {
		return noPath, false
	}
	return g.path(source, target, from, translated)
}

func (g *Graph) path(source, target int32, from uint64, translated bool) (Path, bool) {
	if e := g.Edge(source, target); e != None {
		return Path{e, None}, true
	}
	callsEntry := g.Blocks[target].Entry && g.CallAt(from) != None
	staysInBlock := translated && source == target
	if callsEntry || staysInBlock {
		return noPath, true
	}
	return g.Between(source, target)
}

// Between finds the edge between two blocks, or the way through the block that source falls into.
func (g *Graph) Between(source, target int32) (Path, bool) {
	if e := g.Edge(source, target); e != None {
		return Path{e, None}, true
	}
	if first, end := g.OwnEdges(source); end-first == 2 {
		if next, last := g.OwnEdges(g.Succ[first+1]); last-next == 1 && g.Succ[next] == target {
			return Path{first + 1, next}, true
		}
	}
	return noPath, false
}

// afterNops returns the offset of a block's first instruction that is no nop.
func (g *Graph) afterNops(block int32) uint32 {
	b := &g.Blocks[block]
	for _, in := range g.Code.Insts[b.First : b.Last+1] {
		if in.Kind != isa.Nop {
			return in.Off
		}
	}
	return g.End(block)
}

// voidedJump reports whether the offsets are the fall-through of a conditional jump
// to the function's end, which BOLT reads as a nop.
func (g *Graph) voidedJump(from, to uint64) bool {
	i := g.Code.Find(g.Code.Addr + from)
	return i >= 0 && g.Code.Insts[i].Kind == isa.CondJump && uint64(g.Code.Insts[i].End()) == to &&
		g.Code.Target(i) == g.Code.End() && g.CallAt(from) == None
}

// canBranch reports whether BOLT remembers an instruction at an offset in a block: a
// branch, a nop, a prefix, or the last real instruction before another block.
func (g *Graph) canBranch(block int32, off uint64) bool {
	b := &g.Blocks[block]
	if off == uint64(b.LastOff) && block+1 < g.Own {
		return true
	}
	i := int32(g.Code.Holding(g.Code.Addr + off))
	if i < 0 {
		return false
	}
	in := g.Code.Insts[i]
	opcode := uint64(g.opcodeOffset(i))
	if off != opcode {
		return off < opcode
	}
	if in.Kind == isa.Nop || in.Kind.IsBranch() {
		return true
	}
	return block+1 < g.Own && g.onlyNops(i+1, b.Last)
}

func (g *Graph) onlyNops(first, last int32) bool {
	for _, in := range g.Code.Insts[first : last+1] {
		if in.Kind != isa.Nop {
			return false
		}
	}
	return true
}

// Leaves reports whether control can leave the function from an offset, as far as BOLT checks.
func (g *Graph) Leaves(off uint64) bool {
	i := g.Code.Find(g.Code.Addr + off)
	return i >= 0 && g.Code.Insts[i].Kind.IsBranch()
}
