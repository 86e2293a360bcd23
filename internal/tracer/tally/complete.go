package tally

import (
	"slices"

	"github.com/pgogate/pgogate/internal/parallel"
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
	Syscall                     // a system call is [Returned] from whenever it is reached
)

// Adjust records that threads stopped (n < 0) or were put (n > 0) at an instruction, by no branch.
// A signal whose handler returns does both, and so leaves no trace.
func (c *Counts) Adjust(addr uint64, n int64) {
	if c.adjusted == nil {
		c.adjusted = map[offset]int64{}
	}
	c.adjusted[c.offset(addr)] += n
}

// Complete adds the edges that have no counter. It is called once, after all counts are in.
// Exit returns the exit of the code that starts at an address.
//
// Every such edge leads forward, so one pass in address order knows all of the flow into an
// exit when it gets there.
func (c *Counts) Complete(exit func(addr uint64) Exit) {
	d := derivation{Counts: c, exit: exit, stopped: map[offset]int64{}}
	d.applyAdjustments()
	d.arrivals = taken(c.edges)
	sorts := []func(){func() { d.counted = c.merge() }, func() { sortByTarget(d.arrivals) }}
	parallel.For(len(sorts), func(i int) { sorts[i]() })
	d.done = make([]counted, 0, 2*len(d.counted))
	for d.admit(); d.nextExit() != outside; d.admit() {
		d.leave(d.gather())
	}
	c.edges = append(d.done, d.counted...) //nolint:gocritic // The derivation is over.
	c.merged = len(c.edges)
}

// A derivation follows the flow through the code, in address order.
type derivation struct {
	*Counts
	exit     func(uint64) Exit
	counted  []counted        // the edges with counters, from the current address on
	arrivals []counted        // the same by target
	done     []counted        // all edges before the current address
	stopped  map[offset]int64 // how many threads never left by an exit that they were on their way to
	// Flow waits in a heap until the pass reaches its exit. Nearly all of it is due at
	// once, and so has a heap of its own that stays small.
	near, far flowHeap
}

// applyAdjustments has a thread that was put somewhere come from outside, and takes one that stopped out of the flow.
func (d *derivation) applyAdjustments() {
	for at, n := range d.adjusted {
		switch {
		case n > 0:
			d.Add(Edge{From: Outside, To: d.address(at)}, uint64(n))
		case n < 0:
			exit := d.exit(d.address(at))
			d.stopped[d.offset(exit.Addr)] -= n
			d.far.push(flow{d.offset(exit.Addr), n, exit})
		}
	}
}

func (d *derivation) nextExit() offset { return min(d.near.lowest(), d.far.lowest()) }

// send has n threads run on from an address.
func (d *derivation) send(h *flowHeap, addr uint64, n int64) {
	if n > 0 {
		exit := d.exit(addr)
		h.push(flow{d.offset(exit.Addr), n, exit})
	}
}

// admit sends on the arrivals that may lead to the next exit.
func (d *derivation) admit() {
	for len(d.arrivals) > 0 && d.arrivals[0].to() != outside && d.arrivals[0].to() <= d.nextExit() {
		to := d.arrivals[0].to()
		var n uint64
		for ; len(d.arrivals) > 0 && d.arrivals[0].to() == to; d.arrivals = d.arrivals[1:] {
			n += d.arrivals[0].n
		}
		d.send(&d.near, d.address(to), int64(n))
	}
}

// gather returns all of the flow into the next exit.
func (d *derivation) gather() (sum flow) {
	at := d.nextExit()
	for _, h := range [...]*flowHeap{&d.near, &d.far} {
		for h.lowest() == at {
			f := h.pop()
			f.n += sum.n
			sum = f
		}
	}
	return sum
}

// leave divides the flow into an exit among its edges.
func (d *derivation) leave(f flow) {
	first, counted := d.takeCounted(f.at)
	rest := f.n - counted
	stopped := d.stopped[f.at]
	switch f.exit.Kind {
	case Conditional:
		d.add(f.at, d.offset(f.exit.Next), NotTaken, rest)
		d.send(&d.near, f.exit.Next, rest)
	case Forward:
		d.add(f.at, d.offset(f.exit.Next), Always, rest)
		d.send(&d.far, f.exit.Next, rest)
	case Syscall:
		d.add(f.at, outside, Always, stopped) // as by exit, or by the return from a signal
		d.add(f.at, d.offset(f.exit.Next), Returned, rest)
		d.send(&d.near, f.exit.Next, rest)
		stopped = 0
	case Counted:
		stopped += max(rest, 0)
		for _, e := range d.done[first:] {
			if e.kind() == NotTaken {
				d.send(&d.near, f.exit.Next, int64(e.n))
			}
		}
	}
	d.add(f.at, f.at, Stopped, stopped)
	slices.SortFunc(d.done[first:], byKey)
}

// takeCounted moves the edges with counters to done, up to an exit's. It returns where that one's start, and their sum.
func (d *derivation) takeCounted(at offset) (first int, sum int64) {
	for ; len(d.counted) > 0 && d.counted[0].from() < at; d.counted = d.counted[1:] {
		d.done = append(d.done, d.counted[0])
	}
	first = len(d.done)
	for ; len(d.counted) > 0 && d.counted[0].from() == at; d.counted = d.counted[1:] {
		d.done = append(d.done, d.counted[0])
		sum += int64(d.counted[0].n)
	}
	return first, sum
}

// add adds an edge if n is positive.
func (d *derivation) add(from, to offset, kind Kind, n int64) {
	if n > 0 {
		d.done = append(d.done, newCounted(from, to, kind, uint64(n)))
	}
}
