// Package asm encodes the few x86-64 instructions that the tracer adds to a program.
//
// Operands stand in Intel's order, the destination first, and are 64 bits wide unless the
// method's name gives another width. An operand that an instruction cannot take is a panic.
package asm

import (
	"encoding/binary"
	"math/bits"
)

// A Reg is a general register. The zero value is none.
type Reg uint8

// The registers, in the order of their encoding.
const (
	RAX Reg = iota + 1
	RCX
	RDX
	RBX
	RSP
	RBP
	RSI
	RDI
	R8
	R9
	R10
	R11
	R12
	R13
	R14
	R15
)

// Number returns the register's number in an instruction.
func (r Reg) Number() byte { return byte(r - 1) }

// A Mem is the memory at Base + Index × Scale + Disp, in the GS segment if GS is set.
type Mem struct {
	Base, Index Reg
	Scale       uint8
	GS          bool
	Disp        int32
}

// At returns the memory at a distance from a register.
func At(base Reg, disp int32) Mem { return Mem{Base: base, Disp: disp} }

// Sum returns the memory at the sum of two registers.
func Sum(a, b Reg) Mem { return Mem{Base: a, Index: b, Scale: 1} }

// An Imm is a constant.
type Imm int64

// An Operand is a [Reg], a [Mem] or an [Imm].
type Operand interface{ isOperand() }

func (Reg) isOperand() {}
func (Mem) isOperand() {}
func (Imm) isOperand() {}

// Code is machine code that is being written. A position in it is an index of Bytes.
type Code struct {
	Bytes []byte
}

// Len returns the position of the next instruction.
func (c *Code) Len() int { return len(c.Bytes) }

// Raw appends bytes as they are.
func (c *Code) Raw(bytes ...byte) {
	for _, b := range bytes { //nolint:staticcheck // For so few, this is quicker than a call that copies.
		c.Bytes = append(c.Bytes, b)
	}
}

// Uint32 appends a number.
func (c *Code) Uint32(value uint32) { c.Bytes = binary.LittleEndian.AppendUint32(c.Bytes, value) }

// A width is what an operand's size adds to the REX prefix.
type width byte

const (
	narrow width = 0
	wide   width = 8
)

// encode appends an instruction with a ModRM byte, whose middle field is reg.
func (c *Code) encode(w width, reg byte, rm Operand, opcode ...byte) {
	rex := byte(w) | reg>>3<<2
	switch rm := rm.(type) {
	case Reg:
		c.rex(rex | rm.Number()>>3)
		c.Raw(opcode...)
		c.Raw(0xc0 | reg&7<<3 | rm.Number()&7)
	case Mem:
		if rm.GS {
			c.Raw(0x65)
		}
		if rm.Base >= R8 {
			rex |= 1
		}
		if rm.Index >= R8 {
			rex |= 2
		}
		c.rex(rex)
		c.Raw(opcode...)
		c.address(reg&7<<3, rm)
	default:
		panic("asm: a constant cannot stand here")
	}
}

func (c *Code) rex(bits byte) {
	if bits != 0 {
		c.Raw(0x40 | bits)
	}
}

// address appends the ModRM byte, the SIB byte and the displacement of a memory operand.
func (c *Code) address(reg byte, m Mem) {
	const hasSIB, noIndex, noBase = 4, 4 << 3, 5
	index := byte(noIndex)
	if m.Index != 0 {
		index = byte(bits.TrailingZeros8(m.Scale))<<6 | m.Index.Number()&7<<3
	}
	if m.Base == 0 {
		c.Raw(reg|hasSIB, index|noBase)
		c.Uint32(uint32(m.Disp))
		return
	}
	const noDisp, shortDisp, longDisp = 0x00, 0x40, 0x80
	base := m.Base.Number() & 7
	mode := byte(longDisp)
	if m.Disp == 0 && base != noBase {
		mode = noDisp
	} else if m.Disp == int32(int8(m.Disp)) {
		mode = shortDisp
	}
	if m.Index != 0 || base == hasSIB {
		c.Raw(mode|reg|hasSIB, index|base)
	} else {
		c.Raw(mode | reg | base)
	}
	switch mode {
	case shortDisp:
		c.Raw(byte(m.Disp))
	case longDisp:
		c.Uint32(uint32(m.Disp))
	}
}
