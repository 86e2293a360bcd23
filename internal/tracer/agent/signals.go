package agent

import (
	"slices"
	"unsafe"

	"github.com/pgogate/pgogate/internal/tracer/asm"
)

// When a signal comes, its frame describes translated code or the agent. Before the handler runs,
// the frame is made to describe the program, in two steps:
//
//  1. The program's registers and address are gathered in the slab, as the frame's [State] prescribes.
//  2. They are copied to the frame, and the thread's stop is noted for the counts.
//
// Another signal may come during either, and then takes the work over. So each step can be done twice,
// and ends with one store to the frame's RIP, which says what remains to be done.

// A signalFrame is the kernel's struct rt_sigframe, at a distance from a register.
type signalFrame struct {
	base asm.Reg
	disp int32
}

// frameOrder is the order of the registers in a frame. RIP and the flags follow.
var frameOrder = []asm.Reg{
	asm.R8, asm.R9, asm.R10, asm.R11, asm.R12, asm.R13, asm.R14, asm.R15,
	asm.RDI, asm.RSI, asm.RBP, asm.RBX, asm.RDX, asm.RAX, asm.RCX, asm.RSP,
}

func (f signalFrame) at(offset int32) asm.Mem { return asm.At(f.base, f.disp+offset) }
func (f signalFrame) slot(i int) asm.Mem      { return word(f.at(48), i) }
func (f signalFrame) reg(r asm.Reg) asm.Mem   { return f.slot(slices.Index(frameOrder, r)) }
func (f signalFrame) rip() asm.Mem            { return f.slot(len(frameOrder)) }
func (f signalFrame) flags() asm.Mem          { return f.slot(len(frameOrder) + 1) }
func (f signalFrame) mask() asm.Mem           { return f.at(304) }
func (f signalFrame) info() asm.Mem           { return f.at(312) }
func (f signalFrame) faultAddress() asm.Mem   { return f.at(312 + 16) }

// entryShift is the logarithm of an entry's size.
const entryShift = 4

// Registers of the signal entry. It also keeps RDI, RSI and RDX, which are the handler's arguments.
const (
	entryNumber = asm.R15
	outerFrame  = asm.R14 // that interrupted the work on the current one, or 0
	hasMended   = asm.R13 // is not 0 once a frame has been changed
	origin      = asm.R12 // the address that the current frame's mark gives
	beyondMark  = asm.R11 // how far the frame's RIP is from its mark
)

// current is the frame that is being looked at.
var current = signalFrame{base: asm.RBX}

// signalEntry is what the kernel calls for every handler.
func (b *builder) signalEntry() {
	var common, again, descend, isProgram, native asm.Label
	var recovery [states]asm.Label
	b.state(entering)
	b.Bind(&b.to.entries)
	for i := range len(process.Handlers) {
		end := b.Len() + 1<<entryShift
		b.Mov32(entryNumber, asm.Imm(i))
		b.Goto(&common)
		b.Raw(make([]byte, end-b.Len())...)
	}
	b.Bind(&common)
	b.gotoIf32(gsNative, asm.NotEqual, 0, &native)
	b.Mov(hasMended, asm.Imm(0))

	// Find the first frame that needs work. It lies below those of the signals that interrupted its entry.
	b.Bind(&again)
	b.Mov(current.base, asm.RSP)
	b.Mov(outerFrame, asm.Imm(0))
	b.Bind(&descend)
	b.findMark(&isProgram)
	for state := range recovery {
		b.gotoIf32(asm.RCX, asm.Equal, asm.Imm(state), &recovery[state])
	}
	b.Bind(&recovery[entering])
	b.Mov(outerFrame, current.base)
	b.Mov(current.base, current.reg(asm.RSP))
	b.Goto(&descend)

	var interruptedEntry, toHandler asm.Label
	b.Bind(&isProgram)
	b.Do(asm.Cmp, outerFrame, asm.Imm(0))
	b.GotoIf(asm.NotEqual, &interruptedEntry)
	b.gotoIf32(hasMended, asm.NotEqual, 0, &toHandler)
	// The thread was not in translated code. That is so after the order Fault, and while its process is being let go.
	b.Mov(asm.RAX, current.rip())
	b.Do(asm.Cmp, asm.RAX, gsTarget)
	b.GotoIf(asm.Equal, &toHandler)
	b.Bind(&native)
	b.Mov(asm.RAX, gsProcess)
	b.JumpVia(handler(asm.RAX, entryNumber))

	b.Bind(&toHandler)
	b.Mov(asm.RAX, asm.Imm(0))
	b.save(general)
	b.Mov(asm.RAX, entryNumber)
	b.atHandler()
	b.Goto(&b.to.dispatch)

	var gathered asm.Label
	for state, gather := range gatherers {
		if gather.place != nil {
			b.Bind(&recovery[state])
			b.gather(gather)
			b.Goto(&gathered)
		}
	}
	b.Bind(&interruptedEntry)
	b.Mov(current.base, outerFrame)
	b.gather(gatherer{place: (*builder).atInterruptedEntry})
	b.Bind(&gathered)
	b.endGathering()
	b.Bind(&recovery[recovered])
	b.mendFrame()
	b.Goto(&again)

	b.Bind(&recovery[busy])
	b.putOff()
}

