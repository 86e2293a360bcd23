package supervise

import (
	"cmp"
	"errors"
	"fmt"
	"os/exec"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/tracer/agent"
	"github.com/pgogate/pgogate/internal/tracer/ptrace"
)

// A session is one run of a command.
type session struct {
	// These do not change once the command runs.
	arena                      *arena
	arenaPath                  string
	controlRegion, agentRegion region
	control                    *agent.Control
	root                       int // the command's process

	following sync.WaitGroup // the threads that are starting programs
	bellWords atomic.Int32   // how many are in use
	hasReady  atomic.Bool
	stopping  atomic.Bool
	growing   *cache // the latest to be added to, which only the serving goroutine uses

	// mu guards the rest, and all threads and spaces.
	mu       sync.Mutex
	objects  objects
	unused   []*cache     // that no process has, the oldest first
	distance uint64       // of the latest translation from its text
	threads  []*thread    // by their bells, with nil for those that are free
	ready    []*thread    // that have been handed their spaces
	enrolled int          // how many threads there are
	sweepAt  int          // and how many make the next sweep due
	spared   map[int]bool // for each process with counts, whether it is known not to have been killed
	warnings []string
	err      error
}

// Command runs a command that has not been started. It lets go of the processes that outlive it.
func Command(cmd *exec.Cmd, options Options) (run *Run, err error) {
	s, err := newSession(options)
	if err != nil {
		return nil, err
	}
	defer s.close()
	if err := s.checkFirst(cmd, options.Expected); err != nil {
		return nil, err
	}
	outputs, err := pipeOutputs(cmd)
	for _, o := range outputs {
		defer o.end()
	}
	if err != nil {
		return nil, err
	}
	// The command's parent is a thread of its own, which the kernel watches for the others (see pledge).
	var done sync.WaitGroup
	done.Go(func() {
		runtime.LockOSThread()
		run, err = s.run(cmd, options)
	})
	done.Wait()
	return run, err
}

func newSession(options Options) (*session, error) {
	if procSelf() == "" {
		return nil, unavailable("/proc is not mounted, or does not show this process")
	}
	arena, err := newArena()
	if err != nil {
		return nil, err
	}
	s := &session{arena: arena, arenaPath: procSelf().fd(uint64(arena.file.Fd())), spared: map[int]bool{}}
	s.objects = objects{counts: options.Counts, byVersion: map[version]*object{}, nextID: uint64(agent.FirstID), slabSize: agent.SlabSize}
	if err := s.shareAgent(); err != nil {
		s.close()
		return nil, &Refusal{Reason: err}
	}
	return s, nil
}

func (s *session) close() {
	_ = s.arena.close()
	s.objects.close()
}

// checkFirst refuses what can be known to fail before the command has done anything.
func (s *session) checkFirst(cmd *exec.Cmd, expected []string) error {
	if err := checkPrivileges(cmd.Path); err != nil {
		return &Refusal{cmd.Path, err}
	}
	return fileio.Guard(func() error {
		for _, path := range expected {
			o, err := s.objects.open(path)
			if err == nil {
				err = o.check()
			}
			if err != nil {
				return &Refusal{path, err}
			}
		}
		return nil
	})
}

func (s *session) run(cmd *exec.Cmd, options Options) (*Run, error) {
	defer s.pledge()()
	pidfd := -1
	err := s.start(cmd, &pidfd, options.Signals != nil)
	defer func() { _ = unix.Close(pidfd) }()
	if err != nil {
		discard(cmd)
		return nil, err
	}
	var helpers sync.WaitGroup
	var interrupt unix.Signal
	ended := make(chan struct{})
	helpers.Go(s.serve)
	if options.Signals != nil {
		helpers.Go(func() { interrupt = forward(options.Signals, s.root, ended) })
	}
	// To wait for the process would also take the stops of a thread that is held.
	for {
		if _, err := unix.Poll([]unix.PollFd{{Fd: int32(pidfd), Events: unix.POLLIN}}, -1); !errors.Is(err, unix.EINTR) {
			break
		}
	}
	close(ended)
	s.awaitOthers()
	s.stop()
	helpers.Wait()
	cmd.WaitDelay = cmp.Or(cmd.WaitDelay, grace) // for the input that a process which was let go never reads
	_ = cmd.Wait()                               // its state says how it ended
	return s.finish(cmd, interrupt)
}

// start has the command run in the agent.
func (s *session) start(cmd *exec.Cmd, pidfd *int, inherits bool) error {
	held, err := ptrace.Start(cmd, pidfd)
	switch {
	case errors.Is(err, unix.EPERM) || errors.Is(err, unix.ENOSYS):
		return unavailable("ptrace is forbidden, or pgogate is itself being traced (%w)", err)
	case err != nil:
		return err
	case *pidfd < 0:
		return unavailable("it needs Linux 5.4 or later")
	}
	s.root = cmd.Process.Pid
	if inherits {
		if err := inherit(held); err != nil {
			return err
		}
	}
	sp, err := s.enter(held, nil)
	if err != nil {
		return &Refusal{Reason: err}
	}
	if err := tryView(held, sp); err != nil {
		return unavailable("a seccomp filter forbids a system call that the tracer makes, or the kernel lacks it (%w)", err)
	}
	return held.LetGo()
}

// pledge has the kernel tell all traced threads if the calling one dies, so that none waits for ever
// when pgogate is killed. It does so for the robust futexes that a thread owns. The result ends the pledge.
func (s *session) pledge() (end func()) {
	type robustList struct{ next, futexOffset, pending uintptr }
	list := &robustList{pending: uintptr(unsafe.Pointer(&s.control.Tracer))}
	var pinner runtime.Pinner
	pinner.Pin(list)
	list.next = uintptr(unsafe.Pointer(list))
	s.control.Tracer = uint32(unix.Gettid())
	_, _, _ = unix.RawSyscall(unix.SYS_SET_ROBUST_LIST, uintptr(unsafe.Pointer(list)), unsafe.Sizeof(*list), 0)
	return func() {
		_, _, _ = unix.RawSyscall(unix.SYS_SET_ROBUST_LIST, 0, unsafe.Sizeof(*list), 0)
		pinner.Unpin()
	}
}

// Available reports whether ptrace is allowed. The process that it tries never gets to run.
func Available() bool {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	cmd := exec.Command("/proc/self/exe")
	_, err := ptrace.Start(cmd, nil)
	discard(cmd)
	return err == nil
}

// discard ends a command that is held before its first instruction, if it got that far.
func discard(cmd *exec.Cmd) {
	if cmd.Process != nil {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}
}

// locked runs a step that may read the objects' files, which can shrink meanwhile.
func (s *session) locked(step func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := fileio.Guard(func() error { step(); return nil }); err != nil {
		s.fail(err)
	}
	s.hasReady.Store(len(s.ready) > 0)
}

// fail notes that there will be no counts. The command still runs to its end, and natively.
func (s *session) fail(err error) {
	if s.err == nil {
		s.err = err
		s.releaseAll()
	}
}

// miss notes that a file's code runs without the tracer, as does all that it starts.
func (s *session) miss(path string, reason error) {
	if s.objects.counts(path) {
		s.fail(&Refusal{path, reason})
	} else {
		s.warn(fmt.Sprintf("%s and what it started were not traced: %v", path, reason))
	}
}

func (s *session) warn(warning string) {
	if !slices.Contains(s.warnings, warning) {
		s.warnings = append(s.warnings, warning)
	}
}
