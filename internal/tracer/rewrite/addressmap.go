package rewrite

import "errors"

// The address map is a hash table at the start of the copy, which leads from an offset to the position of its copy.
// A slot holds the offset and then the position, which is 0 in an empty one. The search for an offset starts at the
// slot that lies at that offset, so neighbours share a page, and goes upward. Entries are seldom closer than a slot's size.
const slotSize = 8

// stubKey is added to an offset for the entry that holds its stub's number in [Cache.stubs], counted
// from 1. No thread looks for that, and it lies where the copy's entry is looked for anyway.
const stubKey offset = 1 << 31

// addressMapSize leaves room for the entries that a dense end of the text pushes beyond it.
func (p *Plan) addressMapSize() position { return position(p.TextSize + 1<<20) }

// CodeAt returns where in the copy the address map ends, and code starts.
func (p *Plan) CodeAt() uint64 { return uint64(p.addressMapSize()) }

// slotOf returns the slot that holds an offset, or else the empty one that would.
func (c *Cache) slotOf(at offset) (slot, copied position) {
	for slot = position(at&^stubKey) &^ (slotSize - 1); ; slot += slotSize {
		entry := le.Uint64(c.copy[slot:])
		if entry == 0 || offset(entry) == at {
			return slot, position(entry >> 32)
		}
	}
}

// lookUp returns the address map's entry for an offset, or 0.
func (c *Cache) lookUp(at offset) position {
	_, copied := c.slotOf(at)
	return copied
}

// enter adds an entry to the address map, unless a call's return has its place already.
func (c *Cache) enter(at offset, to position) {
	slot, copied := c.slotOf(at)
	switch {
	case copied != 0:
	case slot+slotSize == c.addressMapSize(): // the last slot stays empty, to end every search
		c.fail(errors.New("its code has more blocks than there is room to list"))
	default:
		store(c.copy, slot, le.AppendUint64(make([]byte, 0, slotSize), uint64(to)<<32|uint64(at)))
	}
}

// emitMapSearch looks for the offset in rcx. It returns a short jump, which is taken if that is found, with the slot in rdi.
func (c *Cache) emitMapSearch() (found position) {
	a := &c.asm
	a.text("\x48\x8d\x3d") // lea addressMap(%rip), %rdi
	a.bind(a.field(0), 0)
	a.text("\x48\x01\xcf\x48\x83\xe7\xf8") // add %rcx, %rdi; and $-slotSize, %rdi
	probe := a.here()
	a.text("\x83\x7f\x04\x00") // cmpl $0, 4(%rdi)
	empty := a.skip(je)
	a.text("\x39\x0f") // cmp %ecx, (%rdi)
	found = a.skip(je)
	a.bytes(0x48, 0x83, 0xc7, slotSize) // add $slotSize, %rdi
	a.back(jmp8, probe)
	a.land(empty)
	return found
}
