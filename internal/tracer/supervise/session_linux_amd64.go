package supervise

import (
	"errors"
	"math/rand/v2"
	"os/exec"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/pgogate/pgogate/internal/fileio"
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
	s.check(fileio.Guard(step))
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
