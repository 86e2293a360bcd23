package supervise

import (
	"cmp"

	"golang.org/x/sys/unix"

	"github.com/pgogate/pgogate/internal/tracer/ptrace"
	"github.com/pgogate/pgogate/internal/tracer/rewrite"
)

// breakpoint handles a thread that has run into a breakpoint, and reports whether that was the tracer's.
func (s *session) breakpoint(t *thread, regs *ptrace.Regs) (ours bool, err error) {
	addr := regs.Rip - 1
	l := t.loadAt(addr)
	switch site := t.faultSite; {
	case l == nil:
		return false, nil
	case regs.Rsp == site.stack && (addr == site.origin || addr == site.origin-syscallSize):
		err = s.returnToCopy(t, regs)
	case l.SlabIsFull(addr - l.bias):
		err = s.growSlab(t, regs.Rsi)
	default:
		next, failure := l.Breakpoint(addr-l.bias, regs.Rcx)
		if failure != nil {
			return true, &Refusal{failure}
		}
		if next == 0 {
			return false, nil
		}
		s.poller.grew(l.sharedCache, t, addr-l.bias-l.Place < l.CopySize)
		regs.Rip = next + l.bias
		err = t.SetRegs(regs)
	}
	return true, cmp.Or(err, t.checkSyscallAddresses(), s.undoTrap(t))
}

// returnToCopy takes a thread whose signal handler has returned to its [faultSite] back to the copy.
func (s *session) returnToCopy(t *thread, regs *ptrace.Regs) error {
	site := t.faultSite
	t.faultSite = faultSite{}
	rewind := site.origin - (regs.Rip - 1) // to a system call that is restarted
	regs.Rip = site.copy
	branch, underWay := t.nextBranch(regs)
	regs.Rip -= rewind
	if err := t.SetRegs(regs); err != nil {
		return err
	}
	if underWay {
		s.run.Counts.Adjust(branch, 1)
	}
	return nil
}

// An action is what a process does on a signal (the kernel's struct sigaction).
type action [32]byte

func (a *action) handler() uint64 { return le.Uint64(a[:]) }
func (a *action) flags() uint64   { return le.Uint64(a[8:]) }

// noteTrapAction keeps the action that a thread is setting for SIGTRAP, if any.
func (t *thread) noteTrapAction(addr uint64) {
	var wanted action
	if addr != 0 && t.Read(addr, wanted[:]) == nil { // or the call fails too
		t.onTrap = wanted
	}
}

func (t *thread) noteTrapDelivered() {
	const once = 0x80000000 // SA_RESETHAND
	if t.onTrap.flags()&once != 0 {
		t.onTrap = action{}
	}
}

// undoTrap repairs what one of our breakpoints has done. If SIGTRAP was blocked or
// ignored, the kernel has unblocked it and gone back to the default action.
func (s *session) undoTrap(t *thread) error {
	const byDefault, ignored = 0, 1
	trap := ptrace.Bit(unix.SIGTRAP)
	if t.onTrap.handler() == byDefault {
		// Nothing tells whether it was blocked, but who blocks the other faults blocks them all.
		faults := ptrace.Bit(unix.SIGILL) | ptrace.Bit(unix.SIGSEGV)
		mask, err := t.Mask()
		if err != nil || mask&faults != faults {
			return err
		}
		return t.SetMask(mask | trap)
	}
	if t.proc().catches(unix.SIGTRAP) {
		return nil // the handler is still there, and reading that spares the thread two more stops
	}
	c := s.Inject(t.Thread, t.site)
	found := t.base + rewrite.ScratchAt
	wanted, err := argument(c, t.onTrap[:])
	if err == nil {
		_, err = c.Call(unix.SYS_RT_SIGACTION, uint64(unix.SIGTRAP), wanted, found, 8)
	}
	if err == nil && t.Word(found) == byDefault && t.onTrap.handler() != ignored {
		c.Mask |= trap
	}
	return c.Restore()
}
