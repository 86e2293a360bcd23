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
				f.pass(signal)
			}
		}
	}
}

// pass sends the command a signal that came for this process. A terminal signals
// both, and then the command must not get a second one.
func (f *processTree) pass(signal unix.Signal) {
	if signal == unix.SIGINT || signal == unix.SIGTERM {
		f.interrupt = signal
	}
	came := time.Now()
	time.Sleep(groupSignalWindow)
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.root != 0 && came.Sub(f.got[signal]) > groupSignalWindow {
		_ = unix.Kill(f.root, signal)
	}
	f.got[signal] = time.Time{}
}
