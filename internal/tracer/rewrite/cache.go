package rewrite

import (
	"cmp"
	"errors"
	"math/bits"
	"slices"

	"github.com/pgogate/pgogate/internal/parallel"
)

// A position is a place in the copy.
type position uint32

// A Cache is a code cache: a binary's text with its copy. It depends only on the
// distance between the two, so any number of processes can run it while it grows. All
// addresses are link-time ones.
//
// The copy starts with the address map, which has a position for each byte of the
// text, or 0. Code follows it.
type Cache struct {
	*Plan
	// Place is the copy's address.
	Place uint64

	text, copy []byte
	state      []state // of each byte of the text
	visited    []bool  // by function
	asm        assembler
	unit       unit
	lookups    [2]lookup

	trampolines map[offset]position // the code that counts an arrival from outside
	jumps       map[offset]offset   // the jumps written into the text, and the trampoline that each serves
	inPlace     map[offset]position // the calls written into the text, and the jump that leads to each
	veneers     map[offset]position // kept for a thread that was on a veneer as it went
	waiting     map[offset]*stub
	stubs       map[position]offset
	spans       []span     // in the copy's order
	stackJumps  []position // in order; see JumpsThroughStack

	unsure, unchanged, read map[offset]bool
	faulted                 bool
	err                     error
}

// A stub is a breakpoint that stands in for code which has not been copied yet.
type stub struct {
	at    position
	users []link
}

// A span is a run of instructions that were copied byte for byte.
type span struct {
	at     position
	origin offset
	size   uint32
}

// NewCache fills text, which is to be mapped over the executable segments, and starts
// the copy, which is to be mapped at place. Both must be zero and of the plan's sizes.
func (p *Plan) NewCache(text, copied []byte, place uint64) (*Cache, error) {
	c := &Cache{
		Plan: p, Place: place, text: text, copy: copied,
		state: make([]state, p.TextSize+1), visited: make([]bool, len(p.bin.Funcs)),
		trampolines: map[offset]position{}, jumps: map[offset]offset{}, veneers: map[offset]position{},
		inPlace: map[offset]position{}, waiting: map[offset]*stub{}, stubs: map[position]offset{},
		unsure: map[offset]bool{}, unchanged: map[offset]bool{}, read: map[offset]bool{},
	}
	c.fillText()
	for _, at := range p.untyped {
		c.unsure[at] = true
	}
	c.asm.base = position(4 * p.TextSize)
	c.lookups = [2]lookup{c.emitLookup(forReturn), c.emitLookup(forJump)}
	c.flush()
	for _, fn := range p.bin.Funcs {
		// Any slot of a PLT can stand for its function's address.
		if at, ok := p.offsetOf(fn.Addr); ok && fn.PLT {
			c.find(at)
		}
	}
	return c, c.err
}

// fillText writes the original code, with a breakpoint where each function starts.
func (c *Cache) fillText() {
	const chunk = 1 << 20
	for _, s := range c.Segments {
		chunks := slices.Collect(slices.Chunk(c.bin.Bytes(s.Vaddr, s.Filesz), chunk))
		parallel.For(len(chunks), func(i int) { copy(c.text[s.Vaddr-c.Low+uint64(i)*chunk:], chunks[i]) })
	}
	for i, word := range c.entries {
		for ; word != 0; word &= word - 1 {
			c.text[64*i+bits.TrailingZeros64(word)] = int3
		}
	}
}

// Holds reports whether addr is in the text or the copy.
func (c *Cache) Holds(addr uint64) bool { return addr-c.Low < c.TextSize || addr-c.Place < c.CopySize }

// Breakpoint handles a thread that has run into a breakpoint at addr, which the
// code holds, and returns where it is to go on. That is 0 if the breakpoint is the
// program's own. After an error the program cannot go on.
func (c *Cache) Breakpoint(addr, rcx uint64) (next uint64, err error) {
	var to position
	if addr-c.Low < c.TextSize {
		to = c.arrive(offset(addr - c.Low))
	} else {
		to = c.stopped(position(addr-c.Place), rcx)
	}
	if to == 0 {
		return 0, nil
	}
	return c.Place + uint64(to), c.err
}

func (c *Cache) stopped(at position, rcx uint64) position {
	if target, ok := c.stubs[at]; ok {
		return c.find(target)
	}
	for _, l := range c.lookups {
		switch at {
		case l.unknown:
			c.find(offset(rcx))
			return at + 1
		case l.hot:
			c.addInlineCache(uint32(rcx), offset(rcx>>32))
			return at + 1
		case l.full:
			c.fail(errors.New("its indirect branches have more targets than there is room to count"))
			return at + 1
		}
	}
	return 0
}

// JumpsThroughStack reports whether the instruction at addr jumps to the address stored
// [JumpTargetDepth] bytes below the stack pointer. A signal's frame would overwrite it, so
// the caller must make the jump for a thread before it lets a signal through.
func (c *Cache) JumpsThroughStack(addr uint64) bool {
	_, found := slices.BinarySearch(c.stackJumps, position(addr-c.Place))
	return found && addr-c.Place < c.CopySize
}

// Origin returns the original address of the instruction at addr in the copy, if
// the registers there are all as the program expects. A thread can be shown there
// to a signal handler: it meets a breakpoint if it goes on at that instruction, at
// the next, or at a system call before it that is restarted.
func (c *Cache) Origin(addr uint64) (origin uint64, ok bool) {
	at := position(addr - c.Place)
	i, _ := slices.BinarySearchFunc(c.spans, at+1, func(s span, at position) int { return cmp.Compare(s.at, at) })
	if addr-c.Place >= c.CopySize || i == 0 || uint32(at-c.spans[i-1].at) > c.spans[i-1].size {
		return 0, false
	}
	from := c.spans[i-1].origin + offset(at-c.spans[i-1].at)
	origin = c.address(from)
	c.faulted = true
	if _, ok := c.offsetOf(origin); !ok {
		return 0, false
	}
	c.pin(from)
	if string(c.bin.Bytes(origin-2, 2)) == "\x0f\x05" && c.state[from-2]&start != 0 {
		c.pin(from - 2)
	}
	if in, ok := c.decode(origin); ok && c.continues(&in) {
		c.expectArrival(from + offset(in.Len))
	}
	return origin, true
}

// lookUp returns the address map's entry for an offset.
func (c *Cache) lookUp(at offset) position { return position(le.Uint32(c.copy[4*at:])) }

// find returns the copy of the instruction at an offset, which is about to run.
func (c *Cache) find(at offset) position {
	if !c.copied(at) && c.err == nil {
		c.translate(at)
	}
	return c.lookUp(at)
}

func (c *Cache) copied(at offset) bool { return c.state[at]&head != 0 }
