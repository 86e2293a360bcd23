package rewrite

import (
	"fmt"
	"slices"

	"github.com/pgogate/pgogate/internal/isa"
	"github.com/pgogate/pgogate/internal/program/cfg"
	"github.com/pgogate/pgogate/internal/program/elfbin"
)

// Most of a large function does not run in a short test, so such a function is copied in parts.
// Smaller parts save little copying, and cost more requests.
const (
	largeFunction = 1024
	partSize      = 2048
)

// discover fills the region with the blocks to copy for an offset that is about to run.
//
// The first time that a small function is reached, all of it is copied, and of a large one,
// what the offset leads to nearby. Elsewhere nothing tells code from data but that it runs,
// so only one block is.
func (c *Cache) discover(at offset) {
	if i := c.bin.FuncAt(c.address(at)); i >= 0 {
		extent := &c.bin.Funcs[i]
		isNew := !c.visited[i]
		c.visited[i] = true
		var pads []offset
		if isNew {
			pads = c.prepareFunction(extent)
		}
		switch {
		case !extent.PLT && !c.declared(extent.Addr):
		case !extent.PLT && extent.Size > largeFunction && len(extent.Labels) == 0:
			c.region.reset(at, min(at+partSize, c.offset(extent.End())))
			c.addHead(at)
			c.followHeads()
			return
		case isNew && c.discoverFunction(extent, at, pads):
			return
		}
	}
	c.region.reset(at, at+1)
	c.region.heads.add(0)
}

// prepareFunction readies a function for its first use, and returns its landing pads.
func (c *Cache) prepareFunction(extent *elfbin.Func) (pads []offset) {
	sites, err := c.bin.CallSites(extent.Addr, extent.End())
	if err != nil {
		c.fail(fmt.Errorf("its landing pads are unknown: %w", err))
	}
	for _, site := range sites {
		if pad, ok := c.offsetOf(site.Pad); ok && site.Pad != 0 {
			c.expectArrival(pad)
			pads = append(pads, pad)
		}
	}
	if extent.PLT || c.declared(extent.Addr) {
		c.reclaimPadding(extent.End())
	}
	return pads
}

// discoverFunction fills the region with a whole function, if that holds only code, and reports whether it did.
func (c *Cache) discoverFunction(extent *elfbin.Func, at offset, pads []offset) bool {
	fn := cfg.Decode(c.bin, extent)
	if fn.Find(c.address(at)) < 0 || !c.onlyCode(fn) {
		return false
	}
	start := c.offset(fn.Addr)
	c.region.reset(start, c.offset(fn.End()))
	c.addHead(at)
	c.addHead(start)
	for _, pad := range pads {
		c.addHead(pad)
	}
	for _, label := range fn.Labels {
		c.addHead(start + offset(label))
	}
	for _, i := range switchCases(fn) {
		c.addHead(c.offset(fn.Address(i)))
	}
	c.followHeads()
	return true
}

// onlyCode reports whether a function shows no sign of holding data: no label, no
// call that is only made for its return address, and no reference to its inside,
// other than an interpreter's to the targets of its computed gotos.
func (c *Cache) onlyCode(fn *cfg.Func) bool {
	const smallestInterpreter = 1024
	const shortestReference = 5 // an opcode and 32 bits
	inside := func(addr uint64) bool { return addr > fn.Addr && addr < fn.End() }
	for _, label := range fn.Labels {
		if !c.entries.has(offset(fn.Addr-c.Low) + offset(label)) {
			return false
		}
	}
	interprets := fn.Size >= smallestInterpreter && jumpsIndirectly(fn)
	for i := range fn.Insts {
		if fn.Insts[i].Len < shortestReference {
			continue
		}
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
