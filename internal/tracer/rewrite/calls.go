package rewrite

import (
	"github.com/pgogate/pgogate/internal/binary/elfbin"
	"github.com/pgogate/pgogate/internal/isa"
	"github.com/pgogate/pgogate/internal/tracer/tally"
)

// A callThunk stands before a function's copy. Its caller leaves the original return
// address in rax, and rax just below the stack.
const callThunk = "\x48\x89\x04\x24\x48\x8b\x44\x24\xf8" // mov %rax, (%rsp); mov -8(%rsp), %rax

func (p *Plan) hasThunk(at offset) bool { return p.entries.has(at) }

// emitCall makes a real call, so that the processor predicts the return. It calls a
// call thunk or out-of-line code, which puts the original return address in place of the copy's.
func (u *unit) emitCall(in *inst) {
	if callee, ok := u.offsetOf(in.target()); ok && in.Kind == isa.Call && u.hasThunk(callee) {
		u.countTaken(in, tally.Always)
		u.asm.text("\x48\x89\x44\x24\xf0") // mov %rax, -16(%rsp)
		u.emitAddress(in.end())
		u.emitLink(call32, in.target(), position(len(callThunk)))
	} else {
		if in.Kind == isa.IndirectCall {
			u.emitPushTarget(in, 0)
			u.asm.text("\x8f\x44\x24\xf0") // pop -16(%rsp), which is just below the return address to come
		}
		var inPlaceJump position
		if u.callsOtherObject(in) {
			u.asm.keepTogether(1, 4)
			u.asm.bytes(jmp32)
			inPlaceJump = u.asm.field(0) // to the next instruction, for now
		}
		u.asm.bytes(call32)
		u.outOfLine = append(u.outOfLine, outOfLine{*in, u.asm.field(0), inPlaceJump})
	}
	u.mark(mark{kind: heading, origin: u.offset(in.end())})
	if !u.continues(in) {
		return
	}
	after := offset(in.end() - u.Low)
	u.expectArrival(after)
	if !u.hasThunk(after) {
		u.resumes = append(u.resumes, block{from: after, at: u.asm.here()})
	}
	if in.Kind == isa.IndirectCall || u.inPLT(in.target()) || u.tailCallers[in.target()] {
		u.returns = append(u.returns, after)
	}
}

func (p *Plan) inPLT(addr uint64) bool {
	for _, plt := range p.plts {
		if addr-plt.Addr < uint64(plt.Size) {
			return true
		}
	}
	return false
}

// callsOtherObject reports whether a call is likely to end up in another object. A library's PLT,
// and a static program's, often lead back to itself.
func (p *Plan) callsOtherObject(call *inst) bool {
	return p.imports && call.Kind == isa.Call && p.inPLT(call.target())
}

// continues reports whether code follows an instruction. None need follow the last
// of a function, or a call that is made to pop the address of what follows.
func (c *Cache) continues(in *inst) bool {
	if after, ok := c.offsetOf(in.end()); !ok || c.read[after] {
		return false
	}
	if fn := c.functionAt(in.addr); fn != nil && in.end() >= fn.End() {
		return false
	}
	return in.Kind != isa.Call || !c.pops(in.target())
}

// functionAt returns the function that holds addr, or nil. It is quick for the same one as before.
func (c *Cache) functionAt(addr uint64) *elfbin.FuncExtent {
	if fn := c.function; fn != nil && addr-fn.Addr < uint64(fn.Size) {
		return fn
	}
	i := c.bin.FuncAt(addr)
	if i < 0 {
		return nil
	}
	c.function = &c.bin.Funcs[i]
	return c.function
}

// pops reports whether the code at addr starts with a pop.
func (p *Plan) pops(addr uint64) bool {
	code := p.from(addr)
	return len(code) > 1 && (code[0]&0xf8 == 0x58 || code[0] == 0x41 && code[1]&0xf8 == 0x58)
}

func (u *unit) emitOutOfLine(a *outOfLine) {
	u.asm.bind(a.field, u.asm.here())
	u.mark(mark{kind: heading, origin: u.offset(a.addr)})
	switch a.Kind {
	case isa.CondJump:
		u.emitTaken(&a.inst, tally.Taken)
	case isa.Call:
		u.emitReturnAddress(a.end(), 8)
		if a.inPlaceJump != 0 {
			u.inPlaceCalls = append(u.inPlaceCalls, inPlaceCall{offset(a.end()-u.Low) - longJump, a.inPlaceJump, u.asm.here()})
		}
		u.emitTaken(&a.inst, tally.Always)
	default:
		u.asm.text("\x48\x8d\x64\x24\xf8") // lea -8(%rsp), %rsp
		u.emitReturnAddress(a.end(), 16)
		u.emitSite(&a.inst, byCall)
		u.asm.text(dropWord)
		u.markStack(-8)
		u.asm.text("\xff\x64\x24\xf8") // jmp *-8(%rsp)
	}
}

// emitReturnAddress stores an original address at a depth in the stack, counted after one push.
func (u *unit) emitReturnAddress(addr uint64, depth byte) {
	u.asm.bytes(0x50) // push %rax
	u.emitAddress(addr)
	u.asm.bytes(0x48, 0x89, 0x44, 0x24, depth, 0x58) // mov %rax, depth(%rsp); pop %rax
}

func (u *unit) emitAddress(addr uint64) {
	u.asm.text("\x48\x8d\x05") // lea addr(%rip), %rax
	u.emitDisplacement(addr)
}

// emitPushTarget pushes an indirect branch's operand. The stack pointer is lower by
// shift than the operand expects.
func (u *unit) emitPushTarget(in *inst, shift uint32) {
	u.checkGS(in)
	for _, prefix := range in.bytes[:in.OpAt] {
		if prefix == 0x64 || prefix == 0x67 { // fs and the address size; the others are hints
			u.asm.bytes(prefix)
		}
	}
	const push = 6 << 3
	op := in.opcode()
	modRM := op[1]&^0x38 | push
	rest := op[2:]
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
	if in.PCRelative() {
		u.relocate(u.asm.here()-4, u.asm.here(), in.target())
	}
}

func (u *unit) emitReturn(in *inst) {
	if op := in.opcode(); len(op) > 1 { // it also drops arguments
		u.emitSite(in, byLongReturn)
		u.asm.bytes(op...)
		return
	}
	u.emitSite(in, byReturn)
}
