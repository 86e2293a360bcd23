package supervise

import (
	"math"
	"math/bits"
	"runtime"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Waking a thread costs more than translating the code that it asks for. So while a program
// keeps reaching new code and a core is idle, the tracer and the thread spin for each other.
const (
	// vigil is how long the tracer spins with no request.
	vigil = 2 * time.Millisecond
	// threadSpins take about 100 µs, in which nearly every request is answered.
	threadSpins = 4000
	// preempted is how long giving way takes only if another thread has had the core.
	preempted = 200 * time.Microsecond
	// longestRest is the longest that nobody spins after that, before it is tried again.
	longestRest = 128 * time.Millisecond
	// patience is how long either side sleeps before it looks whether the other is still there.
	patience = 100 * time.Millisecond
)

// A spinner decides when spinning is worth it. Without an idle core, it only takes time from the program.
type spinner struct {
	rest      time.Duration
	restUntil time.Time
}

// serve answers requests until stop is called, and then ends the counting. It alone runs the threads' coroutines.
func (s *session) serve() {
	var spin spinner
	for !s.stopping.Load() {
		if s.rung() || s.spin(&spin) {
			s.locked(s.answerBells)
		} else if !s.sleep() {
			s.locked(s.sweep)
		}
	}
	s.following.Wait()
	s.locked(s.letGo)
}

func (s *session) stop() {
	s.stopping.Store(true)
	s.wake()
}

func (s *session) wake() {
	atomic.AddUint32(&s.control.Rung, 1)
	futexWake(&s.control.Rung)
}

func (s *session) bells() []uint64 { return s.control.Bells[:s.bellWords.Load()] }

func (s *session) rung() bool {
	bells := s.bells()
	for i := range bells {
		if atomic.LoadUint64(&bells[i]) != 0 {
			return true
		}
	}
	return s.hasReady.Load()
}

func (s *session) answerBells() {
	bells := s.bells()
	for i := range bells {
		for set := atomic.SwapUint64(&bells[i], 0); set != 0; set &= set - 1 {
			if number := 64*i + bits.TrailingZeros64(set); number < len(s.threads) && s.threads[number] != nil {
				s.threads[number].heed()
			}
		}
	}
	if s.sweepDue {
		s.sweepDue = false
		s.sweepIfDue()
	}
	for len(s.ready) > 0 {
		t := s.ready[0]
		s.ready = s.ready[1:]
		if t.resume != nil {
			t.goOn()
		}
	}
}

// heed serves a thread that has rung its bell. It may have done so twice for one request.
func (t *thread) heed() {
	asked := atomic.LoadUint32(&t.Asked)
	if asked == t.asked || asked == t.Answered {
		return
	}
	t.asked = asked
	switch {
	case asked%2 == 0:
		t.grantWish()
		t.answer(asked)
	case t.resume != nil:
		t.goOn()
	default:
		t.begin(t.serve)
	}
}

// spin waits for a bell without sleeping, if that is worth it, and reports whether one rang.
func (s *session) spin(state *spinner) bool {
	const looks = 256 // some microseconds
	began := time.Now()
	if runtime.NumCPU() == 1 || began.Before(state.restUntil) {
		return false
	}
	atomic.StoreUint32(&s.control.Spins, threadSpins)
	for now := began; now.Sub(began) < vigil && !s.stopping.Load(); {
		for range looks {
			if s.rung() {
				return true
			}
			pause()
		}
		before := now
		_, _, _ = unix.RawSyscall(unix.SYS_SCHED_YIELD, 0, 0, 0)
		if now = time.Now(); now.Sub(before) > preempted {
			if now.Sub(state.restUntil) > longestRest {
				state.rest = 0
			}
			state.rest = min(2*state.rest+time.Millisecond, longestRest)
			state.restUntil = now.Add(state.rest)
			atomic.StoreUint32(&s.control.Spins, 0)
			break
		}
	}
	return false
}

// sleep waits in the kernel for a bell, and reports false if its patience ran out first.
func (s *session) sleep() bool {
	const futexWait = 0
	atomic.StoreUint32(&s.control.Asleep, 1)
	defer atomic.StoreUint32(&s.control.Asleep, 0)
	seen := atomic.LoadUint32(&s.control.Rung)
	if s.rung() || s.stopping.Load() {
		return true
	}
	timeout := unix.NsecToTimespec(int64(patience))
	_, _, errno := unix.Syscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(&s.control.Rung)), futexWait,
		uintptr(seen), uintptr(unsafe.Pointer(&timeout)), 0, 0)
	return errno != unix.ETIMEDOUT
}

func futexWake(word *uint32) {
	const wake = 1
	_, _, _ = unix.RawSyscall(unix.SYS_FUTEX, uintptr(unsafe.Pointer(word)), wake, math.MaxInt32)
}

// pause leaves the processor's core to its other hardware thread for a moment, which may be the program's.
func pause()
