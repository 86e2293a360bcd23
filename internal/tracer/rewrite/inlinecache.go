package rewrite

import (
	"cmp"
	"slices"

	"github.com/pgogate/pgogate/internal/parallel"
	"github.com/pgogate/pgogate/internal/tracer/tally"
)

// A site is the copy of a branch whose target varies. With the target on the stack, it goes
// to a [lookup]. Once it has gone to one target often, it goes through an inline cache
// first, which tests for that target in half the time.
type site struct {
	cache  *Cache
	from   offset
	branch position // the jump to the lookup, or the call of it
	miss   position // where the last inline cache goes if it does not match
	last   position // the displacement with which it does
	ending ending
	cached []offset
}

// An ending is how a site goes to its target.
type ending uint8

const (
	byReturn ending = iota
	byLongReturn
	byCall
	byJump
)

// An inline cache takes room in the processor's caches, and delays the site's other targets.
const (
	hotCount  = 1024 // how many lookups earn one
	hotShare  = 50   // and what percentage of the site's
	maxCached = 3
)

// emitSite adds the way to a lookup. Unless that returns to the target, it leaves the target's copy on the stack.
func (u *unit) emitSite(in *inst, how ending) {
	a := &u.asm
	a.text("\x52\xba") // push %rdx; mov $tag, %edx
	tag := a.field(0)
	a.keepTogether(0, longJump)
	a.set(tag, u.newSite(site{cache: u.Cache, from: u.offset(in.addr), branch: a.here(), ending: how}))
	if how == byReturn {
		a.jump(jmp32, u.lookups[forReturn].start)
		return
	}
	a.jump(call32, u.lookups[forJump].start)
	u.markStack(8)
	a.text("\x5a") // pop %rdx
	u.markStack(0)
}

// A Sample is what a slab's nodes show of the sites that are in frequent use. It keeps its memory from use to use.
type Sample struct {
	layout  *CounterMap
	hot     []pair
	lookups []uint64 // by site
}

// Reset empties the sample, for the sites that exist now.
func (s *Sample) Reset(layout *CounterMap) {
	s.layout = layout
	s.hot = s.hot[:0]
	parallel.Zeroed(&s.lookups, len(layout.sites))
}

// Read looks through a slab's nodes. It may be called while the code is being copied.
func (s *Sample) Read(nodes []byte) {
	for p := range s.layout.pairs(nodes) {
		if p.site == 0 || int(p.site) >= len(s.lookups) || p.to > s.layout.outside {
			continue // it is new, or the program has written over its slab
		}
		s.lookups[p.site] += p.n
		if p.n >= hotCount {
			s.hot = append(s.hot, p)
		}
	}
	slices.SortFunc(s.hot, func(a, b pair) int { return cmp.Compare(b.n, a.n) })
}

// AddInlineCaches gives an inline cache to each target that takes much of its site's remaining lookups.
func (s *Sample) AddInlineCaches() {
	for _, p := range s.hot {
		site := &s.layout.sites[p.site]
		isDue := len(site.cached) < maxCached && 100*p.n >= hotShare*s.lookups[p.site]
		if isDue && !slices.Contains(site.cached, p.to) {
			site.cache.addInlineCache(site, p.site*tagFactor, p.to)
		}
		if slices.Contains(site.cached, p.to) {
			s.lookups[p.site] -= p.n
		}
	}
}

// addInlineCache adds an inline cache for a site's target, which may be the outside.
func (c *Cache) addInlineCache(s *site, tag uint32, to offset) {
	a := &c.asm
	s.cached = append(s.cached, to)
	start := a.here()
	previous := s.last
	c.mark(mark{kind: counted})
	if previous == 0 {
		a.text("\x50" + saveFlags) // push %rax
	}
	s.last = c.emitTest(to)
	c.emitMatch(s, to)
	if previous == 0 {
		c.emitMiss(s, tag)
	}
	a.bind(s.last, s.miss)
	c.flush()
	switch {
	case c.err != nil:
	case previous == 0:
		storeJump(c.copy, s.branch, start)
	default:
		redirect(c.copy, previous, start)
	}
}

// emitTest compares the target on the stack, and returns the displacement of the jump on a mismatch.
func (c *Cache) emitTest(to offset) position {
	a := &c.asm
	mismatch := byte(jne)
	a.text("\x48\x8d\x15") // lea to(%rip), %rdx
	c.emitDisplacement(c.address(to))
	if to == c.outside {
		a.text("\x48\x2b\x54\x24\x10\x48\xff\xca\x48\x81\xfa") // sub 16(%rsp), %rdx; dec %rdx; cmp $size, %rdx
		a.field(uint32(c.outside))
		mismatch = jb
	} else {
		a.text("\x48\x3b\x54\x24\x10") // cmp 16(%rsp), %rdx
	}
	a.keepTogether(2, 4)
	a.bytes(0x0f, mismatch+0x10)
	return a.field(0)
}

func (c *Cache) emitMatch(s *site, to offset) {
	a := &c.asm
	inside := to != c.outside
	direct := inside && (s.ending == byCall || s.ending == byJump)
	c.emitIncrement(edge{s.from, to, tally.Always})
	if !inside || c.flagsLive(c.address(to)) {
		a.text(restoreFlags)
	}
	if inside && !direct {
		a.text("\x48\x8d\x15") // lea copy(%rip), %rdx
		a.bind(a.field(0), c.lookUp(to))
		a.text("\x48\x89\x54\x24\x10") // mov %rdx, 16(%rsp)
	}
	a.text("\x58") // pop %rax
	switch {
	case s.ending == byReturn:
		a.bytes(0x5a, ret) // pop %rdx
	case !direct:
		a.jump(jmp32, s.branch+longJump)
	case s.ending == byCall:
		a.text("\x5a" + dropWord)
		a.jump(jmp32, c.lookUp(to))
	default:
		a.text("\x5a" + dropJumpTarget)
		a.jump(jmp32, c.lookUp(to))
	}
}

// emitMiss adds the way from a site's inline caches to the lookup.
func (c *Cache) emitMiss(s *site, tag uint32) {
	a := &c.asm
	c.mark(mark{kind: counted})
	s.miss = a.here()
	a.bytes(0xba) // mov $tag, %edx
	a.field(tag)
	if s.ending == byReturn {
		a.jump(jmp32, c.lookups[forReturn].saved)
		return
	}
	a.text(restoreFlags + "\x58") // pop %rax
	a.jump(call32, c.lookups[forJump].start)
	c.markStack(8)
	a.jump(jmp32, s.branch+longJump)
}
