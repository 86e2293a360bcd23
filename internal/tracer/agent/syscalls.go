package agent

import (
	"unsafe"

	"github.com/pgogate/pgogate/internal/tracer/asm"
)

// Numbers of Linux on x86-64, which this package has on every system.
const (
	sysSigaction   = 13
	sysSigprocmask = 14
	sysSigreturn   = 15
	sysGetpid      = 39
	sysArchPrctl   = 158
	sysGettid      = 186
	sysTkill       = 200
	sysFutex       = 202
	sysQueueSignal = 297

	setGS      = asm.Imm(0x1001)
	sigsetSize = asm.Imm(8)
	lastSignal = 64
	efault     = -14
)

// Calls are the system calls that the agent makes without an order: each number, with the first arguments that never change.
var Calls = [][]uint64{
	{sysSigaction}, {sysSigprocmask, 0}, {sysSigprocmask, 2}, {sysSigreturn}, {sysGetpid}, {sysGettid}, {sysTkill}, {sysQueueSignal},
	{sysArchPrctl, uint64(setGS)}, {sysFutex, 0, 0}, {sysFutex, 0, 1},
}

// A watch has a system call go to the tracer: always, or if an argument has one of some bits.
type watch struct {
	number   asm.Imm
	argument asm.Reg
	bits     asm.Imm
}

const protExec, remapFixed = 4, 2

var watches = []watch{
	// These can put other code where some has been translated.
	{9, asm.RDX, protExec},    // mmap
	{10, asm.RDX, protExec},   // mprotect
	{329, asm.RDX, protExec},  // pkey_mprotect
	{25, asm.R10, remapFixed}, // mremap
	// These start a thread or a program.
	{number: 56},  // clone
	{number: 435}, // clone3
	{number: 57},  // fork
	{number: 58},  // vfork
	{number: 59},  // execve
	{number: 322}, // execveat
	// These can take away something that the tracer needs.
	{number: 101}, // ptrace
	{number: 151}, // mlockall
	{number: 157}, // prctl
	{number: 158}, // arch_prctl
	{number: 272}, // unshare
	{number: 308}, // setns
	{number: 317}, // seccomp
	{number: 334}, // rseq
}

// pointed are the calls that go to the tracer too if an argument is an address in the program's code.
var pointed = []watch{
	{number: 10, argument: asm.RDI}, // mprotect
	// These are how a program writes to its code through /proc/self/mem.
	{number: 8, argument: asm.RSI},   // lseek
	{number: 18, argument: asm.R10},  // pwrite64
	{number: 296, argument: asm.R10}, // pwritev
	{number: 328, argument: asm.R10}, // pwritev2
}

// syscall makes most of the program's system calls as they are, with nothing held back and nobody attached.
func (b *builder) syscall() {
	var watched asm.Label
	b.image.Syscall = b.Len()
	b.state(beforeSyscall)
	b.save(general)
	b.state(savingSyscall)
	b.FlagsToAX()
	b.Mov(gsFlags, asm.RAX)
	b.atSyscall()
	b.state(parked)
	b.gotoIf32(gsReleased, asm.NotEqual, 0, &b.to.leave)
	b.Mov32(asm.RAX, Saved(asm.RAX))
	b.gotoIf32(asm.RAX, asm.Equal, sysSigreturn, &b.to.sigreturn)
	b.gotoIf32(asm.RAX, asm.Equal, sysSigaction, &b.to.sigaction)
	for _, w := range watches {
		if w.bits == 0 {
			b.gotoIf32(asm.RAX, asm.Equal, w.number, &watched)
			continue
		}
		b.Do32(asm.Cmp, asm.RAX, w.number)
		other := b.Skip(asm.NotEqual)
		b.Test32(w.argument, w.bits)
		b.GotoIf(asm.NotEqual, &watched)
		b.End(other)
	}
	for _, w := range pointed {
		var other asm.Label
		b.gotoIf32(asm.RAX, asm.NotEqual, w.number, &other)
		b.findLoad(asm.RBX, asm.RCX, Saved(w.argument), unsafe.Offsetof(load.Start), &b.to.pass)
		b.Goto(&watched)
		b.Bind(&other)
	}

	b.Bind(&b.to.pass)
	b.unpark()
	b.state(beforeSyscall)
	b.image.Instruction = b.Len()
	b.Syscall()
	b.state(afterSyscall)
	b.Mov32(gsCalling, asm.Imm(0))
	b.Mov(asm.RCX, gsNext)
	b.JumpVia(gsDest)

	b.Bind(&watched)
	b.state(parked)
	b.request(WantsSyscall)
}

// atSyscall sets Target to the program's system call.
func (b *builder) atSyscall() {
	b.Mov(asm.RAX, gsNext)
	b.Lea(asm.RAX, asm.At(asm.RAX, -syscallSize))
	b.goOnAt(Ignored)
}

