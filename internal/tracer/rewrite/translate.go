package rewrite

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/pgogate/pgogate/internal/cfg"
	"github.com/pgogate/pgogate/internal/elfbin"
	"github.com/pgogate/pgogate/internal/x86"
)

// A unit is code that is copied in one go: a function, or one block. No thread can
// reach it before it is complete.
type unit struct {
	*Code
	blocks  []block        // in the text's order
	links   []link         // jumps whose targets are yet to be filled in
	asides  []aside        // code that goes after the blocks
	returns []offset       // where another object is likely to return to
	resumes []block        // where the processor expects calls to return to
	ahead   map[uint64]int // the latest aside that jumps forward to an address
	falls   bool           // the last block runs on into the next
}

// reset empties the unit, and keeps its memory.
func (u *unit) reset(c *Code) {
	*u = unit{
		Code: c, blocks: u.blocks[:0], links: u.links[:0], asides: u.asides[:0],
		returns: u.returns[:0], resumes: u.resumes[:0], ahead: map[uint64]int{},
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
	before position // how far before that: 0, or the size of its porch
}

// translate copies the instruction at an offset. The first time that an ordinary
// function is reached, all of it is copied. Elsewhere nothing tells code from data
// but that it runs, so only one block is.
func (c *Code) translate(at offset) {
	heads := []offset{at}
	if i := c.bin.FuncAt(c.address(at)); i >= 0 && !c.visited[i] {
		c.visited[i] = true
		heads = c.visit(&c.bin.Funcs[i], at)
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
	for _, a := range u.asides {
		if a.field != 0 {
			u.emitAside(&a)
		}
	}
	u.resolveLinks()
	if c.flush(); c.err == nil {
		u.publish()
	}
}

// visit prepares a function for its first use, at an offset, and returns the blocks to copy.
func (c *Code) visit(extent *elfbin.Func, at offset) []offset {
	sites, err := c.bin.CallSites(extent.Addr, extent.End())
	if err != nil {
		c.fail(fmt.Errorf("its landing pads are unknown: %w", err))
	}
	roots := []uint64{c.address(at), extent.Addr}
	for _, site := range sites {
		if pad, ok := c.offsetOf(site.Pad); ok && site.Pad != 0 {
			c.expect(pad)
			roots = append(roots, site.Pad)
		}
	}
	if !extent.PLT && !c.declared(extent.Addr) {
		return []offset{at}
	}
	c.retirePadding(extent.End())
	fn := cfg.Decode(c.bin, extent)
	if fn.Find(c.address(at)) < 0 || !c.ordinary(fn) {
		return []offset{at}
	}
	return c.reachable(fn, roots)
}

// ordinary reports whether a function shows no sign of holding data: no label, no
// reference to its inside, and no call that is only made for its return address.
func (c *Code) ordinary(fn *cfg.Func) bool {
	inside := func(addr uint64) bool { return addr > fn.Addr && addr < fn.End() }
	for _, label := range fn.Labels {
		if !c.entries.has(offset(fn.Addr-c.Low) + offset(label)) {
			return false
		}
	}
	for i, in := range fn.Insts {
		if (in.RIPRelative() || in.Kind == x86.Call) && inside(fn.Target(i)) || in.Kind == x86.Call && c.pops(fn.Target(i)) {
			return false
		}
		for b := fn.Bytes(i)[1:]; !c.bin.PIC && len(b) >= 4; b = b[1:] {
			if inside(uint64(le.Uint32(b))) {
				return false
			}
		}
	}
	return true
}

// reachable returns the starts of the blocks that the roots lead to, in order. An
// indirect jump can lead to any.
func (c *Code) reachable(fn *cfg.Func, roots []uint64) (heads []offset) {
	isHead := make([]bool, len(fn.Insts))
	var work []int
	add := func(i int) {
		if i >= 0 && i < len(isHead) && !isHead[i] {
			isHead[i], work = true, append(work, i)
		}
	}
	for _, root := range roots {
		add(fn.Find(root))
	}
	for _, label := range fn.Labels {
		add(fn.Find(fn.Addr + uint64(label)))
	}
	for _, i := range switchCases(fn) {
		add(i)
	}
	for len(work) > 0 {
		i := work[len(work)-1]
		work = work[:len(work)-1]
		for fn.Insts[i].Kind <= x86.Nop && i+1 < len(isHead) && !isHead[i+1] {
			i++
		}
		kind := fn.Insts[i].Kind
		if kind == x86.CondJump || kind == x86.Jump {
			add(fn.Find(fn.Target(i)))
		}
		if kind == x86.CondJump || kind.IsCall() {
			add(i + 1)
		}
	}
	for i, is := range isHead {
		if is {
			heads = append(heads, offset(fn.Address(i)-c.Low))
		}
	}
	return heads
}

// switchCases returns, for a function with an indirect jump, the instructions that
// nothing falls into.
func switchCases(fn *cfg.Func) (cases []int) {
	if !slices.ContainsFunc(fn.Insts, func(in cfg.Inst) bool { return in.Kind == x86.IndirectJump }) {
		return nil
	}
	cut := false
	for i, in := range fn.Insts {
		if in.Kind == x86.Nop {
			continue
		}
		if cut && in.Kind != x86.Trap {
			cases = append(cases, i)
		}
		cut = !in.Kind.FallsThrough() && !in.Kind.IsCall()
	}
	return cases
}

// resolveLinks points each link at its target's copy, or at a stub that stands in for it.
func (u *unit) resolveLinks() {
	for _, l := range u.links {
		at := offset(l.target - u.Low)
		i, here := slices.BinarySearchFunc(u.blocks, at, func(b block, at offset) int { return cmp.Compare(b.from, at) })
		switch {
		case l.target-u.Low >= u.TextSize:
			u.aim(l.field, l.field+4, l.target)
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

func (c *Code) stubFor(at offset) *stub {
	s := c.waiting[at]
	if s == nil {
		if c.hasPorch(at) {
			c.asm.text(porch)
		}
		s = &stub{at: c.asm.here()}
		c.waiting[at], c.stubs[s.at] = s, at
		c.state[at] |= awaited
		c.asm.bytes(int3)
	}
	return s
}

// flush moves what has been assembled into the copy.
func (c *Code) flush() {
	if uint64(c.asm.here()) > c.CopySize {
		c.fail(errors.New("the copy of its code outgrew the room for it"))
		return
	}
	copy(c.copy[c.asm.base:], c.asm.code)
	c.asm.base, c.asm.code = c.asm.here(), c.asm.code[:0]
}

// publish lets threads into the unit. The original goes first, so that whatever
// returns to it is noticed.
func (u *unit) publish() {
	for _, b := range u.blocks {
		u.retire(b.from, b.to)
	}
	for _, b := range u.resumes {
		u.enter(b)
	}
	for _, b := range u.blocks {
		u.state[b.from] |= head
		u.enter(b)
		if u.state[b.from]&awaited != 0 {
			for _, l := range u.waiting[b.from].users {
				redirect(u.copy, l.field, b.at-l.before)
			}
			delete(u.waiting, b.from)
		}
	}
	u.returns = slices.DeleteFunc(u.returns, func(at offset) bool { return !u.copied(at) || u.doors[at] != 0 })
	for _, at := range u.returns {
		u.emitDoor(at)
	}
	if u.flush(); u.err == nil {
		for _, at := range u.returns {
			u.open(at)
		}
	}
}

// enter adds a block to the directory, unless a call's return has its place already.
func (u *unit) enter(b block) {
	if u.lookUp(b.from) == 0 {
		store(u.copy, position(4*b.from), le.AppendUint32(make([]byte, 0, 4), uint32(b.at)))
	}
}

// fail keeps the first reason why the program cannot go on.
func (c *Code) fail(err error) { c.err = cmp.Or(c.err, err) }
