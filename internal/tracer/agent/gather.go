package agent

import (
	"slices"

	"github.com/pgogate/pgogate/internal/tracer/asm"
)

// A gatherer says how to get the program's state into the slab from the frame of a signal that came in some [State].
type gatherer struct {
	// saved are the registers that are there already.
	saved []asm.Reg
	// place sets Target and Key, and corrects registers. It changes nothing that it reads in the frame.
	place func(*builder)
}

var gatherers = [states]gatherer{
	Copied: {place: func(b *builder) {
		b.Do(asm.Add, origin, beyondMark)
		b.atOrigin()
	}},
	Clean:      {place: (*builder).atOrigin},
	SavedRCX:   {[]asm.Reg{asm.RCX}, (*builder).atOrigin},
	Spilled:    {spilled, (*builder).atOrigin},
	SavedRBP:   {[]asm.Reg{asm.RBP}, (*builder).atOrigin},
	SavedRSI:   {[]asm.Reg{asm.RSI}, (*builder).atOrigin},
	SavedRDI:   {[]asm.Reg{asm.RDI}, (*builder).atOrigin},
	Sequencing: {sequencing, (*builder).atOrigin},
	BeforeCall: {place: func(b *builder) {
		b.fromStack(asm.R11, -16)
		b.atOrigin()
	}},
	InCall: {place: func(b *builder) {
		b.Do(asm.Sub, Saved(asm.RSP), asm.Imm(8))
		b.afterCall()
	}},
	AfterCall: {place: (*builder).afterCall},

	Branching: {spilled, (*builder).alongEdge},
	branchingCall: {spilled, func(b *builder) {
		b.toStack(current.reg(Link))
		b.alongEdge()
	}},
	returning: {[]asm.Reg{asm.RCX}, func(b *builder) {
		b.Mov(asm.RAX, Saved(asm.RSP))
		b.Mov(asm.RAX, asm.At(asm.RAX, 0))
		b.Do(asm.Add, Saved(asm.RSP), asm.Imm(8))
		b.withTag()
	}},
	keyed: {spilled, func(b *builder) {
		b.Mov(asm.RAX, current.reg(Target))
		b.Mov(gsKey, asm.RAX)
	}},
	keyedReturn: {spilled, func(b *builder) {
		b.atPopped()
		b.Mov(asm.RAX, current.reg(Target))
		b.Mov(gsKey, asm.RAX)
	}},
	parking:     {spilled, func(*builder) {}},
	savingFlags: {general, func(*builder) {}},
	parked:      {general, (*builder).flagsToFrame},
	landing:     {place: func(*builder) {}},

	pending:      {place: (*builder).atPending},
	pendingSaved: {spilled, (*builder).atPending},
	arrived:      {spilled, (*builder).atTarget},
	returned:     {spilled, (*builder).atPopped},
	arrivedByRet: {place: func(b *builder) {
		b.Do(asm.Add, Saved(asm.RSP), asm.Imm(16))
		b.atPopped()
	}},
	leaving: {general, func(b *builder) {
		b.flagsToFrame()
		b.atTarget()
	}},
	beforeSyscall: {place: (*builder).atSyscall},
	savingSyscall: {general, (*builder).atSyscall},
	afterSyscall: {place: func(b *builder) {
		b.Mov(asm.RAX, gsNext)
		b.Mov(Saved(asm.RCX), asm.RAX)
		b.goOnAt(Ignored)
	}},
	sigreturning: {general, func(b *builder) {
		b.flagsToFrame()
		b.Mov(asm.RAX, gsNext)
		b.Mov(asm.RCX, Saved(asm.RSP))
		b.Mov(signalFrame{asm.RCX, -8}.rip(), asm.RAX)
		b.Mov(asm.RAX, gsDest)
		b.goOnAt(Ignored)
	}},
}

func (b *builder) gather(g gatherer) {
	for _, r := range frameOrder {
		if !slices.Contains(g.saved, r) {
			b.Mov(asm.RAX, current.reg(r))
			b.Mov(Saved(r), asm.RAX)
		}
	}
	g.place(b)
}

// flagsToFrame undoes [asm.Code.FlagsToAX].
func (b *builder) flagsToFrame() {
	const inAH, overflowBit = 0xd5, 11
	b.Movzx16(asm.RAX, gsFlags)
	b.Mov(asm.RCX, asm.RAX)
	b.Shr(asm.RAX, 8)
	b.Do(asm.And, asm.RAX, asm.Imm(inAH))
	b.Do(asm.And, asm.RCX, asm.Imm(1))
	b.Shl(asm.RCX, overflowBit)
	b.Do(asm.Or, asm.RAX, asm.RCX)
	b.Do(asm.And, current.flags(), asm.Imm(^(inAH | 1<<overflowBit)))
	b.Do(asm.Or, current.flags(), asm.RAX)
}

func (b *builder) atOrigin() {
	b.Mov(asm.RAX, origin)
	b.goOnAt(Ignored)
}

func (b *builder) atPending() {
	b.Mov32(asm.RAX, gsPending)
	b.Do(asm.Add, origin, asm.RAX)
	b.atOrigin()
}

func (b *builder) atTarget() {
	b.Mov(asm.RAX, gsTarget)
	b.goOnAt(Ignored)
}

func (b *builder) atPopped() {
	b.Mov(asm.RAX, Saved(asm.RSP))
	b.Mov(asm.RAX, asm.At(asm.RAX, -8))
	b.goOnAt(Ignored)
}

func (b *builder) alongEdge() {
	b.Mov(asm.RAX, current.reg(Target))
	b.withTag()
}

// withTag sets Target from RAX, and Key by the tag in the frame.
func (b *builder) withTag() {
	b.Mov(gsTarget, asm.RAX)
	b.Do(asm.Add, asm.RAX, current.reg(asm.RCX))
	b.Mov(gsKey, asm.RAX)
}

func (b *builder) afterCall() {
	b.toStack(current.reg(asm.R11))
	b.fromStack(asm.R11, -8)
	b.atOrigin()
}

// toStack replaces the word on top of the program's stack.
func (b *builder) toStack(value asm.Mem) {
	b.Mov(asm.RAX, value)
	b.Mov(asm.RCX, Saved(asm.RSP))
	b.Mov(asm.At(asm.RCX, 0), asm.RAX)
}

// fromStack takes a register from the red zone, which the kernel keeps clear of a signal's frame.
func (b *builder) fromStack(r asm.Reg, disp int32) {
	b.Mov(asm.RAX, Saved(asm.RSP))
	b.Mov(asm.RAX, asm.At(asm.RAX, disp))
	b.Mov(Saved(r), asm.RAX)
}

// atInterruptedEntry sets Target to the handler that the frame's thread was on its way to.
func (b *builder) atInterruptedEntry() {
	var past, known asm.Label
	b.entryNumber(current.rip(), &past)
	b.Goto(&known)
	b.Bind(&past)
	b.Mov(asm.RAX, current.reg(entryNumber))
	b.Bind(&known)
	b.atHandler()
}
