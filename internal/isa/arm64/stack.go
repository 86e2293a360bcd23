package arm64

import "encoding/binary"

// StackAddress implements [isa.Arch], for an add to the stack pointer. An offset of over twelve
// bits takes a second add, to the result of the first.
func (Arch) StackAddress(code []byte) (offset int, ok bool) {
	const (
		framePointer = 29
		stackPointer = 31
	)
	first, ok := addImmediate(code)
	if !ok || first.from != stackPointer || first.to >= framePointer {
		return 0, false
	}
	if !first.shifted {
		return first.amount, true
	}
	// If a load or a store comes next, the first only helped to reach a distant slot.
	second, ok := addImmediate(code[4:])
	return first.amount + second.amount, ok && second.from == first.to
}

// An addition is a 64-bit add of a constant to a register.
type addition struct {
	from, to uint32
	amount   int
	shifted  bool // the constant is a multiple of 4096
}

func addImmediate(code []byte) (addition, bool) {
	if len(code) < 4 {
		return addition{}, false
	}
	word := binary.LittleEndian.Uint32(code)
	add := addition{from: word >> 5 & 31, to: word & 31, amount: int(word >> 10 & 0xfff), shifted: word>>22&1 == 1}
	if add.shifted {
		add.amount <<= 12
	}
	return add, word&0xff800000 == 0x91000000
}
