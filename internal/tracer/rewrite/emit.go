package rewrite

import (
	"bytes"
	"fmt"

	"github.com/pgogate/pgogate/internal/isa"
	"github.com/pgogate/pgogate/internal/isa/x86"
	"github.com/pgogate/pgogate/internal/tracer/tally"
)

// JumpTargetDepth is how far below the stack pointer an indirect jump keeps its target.
const JumpTargetDepth = redZone + 8

// An outOfLine is the part of a branch that is kept out of the straight path.
type outOfLine struct {
	inst
	field       position // of the jump or call that leads to it; 0 once it has been emitted
	inPlaceJump position // of the jump that can lead to a call's [inPlaceCall], or 0
}

// emitBlock copies the block at from. The unit's next block is at next, and is
// emitted right after this one.
func (u *unit) emitBlock(from, next offset) {
	u.emitLeadIn(from)
	b := block{from, from, u.asm.here()}
	u.region.target(from).copy = b.at
	u.mark(mark{kind: verbatim, origin: from})
	goesOn := true
	for in := (inst{}); ; {
		b.to = u.emitOrdinary(b.to, next)
		if b.to > from && u.endsBlock(b.to, next) {
			break
		}
		if !u.decodeKnown(&in, u.address(b.to)) || !u.canCopy(&in) {
			if b.to == from {
				u.emitUnchanged(from)
				goesOn = false
			}
			break
		}
		u.state[b.to] |= start
		b.to += offset(in.Len)
		goesOn = u.emitInstruction(&in)
		if !in.Kind.FallsThrough() || u.endsBlock(b.to, next) || in.Kind == isa.CondJump && !u.region.holds(b.to) {
			break
		}
		if in.Kind == isa.CondJump {
			u.mark(mark{kind: verbatim, origin: b.to})
		}
	}
	u.blocks = append(u.blocks, b)
	u.falls = goesOn && b.to == next && next != u.outside && !u.hasThunk(next)
	if goesOn && !u.falls {
		u.emitLink(jmp32, u.address(b.to), 0)
	}
}

func (u *unit) endsBlock(at, next offset) bool {
	return at == next || u.copied(at) || u.entries.has(at)
}

// emitOrdinary copies in one go the region's instructions from an offset on that need no change and no
// check, as most do. It returns where they end.
func (u *unit) emitOrdinary(from, next offset) offset {
	r := &u.region
	if !r.holds(from) || from >= next || len(u.sequences) > 0 {
		return from
	}
	steps := r.steps[from-r.from : min(r.to, next, from+longestVerbatim)-r.from]
	insts := r.insts[from-r.from:]
	states := u.state[from:]
	size := 0
	for size < len(steps) && steps[size] == ordinary {
		states[size] |= start
		size += int(insts[size].Len)
	}
	if size > 0 {
		u.emitVerbatim(r.code[from-r.from:][:size])
	}
	return from + offset(size)
}

// needsCheck reports whether an instruction may use GS, make a system call, or hold an address in the text.
func (p *Plan) needsCheck(code []byte, opAt uint8) bool {
	switch op := code[opAt]; {
	case opAt > 1 || code[0] == gs || op == 0xcd:
		return true
	case op == 0x0f:
		return code[opAt+1] == 0x05 || code[opAt+1] == 0xae
	default:
		return len(code) > 4 && uint64(le.Uint32(code[len(code)-4:]))-p.Low < p.TextSize
	}
}

// longestVerbatim is how many bytes a mark covers before another starts. Twice that fits its size.
const longestVerbatim = 16000

// emitVerbatim adds original bytes, which extend the latest mark.
func (u *unit) emitVerbatim(code []byte) {
	u.asm.bytes(code...)
	m := &u.marks[len(u.marks)-1]
	m.size += int16(len(code))
	if m.size > longestVerbatim {
		u.mark(mark{kind: verbatim, origin: m.origin + offset(m.size)})
	}
}

// emitInstruction copies any instruction, and reports whether control can reach the code after it.
func (u *unit) emitInstruction(in *inst) bool {
	switch {
	case in.Kind.IsBranch():
		return u.emitBranch(in)
	case in.isSyscall():
		u.emitSyscall(in)
	default:
		u.emitPlain(in)
	}
	return true
}

// emitLeadIn uses the place before a block that nothing falls into, for what would
// otherwise have to jump to it: a function's call thunk, or a conditional jump's count.
func (u *unit) emitLeadIn(at offset) {
	if u.hasThunk(at) {
		u.mark(mark{kind: heading, origin: at})
		u.asm.text(callThunk)
	} else if i := u.region.target(at).jump; i > 0 && !u.falls {
		a := &u.outOfLine[i-1]
		u.asm.bind(a.field, u.asm.here())
		u.mark(mark{kind: heading, origin: u.offset(a.addr)})
		u.emitCount(u.edge(&a.inst, a.target(), tally.Taken), a.target())
		a.field = 0
	}
}

