package rewrite

import (
	"bytes"

	"github.com/pgogate/pgogate/internal/binary/elfbin"
	"github.com/pgogate/pgogate/internal/isa"
	"github.com/pgogate/pgogate/internal/isa/x86"
)

// A sweep is what decoding a function from end to end has found.
type sweep struct {
	branches        []offset // the direct ones
	references      []offset // other instructions that may refer to the function's inside
	unreached       []offset // the instructions that nothing falls into
	jumpsIndirectly bool
}

// sweepFunction decodes the region, which is a function, and reports whether all of it is instructions.
func (c *Cache) sweepFunction() bool {
	r := &c.region
	s := &c.sweep
	*s = sweep{branches: s.branches[:0], references: s.references[:0], unreached: s.unreached[:0]}
	end := r.from + offset(len(bytes.TrimRight(r.code[:r.to-r.from], "\x00")))
	reached := true
	for at := r.from; at < end; {
		in := r.decode(at)
		if in.Len == 0 || at+offset(in.Len) > r.to {
			return false
		}
		if !reached && in.Kind != isa.Nop && in.Kind != isa.Trap {
			s.unreached = append(s.unreached, at)
		}
		if in.Kind != isa.Nop {
			reached = in.Kind.FallsThrough() || in.Kind.IsCall()
		}
		switch {
		case in.Kind.IsDirect():
			s.branches = append(s.branches, at)
		case c.reference(at) != 0:
			s.references = append(s.references, at)
		}
		s.jumpsIndirectly = s.jumpsIndirectly || in.Kind == isa.IndirectJump
		at += offset(in.Len)
	}
	return true
}

// isInside reports whether addr lies in the region, past its first byte.
func (c *Cache) isInside(addr uint64) bool {
	return addr-c.address(c.region.from)-1 < uint64(c.region.to-c.region.from-1)
}

// reference returns the address inside the region that the instruction at an offset may refer to, or 0.
func (c *Cache) reference(at offset) uint64 {
	const shortest = 5 // an opcode and 32 bits
	r := &c.region
	in := &r.insts[at-r.from]
	switch {
	case in.Len < shortest:
	case in.RelAt != 0:
		if addr := in.TargetFrom(c.address(at)); c.isInside(addr) {
			return addr
		}
	case !c.bin.PIC:
		for b := r.code[at-r.from:][1:in.Len]; len(b) >= 4; b = b[1:] {
			if addr := uint64(le.Uint32(b)); c.isInside(addr) {
				return addr
			}
		}
	}
	return 0
}

// onlyCode reports whether the function that was swept shows no sign of holding data: no label, no
// branch into an instruction, no call that is only made for its return address, and no reference
// to its inside, other than an interpreter's to the targets of its computed gotos.
func (c *Cache) onlyCode(extent *elfbin.FuncExtent) bool {
	const smallestInterpreter = 1024
	for _, label := range extent.Labels {
		if !c.entries.has(c.region.from + offset(label)) {
			return false
		}
	}
	for _, at := range c.sweep.branches {
		in := c.region.decode(at)
		target := in.TargetFrom(c.address(at))
		if in.Kind == isa.Call && (c.isInside(target) || c.pops(target)) {
			return false
		}
		if c.isInside(target) && !c.startsInstruction(c.offset(target)) {
			return false
		}
	}
	interprets := extent.Size >= smallestInterpreter && c.sweep.jumpsIndirectly
	for _, at := range c.sweep.references {
		in := c.inst(at)
		addr := c.reference(at)
		if !interprets || c.pointer(&in) != addr || !c.region.isDecoded(c.offset(addr)) || !c.looksLikeCode(addr) {
			return false
		}
	}
	return true
}

// startsInstruction reports whether the sweep found an instruction at an offset inside the
// region, or just after a prefix that a jump may skip.
func (c *Cache) startsInstruction(at offset) bool {
	r := &c.region
	return r.isDecoded(at) || r.isDecoded(at-1) && x86.Mode64.HasSkippablePrefix(r.code[at-1-r.from:])
}
