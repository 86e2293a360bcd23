// Package arm64 reduces an AArch64 instruction to its effect on control flow.
//
// Every instruction has four bytes, and all that branch lie in one group of the encoding
// space. So the decoder needs no knowledge of SVE, SME or any later extension outside that
// group. This is the only package that imports arm64asm, which is the source of disassembly.
package arm64

import (
	"encoding/binary"

	"github.com/pgogate/pgogate/internal/isa"
)

// Arch is AArch64, as an [isa.Arch].
type Arch struct{}

const instLen = 4

// Name returns "aarch64".
func (Arch) Name() string { return "aarch64" }

// Family returns the name.
func (a Arch) Family() string { return a.Name() }

// Alignment returns 4.
func (Arch) Alignment() int { return instLen }

// IsDecision is true for every conditional jump.
func (Arch) IsDecision([]byte, isa.Inst) bool { return true }

// HasSkippablePrefix is false: there are no prefixes.
func (Arch) HasSkippablePrefix([]byte) bool { return false }

// A form is a set of encodings: those with word&mask == value.
type form struct {
	mask, value uint32
	kind        isa.Kind
	distance    field // of a direct branch, in instructions
}

// A field is a signed number within an instruction.
type field struct{ low, width uint }

func (f field) of(word uint32) int32 { return int32(word<<(32-f.low-f.width)) >> (32 - f.width) }

var (
	imm26 = field{0, 26}
	imm19 = field{5, 19}
	imm14 = field{5, 14}
	imm9  = field{5, 9}
)

// branchForms covers the group "branches, exception generating and system instructions"
// of the Arm manual. The first match counts, and what matches none is plain.
var branchForms = [...]form{
	{0xff000000, 0x54000000, isa.CondJump, imm19}, // b.cond, bc.cond
	{0xfc000000, 0x94000000, isa.Call, imm26},     // bl
	{0xfc000000, 0x14000000, isa.Jump, imm26},     // b
	{0x7e000000, 0x34000000, isa.CondJump, imm19}, // cbz, cbnz
	{0x7e000000, 0x36000000, isa.CondJump, imm14}, // tbz, tbnz
	{0x7e000000, 0x74000000, isa.CondJump, imm9},  // cbgt and the other compares and branches

	{mask: 0xffffffff, value: 0xd503201f, kind: isa.Nop},
	{mask: 0xfefff000, value: 0xd61f0000, kind: isa.IndirectJump}, // br, braa, brab, braaz, brabz
	{mask: 0xfefff000, value: 0xd63f0000, kind: isa.IndirectCall}, // blr, blraa, blrab, blraaz, blrabz
	{mask: 0xfffff000, value: 0xd65f0000, kind: isa.Return},       // ret, retaa, retab, retaasppcr, retabsppcr
	{mask: 0xffc0001f, value: 0x5500001f, kind: isa.Return},       // retaasppc, retabsppc
	{mask: 0xffdff000, value: 0xd69f0000, kind: isa.Return},       // eret, eretaa, eretab, drps
	{mask: 0xffe0001c, value: 0xd4000000, kind: isa.Plain},        // svc, hvc, smc
	{mask: 0xff000000, value: 0xd4000000, kind: isa.Trap},         // brk, hlt, and lld's filler
}

// DecodeInto implements [isa.Arch]. A word in a group that the architecture leaves
// unallocated is a trap, which is what running it does.
func (Arch) DecodeInto(in *isa.Inst, code []byte) int {
	if len(code) < instLen {
		*in = isa.Inst{}
		return 0
	}
	*in = isa.Inst{Len: instLen}
	word := binary.LittleEndian.Uint32(code)
	switch group := word >> 25 & 0xf; group {
	case 0b1010, 0b1011:
		decodeBranch(in, word)
	case 0b0001, 0b0011:
		in.Kind = isa.Trap
	case 0b0000:
		if isSME := word>>31 == 1; !isSME { // udf
			in.Kind = isa.Trap
		}
	}
	return instLen
}

func decodeBranch(in *isa.Inst, word uint32) {
	for i := range branchForms {
		f := &branchForms[i]
		if word&f.mask != f.value {
			continue
		}
		in.Kind = f.kind
		if f.kind.IsDirect() {
			// The encoding counts from the instruction's start, and Rel from its end.
			in.Rel = f.distance.of(word)*instLen - instLen
		}
		return
	}
}

// Literal implements [isa.LiteralLoader], for ldr and ldrsw.
func (Arch) Literal(code []byte) (distance, size int) {
	word := binary.LittleEndian.Uint32(code)
	if word&0x3b000000 != 0x18000000 {
		return 0, 0
	}
	sizes := [4]int{4, 8, 4, 0} // the last is a prefetch
	if isVector := word>>26&1 == 1; isVector {
		sizes = [4]int{4, 8, 16, 0}
	}
	return int(imm19.of(word)) * instLen, sizes[word>>30]
}

// MayCall is always true, since decoding is as fast as a search.
func (Arch) MayCall([]byte) bool { return true }

// IsSyscall implements [isa.Arch], for svc #0.
func (Arch) IsSyscall(code []byte) bool {
	return len(code) >= 4 && string(code[:4]) == "\x01\x00\x00\xd4"
}
