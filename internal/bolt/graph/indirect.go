package graph

import (
	"slices"

	"github.com/pgogate/pgogate/internal/binary/cfg"
	"github.com/pgogate/pgogate/internal/bolt/jumptable"
)

// classifyJumps decides where each indirect jump goes, now that blocks exist. It
// reports whether BOLT understands them all, and every reference to the function's inside.
func (d *divider) classifyJumps() bool {
	var claimed []uint32
	for i, t := range d.tables {
		repeated := i > 0 && len(t.targets) > 0 && sameSlice(t.targets, d.tables[i-1].targets)
		if !repeated {
			claimed = append(claimed, t.targets...)
		}
	}
	slices.Sort(claimed)
	unclaimed := slices.DeleteFunc(slices.Clone(d.referenced), func(off uint32) bool {
		_, ok := slices.BinarySearch(claimed, off)
		return ok
	})
	anywhere := slices.Concat(claimed, unclaimed)
	slices.Sort(anywhere)
	anywhere = slices.Compact(anywhere)

	understood := true
	for i := range d.jumps {
		j := &d.jumps[i]
		switch {
		case j.direct:
			j.targets = []uint32{d.offset(j.Addr)}
			continue
		case j.table != nil:
			j.targets = j.table.targets
		}
		// After the first jump that it fails on, BOLT looks at no other.
		understood = understood && d.classify(j, anywhere)
		if j.tail {
			d.Calls[j.call].Kind = Indirect
		}
	}
	if d.Own == 1 && len(d.jumps) > 0 {
		return true
	}
	if !understood || d.escapes {
		return false
	}
	if !d.strict {
		d.markEntries(unclaimed)
	}
	return d.strict || len(unclaimed) == 0
}

func sameSlice(a, b []uint32) bool { return len(a) == len(b) && &a[0] == &b[0] }

// classify settles one jump. Anywhere holds every offset that data refers to, which
// is where a jump of unknown form may go if relocations are trusted.
func (d *divider) classify(j *jump, anywhere []uint32) bool {
	block := &d.blocks[d.Calls[j.call].Block]
	known := j.tail || j.table != nil
	switch {
	case d.Own == 1, d.strict && len(anywhere) == 0:
		j.tail = true
	case known && j.First >= int(block.First):
	case !known && d.restoresFrame(block):
		j.tail = true
	case !d.strict, j.table != nil && j.Form == jumptable.AddressTable:
		return false
	default:
		j.tail = false
		j.targets = anywhere
	}
	return true
}

// restoresFrame reports whether a block has a pop or a leave, the signs of an epilogue.
func (d *divider) restoresFrame(b *Block) bool {
	return slices.ContainsFunc(d.Insts[b.First:b.Last], func(in cfg.Inst) bool {
		op := d.Func.Code[in.Off+uint32(in.OpAt)]
		return op&0xf8 == 0x58 || op == 0x8f || op == 0x9d || op == 0xc9
	})
}
