package asm

import "encoding/binary"

// A Cond is the condition of a jump.
type Cond byte

// The conditions that the tracer's own code uses. Below and Above compare without a sign.
const (
	Below        Cond = 2
	AboveOrEqual Cond = 3
	Equal        Cond = 4
	NotEqual     Cond = 5
	BelowOrEqual Cond = 6
	Above        Cond = 7
	Greater      Cond = 15
	Always       Cond = 16
)

// Not returns the opposite condition.
func (c Cond) Not() Cond { return c ^ 1 }

// A Field is the position of an instruction's last four bytes, which hold a distance from its end.
type Field int

// Point makes a field lead to a position.
func (c *Code) Point(f Field, position int) {
	binary.LittleEndian.PutUint32(c.Bytes[f:], uint32(position-int(f)-4))
}

// Land makes a field lead to the next instruction.
func (c *Code) Land(f Field) { c.Point(f, c.Len()) }

func (c *Code) field() Field {
	c.Uint32(0)
	return Field(c.Len() - 4)
}

// Jump appends a jump whose target is still to be set.
func (c *Code) Jump(when Cond) Field {
	if when == Always {
		c.Raw(0xe9)
	} else {
		c.Raw(0x0f, 0x80|byte(when))
	}
	return c.field()
}

// Call appends a call whose target is still to be set.
func (c *Code) Call() Field {
	c.Raw(0xe8)
	return c.field()
}

// LeaLater computes the address of a position that is still to be set.
func (c *Code) LeaLater(to Reg) Field {
	c.LeaAt(to, 0)
	return Field(c.Len() - 4)
}

// JumpVia jumps to the address that an operand holds.
func (c *Code) JumpVia(target Operand) { c.encode(narrow, 4, target, 0xff) }

// A Skip is a jump forward by less than 128 bytes.
type Skip int

// SkipWith appends a jump that has a one-byte opcode and a one-byte distance.
func (c *Code) SkipWith(opcode byte) Skip {
	c.Raw(opcode, 0)
	return Skip(c.Len())
}

// Skip appends a short jump.
func (c *Code) Skip(when Cond) Skip {
	if when == Always {
		return c.SkipWith(0xeb)
	}
	return c.SkipWith(0x70 | byte(when))
}

// SkipIfRCXZero appends the one test that neither needs nor changes the flags.
func (c *Code) SkipIfRCXZero() Skip { return c.SkipWith(0xe3) }

// End makes a short jump lead to the next instruction.
func (c *Code) End(s Skip) {
	distance := c.Len() - int(s)
	if distance > 127 {
		panic("asm: a short jump does not reach")
	}
	c.Bytes[s-1] = byte(distance)
}

// A Label is a position that code may refer to before it is known. The zero value is ready for use.
type Label struct {
	position int
	bound    bool
	waiting  []Field
}

// Bind puts a label at the next instruction.
func (c *Code) Bind(l *Label) {
	l.position = c.Len()
	l.bound = true
	for _, f := range l.waiting {
		c.Land(f)
	}
}

// Refer makes a field lead to a label.
func (c *Code) Refer(f Field, l *Label) {
	if l.bound {
		c.Point(f, l.position)
	} else {
		l.waiting = append(l.waiting, f)
	}
}

// Goto jumps to a label.
func (c *Code) Goto(l *Label) { c.GotoIf(Always, l) }

// GotoIf jumps to a label on a condition.
func (c *Code) GotoIf(when Cond, l *Label) { c.Refer(c.Jump(when), l) }
