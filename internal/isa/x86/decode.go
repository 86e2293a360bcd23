package x86

import (
	"encoding/binary"

	"github.com/pgogate/pgogate/internal/isa"
)

const (
	maxLen = 15
	// window is more than a decoder can read: the prefixes and the longest of every part.
	window = 64
	// rexW is the bit of a REX prefix that makes operands 64 bits wide.
	rexW = 8
)

// Decode decodes the instruction at the start of code. It fails for bytes that
// are no instruction, and for one that code holds only in part.
func Decode(code []byte, mode Mode) (in isa.Inst, ok bool) {
	ok = mode.DecodeInto(&in, code) > 0
	return in, ok
}

// DecodeInto implements [isa.Arch].
func (m Mode) DecodeInto(in *isa.Inst, code []byte) int { return m.decodeQuickly(in, code) }

// decodeSlowly is DecodeInto for any instruction.
func (m Mode) decodeSlowly(in *isa.Inst, code []byte) int {
	if len(code) < window {
		return m.decodeShort(in, code)
	}
	*in, _ = decodeFully((*[window]byte)(code), m == Mode64)
	return int(in.Len)
}

func (m Mode) decodeShort(in *isa.Inst, code []byte) int {
	var padded [window]byte
	copy(padded[:], code)
	if m.DecodeInto(in, padded[:]) > len(code) {
		*in = isa.Inst{}
	}
	return int(in.Len)
}

func decodeFully(code *[window]byte, long bool) (isa.Inst, bool) {
	d := decoder{code: code, long: long}
	if !d.operands(d.opcode()) || d.in.Len > maxLen {
		return isa.Inst{}, false
	}
	return d.in, true
}

// A decoder reads one instruction. in.Len is its position.
type decoder struct {
	code   *[window]byte
	in     isa.Inst
	long   bool // 64-bit mode
	data16 bool // prefix 66
	addr   bool // prefix 67
	rep    byte // prefix f2 or f3
	rex    byte
}

func (d *decoder) peek() byte { return d.code[d.in.Len%window] }

func (d *decoder) next() byte {
	b := d.peek()
	d.in.Len++
	return b
}

// opcode reads the prefixes and the opcode, sets the kind, and returns the shape.
func (d *decoder) opcode() byte {
	shapes := oneByte32
	if d.long {
		shapes = oneByte64
	}
	op := d.next()
	for ; shapes[op] == 'p' && d.in.Len <= maxLen; op = d.next() {
		d.prefix(op)
	}
	d.in.OpAt = d.in.Len - 1
	d.in.Kind = oneByteKinds[op]
	if op == 0x90 && (d.rep != 0 || d.rex&1 != 0) {
		d.in.Kind = isa.Plain // pause, or xchg with r8
	}
	if shapes[op] == '*' {
		return d.special(op)
	}
	return shapes[op]
}

func (d *decoder) prefix(b byte) {
	d.rex = 0 // counts only as the last prefix
	switch {
	case b&0xf0 == 0x40:
		d.rex = b
	case b == 0x66:
		d.data16 = true
	case b == 0x67:
		d.addr = true
	case b == 0xf2 || b == 0xf3:
		d.rep = b
	}
}

// special returns the shape of an escape, or of a group whose ModRM byte picks the instruction.
func (d *decoder) special(op byte) byte {
	modRM := d.peek()
	reg := modRM >> 3 & 7
	switch op {
	case 0x0f:
		return d.escaped()
	case rex2Escape:
		return d.rex2()
	case 0xc4, 0xc5, 0x62:
		if !d.long && modRM < 0xc0 {
			return 'm' // les, lds, bound
		}
		return d.vector(op)
	case 0x8f:
		if reg == 0 {
			return 'm' // pop
		}
		return d.vector(op)
	case 0xc6, 0xc7:
		return d.move(op, modRM)
	case 0xf6, 0xf7:
		if reg < 2 { // test
			return "BZ"[op&1]
		}
		return 'm'
	case 0xfe:
		return "mm!!!!!!"[reg]
	default: // ff
		d.in.Kind = [8]isa.Kind{2: isa.IndirectCall, 3: isa.IndirectCall, 4: isa.IndirectJump, 5: isa.IndirectJump}[reg]
		return "mmmmmmm!"[reg]
	}
}

