package rewrite

import (
	"slices"

	"github.com/pgogate/pgogate/internal/tracer/tally"
)

// A site is the copy of a branch whose target varies. With the target on the stack,
// it pushes its number and goes to a [lookup]. When it has gone to one target often,
// the push gives way to a jump to inline caches, each of which tests for one target in a
// third of the time.
type site struct {
	from   offset
	push   position
	ending ending
	cached []offset
	miss   position // where the last inline cache goes if it does not match
	last   position // the displacement with which it does
}

// An ending is how a site goes to its target.
type ending uint8

const (
	byReturn ending = iota
	byLongReturn
	byCall
	byJump
)

const (
	// hot is how many lookups earn an inline cache. It costs a breakpoint, room in the instruction
	// cache, and time for every other target, so it pays only in the hottest loops.
	hot       = 1 << 18
	maxCached = 3
	pushSize  = 5
)

// emitSite adds the way to a lookup.
func (u *unit) emitSite(in *inst, how ending) {
	u.asm.keepTogether(0, pushSize)
	number := u.newSite(site{from: offset(in.addr - u.Low), push: u.asm.here(), ending: how})
	u.asm.bytes(push32)
	u.asm.field(number)
	if how == byReturn {
		u.asm.jump(jmp32, u.lookups[forReturn].start)
	} else {
		u.asm.jump(call32, u.lookups[forJump].start)
	}
}

// addInlineCache adds an inline cache for a site's target, which may be the outside.
func (c *Cache) addInlineCache(number uint32, to offset) {
	s := &c.sites[number]
	a := &c.asm
	if len(s.cached) == maxCached || slices.Contains(s.cached, to) {
		return
	}
	s.cached = append(s.cached, to)
	first := s.miss == 0
	if first {
		s.miss = a.here()
		a.text(restoreFlags + "\x59\x58") // pop %rcx; pop %rax
		a.bytes(push32)
		a.field(number)
		a.jump(jmp32, s.push+pushSize)
	}
	start := a.here()
	previous := s.last
	if first {
		a.text("\x50\x51" + saveFlags) // push %rax; push %rcx
	}
	s.last = c.emitTest(to)
	a.bind(s.last, s.miss)
	c.emitMatch(s, to)
	c.flush()
	switch {
	case c.err != nil:
	case first:
		store(c.copy, s.push, le.AppendUint32([]byte{jmp32}, uint32(start-s.push-longJump)))
	default:
		redirect(c.copy, previous, start)
	}
}

// emitTest compares the target on the stack, and returns the displacement of the jump on a mismatch.
func (c *Cache) emitTest(to offset) position {
	a := &c.asm
	mismatch := byte(jne)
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

func (c *Cache) emitMatch(s *site, to offset) {
	a := &c.asm
	inside := to != c.outside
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
		a.text(dropJumpTarget)
		a.jump(jmp32, c.lookUp(to))
	}
}
