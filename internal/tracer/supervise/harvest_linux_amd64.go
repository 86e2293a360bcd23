package supervise

import (
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/pgogate/pgogate/internal/tracer/agent"
	"github.com/pgogate/pgogate/internal/tracer/rewrite"
	"github.com/pgogate/pgogate/internal/tracer/tally"
)

// harvest adds all that a slab has counted to the binaries' counts.
func (s *session) harvest(from *slab) {
	s.harvestNodes(from)
	for start, data := range s.arena.used(from.region, agent.SlabSize) {
		part := span{start, start + uint64(len(data))}
		for _, o := range s.objects.counted {
			if o.counters.overlaps(part) {
				low := max(part.low, o.counters.low)
				o.addCounters(low, from.region.bytes[low:min(part.high, o.counters.high)])
			}
		}
	}
}

// addCounters adds those that lie at an offset in a slab.
func (o *object) addCounters(offset uint64, data []byte) {
	first := int(offset-o.counters.low) / rewrite.CounterSize
	counters := unsafe.Slice((*uint64)(unsafe.Pointer(&data[0])), len(data)/rewrite.CounterSize)
	for i, n := range counters {
		if n != 0 && first+i < o.text.Counters() {
			o.binary.Counts.Add(o.text.Edge(first+i), n)
		}
	}
}

func (s *session) harvestNodes(from *slab) {
	for i, node := range from.usedNodes() {
		if e := from.Edges[i]; node.Count != 0 && max(e.From, e.To) >= agent.FirstID {
			s.addEdge(e.From, e.To, node.Count)
		}
	}
}

// emptyNodes makes room in the slab of a thread that is waiting.
func (s *session) emptyNodes(full *slab) {
	s.harvestNodes(full)
	full.forgetNodes()
	full.Used = agent.FirstNode
}

// noteEnd notes the system call that a thread ended in, or is still in as the counting ends.
func (s *session) noteEnd(t *thread) {
	calling := agent.ID(atomic.LoadUint32((*uint32)(&t.Calling)))
	s.adjust(calling, -1)
	if t.space.countedPath() != "" && t.id() != 0 {
		number := t.wantedSyscall().number
		exited := calling != 0 && (number == unix.SYS_EXIT_GROUP || number == unix.SYS_EXIT && t.id() == t.processID())
		s.spared[t.processID()] = s.spared[t.processID()] || exited || t.replaced
	}
}

func (s *session) adjust(id agent.ID, n int64) {
	if o, addr := s.objects.locate(id); o != nil {
		o.binary.Counts.Adjust(addr, n)
	}
}

func (s *session) addEdge(from, to agent.ID, n uint64) {
	source, sourceAddr := s.objects.locate(from)
	target, targetAddr := s.objects.locate(to)
	kind := tally.Always
	switch {
	case from == agent.Stopped:
		s.adjust(to, -int64(n))
		return
	case from == agent.Resumed:
		s.adjust(to, int64(n))
		return
	case source == nil && from != agent.Outside:
		return
	case source != nil:
		switch source.text.Exit(sourceAddr).Kind {
		case tally.Syscall: // the return from a signal
			s.adjust(from, -int64(n))
			s.adjust(to, int64(n))
			return
		case tally.Conditional:
			kind = tally.Taken
		}
	}
	if source == target && source != nil {
		source.binary.Counts.Add(tally.Edge{From: sourceAddr, To: targetAddr, Kind: kind}, n)
		return
	}
	if source != nil {
		source.binary.Counts.Add(tally.Edge{From: sourceAddr, To: tally.Outside, Kind: kind}, n)
	}
	if target != nil {
		target.binary.Counts.Add(tally.Edge{From: tally.Outside, To: targetAddr}, n)
	}
}
