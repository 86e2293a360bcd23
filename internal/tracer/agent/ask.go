package agent

import (
	"unsafe"

	"github.com/pgogate/pgogate/internal/tracer/asm"
)

// wish has the tracer translate Target. A signal may take the thread away meanwhile, so this costs no
// system call while the tracer is awake. It keeps RBX, R12 and R13.
func (b *builder) wish() {
	b.Mov32(asm.RAX, gsAsked)
	b.Do32(asm.Or, asm.RAX, asm.Imm(1))
	b.Inc(asm.RAX)
	b.Mov32(gsAsked, asm.RAX)
	b.await(&b.to.leave)
}

// await rings the thread's bell, and waits for the tracer's answer.
func (b *builder) await(gone *asm.Label) {
	const shared, spins = asm.RBP, asm.R14
	const futexWait, futexWake = asm.Imm(0), asm.Imm(1)
	var awake, look, sleep, answered asm.Label
	b.Mov(shared, gsControl)
	b.Mov(asm.RAX, gsNumber)
	b.SetBit(field(shared, unsafe.Offsetof(control.Bells)), asm.RAX)
	b.gotoIf32(field(shared, unsafe.Offsetof(control.Asleep)), asm.Equal, 0, &awake)
	b.Lea(asm.RDI, field(shared, unsafe.Offsetof(control.Rung)))
	b.Do32(asm.Add, asm.At(asm.RDI, 0), asm.Imm(1))
	b.call(sysFutex, asm.RDI, futexWake, asm.Imm(1))
	b.Bind(&awake)
	b.Mov32(spins, field(shared, unsafe.Offsetof(control.Spins)))

	b.Bind(&look)
	b.Mov32(asm.RDX, gsAnswered)
	b.Do32(asm.Cmp, asm.RDX, gsAsked)
	b.GotoIf(asm.Equal, &answered)
	b.Do(asm.Sub, spins, asm.Imm(1))
	b.GotoIf(asm.Greater.Not(), &sleep)
	b.Pause()
	b.Goto(&look)

	b.Bind(&sleep)
	b.Test32(field(shared, unsafe.Offsetof(control.Tracer)), Gone)
	b.GotoIf(asm.NotEqual, gone)
	b.Mov32(asm.RAX, asm.Imm(1))
	b.Swap32(gsSleeping, asm.RAX)
	b.addressOf(asm.RDI, gsAnswered)
	b.Lea(asm.R10, field(shared, unsafe.Offsetof(control.Patience)))
	b.call(sysFutex, asm.RDI, futexWait, asm.RDX, asm.R10)
	b.Mov32(gsSleeping, asm.Imm(0))
	b.Goto(&look)
	b.Bind(&answered)
}

func (b *builder) request(r Request) {
	b.Mov32(gsRequest, asm.Imm(r))
	b.Goto(&b.to.ask)
}

// holdSignals blocks the signals that have handlers. Blocking any other would change what the kernel
// does with it: one that it discards would be queued, and wake another thread.
func (b *builder) holdSignals() {
	const block = asm.Imm(0)
	b.Mov(asm.RSI, gsProcess)
	b.Lea(asm.RSI, field(asm.RSI, unsafe.Offsetof(process.Caught)))
	b.addressOf(asm.RDX, gsMask)
	b.call(sysSigprocmask, block, asm.RSI, asm.RDX, sigsetSize)
	b.state(busy)
}

func (b *builder) admitSignals() {
	const set = asm.Imm(2)
	b.state(busy)
	b.addressOf(asm.RSI, gsMask)
	b.call(sysSigprocmask, set, asm.RSI, asm.Imm(0), sigsetSize)
	b.state(parked)
}

// ask makes a request, and follows the tracer's orders until one lets the thread go on.
func (b *builder) ask() {
	var report, obey, gone asm.Label
	var orders [Move + 1]asm.Label
	b.Bind(&b.to.ask)
	b.state(parked)
	b.holdSignals()
	b.Bind(&report)
	b.Mov32(asm.RAX, gsAsked)
	b.Inc(asm.RAX)
	b.Do32(asm.Or, asm.RAX, asm.Imm(1))
	b.Mov32(gsAsked, asm.RAX)
	b.await(&gone)
	b.Bind(&obey)
	for order := range orders {
		b.gotoIf32(gsOrder, asm.Equal, asm.Imm(order), &orders[order])
	}
	b.Bind(&gone)
	b.Mov32(gsReleased, asm.Imm(1))
	b.Bind(&orders[Resume])
	b.Bind(&b.to.resume)
	b.admitSignals()
	b.Goto(&b.to.dispatch)

	b.Bind(&orders[Pass])
	b.admitSignals()
	b.Goto(&b.to.pass)

	b.Bind(&orders[Fault])
	b.admitSignals()
	b.Mov(asm.RAX, gsTarget)
	b.Mov(gsDest, asm.RAX)
	b.Goto(&b.to.leaving)

	b.state(busy)
	b.Bind(&orders[Call])
	for i, r := range Arguments {
		b.Mov(r, word(gsArgs, 1+i))
	}
	b.Mov(asm.RAX, gsArgs)
	b.Syscall()
	b.Mov(gsResult, asm.RAX)
	b.Goto(&report)

	b.Bind(&orders[Move])
	b.call(sysArchPrctl, setGS, gsArgs)
	b.Goto(&obey)

	b.Bind(&orders[Perform])
	b.perform(&report)
}

// perform makes the program's system call. A child that comes out of it must not touch its parent's slab.
func (b *builder) perform(report *asm.Label) {
	const childSlab = asm.RBX
	var parent asm.Label
	b.Mov(childSlab, gsArgs)
	b.restore(Arguments)
	b.Mov(asm.RAX, Saved(asm.RAX))
	b.Syscall()
	b.Do(asm.Cmp, asm.RAX, asm.Imm(0))
	b.GotoIf(asm.NotEqual, &parent)
	b.Do(asm.Cmp, childSlab, asm.Imm(0))
	b.GotoIf(asm.Equal, &parent)
	b.call(sysArchPrctl, setGS, childSlab)
	b.call(sysGettid)
	b.Mov(gsThread, asm.RAX)
	b.Mov(asm.RAX, asm.Imm(0))
	b.returnFromSyscall(Resumed)
	b.Goto(&b.to.resume)

	b.Bind(&parent)
	b.Mov(gsResult, asm.RAX)
	b.returnFromSyscall(Ignored)
	b.Goto(report)
}

// returnFromSyscall moves the saved state past the program's system call, whose result is in RAX.
func (b *builder) returnFromSyscall(from ID) {
	b.Mov(Saved(asm.RAX), asm.RAX)
	b.Mov32(gsCalling, asm.Imm(0))
	b.Mov(asm.RAX, gsNext)
	b.Mov(Saved(asm.RCX), asm.RAX)
	b.goOnAt(from)
}
