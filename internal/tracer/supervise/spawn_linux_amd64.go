package supervise

import (
	"slices"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/pgogate/pgogate/internal/tracer/agent"
)

// cloneFlags returns the flags that a call which makes a thread or a process stands for.
func (t *thread) cloneFlags(call systemCall) (uint64, error) {
	switch call.number {
	case unix.SYS_CLONE:
		return call.args[0], nil
	case unix.SYS_CLONE3:
		var flags uint64 // the first field of a struct clone_args
		_, err := t.read(call.args[0], bytesOf(&flags))
		return flags, err
	case unix.SYS_VFORK:
		return unix.CLONE_VM | unix.CLONE_VFORK, nil
	}
	return 0, nil
}

// spawn serves a call that makes a thread or a process. The child finds a slab ready, and needs nothing else to start.
func (t *thread) spawn(call systemCall) error {
	flags, err := t.cloneFlags(call)
	if err != nil {
		return err
	}
	if flags&unix.CLONE_NEWPID != 0 {
		return errNamespace
	}
	sharesMemory := flags&unix.CLONE_VM != 0
	child, err := t.prepareChild(sharesMemory)
	if err != nil {
		return err
	}
	if flags&unix.CLONE_THREAD != 0 {
		child.pid = t.processID()
	}
	address, size := child.Self, child.Size
	if sharesMemory || flags&unix.CLONE_VFORK != 0 {
		t.unlock() // the call may last as long as the child does
	}
	id, succeeded, err := t.perform(address)
	switch {
	case child.gone:
	case succeeded:
		atomic.StoreUint64(&child.Thread, id)
		child.parent = nil
	case err == nil:
		t.session.retire(child)
	}
	if err == nil && !sharesMemory {
		t.space.taken -= size
		_, err = t.call(unix.SYS_MUNMAP, address, size)
	}
	if err == nil {
		t.order(agent.Resume)
	}
	return err
}

func (t *thread) prepareChild(sharesMemory bool) (child *thread, err error) {
	child = &thread{session: t.session, space: t.space, parent: t, filters: t.filters}
	sp := t.space
	if i := slices.IndexFunc(sp.spare, func(s *slab) bool { return s.Size >= t.Size }); i >= 0 && sharesMemory {
		child.slab = sp.spare[i]
		sp.spare = slices.Delete(sp.spare, i, i+1)
	} else if child.slab, err = t.mapSlab(0); err != nil {
		return nil, err
	}
	child.takeOver(t.slab)
	child.Thread = 0
	child.Calling = 0
	if sharesMemory {
		child.Rseq = child.noRseq()
	} else {
		child.space = sp.fork()
	}
	return child, t.session.enrol(child)
}