// canCopy reports whether an instruction can run in the copy.
func (p *Plan) canCopy(in *inst) bool {
	return p.canMove(in) && (!in.Kind.IsBranch() || supported(in))
}

// canMove reports whether an instruction lies in the text, and in no restartable sequence.
func (p *Plan) canMove(in *inst) bool {
	return in.end()-p.Low <= p.TextSize && (len(p.sequences) == 0 || !p.inSequence(p.offset(in.addr)))
}

// supported is false for far branches, for those with 16-bit operands, and for a jump to the stack.
func supported(in *inst) bool {
	if in.Kind.IsBranch() && x86.IsAPX(in.bytes, in.Inst) {
		return false // its register may be one that the copy cannot name
	}
	narrow := in.Kind >= isa.IndirectJump && in.Kind != isa.Call && bytes.IndexByte(in.bytes[:in.OpAt], 0x66) >= 0 && rex(in)&8 == 0
	switch op := in.opcode(); in.Kind {
	case isa.Return:
		return !narrow && op[0]&0xfe == 0xc2
	case isa.IndirectJump, isa.IndirectCall:
		return !narrow && op[1]>>3&1 == 0 && (op[1] != 0xe4 || rex(in)&1 != 0)
	default:
		return true
	}
}

func rex(in *inst) byte {
	if in.OpAt > 0 && in.bytes[in.OpAt-1]&0xf0 == 0x40 {
		return in.bytes[in.OpAt-1]
	}
	return 0
}

// emitUnchanged sends a thread to the original of an instruction that cannot be copied.
func (u *unit) emitUnchanged(at offset) {
	if s := u.sequenceHolding(at); s != nil {
		if s.branches {
			u.uncounted[s.from] = true
		}
	} else if original := u.bin.Bytes(u.address(at), 1); original != nil {
		u.text[at] = original[0]
		u.unchanged[at] = true
	}
	u.asm.bytes(jmp32)
	u.emitDisplacement(u.address(at))
}

func (u *unit) checkGS(in *inst) {
	op := in.opcode()
	setsGS := len(op) == 3 && op[0] == 0x0f && op[1] == 0xae && op[2]&0xf8 == 0xd8 // wrgsbase
	if setsGS || in.OpAt > 0 && bytes.IndexByte(in.bytes[:in.OpAt], gs) >= 0 {
		u.fail(fmt.Errorf("the instruction at %#x uses the GS register, which the tracer needs", in.addr))
	}
}

func (u *unit) emitPlain(in *inst) {
	u.checkGS(in)
	at := u.asm.here()
	u.emitVerbatim(in.bytes)
	if in.PCRelative() {
		u.relocate(at+position(in.RelAt), u.asm.here(), in.target())
		u.noteRead(in)
	}
	u.notePointer(in)
}

// emitSyscall counts the returns from a system call, since one may return twice or never.
func (u *unit) emitSyscall(in *inst) {
	u.MakesSyscalls = true
	u.mark(mark{kind: systemCall, origin: u.offset(in.addr), size: int16(in.Len)})
	u.asm.bytes(in.bytes...)
	returned := u.edge(in, in.end(), tally.Returned)
	if in.opcode()[0] == 0x0f {
		// The stack may be gone by now, but syscall leaves only its own end in rcx.
		u.asm.text("\x48\x89\xc1" + saveFlags) // mov %rax, %rcx
		u.emitIncrement(returned)
		u.asm.text(restoreFlags + "\x48\x89\xc8\x48\x8d\x0d") // mov %rcx, %rax; lea end(%rip), %rcx
		u.emitDisplacement(in.end())
	} else {
		u.emitCount(returned, in.end())
	}
	u.mark(mark{kind: verbatim, origin: u.offset(in.end())})
}

// emitDisplacement ends an instruction with the way to an original address.
func (c *Cache) emitDisplacement(target uint64) {
	field := c.asm.field(0)
	c.relocate(field, field+4, target)
}

// relocate makes a displacement, in an instruction that ends at end, lead to an original address.
func (c *Cache) relocate(field, end position, target uint64) {
	distance := int64(target - c.Place - uint64(end))
	if distance != int64(int32(distance)) {
		c.fail(fmt.Errorf("its code refers to %#x, which is more than 2 GiB from the copy", target))
	}
	c.asm.set(field, uint32(distance))
}
