package supervise

import (
	"errors"

	"golang.org/x/sys/unix"

	"github.com/pgogate/pgogate/internal/tracer/agent"
	"github.com/pgogate/pgogate/internal/tracer/asm"
	"github.com/pgogate/pgogate/internal/tracer/rewrite"
)

// A systemCall is one that the program wants to make.
type systemCall struct {
	number uint64
	args   [6]uint64
}

func (t *thread) wantedSyscall() (call systemCall) {
	call.number = uint64(uint32(*t.Reg(asm.RAX)))
	for i, r := range agent.Arguments {
		call.args[i] = *t.Reg(r)
	}
	return call
}

// syscall serves one that the agent watches.
func (t *thread) syscall() error {
	call := t.wantedSyscall()
	if t.filters.trap(call) {
		return t.pass() // the call is not made, and its signal must not be held back
	}
	switch call.number {
	case unix.SYS_MMAP, unix.SYS_MPROTECT, unix.SYS_PKEY_MPROTECT, unix.SYS_MREMAP:
		return t.remap(call)
	case unix.SYS_CLONE, unix.SYS_CLONE3, unix.SYS_FORK, unix.SYS_VFORK:
		return t.spawn(call)
	case unix.SYS_EXECVE, unix.SYS_EXECVEAT:
		return t.execute(call)
	case unix.SYS_LSEEK, unix.SYS_PWRITE64, unix.SYS_PWRITEV, unix.SYS_PWRITEV2:
		if t.proc().writesMemory(call.args[0]) {
			return errors.New("the program may change its own code, through /proc")
		}
	case unix.SYS_MLOCKALL:
		return t.lockMemory()
	case unix.SYS_RSEQ:
		return t.rseq(call)
	case unix.SYS_SECCOMP:
		return t.seccomp(call.args[0], call.args[1], call.args[2])
	case unix.SYS_PRCTL:
		if uint32(call.args[0]) == unix.PR_SET_SECCOMP {
			return t.seccomp(call.args[1]-1, 0, call.args[2]) // its modes are one higher
		}
	}
	if err := call.harm(); err != nil {
		return err
	}
	return t.pass()
}

func (t *thread) pass() error {
	t.order(agent.Pass)
	return nil
}

var errNamespace = errors.New("it starts processes in another PID namespace, as a container does")

// harm says how the call would take away something that the tracer needs.
func (call systemCall) harm() error {
	const setGS, getGS, enableShadowStack = 0x1001, 0x1004, 0x5001
	option, second := uint32(call.args[0]), uint32(call.args[1])
	switch number := call.number; {
	case number == unix.SYS_PTRACE:
		return errors.New("it uses ptrace, as a debugger and LeakSanitizer do (for that, set ASAN_OPTIONS=detect_leaks=0)")
	case number == unix.SYS_ARCH_PRCTL && (option == setGS || option == getGS):
		return errors.New("it uses the GS register")
	case number == unix.SYS_ARCH_PRCTL && option == enableShadowStack:
		return errors.New("it uses a shadow stack")
	case number == unix.SYS_PRCTL && option == unix.PR_SET_SYSCALL_USER_DISPATCH:
		return errors.New("it filters its system calls by address")
	case number == unix.SYS_UNSHARE && option&unix.CLONE_NEWPID != 0,
		number == unix.SYS_SETNS && (second == 0 || second&unix.CLONE_NEWPID != 0):
		return errNamespace
	}
	return nil
}

// remap serves a call that makes memory executable, protects code in another way, or moves memory over other.
func (t *thread) remap(call systemCall) error {
	result, succeeded, err := t.perform(0)
	if err != nil {
		return err
	}
	start, size := call.args[0], call.args[1]
	switch call.number {
	case unix.SYS_MREMAP:
		size = call.args[2]
		fallthrough
	case unix.SYS_MMAP:
		start = result
		if !succeeded {
			size = 0
		}
	default:
		t.space.reprotected = true // even a call that fails may have changed a part
	}
	if err := t.remapped(span{start, start + rewrite.PageUp(size)}); err != nil {
		return err
	}
	t.order(agent.Resume)
	return nil
}

// rseq notes where the thread's translated sequences must announce themselves.
func (t *thread) rseq(call systemCall) error {
	const unregister = 1
	if uint32(call.args[3]) != rewrite.Signature {
		return errors.New("it has restartable sequences with an unusual signature")
	}
	_, succeeded, err := t.perform(0)
	if err != nil {
		return err
	}
	if succeeded {
		t.Rseq = call.args[0]
		if call.args[2]&unregister != 0 {
			t.Rseq = t.noRseq()
		}
	}
	t.order(agent.Resume)
	return nil
}
