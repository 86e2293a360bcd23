package rewrite

import (
	"math/bits"
	"slices"

	"github.com/pgogate/pgogate/internal/isa"
	"github.com/pgogate/pgogate/internal/isa/x86"
	"github.com/pgogate/pgogate/internal/parallel"
)

// A region is a stretch of the text, with the code in it that some roots lead to.
type region struct {
	from, to offset
	code     []byte // the original, from the region's start to its segment's end

	// These are indexed from the region's start. The larger two are not cleared for each region, since most of it is not used.
	steps   []step
	insts   []isa.Inst // where the step is decoded
	heads   bitset     // where blocks start
	targets []target   // at heads

	work []offset // the heads that have not been followed yet
}

// A step says how far the work on an instruction has come.
type step uint8

const (
	unseen step = iota
	decoded
	followed // a root leads to it
	ordinary // that too, and it starts no function, and needs no change and no check
)

// A target is what a unit knows of a head that its jumps may lead to.
type target struct {
	copy position // or 0
	jump int32    // the latest outOfLine that jumps forward to it, counted from 1
}

// startRegion empties the region, and keeps its memory.
func (c *Cache) startRegion(from, to offset) {
	r := &c.region
	size := int(to - from)
	r.from = from
	r.to = to
	r.code = c.from(c.address(from))
	r.insts = slices.Grow(r.insts[:0], size)[:size]
	r.targets = slices.Grow(r.targets[:0], size)[:size]
	parallel.Zeroed(&r.steps, size)
	parallel.Zeroed((*[]uint64)(&r.heads), size/64+1)
}

// decode returns the instruction at an offset in the region. Its length is 0 if there is none.
func (r *region) decode(at offset) *isa.Inst {
	i := at - r.from
	if r.steps[i] == unseen {
		r.steps[i] = decoded
		x86.Mode64.DecodeInto(&r.insts[i], r.code[min(int(i), len(r.code)):])
	}
	return &r.insts[i]
}

// inst is decode for an instruction that exists.
func (c *Cache) inst(at offset) inst {
	in := c.region.decode(at)
	return inst{*in, c.address(at), c.region.code[at-c.region.from:][:in.Len]}
}

// setHead has a block start at an offset in the region.
func (r *region) setHead(at offset) {
	r.heads.add(at - r.from)
	*r.target(at) = target{}
}

func (r *region) target(head offset) *target { return &r.targets[head-r.from] }

func (r *region) holds(at offset) bool     { return at-r.from < r.to-r.from }
func (r *region) isDecoded(at offset) bool { return r.holds(at) && r.steps[at-r.from] != unseen }
func (r *region) isHead(at offset) bool    { return r.holds(at) && r.heads.has(at-r.from) }

// nextHead returns the first head at or after an offset, and whether there is one.
func (r *region) nextHead(at offset) (offset, bool) {
	for i := at - r.from; i < r.to-r.from; i = i/64*64 + 64 {
		if word := r.heads[i/64] >> (i % 64); word != 0 {
			return r.from + i + offset(bits.TrailingZeros64(word)), true
		}
	}
	return 0, false
}

// addHead has a block start at an offset, if that is in the region and has no copy yet.
func (c *Cache) addHead(at offset) {
	if r := &c.region; at < c.outside && r.holds(at) && !r.heads.has(at-r.from) && !c.copied(at) {
		r.setHead(at)
		r.work = append(r.work, at)
	}
}

// followHeads adds the blocks that the region's heads lead to.
func (c *Cache) followHeads() {
	for r := &c.region; len(r.work) > 0; {
		at := r.work[len(r.work)-1]
		r.work = r.work[:len(r.work)-1]
		c.follow(at)
	}
}

// follow goes along straight-line code, until that ends or meets what is known.
func (c *Cache) follow(at offset) {
	r := &c.region
	for r.holds(at) && r.steps[at-r.from] < followed && !c.copied(at) {
		i := at - r.from
		in := &r.insts[i]
		if r.steps[i] == unseen { // as decode does, which is too large to be inlined
			x86.Mode64.DecodeInto(in, r.code[min(int(i), len(r.code)):])
		}
		r.steps[i] = followed
		next := at + offset(in.Len)
		switch {
		case in.Len == 0:
			return
		case in.Kind <= isa.Nop:
			if in.RelAt == 0 && !c.entries.has(at) && !c.needsCheck(r.code[i:][:in.Len], in.OpAt) {
				r.steps[i] = ordinary
			}
		case in.Kind == isa.CondJump:
			c.addHead(next + offset(in.Rel))
		case in.Kind == isa.Jump:
			c.addHead(next + offset(in.Rel))
			return
		case in.Kind.IsCall():
			if call := c.inst(at); c.continues(&call) {
				c.addHead(next)
			}
			return
		default:
			return
		}
		at = next
	}
}

// decodeKnown is [Plan.decodeInto] for an instruction that may be in the region.
func (c *Cache) decodeKnown(in *inst, addr uint64) bool {
	r := &c.region
	if addr-c.address(r.from) >= uint64(r.to-r.from) {
		return c.decodeInto(in, addr)
	}
	at := c.offset(addr)
	in.Inst = *r.decode(at)
	if in.Len == 0 {
		return false
	}
	in.addr = addr
	in.bytes = r.code[at-r.from:][:in.Len]
	return true
}
