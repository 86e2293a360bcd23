package perf

import (
	"sync"

	"github.com/pgogate/pgogate/internal/branch"
)

// batchSize is how many records are handed over at once: enough for that to cost nothing beside adding them.
const batchSize = 2048

// An adder adds records to tables on a core of its own, since that takes nearly as long as reading them.
// A table that it has been given must be left alone until wait returns.
type adder struct {
	batches chan batch
	spare   chan []sum
	// wait returns once all is added, and ends the adder. It may be called again.
	wait func()
}

type batch struct {
	table *sumTable
	sums  []sum
}

func newAdder() *adder {
	const queued = 16 // which bridges the pauses of either side
	a := &adder{batches: make(chan batch, queued), spare: make(chan []sum, queued)}
	var worker sync.WaitGroup
	worker.Go(func() {
		for b := range a.batches {
			b.table.addAll(b.sums)
			select {
			case a.spare <- b.sums[:0]:
			default:
			}
		}
	})
	a.wait = sync.OnceFunc(func() {
		close(a.batches)
		worker.Wait()
	})
	return a
}

// flush takes over a file's pending records.
func (a *adder) flush(f *mappedFile) {
	a.batches <- batch{f.branches, f.pending}
	select {
	case f.pending = <-a.spare:
	default:
		f.pending = nil
	}
}

// add has a record added to a file's branches.
func (a *adder) add(f *mappedFile, r *branch.Record) {
	key, fits := keyOf(r.From, r.To, r.End, r.Foreign, r.InStack)
	if !fits {
		f.wide.Add(*r)
		return
	}
	a.addSum(f, sum{key, r.Count, r.Mispredicted})
}

func (a *adder) addSum(f *mappedFile, s sum) {
	if len(f.pending) >= batchSize {
		a.flush(f)
	}
	f.pending = append(f.pending, s)
}
