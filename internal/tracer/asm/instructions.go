package asm

import "encoding/binary"

// Mov copies a value. Only a register can take a constant that does not fit in 32 signed bits.
func (c *Code) Mov(to, from Operand) {
	reg, toReg := to.(Reg)
	value, isImm := from.(Imm)
	if toReg && isImm && value != Imm(int32(value)) {
		c.Raw(0x48|reg.Number()>>3, 0xb8|reg.Number()&7)
		c.Bytes = binary.LittleEndian.AppendUint64(c.Bytes, uint64(value))
		return
	}
	c.mov(wide, to, from)
}

// Mov32 copies 32 bits. It clears the upper half of a register.
func (c *Code) Mov32(to, from Operand) { c.mov(narrow, to, from) }

func (c *Code) mov(w width, to, from Operand) {
	switch from := from.(type) {
	case Imm:
		c.encode(w, 0, to, 0xc7)
		c.Uint32(uint32(from))
	case Reg:
		c.encode(w, from.Number(), to, 0x89)
	case Mem:
		c.encode(w, to.(Reg).Number(), from, 0x8b)
	}
}

// Movzx16 copies the low 16 bits of a value, and clears the others.
func (c *Code) Movzx16(to Reg, from Operand) { c.encode(narrow, to.Number(), from, 0x0f, 0xb7) }

// Lea computes an address. It leaves the flags alone.
func (c *Code) Lea(to Reg, from Mem) { c.encode(wide, to.Number(), from, 0x8d) }

// LeaAt computes the address of a position, which may lie outside of the code.
func (c *Code) LeaAt(to Reg, position int) {
	c.Raw(0x48|to.Number()>>3<<2, 0x8d, to.Number()&7<<3|5)
	c.Uint32(uint32(position - (c.Len() + 4)))
}

// An Op is an operation on two numbers, which sets the flags.
type Op byte

// The operations.
const (
	Add Op = 0
	Or  Op = 1
	And Op = 4
	Sub Op = 5
	Cmp Op = 7
)

// Do applies an operation.
func (c *Code) Do(op Op, to, from Operand) { c.do(wide, op, to, from) }

// Do32 applies an operation to 32 bits.
func (c *Code) Do32(op Op, to, from Operand) { c.do(narrow, op, to, from) }

func (c *Code) do(w width, op Op, to, from Operand) {
	switch from := from.(type) {
	case Imm:
		c.encode(w, byte(op), to, 0x81)
		c.Uint32(uint32(from))
	case Reg:
		c.encode(w, from.Number(), to, byte(op)<<3|1)
	case Mem:
		c.encode(w, to.(Reg).Number(), from, byte(op)<<3|3)
	}
}

// Inc adds one. It changes all flags but the carry.
func (c *Code) Inc(to Operand) { c.encode(wide, 0, to, 0xff) }

// Test32 sets the flags by some of a value's low 32 bits.
func (c *Code) Test32(value Operand, bits Imm) {
	c.encode(narrow, 0, value, 0xf7)
	c.Uint32(uint32(bits))
}

// Mul multiplies.
func (c *Code) Mul(to Reg, by Operand) { c.encode(wide, to.Number(), by, 0x0f, 0xaf) }

// Neg negates.
func (c *Code) Neg(to Reg) { c.encode(wide, 3, to, 0xf7) }

// Shl shifts left.
func (c *Code) Shl(to Reg, by byte) {
	c.encode(wide, 4, to, 0xc1)
	c.Raw(by)
}

// Shr shifts right, and fills with zeros.
func (c *Code) Shr(to Reg, by byte) {
	c.encode(wide, 5, to, 0xc1)
	c.Raw(by)
}

// SetBit atomically sets a bit of the bitmap that starts at an address.
func (c *Code) SetBit(bitmap Mem, bit Reg) {
	c.Raw(lock)
	c.encode(wide, bit.Number(), bitmap, 0x0f, 0xab)
}

// CompareAndSwap atomically stores a value if the memory equals RAX, and otherwise loads RAX.
func (c *Code) CompareAndSwap(to Mem, value Reg) {
	c.Raw(lock)
	c.encode(wide, value.Number(), to, 0x0f, 0xb1)
}

const lock = 0xf0

// Swap32 atomically exchanges 32 bits. No load or store passes it.
func (c *Code) Swap32(a Mem, b Reg) { c.encode(narrow, b.Number(), a, 0x87) }

// CRC adds eight bytes to a CRC-32C. It leaves the flags alone.
func (c *Code) CRC(sum Reg, data Mem) {
	c.Raw(0xf2)
	c.encode(wide, sum.Number(), data, 0x0f, 0x38, 0xf1)
}

// CRC8 adds one byte to a CRC-32C.
func (c *Code) CRC8(sum Reg, data Mem) {
	c.Raw(0xf2)
	c.encode(narrow, sum.Number(), data, 0x0f, 0x38, 0xf0)
}

// Pop takes a word off the stack.
func (c *Code) Pop(to Reg) {
	c.rex(to.Number() >> 3)
	c.Raw(0x58 | to.Number()&7)
}

// Ret returns, and drops so many more bytes from the stack.
func (c *Code) Ret(drop byte) { c.Raw(0xc2, drop, 0) }

// Syscall makes a system call, which overwrites RAX, RCX and R11.
func (c *Code) Syscall() { c.Raw(0x0f, 0x05) }

// Pause tells the processor that a loop is only waiting.
func (c *Code) Pause() { c.Raw(0xf3, 0x90) }

// FlagsToAX puts the overflow flag in AL, and the other arithmetic flags in AH.
func (c *Code) FlagsToAX() { c.Raw(0x9f, 0x0f, 0x90, 0xc0) } // lahf; seto al

// FlagsFromAX undoes [Code.FlagsToAX].
func (c *Code) FlagsFromAX() { c.Raw(0x04, 0x7f, 0x9e) } // add al, 127; sahf

// Nop appends one instruction of up to three bytes that does nothing.
func (c *Code) Nop(size int) {
	c.Bytes = append(c.Bytes, [...]string{"", "\x90", "\x66\x90", "\x0f\x1f\x00"}[size]...)
}
