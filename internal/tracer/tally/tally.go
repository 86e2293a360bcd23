// Package tally turns the counts of a run's edges into the records of a trace and a profile.
package tally

import (
	"cmp"
	"slices"

	"github.com/pgogate/pgogate/internal/branch"
	"github.com/pgogate/pgogate/internal/format/pin"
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
	Resumed              // the kernel, to an instruction at which a signal stopped a thread; nor is this
)

// An Edge is one way out of a branch. Its addresses are link-time ones.
type Edge struct {
	From, To uint64
	Kind     Kind
}

type counted struct {
	Edge
	n uint64
}

// Counts holds how often each edge was followed. The zero value is empty.
type Counts struct {
	edges    []counted
	merged   int              // how many of them are in order and distinct
	adjusted map[uint64]int64 // see Adjust
}

// Add adds n to an edge's count.
func (c *Counts) Add(e Edge, n uint64) {
	if e.Kind == Resumed {
		c.Adjust(e.To, int64(n))
		return
	}
	c.edges = append(c.edges, counted{e, n})
	if len(c.edges) > 2*c.merged+1<<20 {
		c.merge()
	}
}

// merge orders the edges by source, and adds up the equal ones.
func (c *Counts) merge() []counted {
	if c.merged == len(c.edges) {
		return c.edges
	}
	// Complete nearly doubles the edges.
	sorted := make([]counted, 0, 2*len(c.edges))
	for _, i := range orderBy(c.edges, func(e *counted) uint64 { return e.From }) {
		sorted = append(sorted, c.edges[i])
	}
	distinct := sorted[:0]
	for len(sorted) > 0 {
		size := 1
		for size < len(sorted) && sorted[size].From == sorted[0].From {
			size++
		}
		slices.SortFunc(sorted[:size], func(a, b counted) int { return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.To, b.To)) })
		for _, e := range sorted[:size] {
			if last := len(distinct) - 1; last >= 0 && distinct[last].Edge == e.Edge {
				distinct[last].n += e.n
			} else {
				distinct = append(distinct, e)
			}
		}
		sorted = sorted[size:]
	}
	c.edges = distinct
	c.merged = len(distinct)
	return c.edges
}

// arrivals returns the edges in the order of their targets, and then of their sources.
func (c *Counts) arrivals() []counted {
	edges := c.merge()
	arrivals := make([]counted, 0, len(edges))
	for _, i := range orderBy(edges, func(e *counted) uint64 { return e.To }) {
		if edges[i].Kind == Always || edges[i].Kind == Taken {
			arrivals = append(arrivals, edges[i])
		}
	}
	return arrivals
}

// Jumps returns the conditional jumps in order, with offsets from base.
func (c *Counts) Jumps(base uint64) []pin.Jump {
	edges := c.merge()
	jumps := make([]pin.Jump, 0, len(edges)/2)
	for _, e := range edges {
		if e.Kind != Taken && e.Kind != NotTaken {
			continue
		}
		if len(jumps) == 0 || jumps[len(jumps)-1].Offset != e.From-base {
			jumps = append(jumps, pin.Jump{Offset: e.From - base})
		}
		j := &jumps[len(jumps)-1]
		j.Executed += e.n
		if e.Kind == Taken {
			j.Taken += e.n
		}
	}
	return jumps
}

// Traces returns each taken branch with the straight run after it, in the order of
// the runs' ends.
//
// Where several branches lead into one stretch of code and several lead out, edge
// counts do not say which arrival left by which exit. The latest arrival is paired
// with the earliest exit. Every branch and every fall-through still adds up to its
// true count. A run that led to code which is not counted, or to a trap, ends at the last
// jump that it went past, if any.
func (c *Counts) Traces() []branch.Record {
	edges := c.merge()
	arrivals := c.arrivals()
	p := pairing{traces: make([]branch.Record, 0, len(edges))}
	for len(edges) > 0 && edges[0].From != Outside {
		from := edges[0].From
		for ; len(arrivals) > 0 && arrivals[0].To <= from; arrivals = arrivals[1:] {
			p.open = append(p.open, arrivals[0])
			p.total += arrivals[0].n
		}
		var left, stayed uint64
		for ; len(edges) > 0 && edges[0].From == from; edges = edges[1:] {
			if edges[0].Kind == NotTaken || edges[0].Kind == Returned {
				stayed += edges[0].n
			} else {
				left += edges[0].n
			}
		}
		p.leave(from, left)
		p.keep(stayed)
		p.passed = from
	}
	p.keep(0)
	for _, e := range arrivals {
		p.record(e.Edge, branch.None, e.n)
	}
	return p.traces
}

// A pairing walks through the code in address order.
type pairing struct {
	open   []counted // the arrivals that are still running straight on, earliest first
	total  uint64    // of their counts
	passed uint64    // the last branch that they went past
	traces []branch.Record
}

// leave ends the latest n runs at a branch.
func (p *pairing) leave(branch, n uint64) {
	for n > 0 && len(p.open) > 0 {
		last := &p.open[len(p.open)-1]
		some := min(n, last.n)
		p.record(last.Edge, branch, some)
		n -= some
		p.total -= some
		last.n -= some
		if last.n == 0 {
			p.open = p.open[:len(p.open)-1]
		}
	}
}

// keep gives up on all but the latest n runs.
func (p *pairing) keep(n uint64) {
	for p.total > n {
		first := &p.open[0]
		some := min(p.total-n, first.n)
		end := uint64(branch.None)
		if first.To <= p.passed {
			end = p.passed
		}
		p.record(first.Edge, end, some)
		p.total -= some
		first.n -= some
		if first.n == 0 {
			p.open = p.open[1:]
		}
	}
}

func (p *pairing) record(e Edge, end, n uint64) {
	t := branch.Record{From: e.From, To: e.To, End: end, Count: n}
	if e.From == Outside {
		t.From = 0
		t.Foreign = branch.From
	}
	if e.To == Outside {
		t.To = 0
		t.Foreign = branch.To
	}
	p.traces = append(p.traces, t)
}
