// Goroutines call probe amid stack growth, collections and recovered faults.
package main

import (
	"runtime"
	"sync"
	"sync/atomic"
)

var fourths [8]int

//go:noinline
func probe(worker, i int) {
	if i%4 == 0 {
		fourths[worker]++
	}
}

func descend(worker, depth int) {
	var frame [64]int
	if depth > 0 {
		probe(worker, depth+frame[depth%64])
		descend(worker, depth-1)
	}
}

func fault(nowhere *int) {
	defer func() { _ = recover() }()
	*nowhere = 1
}

// spinThroughCollection ends only if a loop without calls can be preempted.
func spinThroughCollection() {
	var started, stop atomic.Bool
	go func() {
		for !stop.Load() {
			started.Store(true)
		}
	}()
	for !started.Load() {
		runtime.Gosched()
	}
	runtime.GC()
	stop.Store(true)
}

func main() {
	spinThroughCollection()
	var workers sync.WaitGroup
	for worker := range fourths {
		workers.Go(func() {
			for range 10 {
				descend(worker, 1000)
				fault(nil)
				runtime.GC()
			}
		})
	}
	workers.Wait()
}
