// Package branchtest samples an exact profile as hardware would.
package branchtest

import (
	"math/rand/v2"
	"slices"

	"github.com/pgogate/pgogate/internal/branch"
)

// A Walker goes through an exact profile at random. Every branch and run that it takes is
// real, though a return need not match its call.
type Walker struct {
	all    urn
	from   map[uint64]urn // another object is at 0
	random *rand.Rand
}

// NewWalker returns a walker whose choices follow from the seed.
func NewWalker(exact []branch.Record, seed uint64) *Walker {
	w := &Walker{from: map[uint64]urn{}, random: rand.New(rand.NewPCG(seed, 0))}
	for _, t := range exact {
		w.all = w.all.with(t)
		w.from[t.From] = w.from[t.From].with(t)
	}
	return w
}

// Total returns the sum of the exact profile's counts.
func (w *Walker) Total() uint64 { return w.all.total }

// Window returns up to depth records that follow each other, oldest first and with a count of 1.
// The first is chosen by its count. The last of a full window has no run.
func (w *Walker) Window(depth int) []branch.Record {
	var window []branch.Record
	for next := w.all; len(window) < depth && next.total > 0; {
		t := next.draw(w.random)
		next = w.from[t.End]
		if t.Foreign&branch.To != 0 {
			next = w.from[0]
		}
		t.Count = 1
		if len(window) == depth-1 {
			t.End = branch.None
		}
		window = append(window, t)
	}
	return window
}

// NoisyWindow is Window with the faults of real hardware. The event favours a quarter of the
// branches tenfold as the newest, and a quarter of the windows have their newest twice.
func (w *Walker) NoisyWindow(depth int) []branch.Record {
	const scatter = 0x9e3779b1 // so that the favoured branches do not lie together
	window := w.Window(depth)
	for window[len(window)-1].From*scatter>>16%4 != 0 && w.random.IntN(10) != 0 {
		window = w.Window(depth)
	}
	if w.random.IntN(4) != 0 || len(window) < depth {
		return window
	}
	newest := window[depth-1]
	window[depth-1].End = newest.From
	return append(window[1:], newest)
}

// An urn draws records in proportion to their counts.
type urn struct {
	traces []branch.Record
	upTo   []uint64 // the sum of the counts up to each
	total  uint64
}

func (u urn) with(t branch.Record) urn {
	return urn{append(u.traces, t), append(u.upTo, u.total+t.Count), u.total + t.Count}
}

func (u urn) draw(random *rand.Rand) branch.Record {
	i, _ := slices.BinarySearch(u.upTo, 1+random.Uint64N(u.total))
	return u.traces[i]
}