// sigaction gives the kernel one of the agent's entries in place of a handler, and tells the program of no such thing.
func (b *builder) sigaction() {
	const action, old, result = asm.R12, asm.R13, asm.R14
	const actionWords, sigIgn = 4, 1
	var install, done asm.Label
	b.Bind(&b.to.sigaction)
	b.state(parked)
	b.Mov(action, Saved(asm.RSI))
	b.Do(asm.Cmp, action, asm.Imm(0))
	b.GotoIf(asm.Equal, &install)
	// For a signal that does not exist, the kernel only says whether the action can be read.
	b.call(sysSigaction, asm.Imm(0), action, asm.Imm(0), sigsetSize)
	b.gotoIf32(asm.RAX, asm.Equal, efault, &b.to.pass)
	b.Do(asm.Cmp, asm.At(action, 0), asm.Imm(sigIgn))
	b.GotoIf(asm.BelowOrEqual, &install)
	for i := range actionWords {
		b.Mov(asm.RAX, word(asm.At(action, 0), i))
		b.Mov(word(gsBuffer, i), asm.RAX)
	}
	b.addressOf(action, gsBuffer)
	b.useEntry(action)

	b.Bind(&install)
	b.holdSignals()
	b.Mov(old, Saved(asm.RDX))
	b.call(sysSigaction, Saved(asm.RDI), action, old, Saved(asm.R10))
	b.Mov(result, asm.RAX)
	b.gotoIf32(result, asm.NotEqual, 0, &done)
	b.Do(asm.Cmp, old, asm.Imm(0))
	b.GotoIf(asm.Equal, &done)
	b.hideEntry(old, &done)
	b.Bind(&done)
	b.Mov(asm.RAX, result)
	b.returnFromSyscall(Ignored)
	b.Goto(&b.to.resume)
}

// useEntry replaces an action's handler with its entry, and notes that the signal is caught.
func (b *builder) useEntry(action asm.Reg) {
	const shared, number, wanted = asm.RBP, asm.RBX, asm.RSI
	var next, found asm.Label
	b.Mov(shared, gsProcess)
	b.Mov(asm.RAX, Saved(asm.RDI))
	b.Do32(asm.Sub, asm.RAX, asm.Imm(1))
	b.Do32(asm.And, asm.RAX, asm.Imm(lastSignal-1))
	b.SetBit(field(shared, unsafe.Offsetof(process.Caught)), asm.RAX)
	b.Mov(wanted, asm.At(action, 0))
	b.Mov(number, asm.Imm(0))
	b.Bind(&next)
	b.Mov(asm.RAX, asm.Imm(0))
	b.CompareAndSwap(handler(shared, number), wanted)
	b.Do(asm.Cmp, handler(shared, number), wanted)
	b.GotoIf(asm.Equal, &found)
	b.Inc(number)
	b.gotoIf32(number, asm.Below, asm.Imm(len(process.Handlers)), &next)
	b.request(HasTooManyHandlers)

	b.Bind(&found)
	b.Shl(number, entryShift)
	b.Refer(b.LeaLater(asm.RAX), &b.to.entries)
	b.Do(asm.Add, asm.RAX, number)
	b.Mov(asm.At(action, 0), asm.RAX)
}

// hideEntry replaces the entry in an action with its handler, or jumps if there is none. It uses RAX and RCX.
func (b *builder) hideEntry(action asm.Reg, none *asm.Label) {
	b.entryNumber(asm.At(action, 0), none)
	b.Mov(asm.RCX, gsProcess)
	b.Mov(asm.RAX, handler(asm.RCX, asm.RAX))
	b.Mov(asm.At(action, 0), asm.RAX)
}

// entryNumber puts in RAX the number of the entry that holds an address, or jumps if none does. It uses RCX.
func (b *builder) entryNumber(address asm.Mem, none *asm.Label) {
	b.Mov(asm.RAX, address)
	b.Refer(b.LeaLater(asm.RCX), &b.to.entries)
	b.Do(asm.Sub, asm.RAX, asm.RCX)
	b.Shr(asm.RAX, entryShift)
	b.Do(asm.Cmp, asm.RAX, asm.Imm(len(process.Handlers)))
	b.GotoIf(asm.AboveOrEqual, none)
}

// sigreturn has the kernel return to the agent, which goes on where the signal's frame says.
// The edge's source is the system call, which stands for a thread that stops there and is resumed at the target.
func (b *builder) sigreturn() {
	const trapFlag = 0x100
	var plain asm.Label
	frame := signalFrame{asm.RSP, -8} // the handler has returned, which took a word off the stack
	b.Bind(&b.to.sigreturn)
	b.state(parked)
	b.Test32(frame.flags(), trapFlag)
	b.GotoIf(asm.Equal, &plain)
	b.request(SetsTrapFlag)

	b.Bind(&plain)
	b.Mov(asm.RAX, gsTarget)
	b.Mov(gsDest, asm.RAX)
	b.Mov(asm.RAX, frame.rip())
	b.Mov(gsNext, asm.RAX)
	b.state(sigreturning)
	b.Mov(gsTarget, asm.RAX)
	b.Mov32(asm.RCX, gsCalling)
	b.Mov(asm.RDX, asm.Imm(ID(1).Tag()))
	b.Mul(asm.RCX, asm.RDX)
	b.Do(asm.Add, asm.RAX, asm.RCX)
	b.Mov(gsKey, asm.RAX)
	b.Mov32(gsCalling, asm.Imm(0))
	b.Refer(b.LeaLater(asm.RAX), &b.to.landing)
	b.Mov(frame.rip(), asm.RAX)
	b.call(sysSigreturn)
}
