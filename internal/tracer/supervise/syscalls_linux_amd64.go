package supervise

import (
	"golang.org/x/sys/unix"

	"github.com/pgogate/pgogate/internal/tracer/ptrace"
)

// filtered handles a system call that a seccomp filter has stopped.
func (s *session) filtered(t *thread) error {
	regs, err := t.Regs()
	if err != nil {
		return err
	}
	data, err := t.Message()
	if err != nil {
		return err
	}
	if data != filterData { // the program's own filter asks for a tracer, and natively finds none
		return t.SkipSyscall(regs)
	}
	switch regs.Orig_rax {
	case unix.SYS_MMAP:
		return s.mapping(t, &regs)
	case unix.SYS_RT_SIGACTION:
		t.noteTrapAction(regs.Rsi)
	case unix.SYS_CLONE, unix.SYS_CLONE3:
		return s.checkClone(t, &regs)
	case unix.SYS_SECCOMP:
		return s.sandboxing(t, &regs)
	case unix.SYS_PRCTL:
		if uint32(regs.Rdi) == unix.PR_SET_SECCOMP {
			return s.sandboxing(t, &regs)
		}
		if regs.Rsi != unix.PR_SYS_DISPATCH_OFF {
			return s.refuseIfDone(t, "it has its system calls dispatched by their address (PR_SET_SYSCALL_USER_DISPATCH)")
		}
	case unix.SYS_ARCH_PRCTL:
		if uint32(regs.Rdi) == archSetGS {
			return s.refuseIfDone(t, setsGS)
		}
		return s.refuseIfDone(t, "it uses a shadow stack, which allows no change to a return address")
	case unix.SYS_RSEQ:
		return s.checkSignature(t, uint32(regs.R10))
	case unix.SYS_PTRACE:
		s.warn("a process called ptrace, which fails below the tracer; debuggers and LeakSanitizer do not work here")
	case unix.SYS_PERF_EVENT_OPEN:
		if len(t.loads) > 0 {
			s.warn("the program opened a perf event, which measures the tracer's copy of its code, at other addresses")
		}
	case unix.SYS_MLOCKALL:
		s.noteLocking(t)
	}
	return nil
}

const setsGS = "the program sets the GS register, which the tracer needs"

// refuseIfDone lets a thread make its system call, and refuses the program if that succeeds.
func (s *session) refuseIfDone(t *thread, reason string) error {
	if t.countersAt == 0 {
		return nil // it does not run the binary
	}
	if err := s.FinishSyscall(t.Thread); err != nil {
		return err
	}
	regs, err := t.Regs()
	if err == nil && regs.Rax == 0 {
		return refuse("%s", reason)
	}
	return err
}

// cloneFlags returns the flags of the call with which a thread is starting another.
func (t *thread) cloneFlags(regs *ptrace.Regs) uint64 {
	switch regs.Orig_rax {
	case unix.SYS_CLONE:
		return regs.Rdi
	case unix.SYS_CLONE3:
		return t.Word(regs.Rdi)
	case unix.SYS_VFORK:
		return unix.CLONE_VM | unix.CLONE_VFORK
	default:
		return 0
	}
}

func (s *session) checkClone(t *thread, regs *ptrace.Regs) error {
	const untraced = "starts a thread that forbids tracing (LeakSanitizer does, unless ASAN_OPTIONS has detect_leaks=0)"
	if t.cloneFlags(regs)&unix.CLONE_UNTRACED == 0 {
		return nil
	}
	if len(t.loads) > 0 {
		return refuse("it %s", untraced)
	}
	s.warn("another program " + untraced + "; some of its system calls fail, and nothing below it is counted")
	return nil
}

// checkSignature looks for restartable sequences again, once a program has named a signature of its own.
func (s *session) checkSignature(t *thread, signature uint32) error {
	if len(t.loads) == 0 || s.signatures[signature] {
		return nil
	}
	s.signatures[signature] = true
	if err := s.plan.CheckSignature(signature); err != nil {
		return &Refusal{err}
	}
	return nil
}
