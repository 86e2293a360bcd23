package supervise

import (
	"cmp"

	"golang.org/x/sys/unix"

	"github.com/pgogate/pgogate/internal/tracer/ptrace"
	"github.com/pgogate/pgogate/internal/tracer/rewrite"
)

// An action is what a process does on a signal (the kernel's struct sigaction).
type action [32]byte

func (a *action) handler() uint64 { return le.Uint64(a[:]) }
func (a *action) flags() uint64   { return le.Uint64(a[8:]) }

// A faultSite is a thread's move from the copy to the original, for a signal handler to
// see. If the handler returns there, no branch has been taken.
type faultSite struct {
	copy, origin, stack uint64
}

// signalled handles a thread that is about to get a signal.
func (s *session) signalled(t *thread, signal unix.Signal) error {
	if len(t.loads) == 0 {
		s.tree.note(t.pid, signal)
		return t.Continue(signal)
	}
	regs, err := t.Regs()
	if err != nil {
		return err
	}
	info, err := t.Info()
	if err != nil {
		return err
	}
	const fromBreakpoint = 0x80
	if signal == unix.SIGTRAP && info.Code == fromBreakpoint {
		if next, err := t.breakpoint(&regs); err != nil {
			return err
		} else if next != 0 {
			regs.Rip = next
			return resume(t, cmp.Or(t.SetRegs(&regs), s.undoTrap(t)))
		}
	}
	s.tree.note(t.pid, signal)
	const once = 0x80000000 // SA_RESETHAND
	if signal == unix.SIGTRAP && t.onTrap.flags()&once != 0 {
		t.onTrap = action{}
	}
	return cmp.Or(t.readyFor(signal, &regs, &info), t.Continue(signal))
}

// breakpoint returns where a thread goes on after a breakpoint, or 0 if that is the program's own.
func (t *thread) breakpoint(regs *ptrace.Regs) (uint64, error) {
	addr := regs.Rip - 1
	l := t.loadAt(addr)
	if l == nil {
		return 0, nil
	}
	const syscallSize = uint64(len(ptrace.SyscallInstruction))
	if d := t.faultSite; regs.Rsp == d.stack && (addr == d.origin || addr == d.origin-syscallSize) {
		t.faultSite = faultSite{}
		return d.copy - (d.origin - addr), nil
	}
	next, err := l.Breakpoint(addr-l.bias, regs.Rcx)
	switch {
	case err != nil:
		return 0, &Refusal{err}
	case next == 0:
		return 0, nil
	}
	return next + l.bias, nil
}

// readyFor puts a thread that is in the copy in a state in which it can get a signal.
func (t *thread) readyFor(signal unix.Signal, regs *ptrace.Regs, info *ptrace.Info) error {
	l := t.loadAt(regs.Rip)
	if l == nil {
		return nil
	}
	if l.JumpsThroughStack(regs.Rip - l.bias) {
		var target [8]byte
		err := t.Read(regs.Rsp-rewrite.JumpTargetDepth, target[:])
		regs.Rip = le.Uint64(target[:])
		return cmp.Or(err, t.SetRegs(regs))
	}
	// Handlers of these look at where they came from, or unwind from there.
	const cancel = 32 // pthread_cancel's
	switch signal {
	case unix.SIGSEGV, unix.SIGBUS, unix.SIGFPE, unix.SIGILL, unix.SIGTRAP, unix.SIGSYS, unix.SIGABRT, cancel:
	default:
		return nil
	}
	origin, ok := l.Origin(regs.Rip - l.bias)
	if !ok {
		return nil
	}
	t.faultSite = faultSite{regs.Rip, origin + l.bias, regs.Rsp}
	regs.Rip = t.faultSite.origin
	if info.Code > 0 && info.Addr == t.faultSite.copy {
		info.Addr = regs.Rip
	}
	return cmp.Or(t.SetInfo(info), t.SetRegs(regs))
}

// undoTrap repairs what one of our breakpoints has done. If SIGTRAP was blocked or
// ignored, the kernel has unblocked it and gone back to the default action.
func (s *session) undoTrap(t *thread) error {
	const byDefault, ignored = 0, 1
	trap := ptrace.Bit(unix.SIGTRAP)
	if t.onTrap.handler() == byDefault {
		// Nothing tells whether it was blocked, but who blocks the other faults blocks them all.
		mask, err := t.Mask()
		if faults := ptrace.Bit(unix.SIGILL) | ptrace.Bit(unix.SIGSEGV); err != nil || mask&faults != faults {
			return err
		}
		return t.SetMask(mask | trap)
	}
	var found action
	c := s.Inject(t.Thread, t.site)
	scratch := c.Regs.Rsp - 2*rewrite.JumpTargetDepth
	wanted, err := argument(c, t.onTrap[:])
	if err == nil {
		_, err = c.Call(unix.SYS_RT_SIGACTION, uint64(unix.SIGTRAP), wanted, scratch, 8)
	}
	if err == nil && t.Read(scratch, found[:]) == nil && found.handler() == byDefault && t.onTrap.handler() != ignored {
		c.Mask |= trap
	}
	return c.Restore()
}
