package gobin

import "github.com/pgogate/pgogate/internal/isa"

// A frame is a function as it shows in a stack: the one with the code, or a node of its inline tree.
type frame struct {
	name      uint32
	startLine int
	wrapper   bool
	parentAt  uint32 // for an inlined one, the offset of an instruction on the line of its call
}

// A body is a function's code with its tables decoded.
type body struct {
	function
	nodes, lines pcTable
	// frames holds the function itself, and then the nodes of its inline tree.
	frames []frame
}

// load makes b the body of a function, all but its lines. It reuses b's room.
func (b *body) load(fn function) *body {
	b.function = fn
	b.nodes = fn.nodeTable(b.nodes)
	tree, ok := fn.tree(b.nodes)
	if !ok || len(b.nodes) == 0 {
		b.nodes = append(b.nodes[:0], stretch{fn.size, -1})
	}
	b.frames = append(b.frames[:0], frame{name: fn.field(nameAt), startLine: int(fn.field(startLineAt)), wrapper: fn.record[kindAt] == fn.wrapper})
	for ; len(tree) > 0; tree = tree[nodeSize:] {
		b.frames = append(b.frames, frame{
			name:      le.Uint32(tree[nodeNameAt:]),
			startLine: int(le.Uint32(tree[nodeStartLineAt:])),
			wrapper:   tree[0] == fn.wrapper,
			parentAt:  le.Uint32(tree[nodeParentAt:]),
		})
	}
	return b
}

// frameAt returns the index of the innermost frame at an offset.
func (b *body) frameAt(offset uint32) int { return max(0, b.nodes.at(offset)+1) }

// fileOf returns the source file of a frame.
func (b *body) fileOf(frame int) string {
	var offset uint32
	for _, s := range b.nodes {
		if int(s.value)+1 == frame {
			break
		}
		offset = s.end
	}
	return b.fileName(b.table(nil, b.field(fileTableAt)).at(offset))
}

// eachTransfer visits the calls between two offsets, and the jumps that leave the function. The
// target of an indirect one is 0. It stops at bytes that are no instruction, which only assembly has.
func (fn function) eachTransfer(from, to uint32, visit func(offset uint32, target uint64, isJump bool)) {
	code := fn.file.Bytes(fn.addr, uint64(min(to, fn.size)))
	var in isa.Inst
	for offset := int(from); offset < len(code); offset += int(in.Len) {
		if fn.file.Arch.DecodeInto(&in, code[offset:]) == 0 {
			return
		}
		switch {
		case in.Kind.IsDirect():
			target := in.TargetFrom(fn.addr + uint64(offset))
			if in.Kind == isa.Call || target-fn.addr >= uint64(fn.size) {
				visit(uint32(offset), target, in.Kind != isa.Call)
			}
		case in.Kind == isa.IndirectCall:
			visit(uint32(offset), 0, false)
		case in.Kind == isa.IndirectJump && (fn.isAssembly() || fn.record[kindAt] == fn.wrapper): // elsewhere it is a switch
			visit(uint32(offset), 0, true)
		}
	}
}
