package rewrite

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/pgogate/pgogate/internal/tracer/tally"
	"github.com/pgogate/pgogate/internal/x86"
)

// LeapDepth is how far below the stack pointer an indirect jump keeps its target.
const LeapDepth = redZone + 8

// An aside is the part of a branch that is kept out of the straight path.
type aside struct {
	inst
	field position // of the jump or call that leads to it
}

// emitBlock copies the block at from. The unit's next block is at next, and is
// emitted right after this one.
func (u *unit) emitBlock(from, next offset) {
	b := block{from, from, u.asm.here()}
	u.spans = append(u.spans, span{at: b.at, origin: from})
	goesOn := true
	for {
		in, ok := u.decode(u.address(b.to))
		if !ok || !supported(&in) || in.end()-u.Low > u.TextSize {
			if b.to == from {
				u.emitUnchanged(from)
				goesOn = false
			}
			break
		}
		u.state[b.to] |= start
		b.to += offset(in.Len)
		if in.Kind.IsBranch() {
			goesOn = u.emitBranch(&in)
			break
		}
		u.emitPlain(&in)
		u.spans[len(u.spans)-1].size += uint32(in.Len)
		if in.Kind == x86.Trap || b.to == next || u.copied(b.to) || u.entries.has(b.to) {
			break
		}
	}
	if u.blocks = append(u.blocks, b); goesOn && (b.to != next || next == u.outside) {
		u.emitLink(u.address(b.to))
	}
}

