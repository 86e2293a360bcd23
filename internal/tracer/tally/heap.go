package tally

// A flow is a number of threads on their way to an exit.
type flow struct {
	at   offset // of the exit
	n    int64
	exit Exit
}

// A flowHeap is a binary heap by offset. Package heap would allocate for every push.
type flowHeap []flow

func (h flowHeap) lowest() offset {
	if len(h) == 0 {
		return outside
	}
	return h[0].at
}

func (h *flowHeap) push(f flow) {
	*h = append(*h, f)
	s := *h
	i := len(s) - 1
	for ; i > 0 && s[(i-1)/2].at > f.at; i = (i - 1) / 2 {
		s[i] = s[(i-1)/2]
	}
	s[i] = f
}

func (h *flowHeap) pop() flow {
	s := *h
	top := s[0]
	last := s[len(s)-1]
	i := 0
	for child := 1; child < len(s)-1; child = 2*i + 1 {
		if s[child+1].at < s[child].at {
			child++
		}
		if s[child].at >= last.at {
			break
		}
		s[i] = s[child]
		i = child
	}
	s[i] = last
	*h = s[:len(s)-1]
	return top
}
