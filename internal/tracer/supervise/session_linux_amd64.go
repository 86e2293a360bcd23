package supervise

import (
	"cmp"
	"errors"
	"math/rand/v2"
	"os/exec"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/pgogate/pgogate/internal/input"
	"github.com/pgogate/pgogate/internal/tracer/ptrace"
)

// A session is one run of a command.
type session struct {
	ptrace.Tracer
	*target
	run        Run
	root       ptrace.Thread
	threads    map[ptrace.Thread]*thread
	early      map[ptrace.Thread]ptrace.Stop // threads that stopped before their parents told of them
	poller     poller
	tree       processTree
	killed     map[unix.Signal]int // how many of the binary's processes each signal ended
	warned     []string
	signatures map[uint32]bool // of restartable sequences, that have been looked for
	err        error

	// busy is held while the code is changed, which the optimiser's goroutine does too.
	busy sync.Mutex
}

// A thread is a traced thread of a process.
type thread struct {
	ptrace.Thread
	*process
	slab       int    // that it owns, or -1
	base       uint64 // what its GS register should hold
	formerBase uint64 // what that held before
	needsSlab  bool   // its first stop is still to come
	faultSite  faultSite
	restart    *restart // of its system call, or nil
}

// Command runs a command that has not been started, until all its processes are gone.
func Command(cmd *exec.Cmd, options Options) (*Run, error) {
	if procSelf() == "" {
		return nil, refuse("%w: /proc is not mounted, or does not show this process", ErrUnavailable)
	}
	target, err := openTarget(options.Binary)
	if err != nil {
		return nil, err
	}
	defer target.close()
	s := &session{
		target: target, threads: map[ptrace.Thread]*thread{},
		early: map[ptrace.Thread]ptrace.Stop{}, killed: map[unix.Signal]int{}, signatures: map[uint32]bool{},
	}
	s.Cookie = newCookie()
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	s.root, err = s.Start(cmd)
	if errors.Is(err, unix.EPERM) || errors.Is(err, unix.ENOSYS) {
		return nil, refuse("%w: ptrace is forbidden, or pgogate is itself being traced (%w)", ErrUnavailable, err)
	} else if err != nil {
		return nil, err
	}
	s.tree.start(int(s.root))
	done := make(chan struct{})
	var helpers sync.WaitGroup
	helpers.Go(func() { s.tree.watch(options.Signals, done) })
	helpers.Go(func() { s.optimise(done) })
	s.follow()
	close(done)
	helpers.Wait()
	_ = cmd.Wait() // only to finish copying its streams: the process has been waited for
	return s.finish()
}

// newCookie returns a number that the upper half of an argument does not hold by chance: no address
// and no small or negative number starts so.
func newCookie() uint32 { return 1<<30 | rand.Uint32()>>2 }

// Available reports whether ptrace is allowed. The process that it tries never gets to run.
func Available() bool {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var tracer ptrace.Tracer
	cmd := exec.Command("/proc/self/exe")
	if _, err := tracer.Start(cmd); err != nil {
		return false
	}
	_ = cmd.Process.Kill()
	for stop, err := tracer.Wait(); err == nil; stop, err = tracer.Wait() {
		_ = stop.Thread.Continue(0)
	}
	_ = cmd.Process.Release()
	return true
}

// follow handles stops until no thread is left.
func (s *session) follow() {
	s.try(func() error { return s.executed(s.root) })
	for {
		stop, err := s.nextStop()
		if err != nil {
			return
		}
		s.try(func() error { return s.handle(stop) })
	}
}

// try also turns a panic into an error, so that the processes are still seen off.
func (s *session) try(step func() error) {
	s.busy.Lock()
	defer s.busy.Unlock()
	s.check(input.Guard(step))
}

// locked is try for a step that has no error of its own.
func (s *session) locked(step func()) {
	s.try(func() error {
		step()
		return nil
	})
}

// warn notes a way in which the run may differ from a native one.
func (s *session) warn(warning string) {
	if !slices.Contains(s.warned, warning) {
		s.warned = append(s.warned, warning)
	}
}

// check ends the run at the first error. A thread that has just been killed is none.
func (s *session) check(err error) {
	if err == nil || errors.Is(err, unix.ESRCH) || s.err != nil {
		return
	}
	s.err = err
	if errors.Is(err, ptrace.ErrForbidden) {
		s.err = &Refusal{err}
	}
	s.tree.kill()
	for id := range s.threads {
		_ = id.Continue(0) // one that was already ending takes no signal
	}
}

func (s *session) handle(stop ptrace.Stop) error {
	t := s.threads[stop.Thread]
	switch {
	case !stop.Stopped():
		s.ended(stop, t)
		return nil
	case s.err != nil || t == nil && stop.Event() == unix.PTRACE_EVENT_EXIT:
		s.tree.add(int(stop.Thread))
		return stop.Thread.Continue(0)
	case t == nil:
		s.tree.add(int(stop.Thread))
		s.early[stop.Thread] = stop
		return nil
	}
	if stop.StopSignal() == ptrace.AtSyscall {
		return s.followRestart(t)
	}
	switch stop.Event() {
	case 0:
		return s.signalled(t, stop.StopSignal())
	case unix.PTRACE_EVENT_STOP:
		return s.paused(t, stop.StopSignal())
	case unix.PTRACE_EVENT_EXEC:
		return s.replaced(t)
	case unix.PTRACE_EVENT_SECCOMP:
		return resume(t, s.filtered(t))
	case unix.PTRACE_EVENT_EXIT:
		s.check(s.exiting(t))
		return t.Continue(0)
	default:
		return resume(t, s.spawned(t))
	}
}

func resume(t *thread, err error) error {
	if err != nil {
		return err
	}
	return t.Continue(0)
}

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
