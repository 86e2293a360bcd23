package rewrite

import (
	"github.com/pgogate/pgogate/internal/isa"
	"github.com/pgogate/pgogate/internal/tracer/tally"
)

// A state says what is known of a byte of the text.
type state = uint8

const (
	overwritten state = 1 << iota // no longer the original byte
	reclaimed                     // of an instruction that has been copied, or padding
	start                         // an instruction starts here
	head                          // the address map leads to its copy
	entryPoint                    // control may arrive here from outside, so no jump may cover it
	pinned                        // must stay a breakpoint
	occupied                      // part of a jump
)

const (
	shortJump = 2
	longJump  = 5
)

// reclaim overwrites instructions that have been copied, so that nothing can run
// them unnoticed.
func (c *Cache) reclaim(from, to offset) {
	const ones = 0x0101010101010101
	states := c.state[from:to]
	text := c.text[from:to]
	// Eight bytes at a time, as long as no jump lies there.
	for len(states) >= 8 && le.Uint64(states)&(ones*uint64(occupied)) == 0 {
		le.PutUint64(text, ones*int3)
		le.PutUint64(states, le.Uint64(states)|ones*uint64(overwritten|reclaimed))
		states = states[8:]
		text = text[8:]
	}
	for i := range states {
		if states[i]&occupied == 0 {
			text[i] = int3
		}
		states[i] |= overwritten | reclaimed
	}
}

// reclaimPadding makes room for a trampoline from the padding between two functions.
func (c *Cache) reclaimPadding(end uint64) {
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
		c.reclaim(offset(end-c.Low), next)
	}
}

// expectArrival makes sure that an arrival from outside at an instruction is noticed.
func (c *Cache) expectArrival(at offset) {
	c.keepClear(at)
	if c.state[at]&occupied == 0 {
		c.text[at] = int3
	}
	c.state[at] |= overwritten
}

// keepClear makes sure that no jump covers a byte, other than its own trampoline's.
func (c *Cache) keepClear(at offset) {
	if c.state[at]&(occupied|entryPoint) == occupied {
		c.evict(at)
	}
	c.state[at] |= entryPoint
}

// pin puts a breakpoint at an instruction for good.
func (c *Cache) pin(at offset) {
	if c.state[at]&occupied != 0 {
		c.evict(at)
	}
	c.expectArrival(at)
	c.state[at] |= pinned
}

// evict turns the jump that covers a byte, and the trampoline that it serves, back into breakpoints.
func (c *Cache) evict(at offset) {
	for back := range min(longJump, at+1) {
		if field, ok := c.inPlace[at-back]; ok {
			redirect(c.copy, field, field+4)
			delete(c.inPlace, at-back)
			c.erase(at-back, longJump)
			return
		}
		if entry, ok := c.jumps[at-back]; ok {
			if c.text[entry] == jmp8 {
				veneer := entry + shortJump + offset(int8(c.text[entry+1]))
				c.erase(entry, shortJump)
				c.erase(veneer, longJump)
				c.state[veneer] |= pinned
			} else {
				c.erase(entry, longJump)
			}
			return
		}
	}
}

func (c *Cache) erase(jump, size offset) {
	delete(c.jumps, jump)
	for at := jump; at < jump+size; at++ {
		c.text[at] = int3
		c.state[at] &^= occupied
	}
}

// arrive handles an arrival from outside at a breakpoint, and sees to it that the
// next one is faster.
func (c *Cache) arrive(at offset) position {
	if entry, ok := c.veneers[at]; ok {
		return entry
	}
	c.keepClear(at)
	c.find(at)
	c.noteReturnFromOutside(at)
	if _, ok := c.trampolines[at]; !ok {
		c.emitTrampoline(at)
		c.flush()
	}
	if c.err == nil {
		c.patchEntry(at)
	}
	return c.trampolines[at]
}

