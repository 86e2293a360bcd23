package supervise

import (
	"cmp"
	"os"

	"golang.org/x/sys/unix"

	"github.com/pgogate/pgogate/internal/tracer/ptrace"
	"github.com/pgogate/pgogate/internal/tracer/rewrite"
)

// A faultSite is a thread's move from the copy to the original, for a signal handler to
// see. If the handler returns there, no branch has been taken.
type faultSite struct {
	copy, origin, stack uint64
}

// Codes of SIGTRAP.
const (
	trapSingleStep = 2
	trapBreakpoint = 0x80
)

// signalled handles a thread that is about to get a signal.
func (s *session) signalled(t *thread, signal unix.Signal) error {
	regs, err := t.Regs()
	if err != nil {
		return err
	}
	info, err := t.Info()
	if err != nil {
		return err
	}
	if signal == unix.SIGTRAP && info.Code == trapBreakpoint {
		ours, err := s.breakpoint(t, &regs)
		if ours || err != nil {
			return resume(t, err)
		}
	}
	if signal == unix.SIGTRAP && info.Code == trapSingleStep && t.loadAt(regs.Rip) != nil {
		return refuse("it steps through its own code with the trap flag, and would step through the tracer's")
	}
	if info.Sender() != os.Getpid() {
		s.tree.note(t.pid, signal)
	}
	if t.wasInterrupted(&regs) && t.proc().ignores(signal) {
		return s.restartCall(t, &regs, signal)
	}
	t.endRestart()
	if signal == unix.SIGTRAP {
		t.noteTrapDelivered()
	}
	if err := s.readyFor(t, &regs, &info); err != nil {
		return err
	}
	return t.Continue(signal)
}

// nextBranch is [rewrite.Cache.NextBranch] for a thread that may be anywhere.
func (t *thread) nextBranch(regs *ptrace.Regs) (branch uint64, ok bool) {
	l := t.loadAt(regs.Rip)
	if l == nil {
		return 0, false
	}
	return l.NextBranch(regs.Rip-l.bias, func(depth int64) uint64 { return t.Word(regs.Rsp+uint64(depth)) - l.bias })
}

// readyFor puts a thread that is in the copy in a state in which it can get a signal. A handler
// need not return, so the thread counts as having stopped here until one does.
func (s *session) readyFor(t *thread, regs *ptrace.Regs, info *ptrace.Info) error {
	l := t.loadAt(regs.Rip)
	if l == nil {
		return nil
	}
	if l.JumpsThroughStack(regs.Rip - l.bias) {
		regs.Rip = t.Word(regs.Rsp - rewrite.JumpTargetDepth)
	}
	signal := unix.Signal(info.Signal)
	if signal == unix.SIGPROF || signal == unix.SIGVTALRM {
		s.warn("a profiler in the program got addresses in the tracer's copy of the code, so its profile is useless")
	}
	branch, underWay := t.nextBranch(regs)
	if !t.showOrigin(l, regs, info) && underWay {
		next, err := l.Resumption(regs.Rip-l.bias, branch)
		if err != nil {
			return &Refusal{err}
		}
		regs.Rip = next + l.bias
	}
	if err := cmp.Or(t.SetInfo(info), t.SetRegs(regs)); err != nil {
		return err
	}
	if underWay {
		s.run.Counts.Adjust(branch, -1)
	}
	return nil
}

// showOrigin moves a thread to the original of its instruction, if the signal's handlers are of
// the kind that look at where they came from, or unwind from there. It reports whether it did.
func (t *thread) showOrigin(l *load, regs *ptrace.Regs, info *ptrace.Info) bool {
	const cancel = 32 // pthread_cancel's
	switch unix.Signal(info.Signal) {
	case unix.SIGSEGV, unix.SIGBUS, unix.SIGFPE, unix.SIGILL, unix.SIGTRAP, unix.SIGSYS, unix.SIGABRT, cancel:
	default:
		return false
	}
	origin, ok := l.Origin(regs.Rip - l.bias)
	if !ok {
		return false
	}
	t.faultSite = faultSite{regs.Rip, origin + l.bias, regs.Rsp}
	regs.Rip = t.faultSite.origin
	if info.Code > 0 && info.Addr == t.faultSite.copy {
		info.Addr = regs.Rip
	}
	return true
}
