package agent

import (
	"unsafe"

	"github.com/pgogate/pgogate/internal/tracer/asm"
)

// This file holds the pieces of translated code that work on the slab. None of them changes the flags.

// A lookup borrows these and RCX. Compilers use them last, so the program seldom has to wait until they are restored.
const (
	Target = asm.R11
	Link   = asm.R10
)

// Routines are the positions of the routines that each translation has, within reach of a direct jump.
type Routines struct {
	// Jump takes a target in [Target] and a tag in RCX, after [Writer.Spill].
	Jump int
	// Call is called as Jump is jumped to, with the program's return address in [Link].
	Call int
	// Return takes a tag in RCX, which must have been saved.
	Return int
	// pending ends a stub.
	pending int
}

// Routines writes the routines. Start writes code that puts the address of the program's code in a register.
func (w *Writer) Routines(start func(asm.Reg)) (r Routines) {
	r.Call = w.Len()
	w.state(branchingCall)
	w.Mov(asm.At(asm.RSP, 0), Link)
	r.Jump = w.Len()
	w.LookUpAndJump()

	r.Return = w.Len()
	w.state(returning)
	w.Mov(Saved(Target), Target)
	w.Mov(Saved(Link), Link)
	w.Pop(Target)
	// Only a real return keeps the processor's predictions in step. The program's return address stays
	// where it was, since code that is hardened against speculation reads it after the return.
	w.state(Branching)
	w.Lea(Target, asm.Sum(Target, asm.RCX))
	w.state(keyedReturn)
	w.lookUp(asm.At(asm.RSP, -16), returned, func() {
		w.Mov(asm.RCX, asm.At(asm.RSP, -8))
		w.Mov(gsTarget, asm.RCX)
	})
	w.Lea(asm.RSP, asm.At(asm.RSP, -16))
	w.state(arrivedByRet)
	w.Ret(8)

	r.pending = w.Len()
	w.state(pending)
	w.Spill()
	w.state(pendingSaved)
	start(Target)
	w.Mov32(asm.RCX, gsPending)
	w.Lea(Target, asm.Sum(Target, asm.RCX))
	w.Mov(asm.RCX, asm.Imm(Ignored.Tag()))
	w.key()
	w.JumpVia(gsPark)
	return r
}

// LookUpAndJump writes what [Routines.Jump] holds.
func (w *Writer) LookUpAndJump() {
	w.key()
	w.lookUp(gsDest, arrived, func() {})
	w.JumpVia(gsDest)
}

// key turns the state Branching into keyed.
func (w *Writer) key() {
	w.state(Branching)
	w.Mov(gsTarget, Target)
	w.Lea(Target, asm.Sum(Target, asm.RCX))
	w.state(keyed)
}

// lookUp counts an edge, stores the address of its target's translation, and restores the registers.
// An edge without a node is left to the agent, once setTarget has written what it takes to set Target.
func (w *Writer) lookUp(dest asm.Mem, counted State, setTarget func()) {
	w.Movzx16(asm.RCX, Target)
	w.Mov32(Link, bucket(asm.RCX))
	compare := w.Len()
	w.Mov(asm.RCX, nodeField(Link, unsafe.Offsetof(node.MinusKey)))
	w.Lea(asm.RCX, asm.Sum(asm.RCX, Target))
	found := w.SkipIfRCXZero()
	w.Mov32(asm.RCX, nodeField(Link, unsafe.Offsetof(node.Next)))
	missing := w.SkipIfRCXZero()
	w.Mov32(Link, asm.RCX)
	w.Point(w.Jump(asm.Always), compare)
	w.End(missing)
	setTarget()
	w.JumpVia(gsPark)

	w.End(found)
	w.Mov(asm.RCX, nodeField(Link, unsafe.Offsetof(node.Dest)))
	w.Mov(dest, asm.RCX)
	w.Increment(nodeField(Link, unsafe.Offsetof(node.Count)))
	w.state(counted)
	w.Unspill()
}

// Increment adds one to a counter, by way of RCX. Its last instruction is the store.
func (w *Writer) Increment(counter asm.Mem) {
	w.Mov(asm.RCX, counter)
	w.Lea(asm.RCX, asm.At(asm.RCX, 1))
	w.Mov(counter, asm.RCX)
}

var spilled = []asm.Reg{asm.RCX, Link, Target}

// Spill saves the registers that a lookup borrows.
func (w *Writer) Spill() { w.save(spilled) }

// Unspill restores them.
func (w *Writer) Unspill() { w.restore(spilled) }

func (w *Writer) save(regs []asm.Reg) {
	for _, r := range regs {
		w.Mov(Saved(r), r)
	}
}

func (w *Writer) restore(regs []asm.Reg) {
	for _, r := range regs {
		w.Mov(r, Saved(r))
	}
}

// Stub writes what stands in for the translation of an instruction until that is needed.
func (w *Writer) Stub(r *Routines, origin uint32) {
	w.Mark(Clean, origin)
	w.Mov32(gsPending, asm.Imm(origin))
	w.Point(w.Jump(asm.Always), r.pending)
}

// syscallSize is the length of the instruction.
const syscallSize = 2

// EnterKernel hands a system call to the agent, which comes back to the code that follows. RCX must hold
// the program's address after the instruction. The kernel overwrites that register, so it needs no saving.
func (w *Writer) EnterKernel(id ID) {
	w.Mov(gsNext, asm.RCX)
	back := w.LeaLater(asm.RCX)
	w.Mov(gsDest, asm.RCX)
	w.Mov32(gsCalling, asm.Imm(max(id, Resumed)))
	w.JumpVia(gsSyscall)
	w.Land(back)
}

// A Sequence is a restartable sequence (see rseq(2)) that is being written.
type Sequence struct {
	start         int
	length, abort asm.Field
}

// rseqDescriptor is the offset of rseq_cs in the kernel's struct rseq.
const rseqDescriptor = 8

var sequencing = []asm.Reg{asm.R14, asm.R15}

// BeginSequence tells the kernel that the code which follows is a restartable sequence, in place of the program's.
func (w *Writer) BeginSequence(origin uint32) (s Sequence) {
	w.Mark(Clean, origin)
	w.save(sequencing)
	w.Mark(Sequencing, origin)
	start := w.LeaLater(asm.R14)
	w.Mov(word(gsSequence, 1), asm.R14)
	w.Mov(word(gsSequence, 2), asm.Imm(0))
	s.length = asm.Field(w.Len() - 4)
	s.abort = w.LeaLater(asm.R14)
	w.Mov(word(gsSequence, 3), asm.R14)
	w.Mov(asm.R14, gsSelf)
	w.Lea(asm.R14, asm.At(asm.R14, gsSequence.Disp))
	w.Mov(asm.R15, gsRseq)
	w.Mov(asm.At(asm.R15, rseqDescriptor), asm.R14)
	w.Land(start)
	s.start = w.Len()
	w.restore(sequencing)
	return s
}

// EndSequence ends it. The last instruction so far is the one that commits.
func (w *Writer) EndSequence(s Sequence) {
	w.Point(s.length, int(s.length)+4+w.Len()-s.start)
}

// AbortSequence begins the code to which the kernel sends a thread that it interrupts in a sequence.
func (w *Writer) AbortSequence(s Sequence, signature, origin uint32) {
	w.Uint32(signature)
	w.Land(s.abort)
	w.Mark(Sequencing, origin)
	w.restore(sequencing)
}