// findMark looks the current frame's RIP up, and sets origin, beyondMark, and RCX to the state.
func (b *builder) findMark(isProgram *asm.Label) {
	const found, position, marks, low, high, middle = asm.RBP, asm.R8, asm.R9, asm.RCX, asm.R10, asm.R11
	var halve, above, done asm.Label
	b.findLoad(found, position, current.rip(), unsafe.Offsetof(load.Code), isProgram)
	b.Mov(marks, field(found, unsafe.Offsetof(load.Marks)))
	b.Mov(low, asm.Imm(1))
	b.Mov(high, asm.At(marks, 0))
	b.Bind(&halve)
	b.Do(asm.Cmp, low, high)
	b.GotoIf(asm.AboveOrEqual, &done)
	b.Lea(middle, asm.Mem{Base: low, Index: high, Scale: 1, Disp: 1})
	b.Shr(middle, 1)
	b.Mov(asm.RAX, asm.Mem{Base: marks, Index: middle, Scale: 8})
	b.Shr(asm.RAX, originBits+stateBits)
	b.Do(asm.Cmp, asm.RAX, position)
	b.GotoIf(asm.Above, &above)
	b.Mov(low, middle)
	b.Goto(&halve)
	b.Bind(&above)
	b.Lea(high, asm.At(middle, -1))
	b.Goto(&halve)

	b.Bind(&done)
	b.Mov(asm.RCX, asm.Mem{Base: marks, Index: low, Scale: 8})
	b.Mov(asm.RAX, asm.RCX)
	b.Shr(asm.RAX, originBits+stateBits)
	b.Mov(beyondMark, position)
	b.Do(asm.Sub, beyondMark, asm.RAX)
	b.Mov(origin, asm.RCX)
	b.Shr(origin, stateBits)
	b.Do(asm.And, origin, asm.Imm(1<<originBits-1))
	b.Do(asm.Add, origin, field(found, unsafe.Offsetof(load.Start)))
	b.Do(asm.And, asm.RCX, asm.Imm(1<<stateBits-1))
}

// atHandler sets Target to the handler whose number is in RAX.
func (b *builder) atHandler() {
	b.Mov(asm.RCX, gsProcess)
	b.Mov(asm.RAX, handler(asm.RCX, asm.RAX))
	b.goOnAt(Outside)
}

// endGathering ends the first step.
func (b *builder) endGathering() {
	var marked asm.Label
	// For a bad instruction, a division by zero and a trap, the kernel gives the address a second time.
	b.Mov(asm.RAX, current.rip())
	b.Do(asm.Cmp, asm.RAX, current.faultAddress())
	other := b.Skip(asm.NotEqual)
	b.Mov(asm.RAX, gsTarget)
	b.Mov(current.faultAddress(), asm.RAX)
	b.End(other)
	b.Mov32(gsCalling, asm.Imm(0))
	b.Mov32(asm.RAX, gsUsed)
	b.Mov32(gsLogAt, asm.RAX)
	b.Refer(b.LeaLater(asm.RAX), &marked)
	b.Mov(current.rip(), asm.RAX)

	// This byte never runs. It is there to have a mark.
	over := b.Skip(asm.Always)
	b.Bind(&marked)
	b.state(recovered)
	b.Raw(0)
	b.state(entering)
	b.End(over)
}

// mendFrame is the second step. It notes the edge that the thread was on, and that it stopped at the edge's end.
func (b *builder) mendFrame() {
	const found, from, to, at = asm.RBP, asm.R8, asm.R9, asm.R10
	var noted asm.Label
	for _, r := range frameOrder {
		b.Mov(asm.RAX, Saved(r))
		b.Mov(current.reg(r), asm.RAX)
	}
	var outside, identified asm.Label
	b.findLoad(found, to, gsTarget, unsafe.Offsetof(load.Start), &outside)
	b.identify(to, found)
	b.Goto(&identified)
	b.Bind(&outside)
	b.Mov(to, asm.Imm(Outside))
	b.Bind(&identified)
	b.source(from)
	b.Mov32(at, gsLogAt)
	b.gotoIf32(at, asm.Above, asm.Imm(nodesEnd-2*NodeSize), &noted)
	for _, source := range []asm.Operand{from, asm.Imm(Stopped)} {
		b.fillNode(at, source, to, 1)
		b.Do(asm.Add, at, asm.Imm(NodeSize))
	}
	b.Mov32(gsUsed, at)
	b.Bind(&noted)
	b.Mov(asm.RAX, gsTarget)
	b.Mov(current.rip(), asm.RAX)
	b.Mov(hasMended, asm.Imm(1))
}

// putOff sends the thread its signal again, blocked until it is no longer busy. This is needed only
// if another thread gave the signal its first handler while this one was holding the others back.
func (b *builder) putOff() {
	const signal, pid = asm.RBP, asm.R12
	own := signalFrame{base: asm.RSP}
	b.Mov(signal, asm.RDI)
	b.Lea(asm.RAX, asm.At(signal, -1))
	b.SetBit(own.mask(), asm.RAX)
	b.state(busy)
	b.call(sysGetpid)
	b.Mov(pid, asm.RAX)
	b.call(sysGettid)
	b.Mov(asm.RBX, asm.RAX)
	b.Lea(asm.R10, own.info())
	b.call(sysQueueSignal, pid, asm.RBX, signal, asm.R10)
	b.Do32(asm.Cmp, asm.RAX, asm.Imm(0))
	queued := b.Skip(asm.Equal)
	b.call(sysTkill, asm.RBX, signal)
	b.End(queued)
	b.Pop(asm.RAX)
	b.call(sysSigreturn)
}
