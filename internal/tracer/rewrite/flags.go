package rewrite

import (
	"github.com/pgogate/pgogate/internal/isa"
	"github.com/pgogate/pgogate/internal/isa/x86"
)

// readsFlags reports whether the code at an offset may read a flag that counting changes
// before it sets them all. Counting uses inc, which leaves the carry flag alone.
// Only calls through a pointer or the PLT are trusted to follow the ABI, since
// assembly and outlined code do pass flags through calls and returns.
func (t *Text) readsFlags(at offset) bool {
	const lookAhead = 32
	var in inst
	for range lookAhead {
		if !in.decode(t.from(at), at) {
			return true
		}
		switch in.Kind {
		case isa.Plain, isa.Nop:
			if effect := flagEffect(in.opcode()); effect != ignores {
				return effect == reads
			}
			at = in.next()
		case isa.Jump, isa.Call:
			at = in.target()
			if *t.counting.callees.slot(at) == at+1 {
				return false
			}
		case isa.IndirectCall:
			return false
		case isa.IndirectJump:
			return !in.PCRelative()
		default:
			return true
		}
	}
	return true
}

// callees remembers some functions that do not read the flags, by their offsets plus one.
// Many calls share a target, whose bytes are in no cache.
type callees [1 << 12]offset

func (c *callees) slot(at offset) *offset { return &c[(at>>4^at>>16)%offset(len(c))] }

// calleeReadsFlags is [Text.readsFlags] for the target of a call.
func (t *Text) calleeReadsFlags(at offset) bool {
	slot := t.counting.callees.slot(at)
	if *slot != at+1 && !t.readsFlags(at) {
		*slot = at + 1
	}
	return *slot != at+1
}

// An effect is what an instruction does with the flags other than carry.
type effect uint8

const (
	ignores effect = iota // or sets only some, or only sometimes
	reads
	sets // all of them, if only to undefined values
)

// flagEffect takes an instruction that is no branch, from its opcode on. It knows
// every reader, and the common setters.
func flagEffect(op []byte) effect {
	switch b := op[0]; {
	case x86.IsAPX(op, isa.Inst{}): // may be a conditional move or comparison
		return reads
	case b == 0x0f:
		return escapedFlagEffect(op[1:])
	case b < 0x40 && b&7 < 6, // add, or, adc, sbb, and, sub, xor, cmp
		b >= 0x80 && b <= 0x85, b == 0xa8, b == 0xa9, // the same with an immediate, and test
		b == 0x69, b == 0x6b: // imul
		return sets
	case b == 0x9c, b == 0x9f, b == 0xcd, b == 0xf1, // pushf, lahf, int
		(b == 0xda || b == 0xdb) && op[1] >= 0xc0: // fcmov
		return reads
	case b == 0xf6 || b == 0xf7:
		return when(op[1]>>3&7 != 2, sets) // all but not
	case b == 0xfe || b == 0xff:
		return when(op[1]>>3&7 < 2, sets) // inc, dec
	case b == 0xc1:
		return when(op[1]>>3&7 >= 4 && op[len(op)-1]&31 != 0, sets) // a shift that moves
	}
	return ignores
}

func escapedFlagEffect(op []byte) effect {
	switch b := op[0]; {
	case b&0xf0 == 0x40, b&0xf0 == 0x90, b == 0x38 && op[1] == 0xf6: // cmov, set, adox
		return reads
	case b == 0x2e, b == 0x2f, b == 0xaf: // ucomis, comis, imul
		return sets
	}
	return ignores
}

func when(condition bool, e effect) effect {
	if condition {
		return e
	}
	return ignores
}
