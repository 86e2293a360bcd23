package supervise

import (
	"math/rand/v2"
	"time"

	"github.com/pgogate/pgogate/internal/tracer/rewrite"
)

// The counters are sampled often at first, and then at intervals that grow with the run.
const (
	firstSample   = 2 * time.Millisecond
	slowestSample = time.Second
)

// optimise gives inline caches to the branches that the running threads use most, until done is closed.
func (s *session) optimise(done <-chan struct{}) {
	var sample rewrite.Sample
	var nodes []byte
	for interval := firstSample; ; interval = min(interval*3/2, slowestSample) {
		select {
		case <-done:
			return
		case <-time.After(interval):
		}
		for _, slab := range s.slabsToSample() {
			s.locked(func() { sample.Reset(s.counters.layout) })
			nodes = s.counters.readNodes(slab, nodes)
			sample.Read(nodes)
			s.locked(sample.AddInlineCaches)
		}
	}
}

// slabsToSample picks a few slabs by chance, since a program's threads mostly run the same code.
func (s *session) slabsToSample() (slabs []int) {
	const most = 4
	s.locked(func() { slabs = rand.Perm(len(s.counters.sizes)) })
	return slabs[:min(most, len(slabs))]
}
