package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"

	"github.com/pgogate/pgogate/internal/fileio"
)

const (
	// smallGrowth is the percentage by which the heap grows between collections while the inputs are small.
	// A run is short and keeps most of what it allocates, so collecting often only costs time.
	smallGrowth = 400
	// smallHeap is the size up to which that holds. With a large input, the heap gets there anyway.
	smallHeap = 144 << 20
	// headroom is what a larger heap grows by, since five times a large heap is too much memory.
	headroom = 64 << 20
	// leastGrowth is the percentage that keeps the collections of a very large heap few.
	leastGrowth = 25
	// largeFile is the size of an input from which huge pages save more than the few
	// milliseconds that they take to set up.
	largeFile = 16 << 20
)

// A pacer decides when the runtime collects garbage.
type pacer struct {
	sync.Mutex      // guards the collector's percentage too
	large      bool // a large file has been opened
}

// tuneHeap suits the heap to a short run, and moves it to huge pages once a command opens a
// large file. That is the program's business, since the library must leave a test's heap alone.
func tuneHeap() {
	p := new(pacer)
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(smallGrowth)
		afterCollection(p.pace)
	}
	enlarge := sync.OnceFunc(func() {
		p.Lock()
		defer p.Unlock()
		p.large = true
		useHugePages()
	})
	fileio.Opened = func(size int64) {
		if size > largeFile {
			enlarge()
		}
	}
}

// pace sets how far the heap may grow from what is live, and does so again after each collection.
func (p *pacer) pace() {
	p.Lock()
	defer p.Unlock()
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(samples)
	debug.SetGCPercent(growth(samples[0].Value.Uint64(), p.large))
	afterCollection(p.pace)
}

// growth returns the percentage by which a heap with so many live bytes may grow.
func growth(live uint64, large bool) int {
	live = max(live, 4<<20) // the runtime scales this least size by the percentage too
	goal := max(live+headroom, smallHeap)
	percent := max(int(100*(goal-live)/live), leastGrowth)
	if large {
		return percent
	}
	return min(percent, smallGrowth)
}

// afterCollection has the runtime call do once it has collected garbage.
func afterCollection(do func()) {
	garbage := new(*byte) // with a pointer, so that it shares no allocation with other small objects
	runtime.AddCleanup(garbage, func(struct{}) { do() }, struct{}{})
}
