// Package agent holds the code that the tracer puts into every process, and the memory that the two share.
//
// A traced thread runs translated copies of the program's code. The agent gets it from one copy to
// the next, asks the tracer for those that are missing, and stands between the program and the kernel:
// it sees each system call first, and shows each signal handler the state that the program would natively be in.
//
// The agent never uses the program's stack, and keeps a thread's state in a [Slab], at which GS points.
package agent

import (
	"unsafe"

	"github.com/pgogate/pgogate/internal/tracer/asm"
)

// An ID names an instruction of a binary that is counted, or one of the events below.
type ID uint32

// The IDs that name no instruction. All but the first are only ever the source of an edge.
const (
	Outside     ID = iota // any address in code that is not counted
	Ignored               // no edge at all, or one that is counted in another way
	Stopped               // a signal took the thread away from the target
	Resumed               // the kernel put the thread at the target
	Changed               // the bytes at the target are not those that were translated
	Unsupported           // the instruction at the target has no translation
	FirstID
)

const (
	// spread is 2⁶⁴ divided by the golden ratio, whose multiples lie further apart than any other number's.
	spread = 0x9e3779b97f4a7c15
	// gather is its inverse modulo 2³².
	gather = 0x9937733d
)

// Tag returns what a branch from id adds to its target's address to get the key of its edge.
func (id ID) Tag() uint64 { return uint64(id) * spread }

// Source returns the ID of the source of the edge to Target.
func (h *Header) Source() ID { return ID(h.Key-h.Target) * gather }

// GoOnAt has the thread go on at an address, along an edge from id.
func (h *Header) GoOnAt(target uint64, from ID) {
	h.Target = target
	h.Key = target + from.Tag()
}

// Reg returns where the program's value of a register is.
func (h *Header) Reg(r asm.Reg) *uint64 { return &h.Regs[r.Number()] }

// A Node counts one edge of a return or an indirect branch, and says where its target's translation is.
type Node struct {
	MinusKey uint64
	Count    uint64
	Dest     uint64
	Next     uint32 // the offset in the slab of the next node in the same bucket, or 0
	_        uint32 // so that no node lies in two lines of the processor's cache
}

// An Edge says what a node counts.
type Edge struct{ From, To ID }

// A Request is what a thread wants of the tracer while it holds signals back.
type Request uint32

// The requests.
const (
	CannotGo     Request = iota // to [Header.Target], for lack of a translation or of room in the slab
	WantsSyscall                // the watched one that [Header.Regs] describe
	SetsTrapFlag
	HasTooManyHandlers
)

// An Order is the tracer's answer to a [Request].
type Order uint32

// The orders. After the first two the thread reports back.
const (
	Call    Order = iota // make the system call in [Header.Args]
	Perform              // make the program's system call; a child starts with the slab at Args[0]
	Resume               // go on at [Header.Target]
	Pass                 // make the program's system call as if it were not watched
	Fault                // jump to [Header.Target] itself, where no code can run
	Move                 // take the slab at Args[0], and follow its order
)

// A Header is the start of a slab.
type Header struct {
	// Null is where an empty bucket leads. Its key is no edge's.
	Null Node
	// Regs and Flags hold the program's values while translated code or the agent needs the real ones.
	Regs  [16]uint64
	Flags uint64 // as [asm.Code.FlagsToAX] leaves them
	// Target is the address in the program at which the thread goes on, and Key that of the edge that leads there.
	Target, Key uint64
	// Dest is the address of translated code that is about to be jumped to.
	Dest uint64
	// Next is the address in the program at which the thread goes on after a system call.
	Next uint64
	// Calling is the system call that the thread is in, or [Resumed] if that is not counted, or 0.
	Calling ID
	// Pending is the offset in its text of an instruction that had no translation yet.
	Pending uint32
	// Used is the offset of the first free node, and LogAt that of the nodes for a signal.
	Used, LogAt uint32

	// These are addresses in the thread's process.
	Self, Control, Process uint64
	Park, Syscall          uint64 // routines of the agent
	Rseq                   uint64 // what the thread has registered with rseq(2), or its own Buffer

	Size     uint64 // of the slab with its counters
	Number   uint64 // the thread's bit in [Control.Bells]
	Thread   uint64 // the kernel's ID for it
	Released uint32 // the thread is to leave the translated code
	Native   uint32 // it has left it

	Request Request
	Order   Order
	Args    [7]uint64
	Result  uint64
	Mask    uint64 // of signals, as the program has it
	Buffer  [4]uint64

	// Asked changes with each request, and the tracer answers by copying it to Answered. An even
	// number wishes for a translation of Target. An odd one awaits an [Order].
	Asked, Answered uint32
	Sleeping        uint32 // the thread waits in the kernel for Answered to change
}

// A Slab is a thread's own memory, which the tracer maps too. The counters of direct branches follow it.
type Slab struct {
	Header
	_ [1024 - unsafe.Sizeof(Header{})]byte
	// Sequence describes to the kernel the restartable sequence that the thread is in, as a struct rseq_cs.
	Sequence [4]uint64
	_        [3072 - 32]byte
	// Buckets holds the offsets of nodes, by the low bits of their keys.
	Buckets [1 << 16]uint32
	Nodes   [1 << 16]Node
	Edges   [1 << 16]Edge
}

// Sizes and offsets in a slab.
const (
	SlabSize  = uint64(unsafe.Sizeof(Slab{}))
	NodeSize  = uint32(unsafe.Sizeof(Node{}))
	FirstNode = uint32(unsafe.Offsetof(Slab{}.Nodes))
	// NodesFull is where the tracer is asked to empty the nodes. The rest is for signals that come meanwhile.
	NodesFull = nodesEnd - 256*NodeSize
	nodesEnd  = uint32(unsafe.Offsetof(Slab{}.Edges))
)

