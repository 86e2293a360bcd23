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
	spare   chan []branch.Record
	// wait returns once all is added, and ends the adder. It may be called again.
	wait func()
}

type batch struct {
	table   *sumTable
	records []branch.Record
}

func newAdder() *adder {
	const queued = 16 // which bridges the pauses of either side
	a := &adder{batches: make(chan batch, queued), spare: make(chan []branch.Record, queued)}
	var worker sync.WaitGroup
	worker.Go(func() {
		for b := range a.batches {
			b.table.addAll(b.records)
			select {
			case a.spare <- b.records[:0]:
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

// next returns room for a record that is to be added to a file's branches.
func (a *adder) next(f *mappedFile) *branch.Record {
	if len(f.pending) == batchSize {
		a.flush(f)
	}
	f.pending = append(f.pending, branch.Record{})
	return &f.pending[len(f.pending)-1]
}
