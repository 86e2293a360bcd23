package main

import (
	"os"
	"runtime/debug"
	"sync"

	"github.com/pgogate/pgogate/internal/input"
)

const (
	// gcPercent is high because a run is short and keeps most of what it allocates, so
	// collecting often only costs time.
	gcPercent = 400
	// largeFile is the size of an input from which huge pages save more than the few
	// milliseconds that they take to set up.
	largeFile = 32 << 20
)

// tuneHeap suits the heap to a short run, and moves it to huge pages once any command opens a
// large file. That is the program's business, since the library must leave a test's heap alone.
func tuneHeap() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	enlarge := sync.OnceFunc(useHugePages)
	input.Opened = func(size int64) {
		if size > largeFile {
			enlarge()
		}
	}
}
