// Package parallel spreads independent work over the processor's cores.
package parallel

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
)

// For calls do(i) for each i below n, in no particular order, and returns when
// all are done. Results stay reproducible as long as do(i) writes only slot i.
//
// A panic in do is raised again in the caller, as an error that wraps it and holds its stack.
// That is how a fault on a mapped file reaches fileio.Guard.
func For(n int, do func(i int)) {
	var (
		next    atomic.Int64
		failure atomic.Pointer[workerPanic]
		workers sync.WaitGroup
	)
	work := func() {
		defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
		defer func() {
			if r := recover(); r != nil {
				failure.CompareAndSwap(nil, describe(r))
			}
		}()
		for i := next.Add(1) - 1; i < int64(n); i = next.Add(1) - 1 {
			do(int(i))
		}
	}
	for range min(n, runtime.GOMAXPROCS(0)) - 1 {
		workers.Go(work)
	}
	work() // the caller is awake, and another thread takes a while to be
	workers.Wait()
	if p := failure.Load(); p != nil {
		panic(p)
	}
}

// ForRanges is [For] for items that each take too little time for a call of their own. It passes
// do a few thousand at a time: those from one index up to, and not including, another.
func ForRanges(n int, do func(from, to int)) {
	const size = 4096
	For((n+size-1)/size, func(i int) { do(i*size, min((i+1)*size, n)) })
}

// A workerPanic carries a panic from a worker to the goroutine that waits for it.
type workerPanic struct {
	cause error
	stack []byte
}

// describe is called while the worker's stack still holds the place of the panic.
func describe(recovered any) *workerPanic {
	cause, ok := recovered.(error)
	if !ok {
		cause = fmt.Errorf("%v", recovered)
	}
	return &workerPanic{cause, debug.Stack()}
}

func (p *workerPanic) Error() string { return fmt.Sprintf("%v\n\n%s", p.cause, p.stack) }
func (p *workerPanic) Unwrap() error { return p.cause }

// Do runs the tasks side by side, and returns the first error in their order.
func Do(tasks ...func() error) error {
	errs := make([]error, len(tasks))
	For(len(tasks), func(i int) { errs[i] = tasks[i]() })
	return cmp.Or(errs...)
}
