package agent

import (
	"slices"
	"sync"
	"unsafe"

	"github.com/pgogate/pgogate/internal/tracer/asm"
)

// An Image is the agent's code, which runs at any address.
type Image struct {
	Code  []byte
	Marks []Mark
	// Start is the position at which a new program begins, with its registers as they are and Target and Key set.
	Start int
	// Park and Syscall are the positions for the fields of [Header].
	Park, Syscall int
	// Instruction is the position of a system call instruction.
	Instruction int
}

// Build returns the image.
var Build = sync.OnceValue(func() *Image {
	var b builder
	b.park()
	b.dispatch()
	b.leave()
	b.syscall()
	b.sigaction()
	b.sigreturn()
	b.ask()
	b.signalEntry()
	b.image.Code = b.Bytes
	b.image.Marks = b.Marks
	return &b.image
})

// A builder writes the agent. Each of its routines may use any register but RSP, once the program's are saved.
type builder struct {
	Writer
	image Image
	// The routines jump to each other by these.
	to struct {
		landing, dispatch, leaving, leave asm.Label
		pass, sigaction, sigreturn        asm.Label
		ask, resume                       asm.Label
		entries                           asm.Label
	}
}

// general are the registers that the agent saves.
var general = []asm.Reg{
	asm.RCX, Link, Target, // those that are spilled
	asm.RAX, asm.RDX, asm.RBX, asm.RBP, asm.RSI, asm.RDI, asm.R8, asm.R9, asm.R12, asm.R13, asm.R14, asm.R15,
}

// park saves what translated code has not, and goes on to dispatch.
func (b *builder) park() {
	var keyIsSet asm.Label
	b.image.Start = b.Len()
	b.Bind(&b.to.landing)
	b.state(landing)
	b.Spill()
	b.Goto(&keyIsSet)

	b.image.Park = b.Len()
	b.state(keyed)
	b.Mov(gsKey, Target)
	b.Bind(&keyIsSet)
	b.state(parking)
	b.save(general[len(spilled):])
	b.state(savingFlags)
	b.FlagsToAX()
	b.Mov(gsFlags, asm.RAX)
}

func (b *builder) unpark() {
	b.Mov(asm.RAX, gsFlags)
	b.FlagsFromAX()
	b.restore(general)
}

// dispatch counts the edge to Target, gives it a node, and goes to the target's translation.
func (b *builder) dispatch() {
	const found, offset, from = asm.RBX, asm.R12, asm.R13
	var cannot, translated asm.Label
	b.Bind(&b.to.dispatch)
	b.state(parked)
	b.gotoIf32(gsReleased, asm.NotEqual, 0, &b.to.leave)
	b.source(from)
	b.gotoIf32(from, asm.Equal, asm.Imm(Changed), &cannot)
	b.gotoIf32(from, asm.Equal, asm.Imm(Unsupported), &cannot)
	b.gotoIf32(gsUsed, asm.AboveOrEqual, asm.Imm(NodesFull), &cannot)
	b.findLoad(found, offset, gsTarget, unsafe.Offsetof(load.Start), &cannot)
	b.Mov(asm.RAX, field(found, unsafe.Offsetof(load.Needs)))
	b.Do(asm.Cmp, asm.RAX, gsSize)
	b.GotoIf(asm.Above, &cannot)

	look := func() {
		b.Mov(asm.RAX, field(found, unsafe.Offsetof(load.Map)))
		b.Mov(asm.RCX, offset)
		b.Shr(asm.RCX, chunkBits)
		b.Mov32(asm.RCX, asm.Mem{Base: asm.RAX, Index: asm.RCX, Scale: 4})
		none := b.SkipIfRCXZero()
		b.Do(asm.Add, asm.RAX, asm.RCX)
		b.Mov(asm.RCX, offset)
		b.Do(asm.And, asm.RCX, asm.Imm(ChunkSize-1))
		b.Mov32(asm.RAX, asm.Mem{Base: asm.RAX, Index: asm.RCX, Scale: 4})
		b.gotoIf32(asm.RAX, asm.Greater, 0, &translated)
		b.End(none)
	}
	look()
	b.wish()
	look()
	b.Bind(&cannot)
	b.request(CannotGo)

	b.Bind(&translated)
	b.Do(asm.Add, asm.RAX, field(found, unsafe.Offsetof(load.Code)))
	b.Mov(gsDest, asm.RAX)
	b.gotoIf32(from, asm.Equal, asm.Imm(Ignored), &b.to.leaving)
	b.identify(offset, found)
	b.findNode(asm.RDX, from, offset)
	b.Inc(nodeField(asm.RDX, unsafe.Offsetof(node.Count)))

	b.Bind(&b.to.leaving)
	b.state(leaving)
	b.unpark()
	b.JumpVia(gsDest)
}

