// Package isa defines the neutral instruction: its length and its effect on control
// flow, which is all that the metrics need. Each package below it is the decoder of one
// architecture, and implements [Arch].
package isa

// An Arch decodes the instructions of one architecture.
type Arch interface {
	// Name returns the architecture's name, as in "x86_64".
	Name() string
	// Family returns the name that it shares with the architectures whose builds are alike
	// enough to pass each other's goldens, as in "x86".
	Family() string
	// Alignment returns the number that every instruction's address is a multiple of.
	Alignment() int
	// DecodeInto decodes the instruction at the start of code, and returns its length.
	// That is 0 for bytes that are no instruction, and for one that code holds only in
	// part. It fills in an Inst because returning one costs a sweep as much as decoding it.
	DecodeInto(in *Inst, code []byte) int
	// Disassemble returns the text of code, which holds exactly one instruction at address pc.
	Disassemble(code []byte, pc uint64) string
	// IsDecision reports whether the conditional jump at the start of code is one that a
	// compiler gives a probability.
	IsDecision(code []byte, in Inst) bool
	// HasSkippablePrefix reports whether a jump may go to the instruction's second byte.
	HasSkippablePrefix(code []byte) bool
	// MayCall is false only if code holds no direct call. It is much faster than decoding.
	MayCall(code []byte) bool
	// IsSyscall reports whether the instruction at the start of code is a system call.
	IsSyscall(code []byte) bool
	// StackAddress reports whether the instruction at the start of code takes the address of a
	// variable on the stack, and returns its distance from the stack pointer.
	StackAddress(code []byte) (offset int, ok bool)
}

// A LiteralLoader is an [Arch] whose instructions all have the size of its alignment, and
// whose functions may hold the constants that they load.
type LiteralLoader interface {
	// Literal returns the constant that the instruction at the start of code loads: its
	// distance from the instruction, and its size. The size is 0 for any other instruction.
	Literal(code []byte) (distance, size int)
}

// Decode decodes the instruction at the start of code, and reports whether there is one.
func Decode(arch Arch, code []byte) (in Inst, ok bool) {
	ok = arch.DecodeInto(&in, code) > 0
	return in, ok
}

// A Kind is an instruction's effect on control flow.
type Kind uint8

// The kinds. Those from CondJump on may go somewhere other than the next instruction.
const (
	Plain        Kind = iota // goes on to the next instruction
	Nop                      // padding
	Trap                     // does not go on, like ud2
	CondJump                 // to a fixed address, or on to the next instruction
	Jump                     // to a fixed address
	IndirectJump             // through a register or memory
	Call                     // of a fixed address
	IndirectCall             // through a register or memory
	Return
)

// IsBranch reports whether the kind is a jump, a call or a return.
func (k Kind) IsBranch() bool { return k >= CondJump }

// IsCall reports whether the kind is a call, direct or not.
func (k Kind) IsCall() bool { return k == Call || k == IndirectCall }

// IsDirect reports whether the kind is a branch with its target in the instruction.
func (k Kind) IsDirect() bool { return k == CondJump || k == Jump || k == Call }

// FallsThrough reports whether the next instruction can follow with no branch taken.
func (k Kind) FallsThrough() bool { return k <= Nop || k == CondJump }

// An Inst is a decoded instruction.
type Inst struct {
	// Rel is the distance from the instruction's end to its target, if the kind is
	// direct, and otherwise to its PC-relative operand, if RelAt is not 0.
	Rel   int32
	Len   uint8
	Kind  Kind
	OpAt  uint8 // index of the first byte after the prefixes
	RelAt uint8 // index of the bytes that hold Rel, or 0 if no whole bytes do
}

// TargetFrom returns where the instruction goes or refers to, if it lies at addr.
func (in Inst) TargetFrom(addr uint64) uint64 { return addr + uint64(in.Len) + uint64(in.Rel) }

// PCRelative reports whether the instruction has a PC-relative memory operand.
func (in Inst) PCRelative() bool { return in.RelAt != 0 && !in.Kind.IsDirect() }