// supported is false for far branches, for those with 16-bit operands, and for a jump to the stack.
func supported(in *inst) bool {
	narrow := in.Kind >= x86.IndirectJump && in.Kind != x86.Call && bytes.IndexByte(in.bytes[:in.OpAt], 0x66) >= 0 && rex(in)&8 == 0
	switch op := in.opcode(); in.Kind {
	case x86.Return:
		return !narrow && op[0]&0xfe == 0xc2
	case x86.IndirectJump, x86.IndirectCall:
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
	if original := u.bin.Bytes(u.address(at), 1); original != nil {
		u.text[at], u.unchanged[at] = original[0], true
	}
	u.asm.bytes(jmp32)
	field := u.asm.field(0)
	u.aim(field, field+4, u.address(at))
}

func (u *unit) emitPlain(in *inst) {
	op := in.opcode()
	setsGS := len(op) == 3 && op[0] == 0x0f && op[1] == 0xae && op[2]&0xf8 == 0xd8 // wrgsbase
	if setsGS || in.OpAt > 0 && bytes.IndexByte(in.bytes[:in.OpAt], gs) >= 0 {
		u.fail(fmt.Errorf("the instruction at %#x uses the GS register, which the tracer needs", in.addr))
	}
	at := u.asm.here()
	u.asm.bytes(in.bytes...)
	if in.RIPRelative() {
		u.aim(at+position(in.RelAt), u.asm.here(), in.target())
	}
	u.notePointer(in)
}

// aim makes a displacement, in an instruction that ends at end, lead to an original address.
func (c *Code) aim(field, end position, target uint64) {
	distance := int64(target - c.Place - uint64(end))
	if distance != int64(int32(distance)) {
		c.fail(fmt.Errorf("its code refers to %#x, which is more than 2 GiB from the copy", target))
	}
	le.PutUint32(c.asm.code[field-c.asm.base:], uint32(distance))
}

// emitBranch copies a branch, and reports whether control can reach the code after it.
func (u *unit) emitBranch(in *inst) bool {
	switch in.Kind {
	case x86.CondJump:
		u.emitCondJump(in)
	case x86.Jump:
		u.emitTaken(in, tally.Always)
	case x86.Call, x86.IndirectCall:
		u.emitCall(in)
	case x86.IndirectJump:
		u.asm.text(enterRedZone)
		u.emitPushTarget(in, redZone)
		u.emitLookupCall(in)
		u.asm.text("\x48\x8d\xa4\x24\x88\x00\x00\x00") // lea LeapDepth(%rsp), %rsp
		u.leaps = append(u.leaps, u.asm.here())
		u.asm.text("\xff\xa4\x24\x78\xff\xff\xff") // jmp *-LeapDepth(%rsp)
	default:
		u.emitReturn(in)
	}
	return in.Kind == x86.CondJump || in.Kind.IsCall()
}

// emitCondJump counts each way by itself. Deriving one from the other would be off
// whenever a thread dies or a signal handler jumps away in between.
func (u *unit) emitCondJump(in *inst) {
	op := in.opcode()
	isJcc, condition := op[0]&0xf0 == 0x70, op[0]&0xf
	if op[0] == 0x0f {
		isJcc, condition = true, op[1]&0xf
	}
	switch {
	case in.Rel == 0 && isJcc: // both ways are the same, and other tools call that not taken
	case isJcc && in.Rel > 0: // seldom taken
		u.asm.bytes(0x0f, 0x80|condition)
		u.asides = append(u.asides, aside{*in, u.asm.field(0)})
	case isJcc:
		notTaken := u.asm.skip(0x70 | condition ^ 1)
		u.emitTaken(in, tally.Taken)
		u.asm.land(notTaken)
	default: // loop, jrcxz and xbegin have no opposite
		u.asm.bytes(in.bytes[:in.RelAt]...)
		u.asm.bytes([]byte{shortJump, 0, 0, 0}[:in.Len-in.RelAt]...)
		notTaken := u.asm.skip(jmp8)
		u.emitTaken(in, tally.Taken)
		u.asm.land(notTaken)
	}
	u.emitCount(u.edge(in, in.end(), tally.NotTaken), in.end())
}

func (u *unit) emitTaken(in *inst, kind tally.Kind) {
	u.emitCount(u.edge(in, in.target(), kind), in.target())
	u.emitLink(in.target())
}

func (u *unit) edge(in *inst, to uint64, kind tally.Kind) edge {
	return edge{offset(in.addr - u.Low), offset(min(to-u.Low, u.TextSize)), kind}
}

// emitLink adds a jump to the copy of an address. It may be redirected while threads run it.
func (u *unit) emitLink(target uint64) {
	for (u.asm.here()+1)%16 > 12 {
		u.asm.bytes(nop)
	}
	u.asm.bytes(jmp32)
	u.links = append(u.links, link{u.asm.field(0), target})
}

// emitCount counts an edge on the way to the code at next. It takes one instruction
// to do so, so a signal handler cannot come between the read and the write.
func (c *Code) emitCount(e edge, next uint64) {
	counter, ok := c.newCounter(e)
	if !ok {
		c.fail(errors.New("it has more branches than there is room to count"))
	}
	live := c.flagsLive(next)
	if live {
		c.asm.text(enterRedZone + "\x50" + saveFlags) // push %rax
	}
	c.asm.text("\x65\x48\xff\x04\x25") // incq %gs:counter
	c.asm.field(counter)
	if live {
		c.asm.text(restoreFlags + "\x58" + leaveRedZone) // pop %rax
	}
}

// emitCall makes a real call, so that the processor predicts the return. The aside
// that it calls puts the original return address in place of the copy's.
func (u *unit) emitCall(in *inst) {
	if in.Kind == x86.IndirectCall {
		u.emitPushTarget(in, 0)
		u.asm.text("\x8f\x44\x24\xf0") // pop -16(%rsp), which is just below the return address to come
	}
	u.asm.bytes(call32)
	u.asides = append(u.asides, aside{*in, u.asm.field(0)})
	if !u.continues(in) {
		return
	}
	after := offset(in.end() - u.Low)
	u.expect(after)
	u.resumes = append(u.resumes, block{from: after, at: u.asm.here()})
	if callee := u.bin.FuncAt(in.target()); in.RIPRelative() || in.Kind == x86.Call && callee >= 0 && u.bin.Funcs[callee].PLT {
		u.returns = append(u.returns, after)
	}
}

// continues reports whether code follows an instruction. None need follow the last
// of a function, or a call that is made to pop the address of what follows.
func (p *Plan) continues(in *inst) bool {
	if _, ok := p.offsetOf(in.end()); !ok {
		return false
	}
	if i := p.bin.FuncAt(in.addr); i >= 0 && in.end() >= p.bin.Funcs[i].End() {
		return false
	}
	return in.Kind != x86.Call || !p.pops(in.target())
}

// pops reports whether the code at addr starts with a pop.
func (p *Plan) pops(addr uint64) bool {
	in, ok := p.decode(addr)
	return ok && in.opcode()[0]&0xf8 == 0x58
}

func (u *unit) emitAside(a *aside) {
	u.asm.bind(a.field, u.asm.here())
	switch a.Kind {
	case x86.CondJump:
		u.emitTaken(&a.inst, tally.Taken)
	case x86.Call:
		u.emitReturnAddress(a.end(), 8)
		u.emitTaken(&a.inst, tally.Always)
	default:
		u.asm.text("\x48\x8d\x64\x24\xf8") // lea -8(%rsp), %rsp
		u.emitReturnAddress(a.end(), 16)
		u.emitLookupCall(&a.inst)
		u.asm.text("\x48\x8d\x64\x24\x08\xff\x64\x24\xf8") // lea 8(%rsp), %rsp; jmp *-8(%rsp)
	}
}

// emitReturnAddress stores an original address at a depth in the stack, counted after one push.
func (u *unit) emitReturnAddress(addr uint64, depth byte) {
	u.asm.text("\x50\x48\x8d\x05") // push %rax; lea addr(%rip), %rax
	field := u.asm.field(0)
	u.aim(field, field+4, addr)
	u.asm.bytes(0x48, 0x89, 0x44, 0x24, depth, 0x58) // mov %rax, depth(%rsp); pop %rax
}

// emitPushTarget pushes an indirect branch's operand. The stack pointer is lower by
// shift than the operand expects.
func (u *unit) emitPushTarget(in *inst, shift uint32) {
	for _, prefix := range in.bytes[:in.OpAt] {
		if prefix == 0x64 || prefix == 0x67 { // fs and the address size; the others are hints
			u.asm.bytes(prefix)
		} else if prefix == gs {
			u.fail(fmt.Errorf("the instruction at %#x uses the GS register, which the tracer needs", in.addr))
		}
	}
	const push = 6 << 3
	op := in.opcode()
	modRM, rest := op[1]&^0x38|push, op[2:]
	u.asm.bytes(0x40|rex(in), 0xff)
	if onStack := modRM < 0xc0 && modRM&7 == 4 && rest[0]&7 == 4 && rex(in)&1 == 0; onStack {
		switch len(rest) {
		case 2:
			shift += uint32(int8(rest[1]))
		case 5:
			shift += le.Uint32(rest[1:])
		}
		u.asm.bytes(0x80|push|4, rest[0])
		u.asm.field(shift)
		return
	}
	u.asm.bytes(modRM)
	u.asm.bytes(rest...)
	if in.RIPRelative() {
		u.aim(u.asm.here()-4, u.asm.here(), in.target())
	}
}

func (u *unit) emitReturn(in *inst) {
	if op := in.opcode(); len(op) > 1 { // it also drops arguments
		u.emitLookupCall(in)
		u.asm.bytes(op...)
		return
	}
	u.emitSource(in)
	u.asm.jump(jmp32, u.lookups[forReturn].start)
}

func (u *unit) emitLookupCall(in *inst) {
	u.emitSource(in)
	u.asm.jump(call32, u.lookups[forJump].start)
}

func (u *unit) emitSource(in *inst) {
	u.asm.bytes(push32)
	u.asm.field(uint32(in.addr-u.Low) + 1)
}
