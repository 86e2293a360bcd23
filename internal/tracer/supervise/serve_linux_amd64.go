package supervise

import (
	"math"
	"math/bits"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// patience is how long either side sleeps before it looks whether the other is still there.
const patience = 100 * time.Millisecond

// serve answers requests until stop is called, and then ends the counting. It alone runs the threads' coroutines.
func (s *session) serve() {
	spinner := spinner{control: s.control}
	for !s.stopping.Load() {
		if spinner.await(s.rung, func() { s.growing.prepare() }) {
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
	atomic.AddUint32(&s.control.Rung, 1)
	futexWake(&s.control.Rung)
}

func (s *session) bells() []uint64 { return s.control.Bells[:s.bellWords.Load()] }

// rung reports whether there is anything to do.
func (s *session) rung() bool {
	bells := s.bells()
	for i := range bells {
		if atomic.LoadUint64(&bells[i]) != 0 {
			return true
		}
	}
	return s.hasReady.Load() || s.stopping.Load()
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
	s.sweepIfDue()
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

// sleep waits in the kernel for a bell, and reports false if its patience ran out first.
func (s *session) sleep() bool {
	const futexWait = 0
	atomic.StoreUint32(&s.control.Asleep, 1)
	defer atomic.StoreUint32(&s.control.Asleep, 0)
	seen := atomic.LoadUint32(&s.control.Rung)
	if s.rung() {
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