// source puts the ID of the edge's source in a register. It uses RAX.
func (b *builder) source(id asm.Reg) {
	b.Mov(id, gsKey)
	b.Do(asm.Sub, id, gsTarget)
	b.Mov(asm.RAX, asm.Imm(gather))
	b.Mul(id, asm.RAX)
	b.Mov32(id, id)
}

// identify turns an offset in a load into an ID. It uses RAX.
func (b *builder) identify(offset, of asm.Reg) {
	b.Mov(asm.RAX, field(of, unsafe.Offsetof(load.ID)))
	b.Do(asm.Cmp, asm.RAX, asm.Imm(Outside))
	outside := b.Skip(asm.Equal)
	b.Do(asm.Add, asm.RAX, offset)
	b.End(outside)
	b.Mov(offset, asm.RAX)
}

// findLoad finds the first load that has an address within a range, which is given as the offset of its start
// in a [Load], with its size in the next word. It uses RAX.
func (b *builder) findLoad(found, offset asm.Reg, address asm.Mem, start uintptr, missing *asm.Label) {
	const size = asm.Imm(unsafe.Sizeof(load))
	var next asm.Label
	b.Mov(asm.RAX, gsProcess)
	b.Mov(found, field(asm.RAX, unsafe.Offsetof(process.First)))
	b.Do(asm.Sub, found, size)
	b.Bind(&next)
	b.Do(asm.Add, found, size)
	b.Do(asm.Cmp, found, field(asm.RAX, unsafe.Offsetof(process.End)))
	b.GotoIf(asm.AboveOrEqual, missing)
	b.Mov(offset, address)
	b.Do(asm.Sub, offset, field(found, start))
	b.Do(asm.Cmp, offset, field(found, start+8))
	b.GotoIf(asm.AboveOrEqual, &next)
}

// findNode finds the node of Key, or makes one that leads to Dest. A signal may end this at any point,
// so a node is filled in before it is counted as used, and that before a bucket leads to it.
func (b *builder) findNode(at, from, to asm.Reg) {
	const minusKey, number = asm.RSI, asm.RDI
	var compare, done asm.Label
	b.Mov(minusKey, gsKey)
	b.Movzx16(number, minusKey)
	b.Neg(minusKey)
	b.Mov32(at, bucket(number))
	b.Bind(&compare)
	b.Do(asm.Cmp, minusKey, nodeField(at, unsafe.Offsetof(node.MinusKey)))
	b.GotoIf(asm.Equal, &done)
	b.Mov32(at, nodeField(at, unsafe.Offsetof(node.Next)))
	b.gotoIf32(at, asm.NotEqual, 0, &compare)

	b.Mov32(at, gsUsed)
	b.Mov(nodeField(at, unsafe.Offsetof(node.MinusKey)), minusKey)
	b.Mov(asm.RAX, gsDest)
	b.Mov(nodeField(at, unsafe.Offsetof(node.Dest)), asm.RAX)
	b.Mov32(asm.RAX, bucket(number))
	b.Mov32(nodeField(at, unsafe.Offsetof(node.Next)), asm.RAX)
	b.fillNode(at, from, to, 0)
	b.Do32(asm.Add, gsUsed, asm.Imm(NodeSize))
	b.Mov32(bucket(number), at)
	b.Bind(&done)
}

