package supervise

import (
	"errors"
	"slices"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/pgogate/pgogate/internal/tracer/agent"
)

// A slab is a thread's memory, with its counters.
type slab struct {
	*agent.Slab
	region region
}

// newSlab returns one that has room for all counters so far, and that no process has mapped yet.
func (s *session) newSlab(least uint64) (*slab, error) {
	r, err := s.arena.allocate(max(least, s.objects.slabSize))
	if err != nil {
		return nil, err
	}
	made := &slab{(*agent.Slab)(r.pointer()), r}
	made.Null.MinusKey = 1 << 63
	made.Used = agent.FirstNode
	made.Size = r.size()
	return made, nil
}

// mapSlab returns a new slab in the thread's process.
func (t *thread) mapSlab(least uint64) (*slab, error) {
	made, err := t.session.newSlab(least)
	if err != nil {
		return nil, err
	}
	made.Self, err = t.view(made.region, writable, 0)
	if err != nil {
		t.session.arena.free(made.region)
		return nil, err
	}
	return made, nil
}

// takeOver gives a slab the state of the thread that has another.
func (s *slab) takeOver(from *slab) {
	self, size, used := s.Self, s.Size, s.Used
	s.Header = from.Header
	s.Self = self
	s.Size = size
	s.Used = used
	s.Answered = s.Asked
	s.Sleeping = 0
	if from.Rseq == from.noRseq() {
		s.Rseq = s.noRseq()
	}
}

// noRseq returns where a thread that has not registered for restartable sequences announces them in vain.
func (s *slab) noRseq() uint64 { return s.Self + uint64(unsafe.Offsetof(agent.Header{}.Buffer)) }

// grow moves the thread to a larger slab, and has it go on.
func (t *thread) grow() error {
	// Growing by half at least keeps the work linear in a process that loads many counted libraries.
	larger, err := t.mapSlab(min(t.Size+t.Size/2, 2*t.session.objects.slabSize))
	if err != nil {
		return err
	}
	larger.takeOver(t.slab)
	larger.Order = agent.Resume
	t.Args[0] = larger.Self
	t.former = append(t.former, t.slab)
	t.order(agent.Move)
	t.slab = larger
	return nil
}

// forgetNodes has the slab's thread ask the agent again where each edge leads. It may be running.
func (s *slab) forgetNodes() {
	for _, node := range s.usedNodes() {
		s.Buckets[uint16(-node.MinusKey)] = 0
	}
}

func (s *slab) usedNodes() []agent.Node {
	used := (atomic.LoadUint32(&s.Used) - agent.FirstNode) / agent.NodeSize
	return s.Nodes[:min(int(used), len(s.Nodes))] // a stray write of the program's may have hit the count
}

// enrol gives a thread its bell.
func (s *session) enrol(t *thread) error {
	number := slices.Index(s.threads, nil)
	if number < 0 {
		number = len(s.threads)
		if number == 64*len(s.control.Bells) {
			return errors.New("it has more threads than the tracer has room for")
		}
		s.threads = append(s.threads, nil)
		s.bellWords.Store(int32(number/64 + 1))
	}
	s.threads[number] = t
	t.Number = uint64(number)
	t.space.threads = append(t.space.threads, t)
	s.enrolled++
	return nil
}

// sweepIfDue sweeps often enough that ended threads hold little, and seldom enough that its cost for each thread is constant.
func (s *session) sweepIfDue() {
	const least = 8
	if s.enrolled >= s.sweepAt {
		s.sweep()
		s.sweepAt = 2*s.enrolled + least
	}
}

// sweep finds the threads that have ended. Nothing tells of that as it happens.
func (s *session) sweep() {
	for _, t := range s.threads {
		if t != nil && !t.followed && t.hasEnded() {
			s.retire(t)
		}
	}
}

func (t *thread) hasEnded() bool {
	return t.replaced || t.id() != 0 && errors.Is(unix.Tgkill(t.processID(), t.id(), 0), unix.ESRCH)
}

// retire keeps an ended thread's slab for the next one in its address space, or frees that with the last.
func (s *session) retire(t *thread) {
	if t.resume != nil {
		t.abandon()
		t.resume = nil
	}
	t.gone = true
	s.threads[t.Number] = nil
	s.enrolled--
	sp := t.space
	sp.threads = slices.DeleteFunc(sp.threads, func(other *thread) bool { return other == t })
	s.noteEnd(t)
	sp.spare = append(append(sp.spare, t.former...), t.slab)
	if len(sp.threads) > 0 {
		return
	}
	for _, spare := range sp.spare {
		s.harvest(spare)
		s.arena.free(spare.region)
	}
	sp.spare = nil
	s.dropLoads(sp)
}
