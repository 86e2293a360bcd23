package rewrite

import (
	"cmp"
	"errors"
	"slices"
)

// A unit is code that is copied in one go: a function, or one block. No thread can
// reach it before it is complete.
type unit struct {
	*Cache
	blocks       []block        // in the text's order
	links        []link         // jumps whose targets are yet to be filled in
	outOfLine    []outOfLine    // code that goes after the blocks
	returns      []offset       // where another object is likely to return to
	resumes      []block        // where the processor expects calls to return to
	ahead        map[uint64]int // the latest outOfLine that jumps forward to an address
	inPlaceCalls []inPlaceCall
	falls        bool // the last block runs on into the next
}

// reset empties the unit, and keeps its memory.
func (u *unit) reset(c *Cache) {
	*u = unit{
		Cache: c, blocks: u.blocks[:0], links: u.links[:0], outOfLine: u.outOfLine[:0],
		returns: u.returns[:0], resumes: u.resumes[:0], inPlaceCalls: u.inPlaceCalls[:0], ahead: map[uint64]int{},
	}
}

// A block is a run of instructions that only its last can leave.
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

// translate copies the instruction at an offset. The first time that an ordinary
// function is reached, all of it is copied. Elsewhere nothing tells code from data
// but that it runs, so only one block is.
func (c *Cache) translate(at offset) {
	heads := []offset{at}
	if i := c.bin.FuncAt(c.address(at)); i >= 0 && !c.visited[i] {
		c.visited[i] = true
		heads = c.discover(&c.bin.Funcs[i], at)
	}
	u := &c.unit
	u.reset(c)
	for i, from := range heads {
		next := c.outside
		if i+1 < len(heads) {
			next = heads[i+1]
		}
		u.emitBlock(from, next)
	}
	for _, a := range u.outOfLine {
		if a.field != 0 {
			u.emitOutOfLine(&a)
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
		at := offset(l.target - u.Low)
		i, here := slices.BinarySearchFunc(u.blocks, at, func(b block, at offset) int { return cmp.Compare(b.from, at) })
		switch {
		case l.target-u.Low >= u.TextSize:
			u.relocate(l.field, l.field+4, l.target)
		case here:
			u.asm.bind(l.field, u.blocks[i].at-l.before)
		case u.copied(at):
			u.asm.bind(l.field, u.lookUp(at)-l.before)
		default:
			s := u.stubFor(at)
			s.users = append(s.users, l)
			u.asm.bind(l.field, s.at-l.before)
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
	for _, b := range u.blocks {
		u.reclaim(b.from, b.to)
	}
	for _, l := range u.inPlaceCalls {
		u.writeInPlaceCall(l)
	}
	for _, b := range u.resumes {
		u.enter(b)
	}
	for _, b := range u.blocks {
		u.state[b.from] |= head
		u.enter(b)
		if u.state[b.from]&stubbed != 0 {
			u.bypassStub(b)
		}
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

// enter adds a block to the address map, unless a call's return has its place already.
func (u *unit) enter(b block) {
	if u.lookUp(b.from) == 0 {
		store(u.copy, position(4*b.from), le.AppendUint32(make([]byte, 0, 4), uint32(b.at)))
	}
}

// fail keeps the first reason why the program cannot go on.
func (c *Cache) fail(err error) { c.err = cmp.Or(c.err, err) }
