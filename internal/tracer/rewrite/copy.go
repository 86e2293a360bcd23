package rewrite

import (
	"math"
	"slices"

	"github.com/pgogate/pgogate/internal/tracer/agent"
	"github.com/pgogate/pgogate/internal/tracer/asm"
)

// address puts in a register the program's address at some distance from an offset.
func (w *writer) address(to asm.Reg, at offset, distance int32) {
	switch {
	case !w.place.Near():
		w.Mov(to, asm.Imm(w.absolute(at, distance)))
	case w.reaches(at, distance):
		w.LeaAt(to, w.relative(at, distance))
	default:
		w.LeaAt(to, w.relative(at, 0))
		w.Lea(to, asm.At(to, distance))
	}
}

func (w *writer) absolute(at offset, distance int32) int64 {
	return int64(w.place.Start) + int64(at) + int64(distance)
}

// relative returns an address in the program as a position.
func (w *writer) relative(at offset, distance int32) int {
	return int(int64(at) + int64(distance) - w.place.Distance)
}

// reaches reports whether the next instruction can name an address in the program with 32 bits.
func (w *writer) reaches(at offset, distance int32) bool {
	const longestInstruction = 16
	bits := w.absolute(at, distance)
	if w.place.Near() {
		bits = int64(w.relative(at, distance) - w.Len())
	}
	return bits > math.MinInt32+longestInstruction && bits <= math.MaxInt32
}

// copy writes an instruction that is no branch. It is told, and reports, whether the latest mark is
// [agent.Copied] and still fits.
func (w *writer) copy(in *inst, copying bool) bool {
	if in.RelAt != 0 && !w.reaches(in.next(), in.Rel) {
		w.copyWithBase(in)
		return false
	}
	if !copying {
		w.Mark(agent.Copied, in.at)
	}
	start := w.Len()
	w.Bytes = append(w.Bytes, in.bytes...)
	if in.RelAt == 0 {
		return true
	}
	field := start + int(in.RelAt)
	if w.place.Near() {
		le.PutUint32(w.Bytes[field:], uint32(w.relative(in.next(), in.Rel)-w.Len()))
		return true
	}
	// A program that is not position independent lies low enough for absolute addresses. So its
	// translation can be anywhere, and is not in the way of its heap.
	const hasSIB, noBaseOrIndex = 0x04, 0x25
	le.PutUint32(w.Bytes[field:], uint32(w.absolute(in.next(), in.Rel)))
	setOperand(w.Bytes[start:], in, hasSIB)
	w.Bytes = slices.Insert(w.Bytes, field, noBaseOrIndex)
	return false
}

// bases are registers that no instruction with a memory operand uses without naming them.
var bases = []struct {
	reg   asm.Reg
	saved agent.State
}{{asm.RSI, agent.SavedRSI}, {asm.RDI, agent.SavedRDI}, {asm.RBP, agent.SavedRBP}}

// copyWithBase writes an instruction whose operand is out of reach. A register stands in for RIP.
func (w *writer) copyWithBase(in *inst) {
	const longDisp = 0x80
	base := bases[0]
	for i := 1; in.mayName(base.reg); i++ {
		base = bases[i]
	}
	w.Mark(agent.Clean, in.at)
	w.Mov(agent.Saved(base.reg), base.reg)
	w.Mark(base.saved, in.at)
	w.address(base.reg, in.next(), 0)
	start := w.Len()
	w.Raw(in.bytes...)
	setOperand(w.Bytes[start:], in, longDisp|base.reg.Number())
	w.Mark(base.saved, in.next())
	w.Mov(base.reg, agent.Saved(base.reg))
}

// The middle field of a ModRM byte, and the bits of a REX prefix that extend a memory operand's registers.
const regField, rexIndexAndBase = 0x38, 0x03

// The first bytes of the prefixes that name a register of their own.
const vex2, vex3, xop, evex = 0xc5, 0xc4, 0x8f, 0x62

// longPrefix reports whether the instruction has a prefix whose second byte extends the memory operand's registers.
func (in *inst) longPrefix() bool {
	op := in.opcode()
	return op[0] == vex3 || op[0] == evex || op[0] == xop && op[1]&regField != 0
}

// mayName reports whether an instruction with a RIP-relative operand may have a register as another.
func (in *inst) mayName(r asm.Reg) bool {
	named := in.bytes[in.RelAt-1] >> 3 & 7
	second := named
	if op := in.opcode(); op[0] == vex2 {
		second = ^op[1] >> 3 & 7
	} else if in.longPrefix() {
		second = ^op[2] >> 3 & 7
	}
	return named == r.Number() || second == r.Number()
}

// setOperand gives the copy of an instruction with a RIP-relative operand another mode and base.
// It clears the bits that extend a base or an index, which meant nothing before.
func setOperand(code []byte, in *inst, modeAndBase byte) {
	const vexIndexAndBase = 0x60
	code[in.RelAt-1] = code[in.RelAt-1]&regField | modeAndBase
	if in.longPrefix() {
		code[in.OpAt+1] |= vexIndexAndBase // they are stored inverted
	} else if in.rex() != 0 {
		code[in.OpAt-1] &^= rexIndexAndBase
	}
}

// rex returns the instruction's REX prefix, or 0.
func (in *inst) rex() byte {
	if in.OpAt > 0 && in.bytes[in.OpAt-1]&0xf0 == 0x40 {
		return in.bytes[in.OpAt-1]
	}
	return 0
}
