package supervise

import (
	"runtime"
	"sync/atomic"
	"time"

	"github.com/pgogate/pgogate/internal/tracer/agent"
)

// Waking a thread costs more than translating the code that it asks for. So while a program keeps reaching new
// code, the tracer and the thread spin for each other. Without an idle core that only takes time from the program,
// and few requests come meanwhile. So the tracer may spin only for as long as spinning has saved.
const (
	// saving is about what a request costs more if both sides must be woken.
	saving = 60 * time.Microsecond
	// mostCredit is the longest spin.
	mostCredit = 10 * time.Millisecond
	// allowance is the part of all time that may be spent on finding out whether spinning pays again.
	allowance = 20
	// threadSpins take about 200 µs, in which nearly every request is answered.
	threadSpins = 8000
)

// A spinner decides when spinning is worth it.
type spinner struct {
	control *agent.Control
	credit  time.Duration
	last    time.Time // at which that was reckoned
}

// await spins until a bell has rung, if there is credit for that, and reports whether one has.
// It does a chore now and then.
func (s *spinner) await(rung func() bool, chore func()) bool {
	const looks = 512 // some 15 µs, after which the next request is likely to be much further off
	found := rung()
	if found || runtime.NumCPU() == 1 {
		return found
	}
	began := time.Now()
	s.credit = min(s.credit+began.Sub(s.last)/allowance, mostCredit)
	s.last = began
	if s.credit < saving {
		atomic.StoreUint32(&s.control.Spins, 0)
		return false
	}
	atomic.StoreUint32(&s.control.Spins, threadSpins)
	for !found && time.Since(began) < s.credit {
		for i := 0; i < looks && !found; i++ {
			pause()
			found = rung()
		}
		if !found {
			chore()
		}
	}
	s.credit = max(s.credit-time.Since(began), 0)
	if found {
		s.credit += saving
	}
	return found
}

// pause leaves the processor's core to its other hardware thread for a moment, which may be the program's.
func pause()