// noteReturnFromOutside learns from an arrival just after a direct call that the callee ends in a jump to
// another object, as operator delete does. Calls of it that are copied later get their trampolines at once.
func (c *Cache) noteReturnFromOutside(at offset) {
	if at < longJump || c.state[at-longJump]&start == 0 {
		return
	}
	call, ok := c.decode(c.address(at - longJump))
	if ok && call.Kind == isa.Call && call.Len == longJump {
		c.tailCallers[call.target()] = true
	}
}

func (c *Cache) emitTrampoline(at offset) {
	c.trampolines[at] = c.asm.here()
	c.mark(mark{kind: counted})
	c.emitCount(edge{c.outside, at, tally.Always}, c.address(at))
	c.asm.jump(jmp32, c.lookUp(at))
}

// patchEntry replaces a trampoline's breakpoint with a jump. Where that would cover another
// entry point, a short jump leads to a veneer nearby that holds the long one. With no
// room for either the breakpoint stays, which is slow but right.
func (c *Cache) patchEntry(entry offset) {
	if c.hasRoom(entry, longJump) {
		c.writeJump(entry, entry)
		return
	}
	if !c.hasRoom(entry, shortJump) {
		return
	}
	from := entry + shortJump
	for veneer := max(from, 128+longJump) - 128; veneer < min(from+128, c.outside); veneer++ {
		if (veneer >= from || veneer+longJump <= entry) && c.suitsVeneer(veneer) {
			c.veneers[veneer] = c.trampolines[entry]
			c.writeJump(veneer, entry)
			c.text[entry+1] = byte(veneer - from)
			c.occupy(entry, shortJump, entry, jmp8)
			return
		}
	}
}

// hasRoom reports whether a jump of that size can go at an offset.
func (c *Cache) hasRoom(at, size offset) bool {
	for i := at; i < at+size; i++ {
		if c.state[i]&(reclaimed|pinned|occupied) != reclaimed || i > at && c.isEntryPoint(i) {
			return false
		}
	}
	return true
}

func (c *Cache) isEntryPoint(at offset) bool { return c.state[at]&entryPoint != 0 || c.entries.has(at) }

// suitsVeneer wants a place inside an instruction, which no other arrival can be
// taken for, and that no other trampoline needs.
func (c *Cache) suitsVeneer(at offset) bool {
	for back := range offset(longJump) {
		if c.isEntryPoint(at - back) {
			return false
		}
	}
	return c.state[at]&start == 0 && c.hasRoom(at, longJump)
}

func (c *Cache) writeJump(at, entry offset) {
	le.PutUint32(c.text[at+1:], uint32(c.Place+uint64(c.trampolines[entry])-c.address(at+longJump)))
	c.occupy(at, longJump, entry, jmp32)
}

// occupy completes a jump with its first byte. Until then a thread that comes by
// meets the breakpoint.
func (c *Cache) occupy(at, size, entry offset, opcode byte) {
	c.text[at] = opcode
	c.jumps[at] = entry
	for i := range size {
		c.state[at+i] |= occupied
	}
}

// An inPlaceCall makes a call of another object from the call's original place, since only
// then does the processor predict that object's return.
type inPlaceCall struct {
	at     offset
	field  position // of the copy's jump to it
	callee position
}

// writeInPlaceCall writes an in-place call, unless that would leave no room for a trampoline.
func (c *Cache) writeInPlaceCall(l inPlaceCall) {
	if !c.hasRoom(l.at, longJump) || c.isEntryPoint(l.at) || l.at == 0 || c.isEntryPoint(l.at-1) {
		return
	}
	le.PutUint32(c.text[l.at+1:], uint32(c.Place+uint64(l.callee)-c.address(l.at+longJump)))
	c.occupy(l.at, longJump, l.at, call32)
	c.inPlace[l.at] = l.field
	redirect(c.copy, l.field, position(c.address(l.at)-c.Place))
}
