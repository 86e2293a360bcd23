package supervise

import (
	"math/rand/v2"
	"time"
)

// The counters are sampled often at first, and then at intervals that grow with the run.
const (
	firstSample   = 2 * time.Millisecond
	slowestSample = time.Second
)

// optimise gives inline caches to the branches that the running threads use most, until done is closed.
func (s *session) optimise(done <-chan struct{}) {
	var nodes []byte
	for interval := firstSample; ; interval = min(interval*3/2, slowestSample) {
		select {
		case <-done:
			return
		case <-time.After(interval):
		}
		s.busy.Lock()
		layout := s.counters.layout
		slabs := s.slabsToSample()
		s.busy.Unlock()
		for _, slab := range slabs {
			nodes = s.counters.readNodes(slab, nodes)
			sample := layout.Sample(nodes)
			s.busy.Lock()
			layout.AddInlineCaches(sample)
			s.busy.Unlock()
		}
	}
}

// slabsToSample picks a few slabs by chance, since a program's threads mostly run the same code.
func (s *session) slabsToSample() []int {
	const most = 4
	slabs := rand.Perm(len(s.counters.sizes))
	return slabs[:min(most, len(slabs))]
}
