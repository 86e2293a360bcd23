package tally

// A flow is a number of threads on their way to an exit.
type flow struct {
	at   offset // of the exit
	n    int64
	exit Exit
}

// A flowHeap is a [container/heap] of flows, with the lowest offset first.
type flowHeap []flow

func (h flowHeap) Len() int           { return len(h) }
func (h flowHeap) Less(i, j int) bool { return h[i].at < h[j].at }
func (h flowHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *flowHeap) Push(f any)        { *h = append(*h, f.(flow)) }

func (h *flowHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}

func (h flowHeap) lowest() offset {
	if len(h) == 0 {
		return outside
	}
	return h[0].at
}