// Control is what all threads of all processes share with the tracer.
type Control struct {
	// Tracer is a robust futex that the tracer's thread owns. [Gone] is set in it once nobody will answer.
	Tracer uint32
	// Asleep is 1 while the tracer waits in the kernel for Rung to change.
	Asleep, Rung uint32
	// Spins is how often a thread looks for an answer before it sleeps.
	Spins uint32
	// Patience is how long it sleeps before it looks whether the tracer is gone, as a struct timespec.
	Patience [2]uint64
	_        [4096 - 32]byte
	// Bells has a bit for each slab, which its thread sets when it asks.
	Bells [1 << 11]uint64
}

// Gone is the kernel's FUTEX_OWNER_DIED.
const Gone = 1 << 30

// ChunkSize is small enough that the code which never runs takes little room in an address map.
const (
	ChunkSize = 1 << chunkBits
	chunkBits = 5
)

// A Load is some code in a process, with its translation.
type Load struct {
	Start, Size    uint64 // of the program's code
	Code, CodeSize uint64 // of the translation
	// Map is the address of a uint32 for each [ChunkSize] bytes from Start on. That is the distance from Map to an
	// int32 for each of those bytes, or 0 if they have none. If positive, the int32 is a position in the translation.
	Map uint64
	// Marks is the address of a count, which so many [Mark] values follow in order.
	Marks uint64
	// ID is that of the byte at Start, or [Outside].
	ID uint64
	// Needs is the least [Header.Size] that has room for the code's counters.
	Needs uint64
}

// Process is private memory, which threads share and a forked child has a copy of.
type Process struct {
	// First and End are the addresses of the first load, and of the one after the last.
	First, End uint64
	// Caught has a bit for each signal that has had a handler.
	Caught uint64
	// Handlers are the program's, each of which the kernel knows as one of the agent's entries. An entry keeps its
	// meaning for ever, since a child of vfork shares this table with its parent, and not the kernel's.
	Handlers [256]uint64
	Loads    [1 << 12]Load
}

var (
	slab    Slab
	node    Node
	edge    Edge
	control Control
	load    Load
	process Process
)

func gs(offset uintptr) asm.Mem { return asm.Mem{GS: true, Disp: int32(offset)} }

func field(base asm.Reg, offset uintptr) asm.Mem { return asm.At(base, int32(offset)) }

func nodeField(at asm.Reg, offset uintptr) asm.Mem {
	return asm.Mem{GS: true, Base: at, Disp: int32(offset)}
}

// Saved returns where a register is kept.
func Saved(r asm.Reg) asm.Mem { return gs(unsafe.Offsetof(slab.Regs) + 8*uintptr(r.Number())) }

// Fields of the running thread's slab.
var (
	gsFlags    = gs(unsafe.Offsetof(slab.Flags))
	gsTarget   = gs(unsafe.Offsetof(slab.Target))
	gsKey      = gs(unsafe.Offsetof(slab.Key))
	gsDest     = gs(unsafe.Offsetof(slab.Dest))
	gsNext     = gs(unsafe.Offsetof(slab.Next))
	gsCalling  = gs(unsafe.Offsetof(slab.Calling))
	gsPending  = gs(unsafe.Offsetof(slab.Pending))
	gsUsed     = gs(unsafe.Offsetof(slab.Used))
	gsLogAt    = gs(unsafe.Offsetof(slab.LogAt))
	gsSelf     = gs(unsafe.Offsetof(slab.Self))
	gsControl  = gs(unsafe.Offsetof(slab.Control))
	gsProcess  = gs(unsafe.Offsetof(slab.Process))
	gsPark     = gs(unsafe.Offsetof(slab.Park))
	gsSyscall  = gs(unsafe.Offsetof(slab.Syscall))
	gsRseq     = gs(unsafe.Offsetof(slab.Rseq))
	gsSize     = gs(unsafe.Offsetof(slab.Size))
	gsNumber   = gs(unsafe.Offsetof(slab.Number))
	gsThread   = gs(unsafe.Offsetof(slab.Thread))
	gsReleased = gs(unsafe.Offsetof(slab.Released))
	gsNative   = gs(unsafe.Offsetof(slab.Native))
	gsRequest  = gs(unsafe.Offsetof(slab.Request))
	gsOrder    = gs(unsafe.Offsetof(slab.Order))
	gsArgs     = gs(unsafe.Offsetof(slab.Args))
	gsResult   = gs(unsafe.Offsetof(slab.Result))
	gsMask     = gs(unsafe.Offsetof(slab.Mask))
	gsBuffer   = gs(unsafe.Offsetof(slab.Buffer))
	gsAsked    = gs(unsafe.Offsetof(slab.Asked))
	gsAnswered = gs(unsafe.Offsetof(slab.Answered))
	gsSleeping = gs(unsafe.Offsetof(slab.Sleeping))
	gsSequence = gs(unsafe.Offsetof(slab.Sequence))
)

// word returns the i-th word of an array.
func word(array asm.Mem, i int) asm.Mem {
	array.Disp += 8 * int32(i)
	return array
}

// bucket returns the bucket whose number a register holds.
func bucket(number asm.Reg) asm.Mem {
	return asm.Mem{GS: true, Index: number, Scale: 4, Disp: int32(unsafe.Offsetof(slab.Buckets))}
}

// handler returns one of the handlers of the [Process] that a register points to.
func handler(of, number asm.Reg) asm.Mem {
	return asm.Mem{Base: of, Index: number, Scale: 8, Disp: int32(unsafe.Offsetof(process.Handlers))}
}
