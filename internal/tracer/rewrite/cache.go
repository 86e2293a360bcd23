package rewrite

import (
	"math/bits"
	"slices"

	"github.com/pgogate/pgogate/internal/binary/elfbin"
	"github.com/pgogate/pgogate/internal/parallel"
)

// A position is a place in the copy.
type position uint32

// A Cache is a code cache: a binary's text with its copy. It depends only on the
// distance between the two, so any number of processes can run it while it grows. All
// addresses are link-time ones.
//
// The copy starts with the address map. Code follows it, and the mailbox comes last.
type Cache struct {
	*Plan
	// Place is the copy's address.
	Place uint64

	text, copy []byte
	state      []state // of each byte of the text
	visited    []bool  // by function
	asm        assembler
	region     region
	sweep      sweep
	unit       unit
	liveness   *liveness
	function   *elfbin.FuncExtent // that was looked up last
	lookups    [2]lookup
	request    position // the routine that uses the mailbox

	trampolines map[offset]position // the code that counts an arrival from outside
	jumps       map[offset]offset   // the jumps written into the text, and the trampoline that each serves
	inPlace     map[offset]position // the calls written into the text, and the jump that leads to each
	veneers     map[offset]position // kept for a thread that was on a veneer as it went
	tailCallers map[uint64]bool     // the functions for which another object has returned
	stubs       []stub
	stubUsers   []stubUser
	resumptions map[resumption]position
	resumed     map[offset]uint32 // the counter of the resumptions before each branch
	marks       []mark            // in the copy's order

	// What [Cache.Warnings] reports.
	unsure    map[offset]bool // addresses taken of what may be code or data
	unchanged map[offset]bool // instructions that could not be copied
	read      map[offset]bool // bytes of the text that instructions read
	uncounted map[offset]bool // restartable sequences with branches in them
	faulted   bool            // a signal handler has been shown an original address

	// MakesSyscalls says that the code copied so far has a system call instruction.
	MakesSyscalls bool

	err error
}

// mostAhead bounds the items that a list has room for at first. A run reaches little of a very large binary.
const mostAhead = 1 << 20

// NewCache fills text, which is to be mapped over the executable segments, and starts
// the copy, which is to be mapped at place. Both must be zero and of the plan's sizes.
func (p *Plan) NewCache(text, copied []byte, place uint64) (*Cache, error) {
	const bytesPerStub, bytesPerTrampoline = 512, 2048 // in a run that reaches a quarter of the code
	c := &Cache{
		Plan:        p,
		Place:       place,
		text:        text,
		copy:        copied,
		state:       make([]state, p.TextSize+1),
		visited:     make([]bool, len(p.bin.Funcs)),
		trampolines: make(map[offset]position, p.TextSize/bytesPerTrampoline),
		jumps:       make(map[offset]offset, p.TextSize/bytesPerTrampoline),
		inPlace:     map[offset]position{},
		tailCallers: map[uint64]bool{},
		veneers:     map[offset]position{},
		stubs:       make([]stub, 0, p.TextSize/bytesPerStub),
		stubUsers:   make([]stubUser, 0, 2*p.TextSize/bytesPerStub),
		liveness:    new(liveness),
		resumptions: map[resumption]position{},
		resumed:     map[offset]uint32{},
		marks:       make([]mark, 0, min(p.TextSize/16, mostAhead)),
		unsure:      map[offset]bool{},
		unchanged:   map[offset]bool{},
		read:        map[offset]bool{},
		uncounted:   map[offset]bool{},
	}
	c.CloseMailbox()
	c.fillText()
	c.protectSequences()
	for _, at := range p.untyped {
		c.unsure[at] = true
	}
	c.asm.base = p.addressMapSize()
	c.request = c.emitRequest()
	c.lookups = [2]lookup{c.emitLookup(forReturn), c.emitLookup(forJump)}
	c.flush()
	for _, fn := range p.plts {
		// Any slot of a PLT can stand for its function's address.
		if at, ok := p.offsetOf(fn.Addr); ok {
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

// Used returns how many bytes of the copy come before the code that is added next.
func (c *Cache) Used() uint64 { return uint64(c.asm.base) }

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
	for _, l := range c.lookups {
		if at == l.unknown {
			c.find(offset(rcx))
			return at + 1
		}
	}
	if m, _ := c.markAt(c.Place + uint64(at)); m.kind == heading {
		if s := c.stubFor(m.origin); s != nil && s.breakpoint == at {
			return c.find(m.origin)
		}
	}
	return 0
}

// SlabIsFull reports whether the breakpoint at addr says that a thread needs a larger slab: rsi
// holds an offset that is not below the one at [LimitAt]. The thread goes on after the breakpoint.
func (c *Cache) SlabIsFull(addr uint64) bool {
	return slices.ContainsFunc(c.lookups[:], func(l lookup) bool { return addr == c.Place+uint64(l.full) })
}

// ExpectStart prepares for the kernel to start a process at the entry point, which for a library is unusual.
func (c *Cache) ExpectStart() {
	if at, ok := c.offsetOf(c.bin.Entry); ok {
		c.expectArrival(at)
	}
}

// find returns the copy of the instruction at an offset, which is about to run.
func (c *Cache) find(at offset) position {
	c.state[at] |= start // to write before reading also spares a new page its second fault
	if !c.copied(at) && c.err == nil {
		c.translate(at)
	}
	return c.lookUp(at)
}

func (c *Cache) copied(at offset) bool { return c.state[at]&head != 0 }
