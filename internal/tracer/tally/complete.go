package tally

import (
	"math"
)

// An Exit is the instruction at which straight-line code ends.
type Exit struct {
	Kind ExitKind
	Addr uint64
	Next uint64 // where the way without a counter leads
}

// An ExitKind says which of an exit's edges follows from the flow into it.
type ExitKind uint8

// The kinds.
const (
	Other       ExitKind = iota // none: it is no branch, but a trap or code that is not counted
	Counted                     // none: all have counters
	Conditional                 // a conditional jump falls through whenever it is not [Taken]
	Forward                     // a jump or call to a higher address is taken whenever it is reached
	Syscall                     // what comes back from a system call is [Returned]
)

// Adjust records that threads stopped (n < 0) or went on again (n > 0) at an instruction, and not by a branch.
func (c *Counts) Adjust(addr uint64, n int64) {
	if c.adjusted == nil {
		c.adjusted = map[uint64]int64{}
	}
	c.adjusted[addr] += n
	if c.adjusted[addr] == 0 {
		delete(c.adjusted, addr)
	}
}

// Complete adds the edges that have no counter. It is called once, after all counts are in.
// Exit returns the exit of the code that starts at an address.
//
// Every such edge leads forward, so one pass in address order knows all of the flow into an
// exit when it gets there.
func (c *Counts) Complete(exit func(addr uint64) Exit) {
	d := derivation{Counts: c, exit: exit, counted: c.merge()}
	arrivals := c.arrivals()
	for addr, n := range c.adjusted {
		d.far.push(flow{exit(addr), n})
		if n > 0 {
			d.add(Edge{Outside, addr, Always}, n)
		} else {
			d.add(Edge{addr, addr, Stopped}, -n)
		}
	}
	for {
		for len(arrivals) > 0 && arrivals[0].To != Outside && arrivals[0].To <= d.nextExit() {
			to := arrivals[0].To
			var n uint64
			for ; len(arrivals) > 0 && arrivals[0].To == to; arrivals = arrivals[1:] {
				n += arrivals[0].n
			}
			d.near.push(flow{exit(to), int64(n)})
		}
		if d.nextExit() == math.MaxUint64 {
			break
		}
		d.leave(d.gather())
	}
	c.merge()
}

// A derivation follows the flow through the code, in address order.
type derivation struct {
	*Counts
	exit    func(uint64) Exit
	counted []counted // the edges with counters, from the current address on
	// Flow waits in a heap until the pass reaches its exit. Nearly all of it is due at
	// once, and so has a heap of its own that stays small.
	near, far flowHeap
}

func (d *derivation) nextExit() uint64 { return min(d.near.lowest(), d.far.lowest()) }

// gather returns all of the flow into the next exit.
func (d *derivation) gather() (sum flow) {
	addr := d.nextExit()
	for _, h := range [...]*flowHeap{&d.near, &d.far} {
		for h.lowest() == addr {
			f := h.pop()
			sum = flow{f.Exit, sum.n + f.n}
		}
	}
	return sum
}

func (d *derivation) leave(f flow) {
	switch f.Kind {
	case Conditional:
		if n := f.n - d.count(f.Addr, Taken); n > 0 {
			d.add(Edge{f.Addr, f.Next, NotTaken}, n)
			d.near.push(flow{d.exit(f.Next), n})
		}
	case Forward:
		if f.n > 0 {
			d.add(Edge{f.Addr, f.Next, Always}, f.n)
			d.far.push(flow{d.exit(f.Next), f.n})
		}
	case Syscall:
		// A call that returns twice, as clone does, brings a thread in. One that does not return takes it out.
		returned := d.count(f.Addr, Returned)
		if returned > 0 {
			d.near.push(flow{d.exit(f.Next), returned})
		}
		d.add(Edge{Outside, f.Next, Always}, returned-max(f.n, 0))
		d.add(Edge{f.Addr, Outside, Always}, f.n-returned)
	case Counted:
		d.add(Edge{f.Addr, f.Addr, Stopped}, f.n-d.count(f.Addr, Always))
	}
}

// add adds an edge if n is positive. It leaves the edges unmerged, so that those with counters stay where they are.
func (d *derivation) add(e Edge, n int64) {
	if n > 0 {
		d.edges = append(d.edges, counted{e, uint64(n)})
	}
}

// count adds up the counters of an exit's edges of one kind.
func (d *derivation) count(from uint64, kind Kind) (n int64) {
	for len(d.counted) > 0 && d.counted[0].From < from {
		d.counted = d.counted[1:]
	}
	for _, e := range d.counted {
		if e.From != from {
			break
		}
		if e.Kind == kind {
			n += int64(e.n)
		}
	}
	return n
}

// A flow is a number of threads on their way to an exit.
type flow struct {
	Exit
	n int64
}

// A flowHeap is a binary heap by address. Package heap would allocate for every push.
type flowHeap []flow

func (h flowHeap) lowest() uint64 {
	if len(h) == 0 {
		return math.MaxUint64
	}
	return h[0].Addr
}

func (h *flowHeap) push(f flow) {
	s := append(*h, f)
	i := len(s) - 1
	for ; i > 0 && s[(i-1)/2].Addr > f.Addr; i = (i - 1) / 2 {
		s[i] = s[(i-1)/2]
	}
	s[i] = f
	*h = s
}

func (h *flowHeap) pop() flow {
	s := *h
	top := s[0]
	last := s[len(s)-1]
	i := 0
	for child := 1; child < len(s)-1; child = 2*i + 1 {
		if s[child+1].Addr < s[child].Addr {
			child++
		}
		if s[child].Addr >= last.Addr {
			break
		}
		s[i] = s[child]
		i = child
	}
	s[i] = last
	*h = s[:len(s)-1]
	return top
}
