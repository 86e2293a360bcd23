// Package tally turns the counts of a run's edges into the records of a trace and a profile.
package tally

import (
	"cmp"
	"slices"

	"github.com/pgogate/pgogate/internal/format/pin"
	"github.com/pgogate/pgogate/internal/radix"
)

// Outside stands for any address in another object.
const Outside = ^uint64(0)

// A Kind says how control leaves a branch.
type Kind uint8

// The kinds.
const (
	Always   Kind = iota // a jump, call or return with no condition, or an arrival from outside
	Taken                // a conditional jump, to its target
	NotTaken             // a conditional jump, to the next instruction
	Returned             // a system call, to the next instruction; this is no branch
	Stopped              // not at all: the thread ended, or left a signal handler by a jump, as it came to the branch
)

// An Edge is one way out of a branch. Its addresses are link-time ones.
type Edge struct {
	From, To uint64
	Kind     Kind
}

// A counted is an edge in half the room, with its count. Memory is most of what a short run's counts cost.
type counted struct {
	key uint64 // the source's offset, the kind and the target's offset, which is their order too
	n   uint64
}

// An offset is an address less [Counts.Base].
type offset uint32

const (
	offsetBits        = 29
	outside    offset = 1<<offsetBits - 1
)

func newCounted(from, to offset, kind Kind, n uint64) counted {
	return counted{uint64(from)<<32 | uint64(kind)<<offsetBits | uint64(to), n}
}

func (e counted) from() offset { return offset(e.key >> 32) }
func (e counted) to() offset   { return offset(e.key) & outside }
func (e counted) kind() Kind   { return Kind(uint32(e.key) >> offsetBits) }

func byKey(a, b counted) int { return cmp.Compare(a.key, b.key) }

// Counts holds how often each edge was followed. The zero value is empty.
type Counts struct {
	// Base is an address less than 512 MiB below all others. It must not change once there are counts.
	Base uint64

	edges    []counted
	merged   int              // how many of them are in order and distinct
	adjusted map[offset]int64 // see [Counts.Adjust]
}

func (c *Counts) offset(addr uint64) offset {
	if addr == Outside {
		return outside
	}
	return offset(addr - c.Base)
}

func (c *Counts) address(at offset) uint64 { return c.Base + uint64(at) }

// Grow makes room for so many more edges.
func (c *Counts) Grow(edges int) { c.edges = slices.Grow(c.edges, edges) }

// Add adds n to an edge's count.
func (c *Counts) Add(e Edge, n uint64) {
	if len(c.edges) == cap(c.edges) {
		c.edges = slices.Grow(c.edges, len(c.edges)) // append would grow by a quarter, and leave five times the garbage
	}
	c.edges = append(c.edges, newCounted(c.offset(e.From), c.offset(e.To), e.Kind, n))
	if len(c.edges) > 2*c.merged+1<<20 {
		c.merge()
	}
}

// merge orders the edges by source, and adds up the equal ones.
func (c *Counts) merge() []counted {
	if c.merged == len(c.edges) {
		return c.edges
	}
	radix.Sort(c.edges, func(e counted) uint64 { return uint64(e.from()) })
	sorted := c.edges
	c.edges = sorted[:0]
	for len(sorted) > 0 {
		size := 1
		for size < len(sorted) && sorted[size].from() == sorted[0].from() {
			size++
		}
		slices.SortFunc(sorted[:size], byKey)
		for _, e := range sorted[:size] {
			if last := len(c.edges) - 1; last >= 0 && c.edges[last].key == e.key {
				c.edges[last].n += e.n
			} else {
				c.edges = append(c.edges, e)
			}
		}
		sorted = sorted[size:]
	}
	c.merged = len(c.edges)
	return c.edges
}

// taken returns those of some edges that are taken branches.
func taken(edges []counted) []counted {
	found := make([]counted, 0, len(edges))
	for _, e := range edges {
		if e.kind() == Always || e.kind() == Taken {
			found = append(found, e)
		}
	}
	return found
}

// sortByTarget leaves the edges to one target in their order.
func sortByTarget(edges []counted) {
	radix.Sort(edges, func(e counted) uint64 { return uint64(e.to()) })
}

// Jumps returns the conditional jumps in order, with offsets from base.
func (c *Counts) Jumps(base uint64) []pin.Jump {
	edges := c.merge()
	jumps := make([]pin.Jump, 0, len(edges)/2)
	for _, e := range edges {
		if e.kind() != Taken && e.kind() != NotTaken {
			continue
		}
		at := c.address(e.from()) - base
		if len(jumps) == 0 || jumps[len(jumps)-1].Offset != at {
			jumps = append(jumps, pin.Jump{Offset: at})
		}
		j := &jumps[len(jumps)-1]
		j.Executed += e.n
		if e.kind() == Taken {
			j.Taken += e.n
		}
	}
	return jumps
}
