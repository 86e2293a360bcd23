package rewrite

import (
	"slices"

	"github.com/pgogate/pgogate/internal/isa"
	"github.com/pgogate/pgogate/internal/tracer/agent"
	"github.com/pgogate/pgogate/internal/tracer/asm"
)

// A unit is the code that is translated at once: what an instruction leads to by jumps that stay close to it.
type unit struct {
	entry  offset
	wanted []wanted // the highest first
	placed []*int32 // the entries of the address map
	taken  []takenJump
	links  []link
	// relinks are the branches of earlier units that led to stubs.
	relinks []link
}

// How far a unit follows jumps from its entry. This takes in a loop or a choice whole. Following them 16 times
// as far halves the requests, but puts code that never runs among the rest, and so costs 5% more time on cc1 and LLVM.
const behind, ahead = 64, 256

// A wanted is the start of a run that is still to be translated.
type wanted struct {
	at    offset
	taken int // the index of the counted jump that leads there, or -1
}

// A takenJump is a conditional jump that goes to its target by way of a counter.
type takenJump struct {
	field    asm.Field // 0 once the counter is written
	from, to offset
}

// A link is a direct branch whose field is still to be set.
type link struct {
	field asm.Field
	to    offset
	call  bool
}

// Translate makes sure that the instruction at an offset has a translation. Threads may run the cache meanwhile.
func (c *Cache) Translate(at uint32) error {
	if c.overflow != nil || c.positions.get(at) > 0 {
		return c.overflow
	}
	u := &c.unit
	*u = unit{at, u.wanted[:0], u.placed[:0], u.taken[:0], u.links[:0], u.relinks[:0]}
	for c.Len()%16 != 0 {
		c.Raw(int3)
	}
	c.thunks[at] = c.thunk(at) // it may be a function's
	c.run(at)
	for len(u.wanted) > 0 && !c.positions.full {
		if next := u.takeLowest(); c.position(next.at) == 0 {
			if next.taken >= 0 {
				c.countTaken(&u.taken[next.taken])
			}
			c.run(next.at)
		}
	}
	for i := range u.taken {
		if jump := &u.taken[i]; jump.field != 0 {
			c.countTaken(jump)
			c.linkJump(asm.Always, jump.to)
		}
	}
	c.overflow = c.publish()
	return c.overflow
}

// want has the target of a jump translated too, if it is close.
func (c *Cache) want(at offset, taken int) {
	if u := &c.unit; at-(u.entry-behind) < behind+ahead && c.position(at) == 0 {
		i := len(u.wanted)
		for i > 0 && u.wanted[i-1].at <= at {
			i--
		}
		u.wanted = slices.Insert(u.wanted, i, wanted{at, taken})
	}
}

// takeLowest keeps the code in the compiler's order, so that what falls through there does so here.
func (u *unit) takeLowest() wanted {
	lowest := u.wanted[len(u.wanted)-1]
	u.wanted = u.wanted[:len(u.wanted)-1]
	return lowest
}

// run translates instructions until one does not go on, or has a translation already.
func (c *Cache) run(at offset) {
	var in inst
	copying := false
	for code := c.text.from(at); ; code = code[in.Len:] {
		if len(code) == 0 {
			c.leaveFor(at, agent.Unsupported)
			return
		}
		entry := c.positions.entry(at)
		if existing := positionIn(*entry); existing != 0 {
			// A return must come to this jump, since that is where the processor expects it.
			if in.Kind.IsCall() {
				c.placeHere(at, entry)
			}
			c.Mark(agent.Clean, at)
			c.Point(c.Jump(asm.Always), existing)
			return
		}
		c.placeHere(at, entry)
		if len(c.text.sequences) > 0 && c.sequence(at) {
			return
		}
		if !in.decode(code, at) {
			c.leaveFor(at, agent.Unsupported)
			return
		}
		at = in.next()
		if in.Kind == isa.Plain && !in.isSyscall() {
			copying = c.copy(&in, copying)
			continue
		}
		copying = false
		if !c.translate(&in) {
			return
		}
	}
}

// placeHere begins an instruction's translation.
func (c *Cache) placeHere(at offset, entry *int32) {
	u := &c.unit
	if *entry < 0 && *entry > unpublished {
		for i := c.stubOf(at).lastWaiter; i != 0; i = c.waiting[i-1].previous {
			u.relinks = append(u.relinks, link{asm.Field(c.waiting[i-1].field), at, c.waiting[i-1].call})
		}
	}
	*entry = unpublished - int32(c.Len())
	u.placed = append(u.placed, entry)
}

// linkJump writes a jump to an instruction's translation.
func (c *Cache) linkJump(when asm.Cond, to offset) {
	opcodeSize := 2
	if when == asm.Always {
		opcodeSize = 1
		c.Mark(agent.Clean, to)
	}
	if c.position(to) == 0 {
		c.patchable(opcodeSize)
	}
	c.unit.links = append(c.unit.links, link{field: c.Jump(when), to: to})
}

// publish sets the unit's branches, and only then lets threads in.
func (c *Cache) publish() error {
	u := &c.unit
	for _, l := range u.links {
		c.Point(l.field, c.destination(l))
	}
	for _, l := range u.relinks {
		c.destination(l)
	}
	if c.text.counting.full() {
		return ErrFull
	}
	if err := c.publishMarks(); err != nil {
		return err
	}
	for _, entry := range u.placed {
		*entry = int32(positionIn(*entry))
	}
	for _, l := range u.relinks {
		c.Point(l.field, c.destination(l))
	}
	return nil
}

// destination returns where a link leads for now, and writes the thunk or stub that this takes.
func (c *Cache) destination(l link) int {
	position := c.position(l.to)
	switch {
	case position == 0:
		return c.await(l)
	case !l.call:
		return position
	}
	thunk, ok := c.thunks[l.to]
	if !ok {
		thunk = c.thunk(l.to)
		c.thunks[l.to] = thunk
		c.Mark(agent.Clean, l.to)
		c.Point(c.Jump(asm.Always), position)
	}
	return thunk
}

// await returns the stub for a link, and has the link set again once its target is translated.
func (c *Cache) await(l link) int {
	s := c.stubOf(l.to)
	push(&c.waiting, waiter{int32(l.field), s.lastWaiter, l.call})
	s.lastWaiter = int32(len(c.waiting))
	if l.call && s.forCalls == 0 {
		s.forCalls = int32(c.thunk(l.to))
		s.forJumps = 0
	}
	if s.forJumps == 0 {
		s.forJumps = int32(c.Len())
		c.Stub(&c.routines, l.to)
	}
	if l.call {
		return int(s.forCalls)
	}
	return int(s.forJumps)
}
