package rewrite

import (
	"fmt"
	"slices"

	"github.com/pgogate/pgogate/internal/isa"
	"github.com/pgogate/pgogate/internal/program/cfg"
	"github.com/pgogate/pgogate/internal/program/elfbin"
)

// discover prepares a function for its first use, at an offset, and returns the blocks to copy.
func (c *Cache) discover(extent *elfbin.Func, at offset) []offset {
	sites, err := c.bin.CallSites(extent.Addr, extent.End())
	if err != nil {
		c.fail(fmt.Errorf("its landing pads are unknown: %w", err))
	}
	roots := []uint64{c.address(at), extent.Addr}
	for _, site := range sites {
		if pad, ok := c.offsetOf(site.Pad); ok && site.Pad != 0 {
			c.expectArrival(pad)
			roots = append(roots, site.Pad)
		}
	}
	if !extent.PLT && !c.declared(extent.Addr) {
		return []offset{at}
	}
	c.reclaimPadding(extent.End())
	fn := cfg.Decode(c.bin, extent)
	if fn.Find(c.address(at)) < 0 || !c.onlyCode(fn) {
		return []offset{at}
	}
	return c.reachable(fn, roots)
}

// onlyCode reports whether a function shows no sign of holding data: no label, no
// call that is only made for its return address, and no reference to its inside,
// other than an interpreter's to the targets of its computed gotos.
func (c *Cache) onlyCode(fn *cfg.Func) bool {
	const smallestInterpreter = 1024
	inside := func(addr uint64) bool { return addr > fn.Addr && addr < fn.End() }
	for _, label := range fn.Labels {
		if !c.entries.has(offset(fn.Addr-c.Low) + offset(label)) {
			return false
		}
	}
	interprets := fn.Size >= smallestInterpreter && jumpsIndirectly(fn)
	for i := range fn.Insts {
		if fn.Insts[i].Kind == isa.Call && (inside(fn.Target(i)) || c.pops(fn.Target(i))) {
			return false
		}
		if addr := c.reference(fn, i); addr != 0 {
			in := inst{fn.Insts[i].Inst, fn.Address(i), fn.Bytes(i)}
			if !interprets || c.pointer(&in) != addr || fn.Find(addr) < 0 || !c.looksLikeCode(addr) {
				return false
			}
		}
	}
	return true
}

// reference returns the address inside its function that instruction i may refer to, or 0.
func (p *Plan) reference(fn *cfg.Func, i int) uint64 {
	inside := func(addr uint64) bool { return addr > fn.Addr && addr < fn.End() }
	if in := fn.Insts[i]; in.PCRelative() && inside(fn.Target(i)) {
		return fn.Target(i)
	} else if p.bin.PIC || in.RelAt != 0 {
		return 0
	}
	for b := fn.Bytes(i)[1:]; len(b) >= 4; b = b[1:] {
		if addr := uint64(le.Uint32(b)); inside(addr) {
			return addr
		}
	}
	return 0
}

func jumpsIndirectly(fn *cfg.Func) bool {
	return slices.ContainsFunc(fn.Insts, func(in cfg.Inst) bool { return in.Kind == isa.IndirectJump })
}

// reachable returns the starts of the blocks that the roots lead to, in order. An
// indirect jump can lead to any.
func (c *Cache) reachable(fn *cfg.Func, roots []uint64) (heads []offset) {
	isHead := make([]bool, len(fn.Insts))
	var work []int
	add := func(i int) {
		if i >= 0 && i < len(isHead) && !isHead[i] {
			isHead[i] = true
			work = append(work, i)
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
		for fn.Insts[i].Kind <= isa.Nop && i+1 < len(isHead) && !isHead[i+1] {
			i++
		}
		kind := fn.Insts[i].Kind
		if kind == isa.CondJump || kind == isa.Jump {
			add(fn.Find(fn.Target(i)))
		}
		if kind == isa.CondJump || kind.IsCall() {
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
	if !jumpsIndirectly(fn) {
		return nil
	}
	cut := false
	for i, in := range fn.Insts {
		if in.Kind == isa.Nop {
			continue
		}
		if cut && in.Kind != isa.Trap {
			cases = append(cases, i)
		}
		cut = !in.Kind.FallsThrough() && !in.Kind.IsCall()
	}
	return cases
}
