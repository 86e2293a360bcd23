package rewrite

import (
	"slices"

	"github.com/pgogate/pgogate/internal/tracer/tally"
)

// A source is the copy of a branch whose target varies. With the target on the stack,
// it pushes its number and goes to a [lookup]. When it has gone to one target often,
// the push gives way to a jump to guards, each of which tests for one target in a
// third of the time.
type source struct {
	from    offset
	push    position
	ending  ending
	guarded []offset
	miss    position // where the last guard goes if it does not match
	last    position // the displacement with which it does
}

// An ending is how a source goes to its target.
type ending uint8

const (
	byReturn ending = iota
	byLongReturn
	byCall
	byJump
)

const (
	// hot is how many lookups earn a guard. It costs a breakpoint, room in the instruction
	// cache, and time for every other target, so it pays only in the hottest loops.
	hot       = 1 << 18
	maxGuards = 3
	pushSize  = 5
)

// emitSource adds the way to a lookup.
func (u *unit) emitSource(in *inst, how ending) {
	u.asm.keepTogether(0, pushSize)
	number := u.newSource(source{from: offset(in.addr - u.Low), push: u.asm.here(), ending: how})
	u.asm.bytes(push32)
	u.asm.field(number)
	if how == byReturn {
		u.asm.jump(jmp32, u.lookups[forReturn].start)
	} else {
		u.asm.jump(call32, u.lookups[forJump].start)
	}
}

// guard adds a guard for a source's target, which may be the outside.
func (c *Code) guard(number uint32, to offset) {
	s, a := &c.sources[number], &c.asm
	if len(s.guarded) == maxGuards || slices.Contains(s.guarded, to) {
		return
	}
	s.guarded = append(s.guarded, to)
	first := s.miss == 0
	if first {
		s.miss = a.here()
		a.text(restoreFlags + "\x59\x58") // pop %rcx; pop %rax
		a.bytes(push32)
		a.field(number)
		a.jump(jmp32, s.push+pushSize)
	}
	start, previous := a.here(), s.last
	if first {
		a.text("\x50\x51" + saveFlags) // push %rax; push %rcx
	}
	s.last = c.emitTest(to)
	a.bind(s.last, s.miss)
	c.emitMatch(s, to)
	switch c.flush(); {
	case c.err != nil:
	case first:
		store(c.copy, s.push, le.AppendUint32([]byte{jmp32}, uint32(start-s.push-longJump)))
	default:
		redirect(c.copy, previous, start)
	}
}

// emitTest compares the target on the stack, and returns the displacement of the jump on a mismatch.
func (c *Code) emitTest(to offset) position {
	a, mismatch := &c.asm, byte(jne)
	a.text("\x48\x8d\x0d") // lea to(%rip), %rcx
	c.emitDisplacement(c.address(to))
	if to == c.outside {
		a.text("\x48\x2b\x4c\x24\x10\x48\xff\xc9\x48\x81\xf9") // sub 16(%rsp), %rcx; dec %rcx; cmp $size, %rcx
		a.field(uint32(c.outside))
		mismatch = jb
	} else {
		a.text("\x48\x3b\x4c\x24\x10") // cmp 16(%rsp), %rcx
	}
	a.keepTogether(2, 4)
	a.bytes(0x0f, mismatch+0x10)
	return a.field(0)
}

func (c *Code) emitMatch(s *source, to offset) {
	a, inside := &c.asm, to != c.outside
	c.emitIncrement(edge{s.from, to, tally.Always})
	if !inside || c.flagsLive(c.address(to)) {
		a.text(restoreFlags)
	}
	direct := inside && s.ending >= byCall
	if inside && !direct {
		a.text("\x48\x8d\x0d") // lea copy(%rip), %rcx
		a.bind(a.field(0), c.lookUp(to))
		a.text("\x48\x89\x4c\x24\x10") // mov %rcx, 16(%rsp)
	}
	a.text("\x59\x58") // pop %rcx; pop %rax
	switch {
	case s.ending == byReturn:
		a.bytes(0xc3) // ret
	case !direct:
		a.jump(jmp32, s.push+pushSize+longJump)
	case s.ending == byCall:
		a.text(dropWord)
		a.jump(jmp32, c.lookUp(to))
	default:
		a.text(dropLeap)
		a.jump(jmp32, c.lookUp(to))
	}
}
