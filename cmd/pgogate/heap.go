package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"

	"github.com/pgogate/pgogate/internal/input"
)

const (
	// mostGrowth is the percentage by which a small heap grows between collections. A run is
	// short and keeps most of what it allocates, so collecting often only costs time.
	mostGrowth = 400
	// smallHeap is the size up to which that holds.
	smallHeap = 144 << 20
	// headroom is what a larger heap grows by, since five times a large heap is too much memory.
	headroom = 48 << 20
	// leastGrowth is the percentage that keeps the collections of a very large heap few.
	leastGrowth = 25
	// largeFile is the size of an input from which huge pages save more than the few
	// milliseconds that they take to set up.
	largeFile = 32 << 20
)

// tuneHeap suits the heap to a short run, and moves it to huge pages once any command opens a
// large file. That is the program's business, since the library must leave a test's heap alone.
func tuneHeap() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(mostGrowth)
		afterCollection(paceCollector)
	}
	enlarge := sync.OnceFunc(useHugePages)
	input.Opened = func(size int64) {
		if size > largeFile {
			enlarge()
		}
	}
}

// pacing guards the collector's percentage.
var pacing sync.Mutex

// paceCollector sets how far the heap may grow from what is live, and does so again after each collection.
func paceCollector() {
	pacing.Lock()
	defer pacing.Unlock()
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(samples)
	live := max(samples[0].Value.Uint64(), 1)
	goal := max(live+headroom, smallHeap)
	growth := 100 * (goal - live) / live
	debug.SetGCPercent(int(min(max(growth, leastGrowth), mostGrowth)))
	afterCollection(paceCollector)
}

// afterCollection has the runtime call do once it has collected garbage.
func afterCollection(do func()) {
	garbage := new(*byte) // with a pointer, so that it shares no allocation with other small objects
	runtime.AddCleanup(garbage, func(struct{}) { do() }, struct{}{})
}
