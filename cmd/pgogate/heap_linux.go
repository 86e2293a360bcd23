package main

import (
	"math"
	"runtime"
	"runtime/debug"
	"syscall"
)

// useHugePages asks for the heap's first 512 MiB to lie in transparent huge pages. That saves tens
// of thousands of page faults: 13% of the time of a check of LLVM, and 17% of converting its perf.data.
//
// Go has no setting for it. So this advises on blocks that it never touches, and frees them for
// the runtime to allocate from.
func useHugePages() {
	// The runtime clears a whole block if any of it was used before, so there are several.
	const (
		blocks    = 32
		blockSize = 16 << 20
	)
	var space syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_AS, &space) != nil || space.Cur != math.MaxUint64 {
		return // the run may need all of its address space
	}
	percent := debug.SetGCPercent(-1) // a collection would hand the same block out again
	for range blocks {
		_ = syscall.Madvise(make([]byte, blockSize), syscall.MADV_HUGEPAGE) // it is only advice
	}
	runtime.GC()
	debug.SetGCPercent(percent)
}
