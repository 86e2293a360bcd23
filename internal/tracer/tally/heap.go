package tally

// A flow is a number of threads on their way to an exit.
type flow struct {
	at   offset // of the exit
	n    int64
	exit Exit
}

// A flowHeap is a binary heap of flows, with the lowest offset first. Package container/heap
// would allocate each flow twice, which takes a quarter of the time of [Counts.Complete].
type flowHeap []flow

func (h *flowHeap) push(f flow) {
	*h = append(*h, f)
	flows := *h
	i := len(flows) - 1
	for ; i > 0 && flows[(i-1)/2].at > f.at; i = (i - 1) / 2 {
		flows[i] = flows[(i-1)/2]
	}
	flows[i] = f
}

func (h *flowHeap) pop() flow {
	flows := *h
	lowest, last := flows[0], flows[len(flows)-1]
	*h = flows[:len(flows)-1]
	i := 0
	for child := 1; child < len(*h); child = 2*i + 1 {
		if flows[child+1].at < flows[child].at {
			child++
		}
		if flows[child].at >= last.at {
			break
		}
		flows[i] = flows[child]
		i = child
	}
	flows[i] = last
	return lowest
}

func (h *flowHeap) lowest() offset {
	if len(*h) == 0 {
		return outside
	}
	return (*h)[0].at
}
