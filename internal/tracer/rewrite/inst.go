package rewrite

import (
	"bytes"

	"github.com/pgogate/pgogate/internal/isa"
	"github.com/pgogate/pgogate/internal/isa/x86"
)

// An inst is an instruction of the program.
type inst struct {
	isa.Inst
	at    offset
	bytes []byte
}

// decode reads the instruction at the start of code, and reports whether it can be translated.
func (in *inst) decode(code []byte, at offset) bool {
	size := x86.Mode64.DecodeInto(&in.Inst, code)
	in.at = at
	in.bytes = code[:size]
	return size > 0 && (!suspect[code[0]] && !suspect[code[in.OpAt]] && in.OpAt < 2 && in.Kind <= isa.Trap || in.supported())
}

// suspect has the prefixes and opcodes that [inst.supported] must look at in an instruction that is no branch.
var suspect = [256]bool{prefixGS: true, escape: true, interrupt: true, moveToSegment: true}

func (in *inst) next() offset     { return in.at + offset(in.Len) }
func (in *inst) target() offset   { return in.next() + offset(in.Rel) }
func (in *inst) opcode() []byte   { return in.bytes[in.OpAt:] }
func (in *inst) prefixes() []byte { return in.bytes[:in.OpAt] }

// Opcodes and prefixes.
const (
	escape        = 0x0f
	prefixFS      = 0x64
	prefixGS      = 0x65
	prefix32      = 0x67 // makes an address 32 bits wide
	retImm        = 0xc2
	ret           = 0xc3
	xbegin        = 0xc7
	int3          = 0xcc
	interrupt     = 0xcd
	moveToSegment = 0x8e
	groupFive     = 0xff // has the indirect branches
)

func (in *inst) isSyscall() bool {
	return in.Len-in.OpAt == 2 && in.bytes[in.OpAt] == escape && in.bytes[in.OpAt+1] == 0x05
}

// stops reports whether the instruction always faults.
func (in *inst) stops() bool { return in.Kind == isa.Trap && in.opcode()[0] != int3 }

// supported is false for what uses GS, which is the tracer's, and for what leaves 64-bit code or its system calls.
func (in *inst) supported() bool {
	op := in.opcode()
	switch in.Kind {
	case isa.Nop:
		return true
	case isa.Return:
		return op[0] == ret || op[0] == retImm
	case isa.CondJump, isa.Jump, isa.Call:
		return in.RelAt != 0 && in.Len-in.RelAt != 2 && !x86.IsAPX(in.bytes, in.Inst)
	case isa.IndirectJump, isa.IndirectCall:
		const far = 1 << 3
		if op[0] != groupFive || op[1]&far != 0 {
			return false
		}
	}
	return (in.OpAt == 0 || bytes.IndexByte(in.prefixes(), prefixGS) < 0) && !touchesSystem(op)
}

func touchesSystem(op []byte) bool {
	switch op[0] {
	case interrupt:
		return op[1] == 0x80
	case moveToSegment:
		const gs = 5
		return op[1]>>3&7 == gs
	case escape:
		const sysenter, popGS, loadGS, rdgsbase, wrgsbase = 0x34, 0xa9, 0xb5, 0xc8, 0xd8
		return op[1] == sysenter || op[1] == popGS || op[1] == loadGS ||
			op[1] == 0xae && (op[2]&^7 == rdgsbase || op[2]&^7 == wrgsbase)
	}
	return false
}

// condition returns that of a conditional jump, unless it is loop, jrcxz or xbegin.
func (in *inst) condition() (code byte, ok bool) {
	switch op := in.opcode(); {
	case op[0] == escape:
		return op[1] & 15, true
	case op[0]&0xf0 == 0x70:
		return op[0] & 15, true
	}
	return 0, false
}
