package supervise

import (
	"runtime"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/pgogate/pgogate/internal/tracer/ptrace"
)

// A breakpoint costs several times as much as copying the code that it asks for. So while a
// program keeps reaching new code, the tracer spins on another core and serves the mailbox.
const (
	// patience is how long it spins with no request.
	patience = 2 * time.Millisecond
	// preempted is how long a turn of the loop takes only if another thread has had the core.
	preempted = 200 * time.Microsecond
	// longestBackOff is the most breakpoints that are taken before spinning is tried again.
	longestBackOff = 1024
)

// A poller decides when spinning is worth it. Without an idle core, it only takes time from the program.
type poller struct {
	code    *sharedCache // that has just grown, or nil
	backOff int          // how many breakpoints to take after the next failure
	skip    int          // how many are still to be taken
}

// grew tells the poller that a thread has stopped at a breakpoint in the code, and whether it tried the mailbox first.
func (p *poller) grew(code *sharedCache, t *thread, asked bool) {
	switch {
	case p.skip > 0:
		p.skip--
	case runtime.NumCPU() > 1 && (asked || p.code != code):
		p.code = code
		leaveCore(int(t.proc().stat()[statCore]))
	}
}

// leaveCore moves the tracer to another core if it is on that one. The kernel wakes a tracer on the core of
// the thread that stopped, and may take 50 ms to part the two. Until then, neither hears the other.
func leaveCore(core int) {
	var own uint32
	var allowed unix.CPUSet
	_, _, _ = unix.RawSyscall(unix.SYS_GETCPU, uintptr(unsafe.Pointer(&own)), 0, 0)
	if int(own) != core || unix.SchedGetaffinity(0, &allowed) != nil {
		return
	}
	others := allowed
	others.Clear(core)
	if unix.SchedSetaffinity(0, &others) == nil {
		_ = unix.SchedSetaffinity(0, &allowed)
	}
}

func (p *poller) failed() {
	p.backOff = min(2*p.backOff+1, longestBackOff)
	p.skip = p.backOff
	p.code = nil
}

// nextStop waits for a stop, and serves the mailbox meanwhile if requests are likely.
func (s *session) nextStop() (ptrace.Stop, error) {
	code := s.poller.code
	if code == nil {
		return s.Wait()
	}
	code.OpenMailbox()
	stop, err := s.poll(code)
	code.CloseMailbox()
	if err != nil || stop.Thread != 0 {
		return stop, err
	}
	s.poller.code = nil
	return s.Wait()
}

// poll serves the mailbox until a thread stops. It returns a stop of thread 0 if it gives up.
func (s *session) poll(code *sharedCache) (ptrace.Stop, error) {
	lastRequest := time.Now()
	for {
		if code.awaitRequest() {
			s.locked(code.Serve)
			s.poller.backOff = max(s.poller.backOff-1, 0)
			lastRequest = time.Now()
			continue
		}
		s.locked(code.populateAhead)
		began := time.Now()
		_, _, _ = unix.RawSyscall(unix.SYS_SCHED_YIELD, 0, 0, 0)
		if time.Since(began) > preempted {
			s.poller.failed()
			return ptrace.Stop{}, nil
		}
		stop, err := s.Poll()
		if err != nil || stop.Thread != 0 || began.Sub(lastRequest) > patience {
			return stop, err
		}
	}
}

// awaitRequest watches the mailbox for some microseconds, and reports whether a thread is waiting there.
func (c *sharedCache) awaitRequest() bool {
	const looks = 256
	for range looks {
		if c.HasRequest() {
			return true
		}
		pause()
	}
	return false
}

// pause leaves the processor's core to its other hardware thread for a moment, which may be the program's.
func pause()
