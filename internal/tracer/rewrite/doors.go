package rewrite

import (
	"github.com/pgogate/pgogate/internal/isa"
	"github.com/pgogate/pgogate/internal/tracer/tally"
)

// A state says what is known of a byte of the text.
type state uint8

const (
	overwritten state = 1 << iota // no longer the original byte
	spare                         // of an instruction that has been copied, or padding
	start                         // an instruction starts here
	head                          // the directory leads to its copy
	awaited                       // a stub stands in for its copy
	entrance                      // control may arrive here from outside, so no jump may cover it
	pinned                        // must stay a breakpoint
	occupied                      // part of a jump
)

const (
	shortJump = 2
	longJump  = 5
)

// retire overwrites instructions that have been copied, so that nothing can run
// them unnoticed.
func (c *Code) retire(from, to offset) {
	for at := from; at < to; at++ {
		if c.state[at]&occupied == 0 {
			c.text[at] = int3
		}
		c.state[at] |= overwritten | spare
	}
}

// retirePadding makes room for a door from the padding between two functions.
func (c *Code) retirePadding(end uint64) {
	const alignment = 16
	addr := end
	for addr%alignment != 0 {
		in, ok := c.decode(addr)
		at, inCode := c.offsetOf(addr)
		if !ok || !inCode || c.entries.has(at) || in.Kind != isa.Nop && in.bytes[0] != int3 {
			return
		}
		addr = in.end()
	}
	if next, ok := c.offsetOf(addr); ok && c.entries.has(next) {
		c.retire(offset(end-c.Low), next)
	}
}

// expect makes sure that an arrival from outside at an instruction is noticed.
func (c *Code) expect(at offset) {
	c.keepClear(at)
	if c.state[at]&occupied == 0 {
		c.text[at] = int3
	}
	c.state[at] |= overwritten
}

// keepClear makes sure that no jump covers a byte, other than its own door's.
func (c *Code) keepClear(at offset) {
	if c.state[at]&(occupied|entrance) == occupied {
		c.evict(at)
	}
	c.state[at] |= entrance
}

// pin puts a breakpoint at an instruction for good.
func (c *Code) pin(at offset) {
	if c.state[at]&occupied != 0 {
		c.evict(at)
	}
	c.expect(at)
	c.state[at] |= pinned
}

// evict turns the jump that covers a byte, and the door that it serves, back into breakpoints.
func (c *Code) evict(at offset) {
	for back := range min(longJump, at+1) {
		if field, ok := c.launched[at-back]; ok {
			redirect(c.copy, field, field+4)
			delete(c.launched, at-back)
			c.erase(at-back, longJump)
			return
		}
		if door, ok := c.jumps[at-back]; ok {
			if c.text[door] == jmp8 {
				island := door + shortJump + offset(int8(c.text[door+1]))
				c.erase(door, shortJump)
				c.erase(island, longJump)
				c.state[island] |= pinned
			} else {
				c.erase(door, longJump)
			}
			return
		}
	}
}

func (c *Code) erase(jump, size offset) {
	delete(c.jumps, jump)
	for at := jump; at < jump+size; at++ {
		c.text[at] = int3
		c.state[at] &^= occupied
	}
}

// arrive handles an arrival from outside at a breakpoint, and sees to it that the
// next one is faster.
func (c *Code) arrive(at offset) position {
	if door, ok := c.islands[at]; ok {
		return door
	}
	c.keepClear(at)
	c.find(at)
	if _, ok := c.doors[at]; !ok {
		c.emitDoor(at)
		c.flush()
	}
	if c.err == nil {
		c.open(at)
	}
	return c.doors[at]
}

func (c *Code) emitDoor(at offset) {
	c.doors[at] = c.asm.here()
	c.emitCount(edge{c.outside, at, tally.Always}, c.address(at))
	c.asm.jump(jmp32, c.lookUp(at))
}

// open replaces a door's breakpoint with a jump. Where that would cover another
// entrance, a short jump leads to an island nearby that holds the long one. With no
// room for either the breakpoint stays, which is slow but right.
func (c *Code) open(door offset) {
	if c.room(door, longJump) {
		c.writeJump(door, door)
		return
	}
	if !c.room(door, shortJump) {
		return
	}
	from := door + shortJump
	for island := max(from, 128+longJump) - 128; island < min(from+128, c.outside); island++ {
		if (island >= from || island+longJump <= door) && c.suitsIsland(island) {
			c.islands[island] = c.doors[door]
			c.writeJump(island, door)
			c.text[door+1] = byte(island - from)
			c.occupy(door, shortJump, door, jmp8)
			return
		}
	}
}

// room reports whether a jump of that size can go at an offset.
func (c *Code) room(at, size offset) bool {
	for i := at; i < at+size; i++ {
		if c.state[i]&(spare|pinned|occupied) != spare || i > at && c.isEntrance(i) {
			return false
		}
	}
	return true
}

func (c *Code) isEntrance(at offset) bool { return c.state[at]&entrance != 0 || c.entries.has(at) }

// suitsIsland wants a place inside an instruction, which no other arrival can be
// taken for, and that no other door needs.
func (c *Code) suitsIsland(at offset) bool {
	for back := range offset(longJump) {
		if c.isEntrance(at - back) {
			return false
		}
	}
	return c.state[at]&start == 0 && c.room(at, longJump)
}

func (c *Code) writeJump(at, door offset) {
	le.PutUint32(c.text[at+1:], uint32(c.Place+uint64(c.doors[door])-c.address(at+longJump)))
	c.occupy(at, longJump, door, jmp32)
}

// occupy completes a jump with its first byte. Until then a thread that comes by
// meets the breakpoint.
func (c *Code) occupy(at, size, door offset, opcode byte) {
	c.text[at], c.jumps[at] = opcode, door
	for i := range size {
		c.state[at+i] |= occupied
	}
}

// A launch makes a call of another object from the call's original place, since only
// then does the processor predict that object's return.
type launch struct {
	at     offset
	field  position // of the copy's jump to it
	callee position
}

// install writes a launch, unless that would leave no room for a door.
func (c *Code) install(l launch) {
	if !c.room(l.at, longJump) || c.isEntrance(l.at) || l.at == 0 || c.isEntrance(l.at-1) {
		return
	}
	le.PutUint32(c.text[l.at+1:], uint32(c.Place+uint64(l.callee)-c.address(l.at+longJump)))
	c.occupy(l.at, longJump, l.at, call32)
	c.launched[l.at] = l.field
	redirect(c.copy, l.field, position(c.address(l.at)-c.Place))
}
