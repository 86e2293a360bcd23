package tally

import "github.com/pgogate/pgogate/internal/branch"

// Traces returns each taken branch with the straight run after it, in the order of
// the runs' ends.
//
// Where several branches lead into one stretch of code and several lead out, edge
// counts do not say which arrival left by which exit. The latest arrival is paired
// with the earliest exit. Every branch and every fall-through still adds up to its
// true count. A run that led to a trap, or to code that is not counted, ends at the last
// jump that it went past, if any.
func (c *Counts) Traces() []branch.Record {
	edges := c.merge()
	arrivals := taken(edges)
	sortByTarget(arrivals)
	p := pairing{Counts: c, traces: make([]branch.Record, 0, len(arrivals)*5/4)}
	for len(edges) > 0 && edges[0].from() != outside {
		from := edges[0].from()
		for ; len(arrivals) > 0 && arrivals[0].to() <= from; arrivals = arrivals[1:] {
			p.open = append(p.open, arrivals[0])
			p.total += arrivals[0].n
		}
		var left, stayed uint64
		for ; len(edges) > 0 && edges[0].from() == from; edges = edges[1:] {
			if edges[0].kind() == NotTaken || edges[0].kind() == Returned {
				stayed += edges[0].n
			} else {
				left += edges[0].n
			}
		}
		p.leave(from, left)
		p.keep(stayed)
		p.passed = c.address(from)
	}
	p.keep(0)
	for _, e := range arrivals {
		p.record(e, branch.None, e.n)
	}
	return p.traces
}

// A pairing walks through the code in address order.
type pairing struct {
	*Counts
	open   []counted // the arrivals that are still running straight on, earliest first
	total  uint64    // of their counts
	passed uint64    // the address of the last branch that they went past
	traces []branch.Record
}

// leave ends the latest n runs at a branch.
func (p *pairing) leave(at offset, n uint64) {
	for n > 0 && len(p.open) > 0 {
		last := &p.open[len(p.open)-1]
		some := min(n, last.n)
		p.record(*last, p.address(at), some)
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
		end := branch.None
		if p.address(first.to()) <= p.passed {
			end = p.passed
		}
		p.record(*first, end, some)
		p.total -= some
		first.n -= some
		if first.n == 0 {
			p.open = p.open[1:]
		}
	}
}

func (p *pairing) record(e counted, end, n uint64) {
	t := branch.Record{From: p.address(e.from()), To: p.address(e.to()), End: end, Count: n}
	if e.from() == outside {
		t.From = 0
		t.Foreign = branch.From
	}
	if e.to() == outside {
		t.To = 0
		t.Foreign = branch.To
	}
	p.traces = append(p.traces, t)
}
