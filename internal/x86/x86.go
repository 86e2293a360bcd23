// Package x86 reduces an instruction to its length and its effect on control flow.
//
// [Decode] works from opcode tables, a dozen times faster than a full
// decoder, and so knows the length of any VEX, EVEX or XOP instruction without
// knowing what it does. This is the only package that imports x86asm, which is
// the source of operands and disassembly and which the tests hold the tables to.
package x86

// A Mode is the processor mode: 32 or 64 bits.
type Mode int

// The two modes.
const (
	Mode32 Mode = 32
	Mode64 Mode = 64
)

// A Kind is an instruction's effect on control flow.
type Kind uint8

// The kinds. Those from CondJump on may go somewhere other than the next instruction.
const (
	Plain        Kind = iota // goes on to the next instruction
	Nop                      // 90, 66 90 or 0f 1f: padding
	Trap                     // ud0, ud1, ud2, hlt or int3: does not go on
	CondJump                 // jcc, loop, jrcxz or xbegin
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
	// direct, and otherwise to its RIP-relative operand, if RelAt is not 0.
	Rel   int32
	Len   uint8
	Kind  Kind
	OpAt  uint8 // index of the first byte after the prefixes
	RelAt uint8 // index of the bytes that hold Rel, or 0
}

// TargetFrom returns where the instruction goes or refers to, if it lies at addr.
func (in Inst) TargetFrom(addr uint64) uint64 { return addr + uint64(in.Len) + uint64(in.Rel) }

// RIPRelative reports whether the instruction has a RIP-relative memory operand.
func (in Inst) RIPRelative() bool { return in.RelAt != 0 && !in.Kind.IsDirect() }
