package ptrace

import (
	"errors"
	"fmt"
	"math"

	"golang.org/x/sys/unix"
)

// SyscallInstruction is the encoding of syscall.
const SyscallInstruction = "\x0f\x05"

// NoSyscall is in Orig_rax when a thread is not in a system call.
const NoSyscall = ^uint64(0)

// FinishSyscall lets a thread that is stopped inside a system call run to that call's end.
func (tr *Tracer) FinishSyscall(t Thread) error {
	for stopped := false; ; {
		if err := t.request(unix.PTRACE_SYSCALL, 0); err != nil {
			return err
		}
		stop, err := wait(int(t), 0)
		switch {
		case err != nil:
			return err
		case !stop.Stopped() || stop.Event() == unix.PTRACE_EVENT_EXIT || stop.Event() == unix.PTRACE_EVENT_EXEC:
			tr.PutBack(stop)
			return unix.ESRCH
		case stop.StopSignal() == AtSyscall && stopped:
			return unix.Kill(int(t), unix.SIGSTOP)
		case stop.StopSignal() == AtSyscall:
			return nil
		case stop.StopSignal() != unix.SIGTRAP: // only a stop cannot be blocked: it is made again later
			stopped = true
		}
	}
}

// An Injector makes system calls in a stopped thread, with its signals blocked. It
// keeps the first failure to control the thread, after which calls do nothing.
type Injector struct {
	Thread Thread
	// Regs are the registers that the thread will go on with.
	Regs Regs
	// Mask is the signal mask that it will go on with.
	Mask uint64
	// Site is the address of a syscall instruction.
	Site uint64

	tracer *Tracer
	err    error
}

// ErrForbidden says that a seccomp filter killed a process for an injected call.
var ErrForbidden = errors.New("a seccomp filter forbids a system call that the tracer makes in its process")

// Inject takes over a thread that is not inside a system call, until [Injector.Restore].
// Any signal that it was stopped for is dropped.
func (tr *Tracer) Inject(t Thread, site uint64) *Injector {
	c := &Injector{Thread: t, Site: site, tracer: tr}
	c.Regs, c.err = t.Regs()
	if c.err == nil {
		c.Mask, c.err = t.Mask()
	}
	if c.err == nil {
		tr.rememberRegs(t, &c.Regs)
		c.err = t.SetMask(^uint64(0))
	}
	return c
}

// Call makes a system call. It carries the tracer's cookie in the upper half of an argument that the
// kernel ignores: the sixth, or for mmap the fifth, which is a file descriptor.
func (c *Injector) Call(number uint64, args ...uint64) (result uint64, err error) {
	regs := c.Regs
	regs.Rip = c.Site
	regs.Rax = number
	regs.Orig_rax = NoSyscall
	for i, reg := range []*uint64{&regs.Rdi, &regs.Rsi, &regs.Rdx, &regs.R10, &regs.R8, &regs.R9} {
		*reg = 0
		if i < len(args) {
			*reg = args[i]
		}
	}
	spare := &regs.R9
	if number == unix.SYS_MMAP {
		spare = &regs.R8
	}
	*spare = uint64(c.tracer.Cookie)<<32 | *spare&math.MaxUint32
	if c.err == nil {
		c.err = c.Thread.SetRegs(&regs)
	}
	for range 2 { // to the call's start, then to its end
		if c.err == nil {
			c.err = c.tracer.FinishSyscall(c.Thread)
		}
	}
	if c.err == nil {
		regs, c.err = c.Thread.Regs()
	}
	if errors.Is(c.err, unix.ESRCH) && c.Thread.dyingOf(unix.SIGSYS) {
		c.err = fmt.Errorf("%w (number %d)", ErrForbidden, number)
	}
	if c.err != nil {
		return 0, c.err
	}
	return Result(&regs)
}

// Result returns the outcome of the system call that a thread has just made.
func Result(regs *Regs) (uint64, error) {
	const lastErrno = 4095
	if errno := -regs.Rax; errno > 0 && errno <= lastErrno {
		return 0, unix.Errno(errno)
	}
	return regs.Rax, nil
}

// Failure returns what rax holds after a system call has failed.
func Failure(errno unix.Errno) uint64 { return -uint64(errno) }

// Restore gives the thread its registers and signal mask back.
func (c *Injector) Restore() error {
	if c.err != nil {
		return c.err
	}
	if err := c.Thread.SetRegs(&c.Regs); err != nil {
		return err
	}
	delete(c.tracer.ownRegs, c.Thread)
	return c.Thread.SetMask(c.Mask)
}

func (tr *Tracer) rememberRegs(t Thread, regs *Regs) {
	if tr.ownRegs == nil {
		tr.ownRegs = map[Thread]Regs{}
	}
	tr.ownRegs[t] = *regs
}

// LastRegs returns the registers of a thread that is ending. If it was killed during an
// injected call, they are those that it had before.
func (tr *Tracer) LastRegs(t Thread) (Regs, error) {
	regs, injected := tr.ownRegs[t]
	if !injected {
		return t.Regs()
	}
	delete(tr.ownRegs, t)
	return regs, nil
}

// SkipSyscall has a thread that a seccomp filter has stopped pass over its system call, which then
// fails with ENOSYS.
func (t Thread) SkipSyscall(regs Regs) error {
	regs.Orig_rax = NoSyscall
	regs.Rax = Failure(unix.ENOSYS)
	return t.SetRegs(&regs)
}
