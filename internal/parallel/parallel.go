// Package parallel spreads independent work over the processor's cores.
package parallel

import (
	"cmp"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
)

// A Fault is the runtime's panic for a read of memory that is not there, as when a mapped
// file has shrunk. Following a nil pointer is no Fault.
type Fault interface {
	runtime.Error
	Addr() uintptr
}

// For calls do(i) for each i below n, in no particular order, and returns when
// all are done. Results stay reproducible as long as do(i) writes only slot i.
//
// A panic can be recovered only on its own goroutine. So that the caller can turn a [Fault]
// into an error, For raises it again there. Any other panic is a bug, and goes on where it is.
func For(n int, do func(i int)) {
	var (
		next    atomic.Int64
		fault   atomic.Pointer[Fault]
		workers sync.WaitGroup
	)
	work := func() {
		defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
		defer func() {
			switch r := recover().(type) {
			case nil:
			case Fault:
				fault.Store(&r)
			default:
				panic(r)
			}
		}()
		for i := next.Add(1) - 1; i < int64(n); i = next.Add(1) - 1 {
			do(int(i))
		}
	}
	for range min(n, runtime.GOMAXPROCS(0)) - 1 {
		workers.Go(work)
	}
	// The caller works too, since another thread takes a while to wake and a short loop is done by then.
	work()
	workers.Wait()
	if f := fault.Load(); f != nil {
		panic(*f)
	}
}

// ForRanges is [For] for items that each take too little time for a call of their own. It passes
// do a few thousand at a time: those from one index up to, and not including, another.
func ForRanges(n int, do func(from, to int)) {
	const size = 4096
	For((n+size-1)/size, func(i int) { do(i*size, min((i+1)*size, n)) })
}

// Do runs the tasks side by side, and returns the first error in their order.
func Do(tasks ...func() error) error {
	errs := make([]error, len(tasks))
	For(len(tasks), func(i int) { errs[i] = tasks[i]() })
	return cmp.Or(errs...)
}
