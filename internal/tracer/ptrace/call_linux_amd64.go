package ptrace

import (
	"cmp"

	"golang.org/x/sys/unix"
)

// SyscallInstruction is the encoding of syscall.
const SyscallInstruction = "\x0f\x05"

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
		case stop.StopSignal() == atSyscall && stopped:
			return unix.Kill(int(t), unix.SIGSTOP)
		case stop.StopSignal() == atSyscall:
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

// Inject takes over a thread that is not inside a system call, until [Injector.Restore].
// Any signal that it was stopped for is dropped.
func (tr *Tracer) Inject(t Thread, site uint64) *Injector {
	c := &Injector{Thread: t, Site: site, tracer: tr}
	c.Regs, c.err = t.Regs()
	if c.err == nil {
		c.Mask, c.err = t.Mask()
	}
	if c.err == nil {
		c.err = t.SetMask(^uint64(0))
	}
	return c
}

// Call makes a system call.
func (c *Injector) Call(number uint64, args ...uint64) (result uint64, err error) {
	regs := c.Regs
	regs.Rip = c.Site
	regs.Rax = number
	regs.Orig_rax = ^uint64(0)
	for i, reg := range []*uint64{&regs.Rdi, &regs.Rsi, &regs.Rdx, &regs.R10, &regs.R8, &regs.R9} {
		*reg = 0
		if i < len(args) {
			*reg = args[i]
		}
	}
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

// Restore gives the thread its registers and signal mask back.
func (c *Injector) Restore() error {
	if c.err != nil {
		return c.err
	}
	return cmp.Or(c.Thread.SetRegs(&c.Regs), c.Thread.SetMask(c.Mask))
}
