package supervise

import (
	"os"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pgogate/pgogate/internal/tracer/ptrace"
)

const (
	// grace is how long processes may outlive the command.
	grace = 2 * time.Second
	// groupSignalWindow is how far apart this process and the command can get one signal to their group.
	groupSignalWindow = 100 * time.Millisecond
	lastSignal        = 64
)

// Forwarded are the signals that people and supervisors send to a program, and that
// would otherwise end this process in its place.
var Forwarded = []os.Signal{unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGUSR1, unix.SIGUSR2, unix.SIGALRM}

// A processTree is the traced threads, as another goroutine may see them.
type processTree struct {
	mu      sync.Mutex
	root    int // 0 once it has ended
	members map[int]bool
	orphans chan struct{} // closed when the root has ended
	got     [lastSignal + 1]time.Time
	killing bool

	// These can be read once watch has returned.
	interrupt     unix.Signal
	killedOrphans bool
}

func (f *processTree) start(root int) {
	f.root = root
	f.members = map[int]bool{root: true}
	f.orphans = make(chan struct{})
}

func (f *processTree) add(id int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.members[id] = true
	if f.killing {
		_ = unix.Kill(id, unix.SIGKILL)
	}
}

func (f *processTree) remove(id int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.members, id)
	if id == f.root {
		f.root = 0
		close(f.orphans)
	}
}

// kill kills the members, and any that join later. It reports whether there were any.
func (f *processTree) kill() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.killing = true
	for id := range f.members {
		_ = unix.Kill(id, unix.SIGKILL) // it may be dying already
	}
	return len(f.members) > 0
}

// note records that a process got a signal.
func (f *processTree) note(pid int, signal unix.Signal) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if pid == f.root {
		f.got[signal] = time.Now()
	}
}

// watch passes signals on, and kills what outlives the command, until done is closed.
func (f *processTree) watch(signals <-chan os.Signal, done <-chan struct{}) {
	runtime.LockOSThread() // for the witness
	defer runtime.UnlockOSThread()
	var witness *ptrace.Witness
	if signals != nil {
		witness, _ = ptrace.StartWitness() // without one, only a signal that is delivered is known to have come
	}
	if witness != nil {
		defer witness.Stop()
	}
	var deadline <-chan time.Time
	for orphans := f.orphans; ; {
		select {
		case <-done:
			return
		case <-orphans:
			orphans = nil
			deadline = time.After(grace)
		case <-deadline:
			f.killedOrphans = f.kill()
		case signal := <-signals:
			if signal, ok := signal.(unix.Signal); ok {
				f.pass(signal, witness)
			}
		}
	}
}

// pass sends the command a signal that came for this process. A terminal signals
// both, and then the command must not get a second one. Its delivery does not always
// show: the command may block it, and take it with sigwait or signalfd.
func (f *processTree) pass(signal unix.Signal, witness *ptrace.Witness) {
	if signal == unix.SIGINT || signal == unix.SIGTERM {
		f.interrupt = signal
	}
	const step = groupSignalWindow / 10
	for came := time.Now(); time.Since(came) < groupSignalWindow; time.Sleep(step) {
		if witness != nil && witness.Got(signal) {
			f.noteForGroup(signal)
		}
		if f.gotSince(signal, came.Add(-groupSignalWindow)) {
			return
		}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.root != 0 {
		_ = unix.Kill(f.root, signal)
	}
}

// noteForGroup records a signal to this process's group, unless the command has left that.
func (f *processTree) noteForGroup(signal unix.Signal) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if group, err := unix.Getpgid(f.root); err == nil && group == unix.Getpgrp() {
		f.got[signal] = time.Now()
	}
}

func (f *processTree) gotSince(signal unix.Signal, when time.Time) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.got[signal].After(when)
}
