package supervise

import (
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// grace is how long processes may outlive the command.
	grace = 2 * time.Second
	// echo is how far apart this process and the command can get one signal to their group.
	echo       = 100 * time.Millisecond
	lastSignal = 64
)

// Forwarded are the signals that people and supervisors send to a program, and that
// would otherwise end this process in its place.
var Forwarded = []os.Signal{unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGUSR1, unix.SIGUSR2, unix.SIGALRM}

// A family is the traced threads, as another goroutine may see them.
type family struct {
	mu      sync.Mutex
	root    int // 0 once it has ended
	members map[int]bool
	orphans chan struct{} // closed when the root has ended
	got     [lastSignal + 1]time.Time
	doomed  bool

	// These can be read once watch has returned.
	interrupt  unix.Signal
	stragglers bool
}

func (f *family) start(root int) {
	f.root, f.members, f.orphans = root, map[int]bool{root: true}, make(chan struct{})
}

func (f *family) add(id int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.members[id] = true; f.doomed {
		_ = unix.Kill(id, unix.SIGKILL)
	}
}

func (f *family) remove(id int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if delete(f.members, id); id == f.root {
		f.root = 0
		close(f.orphans)
	}
}

// kill kills the members, and any that join later. It reports whether there were any.
func (f *family) kill() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.doomed = true
	for id := range f.members {
		_ = unix.Kill(id, unix.SIGKILL) // it may be dying already
	}
	return len(f.members) > 0
}

// note records that a process got a signal.
func (f *family) note(pid int, signal unix.Signal) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if pid == f.root {
		f.got[signal] = time.Now()
	}
}

// watch passes signals on, and kills what outlives the command, until done is closed.
func (f *family) watch(signals <-chan os.Signal, done <-chan struct{}) {
	var deadline <-chan time.Time
	for orphans := f.orphans; ; {
		select {
		case <-done:
			return
		case <-orphans:
			orphans, deadline = nil, time.After(grace)
		case <-deadline:
			f.stragglers = f.kill()
		case signal := <-signals:
			if signal, ok := signal.(unix.Signal); ok {
				f.pass(signal)
			}
		}
	}
}

// pass sends the command a signal that came for this process. A terminal signals
// both, and then the command must not get a second one.
func (f *family) pass(signal unix.Signal) {
	if signal == unix.SIGINT || signal == unix.SIGTERM {
		f.interrupt = signal
	}
	came := time.Now()
	time.Sleep(echo)
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.root != 0 && came.Sub(f.got[signal]) > echo {
		_ = unix.Kill(f.root, signal)
	}
	f.got[signal] = time.Time{}
}