// move tells the moves of an immediate from xabort and xbegin, which share their opcodes.
func (d *decoder) move(op, modRM byte) byte {
	switch {
	case modRM == 0xf8 && op == 0xc7:
		d.in.Len++
		d.in.Kind = isa.CondJump
		return 'J'
	case modRM == 0xf8 || modRM>>3&7 == 0:
		return "BZ"[op&1]
	}
	return '!'
}

// escaped reads the opcode that follows 0f.
func (d *decoder) escaped() byte {
	op := d.next()
	d.in.Kind = twoByteKinds[op]
	switch op {
	case 0x38:
		d.in.Len++
		return 'm'
	case 0x3a:
		d.in.Len++
		return 'B'
	case 0x78:
		if d.data16 || d.rep == 0xf2 {
			d.in.Len += 3 // extrq, insertq: two registers and two immediates
			return '.'
		}
		return 'm'
	}
	return twoByte[op]
}

// vector reads the rest of a VEX, EVEX or XOP prefix, and the opcode.
func (d *decoder) vector(escape byte) byte {
	opcodeMap := d.next() & 0x1f
	sizes := d.peek()
	switch escape {
	case 0xc5:
		opcodeMap = 1
	case 0x62:
		opcodeMap &= 7
		d.in.Len += 2
	default:
		d.in.Len++
	}
	isXOP := escape == 0x8f
	switch {
	case isXOP != (opcodeMap >= 8): // those maps are XOP's, and it has no others
		return '!'
	case d.data16, d.rep != 0, d.rex != 0: // the prefix stands for these
		return '!'
	case escape == 0x62 && opcodeMap == promotedMap && d.long:
		return d.promoted(sizes)
	}
	return vectorShape(opcodeMap, d.next())
}

// operands reads what follows the opcode.
func (d *decoder) operands(shape byte) bool {
	switch shape {
	case '.':
	case 'm':
		d.modRM()
	case 'B':
		d.modRM()
		d.in.Len++
	case 'Z':
		d.modRM()
		d.in.Len += d.immediate()
	case 'j':
		d.in.RelAt = d.in.Len
		d.in.Rel = int32(int8(d.next()))
	case 'J':
		// Padded TLS calls carry 66 with REX.W. A real 16-bit target is no compiler's work.
		d.rel32()
		return d.immediate() == 4
	case 'b', 'r':
		d.in.Len++
	case 'w':
		d.in.Len += 2
	case 'e':
		d.in.Len += 3
	case 'z':
		d.in.Len += d.immediate()
	case 'f':
		d.in.Len += d.immediate() + 2
	case 'v':
		d.in.Len += d.immediate()
		if d.rex&rexW != 0 {
			d.in.Len += 4
		}
	case 'a':
		d.in.Len += d.addressSize()
	default:
		return false
	}
	return true
}

func (d *decoder) immediate() uint8 {
	if d.data16 && d.rex&rexW == 0 {
		return 2
	}
	return 4
}

func (d *decoder) addressSize() uint8 {
	size := uint8(4)
	if d.long {
		size = 8
	}
	if d.addr {
		size /= 2
	}
	return size
}

func (d *decoder) rel32() {
	d.in.RelAt = d.in.Len
	d.in.Rel = int32(binary.LittleEndian.Uint32(d.code[d.in.Len:]))
	d.in.Len += 4
}

// modRM reads a ModRM byte with its SIB byte and displacement.
func (d *decoder) modRM() {
	b := d.next()
	mod := b >> 6
	rm := b & 7
	switch {
	case mod == 3:
	case d.addr && !d.long: // 16-bit addressing
		if mod == 0 && rm == 6 {
			mod = 2
		}
		d.in.Len += mod
	case mod == 0 && rm == 5 && d.long:
		d.rel32()
	default:
		if rm == 4 {
			rm = d.next() & 7 // the SIB byte's base
		}
		if mod == 1 {
			d.in.Len++
		} else if mod == 2 || rm == 5 {
			d.in.Len += 4
		}
	}
}