// fillNode sets what a node counts, and its count. It uses RAX.
func (b *builder) fillNode(at asm.Reg, from asm.Operand, to asm.Reg, count asm.Imm) {
	const shift = 2 // a node is four times as large as an edge
	const edges = uintptr(nodesEnd - FirstNode>>shift)
	b.Mov(asm.RAX, at)
	b.Shr(asm.RAX, shift)
	b.Mov32(nodeField(asm.RAX, edges+unsafe.Offsetof(edge.From)), from)
	b.Mov32(nodeField(asm.RAX, edges+unsafe.Offsetof(edge.To)), to)
	b.Mov(nodeField(at, unsafe.Offsetof(node.Count)), count)
}

// leave gives the kernel the program's own signal handlers, and jumps to the program's own code for good.
func (b *builder) leave() {
	const signal, shared = asm.RBX, asm.RBP
	var next, done asm.Label
	b.Bind(&b.to.leave)
	b.state(parked)
	b.Mov32(gsNative, asm.Imm(1))
	b.Mov(asm.RAX, gsTarget)
	b.Mov(gsDest, asm.RAX)
	b.Mov(shared, gsProcess)
	// Another thread may have done the work, and then forbidden these calls.
	b.Do(asm.Cmp, field(shared, unsafe.Offsetof(process.Caught)), asm.Imm(0))
	b.GotoIf(asm.Equal, &b.to.leaving)
	b.Mov(signal, asm.Imm(0))
	b.Bind(&next)
	b.Inc(signal)
	b.gotoIf32(signal, asm.Above, lastSignal, &done)
	b.addressOf(asm.R12, gsBuffer)
	b.call(sysSigaction, signal, asm.Imm(0), asm.R12, sigsetSize)
	b.hideEntry(asm.R12, &next)
	b.call(sysSigaction, signal, asm.R12, asm.Imm(0), sigsetSize)
	b.Goto(&next)
	b.Bind(&done)
	b.Mov(field(shared, unsafe.Offsetof(process.Caught)), asm.Imm(0))
	b.Goto(&b.to.leaving)
}

// gotoIf32 compares 32 bits with a constant, and jumps on a condition.
func (b *builder) gotoIf32(value asm.Operand, when asm.Cond, than asm.Imm, l *asm.Label) {
	b.Do32(asm.Cmp, value, than)
	b.GotoIf(when, l)
}

// addressOf puts the address of a field of the slab in a register.
func (b *builder) addressOf(to asm.Reg, f asm.Mem) {
	b.Mov(to, gsSelf)
	b.Lea(to, asm.At(to, f.Disp))
}

// goOnAt sets Target from RAX, with an edge from an event. It uses RCX, and leaves the flags alone.
func (b *builder) goOnAt(from ID) {
	b.Mov(gsTarget, asm.RAX)
	b.Mov(asm.RCX, asm.Imm(from.Tag()))
	b.Lea(asm.RAX, asm.Sum(asm.RAX, asm.RCX))
	b.Mov(gsKey, asm.RAX)
}

// Arguments are the registers that hold a system call's.
var Arguments = []asm.Reg{asm.RDI, asm.RSI, asm.RDX, asm.R10, asm.R8, asm.R9}

// call makes a system call of the agent's own. An argument that is a register must be its own, or none of [Arguments].
func (b *builder) call(number asm.Imm, args ...asm.Operand) {
	if !slices.ContainsFunc(Calls, func(call []uint64) bool { return call[0] == uint64(number) }) {
		panic("agent: a system call is missing from Calls")
	}
	for i, arg := range args {
		b.Mov(Arguments[i], arg)
	}
	b.Mov32(asm.RAX, number)
	b.Syscall()
}
