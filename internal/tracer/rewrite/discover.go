package rewrite

import (
	"fmt"

	"github.com/pgogate/pgogate/internal/binary/elfbin"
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
			c.startRegion(at, min(at+partSize, c.offset(extent.End())))
			c.addHead(at)
			c.followHeads()
			return
		case isNew && c.discoverFunction(extent, at, pads):
			return
		}
	}
	c.startRegion(at, at+1)
	c.region.setHead(at)
}

// prepareFunction readies a function for its first use, and returns its landing pads.
func (c *Cache) prepareFunction(extent *elfbin.FuncExtent) (pads []offset) {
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
func (c *Cache) discoverFunction(extent *elfbin.FuncExtent, at offset, pads []offset) bool {
	start := c.offset(extent.Addr)
	c.startRegion(start, c.offset(extent.End()))
	if !c.sweepFunction() || !c.region.isDecoded(at) || !c.onlyCode(extent) {
		return false
	}
	c.addHead(at)
	c.addHead(start)
	for _, pad := range pads {
		c.addHead(pad)
	}
	for _, label := range extent.Labels {
		c.addHead(start + offset(label))
	}
	if c.sweep.jumpsIndirectly {
		for _, at := range c.sweep.unreached {
			c.addHead(at) // a case of a switch
		}
	}
	c.followHeads()
	return true
}
