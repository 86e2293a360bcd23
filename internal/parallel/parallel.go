// Package parallel spreads independent work over the processor's cores.
package parallel

import (
	"cmp"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
)

// For calls do(i) for each i below n, in no particular order, and returns when
// all are done. Results stay reproducible as long as do(i) writes only slot i.
//
// A panic in do, or a fault on a mapped file that has shrunk, is raised again in
// the caller, where it can be turned into an error.
func For(n int, do func(i int)) {
	var (
		next    atomic.Int64
		failure atomic.Pointer[func()]
		workers sync.WaitGroup
	)
	for range min(n, runtime.GOMAXPROCS(0)) {
		workers.Go(func() {
			debug.SetPanicOnFault(true)
			defer func() {
				if r := recover(); r != nil {
					raise := func() { panic(r) }
					failure.Store(&raise)
				}
			}()
			for i := next.Add(1) - 1; i < int64(n); i = next.Add(1) - 1 {
				do(int(i))
			}
		})
	}
	workers.Wait()
	if raise := failure.Load(); raise != nil {
		(*raise)()
	}
}

// Do runs the tasks side by side, and returns the first error in their order.
func Do(tasks ...func() error) error {
	errs := make([]error, len(tasks))
	For(len(tasks), func(i int) { errs[i] = tasks[i]() })
	return cmp.Or(errs...)
}
