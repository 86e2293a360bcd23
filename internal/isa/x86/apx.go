package x86

import "github.com/pgogate/pgogate/internal/isa"

// Intel APX adds sixteen registers, and two ways to name them: the REX2 prefix before an
// ordinary opcode, and map 4 of EVEX, which holds the ordinary arithmetic.

const (
	rex2Escape  = 0xd5
	promotedMap = 4
)

// IsAPX reports whether the 64-bit instruction at the start of code is in one of those
// encodings. Its OpAt points at the prefix, as it does for VEX.
func IsAPX(code []byte, in isa.Inst) bool {
	const evexEscape = 0x62
	op := code[in.OpAt:]
	return op[0] == rex2Escape || op[0] == evexEscape && op[1]&7 == promotedMap
}

// rex2 reads the rest of a REX2 prefix and the opcode, sets the kind, and returns the shape.
func (d *decoder) rex2() byte {
	const (
		twoByteMap = 0x80
		jmpabs     = 0xa1
		nop        = 0x90
	)
	if d.rex != 0 {
		return '!'
	}
	payload := d.next()
	d.rex = 0x40 | payload&0x0f
	op := d.next()
	row := op >> 4
	if payload&twoByteMap != 0 {
		if row == 0x3 || row == 0x8 { // the further escapes, and the conditional jumps
			return '!'
		}
		d.in.Len--
		return d.escaped()
	}
	switch {
	case op == jmpabs && payload&rexW == 0:
		d.in.Kind = isa.IndirectJump // like a far jump: the target is no offset in this binary
		d.in.Len += 8
		return '.'
	case row == 0x4, row == 0x7, row == 0xa, row == 0xe: // opcodes that name no register
		return '!'
	case op == 0x0f, op == 0x62, op == 0xc4, op == 0xc5, op == rex2Escape:
		return '!'
	case op != nop:
		d.in.Kind = oneByteKinds[op]
	}
	if oneByte64[op] == '*' {
		return d.special(op)
	}
	return oneByte64[op]
}

// promoted reads an opcode of EVEX map 4 and returns its shape. Sizes is the byte of the
// prefix that stands for REX.W and for the prefix 66.
func (d *decoder) promoted(sizes byte) byte {
	d.data16 = sizes&3 == 1
	if sizes&0x80 != 0 {
		d.rex = 0x40 | rexW
	}
	switch op := d.next(); op {
	case 0x24, 0x2c, 0x6b, 0x80, 0x83, 0xc0, 0xc1:
		return 'B'
	case 0x69, 0x81:
		return 'Z'
	case 0xf6, 0xf7:
		return d.special(op)
	}
	return 'm'
}
