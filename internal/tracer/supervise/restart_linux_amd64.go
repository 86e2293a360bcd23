package supervise

import (
	"cmp"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pgogate/pgogate/internal/tracer/ptrace"
)

// Natively the kernel drops an ignored signal. For a traced thread it queues the signal, which ends the
// thread's wait. The kernel restarts most calls after that, but some fail with EINTR, and some return
// after a part of their work. The tracer restarts those.

// A restart is a system call that an ignored signal has interrupted.
type restart struct {
	result   ptrace.Regs // what the thread would go on with if the call ended now
	phase    phase
	deadline time.Time // zero if the call has no timeout
	timer    *time.Timer
}

type phase uint8

const (
	rewound  phase = iota // the thread is about to make the call again
	running               // it is in the call
	returned              // the call has been interrupted again, and the signal is still to come
)

// restartUnlessHandled is the kernel's ERESTARTNOHAND.
const restartUnlessHandled unix.Errno = 514

// wasInterrupted reports whether a thread that has stopped for a signal may have left a system call early for it.
// It first takes back a restart that has not begun, in regs too.
func (t *thread) wasInterrupted(regs *ptrace.Regs) bool {
	if t.restart != nil && t.restart.phase == rewound {
		*regs = t.restart.result
		t.restart.phase = returned
		_ = t.SetRegs(regs) // if it has been killed, the next request fails too
	}
	if regs.Cs != longMode {
		return false
	}
	_, waits := waitingCalls[regs.Orig_rax]
	return waits && regs.Rax == ptrace.Failure(unix.EINTR) || t.isPartial(regs)
}

// keepInterrupted leaves a call interrupted when job control stops its thread, as happens natively.
func (t *thread) keepInterrupted(regs *ptrace.Regs) error {
	interrupted := t.wasInterrupted(regs)
	t.endRestart()
	if !interrupted {
		return nil
	}
	regs.Orig_rax = ptrace.NoSyscall
	return t.SetRegs(regs)
}

// restartCall drops an ignored signal, and has the thread go on with the call that it interrupted.
func (s *session) restartCall(t *thread, regs *ptrace.Regs, signal unix.Signal) error {
	if t.restart == nil {
		t.restart = &restart{}
		t.setDeadline(regs, signal)
	}
	r := t.restart
	r.result = *regs
	r.phase = rewound
	done, failed := ptrace.Result(regs)
	switch {
	case !r.deadline.IsZero() && !time.Now().Before(r.deadline):
		s.noteLateTimeout()
		t.endRestart()
		if failed != nil {
			regs.Rax = ptrace.Failure(waitingCalls[regs.Orig_rax].expired)
		}
		return resume(t, t.SetRegs(regs))
	case failed == nil && !skip(regs, done):
		s.warn("an ignored signal may have cut a vectored write short, which natively it does not")
		t.endRestart()
		return t.Continue(0)
	}
	regs.Rax = ptrace.Failure(restartUnlessHandled)
	return cmp.Or(t.SetRegs(regs), t.ContinueToSyscall())
}

func (s *session) noteLateTimeout() {
	s.warn("a wait took longer than its timeout, because an ignored signal interrupted it and the tracer had to start it again")
}

// setDeadline keeps further signals from putting off the call's timeout for ever. Nothing tells how long
// the call had waited before the first.
func (t *thread) setDeadline(regs *ptrace.Regs, signal unix.Signal) {
	call := waitingCalls[regs.Orig_rax]
	if call.timeout == nil {
		return
	}
	timeout := call.timeout(t, regs)
	if timeout <= 0 {
		return
	}
	t.restart.deadline = time.Now().Add(timeout)
	// The ignored signal serves to interrupt the call once more, unless sending it acts on job control.
	if signal < unix.SIGCONT || signal > unix.SIGTTOU {
		pid, id := t.pid, int(t.Thread)
		t.restart.timer = time.AfterFunc(timeout, func() { _ = unix.Tgkill(pid, id, signal) })
	}
}

// followRestart handles a thread that enters or leaves a system call, which it stops for only during a restart.
func (s *session) followRestart(t *thread) error {
	r := t.restart
	if r == nil || r.phase == returned { // another thread has taken the signal, and this is the next call
		t.endRestart()
		return t.Continue(0)
	}
	if r.phase == rewound {
		r.phase = running
		return t.ContinueToSyscall()
	}
	regs, err := t.Regs()
	if err != nil {
		return err
	}
	// The kernel restarts a call with the program's arguments only if nothing has been done so far.
	if done, failed := ptrace.Result(&r.result); failed == nil {
		more, _ := ptrace.Result(&regs)
		regs.Rax = done + more
	}
	r.result.Rax = regs.Rax
	r.phase = returned
	if err := t.SetRegs(&r.result); err != nil {
		return err
	}
	if t.wasInterrupted(&r.result) {
		return t.ContinueToSyscall()
	}
	if !r.deadline.IsZero() && !time.Now().Before(r.deadline) {
		s.noteLateTimeout()
	}
	t.endRestart()
	return t.Continue(0)
}

func (t *thread) endRestart() {
	if t.restart != nil && t.restart.timer != nil {
		t.restart.timer.Stop()
	}
	t.restart = nil
}
