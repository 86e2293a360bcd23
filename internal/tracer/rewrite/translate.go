package rewrite

import (
	"cmp"
	"errors"
	"slices"
)

// A unit is code that is copied in one go: the blocks of a [region]. No thread can
// reach it before it is complete.
type unit struct {
	*Cache
	blocks       []block     // in the text's order
	links        []link      // jumps whose targets are yet to be filled in
	outOfLine    []outOfLine // code that goes after the blocks
	returns      []offset    // where another object may well return to
	resumes      []block     // where the processor expects calls to return to
	inPlaceCalls []inPlaceCall
	falls        bool // the last block runs on into the next
}

// reset empties the unit, and keeps its memory.
func (u *unit) reset(c *Cache) {
	u.Cache = c
	u.blocks = u.blocks[:0]
	u.links = u.links[:0]
	u.outOfLine = u.outOfLine[:0]
	u.returns = u.returns[:0]
	u.resumes = u.resumes[:0]
	u.inPlaceCalls = u.inPlaceCalls[:0]
	u.falls = false
}

// A block is a run of instructions that is entered at its start. Only conditional jumps and its last can leave it.
type block struct {
	from, to offset
	at       position
}

// A link is a displacement that is to lead to the copy of an address.
type link struct {
	field  position
	target uint64
	before position // how far before that: 0, or the size of its call thunk
}

// translate copies the instruction at an offset, and the code around it.
func (c *Cache) translate(at offset) {
	c.discover(at)
	u := &c.unit
	u.reset(c)
	for from, more := c.region.nextHead(c.region.from); more; {
		var next offset
		next, more = c.region.nextHead(from + 1)
		if !more {
			next = c.outside
		}
		u.emitBlock(from, next)
		from = next
	}
	for i := range u.outOfLine {
		if u.outOfLine[i].field != 0 {
			u.emitOutOfLine(&u.outOfLine[i])
		}
	}
	u.resolveLinks()
	c.flush()
	if c.err == nil {
		u.publish()
	}
}

// resolveLinks points each link at its target's copy, or at a stub that stands in for it.
func (u *unit) resolveLinks() {
	for _, l := range u.links {
		at := u.offset(l.target)
		if l.target-u.Low >= u.TextSize {
			u.relocate(l.field, l.field+4, l.target)
		} else if u.region.isHead(at) {
			u.asm.bind(l.field, u.region.target(at).copy-l.before)
		} else if copied := u.lookUp(at); copied != 0 {
			u.asm.bind(l.field, copied-l.before)
		} else {
			u.linkToStub(l)
		}
	}
}

// flush moves what has been assembled into the copy.
func (c *Cache) flush() {
	if uint64(c.asm.here()) > c.MailboxAt() {
		c.fail(errors.New("the copy of its code outgrew the room for it"))
		return
	}
	copy(c.copy[c.asm.base:], c.asm.code)
	c.asm.base = c.asm.here()
	c.asm.code = c.asm.code[:0]
}

// publish lets threads into the unit. The original goes first, so that whatever
// returns to it is noticed.
func (u *unit) publish() {
	u.reclaimBlocks()
	for _, l := range u.inPlaceCalls {
		u.writeInPlaceCall(l)
	}
	for _, b := range u.resumes {
		u.enter(b.from, b.at)
	}
	for _, b := range u.blocks {
		u.state[b.from] |= head
		u.enter(b.from, b.at)
		u.bypassStub(b)
	}
	u.returns = slices.DeleteFunc(u.returns, func(at offset) bool { return !u.copied(at) || u.trampolines[at] != 0 })
	for _, at := range u.returns {
		u.emitTrampoline(at)
	}
	u.flush()
	if u.err == nil {
		for _, at := range u.returns {
			u.patchEntry(at)
		}
	}
}

// reclaimBlocks overwrites the blocks' originals, those that adjoin in one go.
func (u *unit) reclaimBlocks() {
	var from, to offset
	for _, b := range u.blocks {
		if b.from != to {
			u.reclaim(from, to)
			from = b.from
		}
		to = b.to
	}
	u.reclaim(from, to)
}

// fail keeps the first reason why the program cannot go on.
func (c *Cache) fail(err error) { c.err = cmp.Or(c.err, err) }
