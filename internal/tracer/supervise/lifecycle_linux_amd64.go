package supervise

import (
	"cmp"
	"errors"

	"golang.org/x/sys/unix"

	"github.com/pgogate/pgogate/internal/tracer/ptrace"
)

// spawned takes note of a thread's new sibling or child.
func (s *session) spawned(parent *thread) error {
	id, err := parent.Other()
	if err != nil {
		return err
	}
	t := &thread{Thread: id, process: parent.process, slab: -1, base: parent.base, needsSlab: true, faultSite: parent.faultSite}
	if unix.Tgkill(parent.pid, int(id), 0) != nil {
		regs, _ := parent.Regs() // if it has just been killed, its child is taken to have its own memory, which is safe
		t.process = parent.fork(int(id), parent.cloneFlags(&regs)&unix.CLONE_VM != 0)
	}
	s.threads[id] = t
	s.tree.add(int(id))
	if stop, ok := s.early[id]; ok {
		delete(s.early, id)
		s.PutBack(stop)
	}
	return nil
}

// paused handles a new thread's first stop, and the start and end of a stop by job control.
func (s *session) paused(t *thread, signal unix.Signal) error {
	if t.needsSlab && t.countersAt != 0 {
		t.needsSlab = false
		c := s.Inject(t.Thread, t.site)
		if err := cmp.Or(s.giveSlab(c, t), c.Restore()); err != nil {
			return err
		}
		if signal != unix.SIGTRAP {
			return errors.Join(unix.Kill(t.pid, unix.SIGSTOP), t.Continue(0))
		}
	}
	regs, err := t.Regs()
	if err != nil {
		return err
	}
	if signal != unix.SIGTRAP {
		return cmp.Or(t.keepInterrupted(&regs), t.Listen())
	}
	// SIGCONT stops every traced thread here, even one that was running.
	if t.wasInterrupted(&regs) {
		return s.restartCall(t, &regs, unix.SIGCONT)
	}
	return t.Continue(0)
}

// replaced handles an exec. Whichever thread made it has the process's ID now.
func (s *session) replaced(t *thread) error {
	former, err := t.Other()
	if err != nil {
		return err
	}
	if former != t.Thread {
		s.forget(former)
	}
	if err := s.FinishSyscall(t.Thread); err != nil {
		return err
	}
	return s.executed(t.Thread)
}

// executed sets up a process that is about to run its first instruction, and lets it go.
func (s *session) executed(id ptrace.Thread) error {
	t := &thread{Thread: id, process: &process{pid: int(id), slabs: map[int]slabMapping{}}, slab: -1}
	if old := s.threads[id]; old != nil {
		t.filters = old.filters
		old.endRestart()
		s.counters.release(old.slab)
	}
	s.threads[id] = t
	return resume(t, s.setUp(t))
}

func (s *session) ended(stop ptrace.Stop, t *thread) {
	switch {
	case stop.Thread == s.root && stop.Signaled():
		s.run.Signal = stop.Signal()
	case stop.Thread == s.root:
		s.run.Status = stop.ExitStatus()
	case t != nil && t.pid == int(t.Thread) && len(t.loads) > 0 && stop.Signaled():
		s.killed[stop.Signal()]++
	}
	if stop.Thread == s.root {
		s.root = 0 // its ID may be used again
	}
	s.forget(stop.Thread)
}

func (s *session) forget(id ptrace.Thread) {
	if t := s.threads[id]; t != nil {
		s.counters.release(t.slab)
		t.endRestart()
	}
	delete(s.threads, id)
	delete(s.early, id)
	s.tree.remove(int(id))
}
