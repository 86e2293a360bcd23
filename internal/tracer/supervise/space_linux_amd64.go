package supervise

import (
	"errors"
	"slices"
	"unsafe"

	"github.com/pgogate/pgogate/internal/tracer/agent"
)

// A space is the memory of a process, which its threads and the children of vfork share.
type space struct {
	// These are the addresses of the tracer's mappings.
	control, agent, process uint64

	loads      []load // in the order in which the agent searches them
	firstIndex int    // of the first in [agent.Process.Loads]
	// dynamic are addresses that are known to be executable, and to be no object's.
	dynamic []span
	// reprotected is set once the process has made memory executable that was not. Its code may then differ from its files.
	reprotected bool
	taken       uint64 // bytes of address space
	released    bool

	threads []*thread
	spare   []*slab // of threads that have ended

	// One request is served at a time, since a fork must not copy a change that is half made.
	holder  *thread
	waiting []*thread
}

// A load is an object's text or a window, with its translation.
type load struct {
	agent.Load
	object *object
	cache  *cache
	window *window
}

// span returns the addresses that the load of an object has, or had until it was dropped.
func (l *load) span() span { return span{l.Start, l.Start + l.object.text.Size} }

func (l *load) counted() bool { return l.object != nil && l.object.binary != nil }

// loadAt returns the load that the agent finds for an address, or nil.
func (sp *space) loadAt(addr uint64) *load {
	for i := range sp.loads {
		if l := &sp.loads[i]; addr-l.Start < l.Size {
			return l
		}
	}
	return nil
}

const (
	loadRoom = len(agent.Process{}.Loads)
	// agentIndex is where the agent's own entry stands. Objects go before it and windows after it, since a window may span objects.
	agentIndex = loadRoom / 2
)

// loadAddress returns where the process has an entry of the loads.
func (sp *space) loadAddress(i int) uint64 {
	return sp.process + uint64(unsafe.Offsetof(agent.Process{}.Loads)) + uint64(sp.firstIndex+i)*uint64(unsafe.Sizeof(agent.Load{}))
}

// bounds returns First and End of [agent.Process].
func (sp *space) bounds() *[2]uint64 {
	return &[2]uint64{sp.loadAddress(0), sp.loadAddress(len(sp.loads))}
}

// addLoad tells the agent of a load. Other threads may be searching, so no entry ever moves.
func (t *thread) addLoad(l load) error {
	sp := t.space
	i := len(sp.loads)
	if l.window == nil {
		i = -1
	}
	if at := sp.firstIndex + i; at < 0 || at >= loadRoom {
		return errors.New("it has code in more places than the tracer has room for")
	}
	if err := t.write(sp.loadAddress(i), bytesOf(&l.Load)); err != nil {
		return err
	}
	l.hold(1)
	sp.firstIndex += min(i, 0)
	sp.loads = slices.Insert(sp.loads, max(i, 0), l)
	return t.write(sp.process, bytesOf(sp.bounds()))
}

// resize drops a load, or brings it back. A dropped one stays known, since a thread may still be in its translation.
func (t *thread) resize(i int, size uint64) error {
	sp := t.space
	sp.loads[i].Size = size
	err := t.write(sp.loadAddress(i)+uint64(unsafe.Offsetof(agent.Load{}.Size)), bytesOf(&size))
	for _, other := range sp.threads {
		other.forgetNodes()
	}
	for _, spare := range sp.spare {
		spare.forgetNodes()
	}
	return err
}

// fork returns the space of a child that gets a copy of this one.
func (sp *space) fork() *space {
	for _, l := range sp.loads {
		l.hold(1)
	}
	return &space{
		control: sp.control, agent: sp.agent, process: sp.process,
		loads: slices.Clone(sp.loads), firstIndex: sp.firstIndex, dynamic: slices.Clone(sp.dynamic),
		reprotected: sp.reprotected, taken: sp.taken,
	}
}

// countedPath returns the path of a binary that the process has counted code of, or "".
func (sp *space) countedPath() string {
	if i := slices.IndexFunc(sp.loads, func(l load) bool { return l.counted() }); i >= 0 {
		return sp.loads[i].object.path
	}
	return ""
}

// lock waits until no other request of the thread's space is being served.
func (t *thread) lock() error {
	sp := t.space
	if sp.holder == nil {
		sp.holder = t
		return nil
	}
	sp.waiting = append(sp.waiting, t)
	return t.wait()
}

// unlock hands the space on, if the thread holds it.
func (t *thread) unlock() {
	sp := t.space
	sp.waiting = slices.DeleteFunc(sp.waiting, func(other *thread) bool { return other == t })
	if sp.holder != t {
		return
	}
	sp.holder = nil
	if len(sp.waiting) > 0 {
		sp.holder = sp.waiting[0]
		sp.waiting = sp.waiting[1:]
		t.session.ready = append(t.session.ready, sp.holder)
	}
}
