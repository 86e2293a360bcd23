package graph

import (
	"slices"

	"github.com/pgogate/pgogate/internal/binary/cfg"
)

// A Graph is a function's blocks and edges. A block's number is its index, and so is an edge's.
//
// In a simple function each conditional tail call goes to a stub: a block of its own
// that holds the call. Stubs come after the function's own blocks, and the edge to one
// is the first of its block. Profiles know nothing of them.
type Graph struct {
	Code   *cfg.Func
	Blocks []Block
	Own    int32   // how many of Blocks are no stubs
	Succ   []int32 // each edge's target
	Calls  []Call  // in address order
	// Simple says that BOLT understands all of the function's control flow.
	Simple bool
	// NeedsRelocations says that the function is split or has several entries. BOLT
	// builds no graph for it when it leaves functions where they are.
	NeedsRelocations bool

	starts []uint32 // of the own blocks, for searching
}

// A Block is a basic block. Calls do not end one.
type Block struct {
	// Off is where it starts, and LastOff where its last instruction does, which
	// is how fdata names the source of a fall-through.
	Off, LastOff uint32
	First, Last  int32 // indexes in Code.Insts
	Insts        int32 // as LLVM counts them, with some prefixes as instructions
	edges        int32 // the first
	edgesEnd     int32
	Entry        bool
	Pad          bool // an exception can land here
	// EndsInCall says that the last instruction is a call or a tail call.
	EndsInCall bool
	SoleNop    bool // it is one nop
	hasStub    bool
}

// A CallKind says how control may leave a function.
type CallKind uint8

// The kinds.
const (
	Direct      CallKind = iota // a call or a tail call of a fixed address
	Conditional                 // a conditional tail call
	Indirect                    // a call or a tail call through a register or memory
	Dispatch                    // an indirect jump that is not taken for a tail call
)

// A Call is an instruction by which control may leave the function.
type Call struct {
	Off    uint32
	Block  int32
	Callee int32 // the function, for a fixed address; or None
	Pad    int32 // the block in which an exception lands, or None
	Kind   CallKind
	Tail   bool // a jump
}

// Edges returns the range of edges that leave a block.
func (g *Graph) Edges(block int32) (first, end int32) {
	return g.Blocks[block].edges, g.Blocks[block].edgesEnd
}

// OwnEdges is Edges without the edge to a stub.
func (g *Graph) OwnEdges(block int32) (first, end int32) {
	first, end = g.Edges(block)
	if g.Blocks[block].hasStub {
		first++
	}
	return first, end
}

// StubEdge returns the edge to the stub of a call, or None.
func (g *Graph) StubEdge(c Call) int32 {
	if c.Kind == Conditional && g.Simple {
		return g.Blocks[c.Block].edges
	}
	return None
}

// Edge returns the first edge from one own block to another, or None.
func (g *Graph) Edge(from, to int32) int32 {
	first, end := g.OwnEdges(from)
	succ := g.Succ[first:end]
	if len(succ) > 2 { // only an indirect jump has more, and they are in order
		if i, ok := slices.BinarySearch(succ, to); ok {
			return first + int32(i)
		}
	} else if i := slices.Index(succ, to); i >= 0 {
		return first + int32(i)
	}
	return None
}

// Holding returns the own block that holds an offset, or None.
func (g *Graph) Holding(off uint64) int32 {
	if off >= uint64(g.Code.Size) {
		return None
	}
	lo := 0
	for n := len(g.starts); n > 1; n -= n / 2 {
		if g.starts[lo+n/2] <= uint32(off) {
			lo += n / 2
		}
	}
	return int32(lo)
}

// At returns the own block that starts at an offset, or None.
func (g *Graph) At(off uint64) int32 {
	if b := g.Holding(off); b != None && uint64(g.starts[b]) == off {
		return b
	}
	return None
}

// End returns the offset after an own block.
func (g *Graph) End(block int32) uint32 {
	if block+1 < g.Own {
		return g.starts[block+1]
	}
	return g.Code.Size
}

// CallAt returns the index in Calls of the call at an offset, or None.
func (g *Graph) CallAt(off uint64) int32 {
	i, ok := slices.BinarySearchFunc(g.Calls, off, func(c Call, off uint64) int { return int(int64(c.Off) - int64(off)) })
	if !ok {
		return None
	}
	return int32(i)
}

// opcodeOffset returns the offset of instruction i, past a prefix that LLVM takes for one of its own.
func (g *Graph) opcodeOffset(i int32) uint32 {
	in := g.Code.Insts[i]
	return in.Off + uint32(splitPrefixes(g.Code.Code, in))
}

// splitPrefixes returns how many of an instruction's first bytes LLVM decodes as instructions.
func splitPrefixes(code []byte, in cfg.Inst) int32 {
	const (
		lock  = 0xf0
		repne = 0xf2
		rep   = 0xf3
	)
	if in.OpAt == 0 {
		return 0
	}
	first := code[in.Off]
	second := code[in.Off+1]
	switch {
	case first == lock:
		return 1
	case first != repne && first != rep:
		return 0
	case second == lock: // lock elision
		return 2
	case second == 0x86, second == 0x87, first == repne && second == 0x90: // xchg
		return 1
	case first == rep && slices.Contains([]byte{0x88, 0x89, 0xc6, 0xc7}, second): // a store
		return 1
	}
	return 0
}

// CallingBlock returns the block that makes a call: its stub, if it has one.
func (g *Graph) CallingBlock(c Call) int32 {
	if edge := g.StubEdge(c); edge != None {
		return g.Succ[edge]
	}
	return c.Block
}
