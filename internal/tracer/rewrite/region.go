package rewrite

import (
	"math/bits"

	"github.com/pgogate/pgogate/internal/isa"
	"github.com/pgogate/pgogate/internal/isa/x86"
	"github.com/pgogate/pgogate/internal/parallel"
)

// A region is a stretch of the text, with the code in it that some roots lead to.
type region struct {
	from, to offset
	// These are indexed from the region's start.
	insts []isa.Inst // the length is 0 where nothing has been decoded
	heads bitset     // where blocks start

	work []offset // the heads that have not been followed yet
}

// reset empties the region, and keeps its memory.
func (r *region) reset(from, to offset) {
	r.from = from
	r.to = to
	parallel.Zeroed(&r.insts, int(to-from))
	parallel.Zeroed((*[]uint64)(&r.heads), int(to-from)/64+1)
}

func (r *region) holds(at offset) bool  { return at-r.from < r.to-r.from }
func (r *region) isHead(at offset) bool { return r.holds(at) && r.heads.has(at-r.from) }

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
	r := &c.region
	if r.holds(at) && !r.heads.has(at-r.from) && !c.copied(at) {
		r.heads.add(at - r.from)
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

// follow decodes straight-line code, until that ends or meets what is known.
func (c *Cache) follow(at offset) {
	r := &c.region
	code := c.from(c.address(at))
	for r.holds(at) && r.insts[at-r.from].Len == 0 && !c.copied(at) {
		in := &r.insts[at-r.from]
		size := x86.Mode64.DecodeInto(in, code)
		next := at + offset(size)
		switch {
		case size == 0:
			return
		case in.Kind == isa.CondJump:
			c.addHead(next + offset(in.Rel))
		case in.Kind == isa.Jump:
			c.addHead(next + offset(in.Rel))
			return
		case in.Kind.IsCall() && c.continues(&inst{*in, c.address(at), code[:size]}):
			c.addHead(next)
			return
		case !in.Kind.FallsThrough():
			return
		}
		at = next
		code = code[size:]
	}
}

// decodeKnown is [Plan.decodeInto] for an instruction that may be in the region.
func (c *Cache) decodeKnown(in *inst, addr uint64) bool {
	r := &c.region
	i := addr - c.address(r.from)
	if i >= uint64(len(r.insts)) || r.insts[i].Len == 0 {
		return c.decodeInto(in, addr)
	}
	in.Inst = r.insts[i]
	in.addr = addr
	in.bytes = c.from(addr)[:in.Len]
	return true
}
