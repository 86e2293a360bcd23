package rewrite

import (
	"github.com/pgogate/pgogate/internal/isa"
	"github.com/pgogate/pgogate/internal/tracer/agent"
	"github.com/pgogate/pgogate/internal/tracer/asm"
)

// This file translates any instruction in the way that needs nothing but the agent's routines.

// general writes an instruction that cannot be copied, and reports whether the next one can follow it.
// A branch looks its target up, and its edge is counted as from id.
func (w *writer) general(in *inst, id agent.ID) bool {
	switch {
	case in.Kind == isa.Nop:
	case in.isSyscall():
		w.Mark(agent.Clean, in.at)
		w.address(asm.RCX, in.next(), 0)
		w.EnterKernel(id)
	case !in.Kind.IsBranch():
		w.copy(in, false)
		w.Mark(agent.Clean, in.next()) // where a breakpoint's signal finds the thread
		w.Nop(1)
		return !in.stops()
	case in.Kind == isa.CondJump:
		notTaken := w.unlessTaken(in)
		w.lookUp(in, id)
		w.End(notTaken)
	case in.opcode()[0] == ret:
		w.Mark(agent.Clean, in.at)
		w.Mov(agent.Saved(asm.RCX), asm.RCX)
		w.Mark(agent.SavedRCX, in.at)
		w.Mov(asm.RCX, asm.Imm(id.Tag()))
		w.Point(w.Jump(asm.Always), w.routines.Return)
		return false
	default:
		w.lookUp(in, id)
		return in.Kind.IsCall()
	}
	return true
}

// unlessTaken writes a conditional jump that skips the code which follows when the program's is not taken.
func (w *writer) unlessTaken(in *inst) asm.Skip {
	w.Mark(agent.Clean, in.at)
	if condition, ok := in.condition(); ok {
		return w.Skip(asm.Cond(condition).Not())
	}
	var taken asm.Skip
	if in.opcode()[0] == xbegin {
		w.Mov32(asm.RAX, asm.Imm(0)) // any transaction may abort, and this one does so at once
		taken = w.Skip(asm.Always)
	} else {
		w.Raw(in.prefixes()...)
		taken = w.SkipWith(in.opcode()[0])
	}
	w.Mark(agent.Clean, in.next())
	notTaken := w.Skip(asm.Always)
	w.End(taken)
	return notTaken
}

// lookUp writes a branch that is taken.
func (w *writer) lookUp(in *inst, id agent.ID) {
	w.Mark(agent.Clean, in.at)
	w.Spill()
	w.Mark(agent.Spilled, in.at)
	switch {
	case in.Kind.IsDirect():
		w.address(agent.Target, in.next(), in.Rel)
	case in.Kind == isa.Return:
		w.Mov(agent.Target, asm.At(asm.RSP, 0))
	default:
		w.loadTarget(in)
	}
	w.Mov(asm.RCX, asm.Imm(id.Tag()))
	if in.Kind.IsCall() {
		w.address(agent.Link, in.next(), 0)
		w.Point(w.Call(), w.routines.Call)
		return
	}
	if in.Kind == isa.IndirectJump {
		w.LookUpAndJump() // there are few, and the processor predicts each better by itself
		return
	}
	if in.Kind == isa.Return {
		w.Lea(asm.RSP, asm.At(asm.RSP, 8+int32(le.Uint16(in.opcode()[1:]))))
		w.Mark(agent.Branching, 0)
	}
	w.Point(w.Jump(asm.Always), w.routines.Jump)
}

// loadTarget turns an indirect branch into a move of its target.
func (w *writer) loadTarget(in *inst) {
	const wide, load = 0x48, 0x8b
	if in.PCRelative() {
		w.address(agent.Target, in.next(), in.Rel)
	}
	for _, prefix := range in.prefixes() {
		if prefix == prefixFS || prefix == prefix32 {
			w.Raw(prefix)
		}
	}
	if in.PCRelative() {
		w.Mov(agent.Target, asm.At(agent.Target, 0))
		return
	}
	operand := in.opcode()[1:]
	to := agent.Target.Number()
	w.Raw(wide|to>>3<<2|in.rex()&rexIndexAndBase, load, operand[0]&^regField|to&7<<3)
	w.Raw(operand[1:]...)
}

// leaveFor has the thread go to the instruction at an offset, along an edge from an event.
func (w *writer) leaveFor(at offset, from agent.ID) {
	w.Mark(agent.Clean, at)
	w.Spill()
	w.leaveSpilled(at, from)
}

func (w *writer) leaveSpilled(at offset, from agent.ID) {
	w.Mark(agent.Spilled, at)
	w.address(agent.Target, at, 0)
	w.Mov(asm.RCX, asm.Imm(from.Tag()))
	w.Point(w.Jump(asm.Always), w.routines.Jump)
}
