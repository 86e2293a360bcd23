package ptrace

import (
	"errors"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

// A Held is a stopped thread whose signals are blocked, and which makes system calls for the tracer.
type Held struct {
	Thread
	// Regs and Mask are what the thread will have when it is let go.
	Regs Regs
	Mask uint64

	site     uint64 // the address of a system call instruction
	replaced []byte // what the program has there, if the instruction is the tracer's
}

// ErrUnloadable says that an exec failed once the old program was gone.
var ErrUnloadable = errors.New("the kernel could not load it, so it would die of SIGSEGV without pgogate too")

// Start starts a command, and holds it before its first instruction. It dies with the calling thread.
// After an error, the process may still have to be killed and waited for.
func Start(cmd *exec.Cmd, pidfd *int) (*Held, error) {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Ptrace = true
	cmd.SysProcAttr.Pdeathsig = unix.SIGKILL
	cmd.SysProcAttr.PidFD = pidfd
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	h := &Held{Thread: Thread(cmd.Process.Pid)}
	stop, err := h.wait()
	if stop.signal() == unix.SIGSEGV {
		return nil, ErrUnloadable
	}
	if err == nil {
		err = errors.Join(h.request(unix.PTRACE_SETOPTIONS, options), h.hold())
	}
	return h, err
}

// Seize stops a running thread, which has a system call instruction at an address.
func Seize(t Thread, site uint64) (*Held, error) {
	if err := t.request(unix.PTRACE_SEIZE, options); err != nil {
		return nil, err
	}
	h := &Held{Thread: t, site: site}
	if err := t.request(unix.PTRACE_INTERRUPT, 0); err != nil {
		return h, err
	}
	for {
		stop, err := h.wait()
		if err == nil && stop.event() == unix.PTRACE_EVENT_STOP {
			return h, h.hold()
		}
		if err == nil {
			err = errors.Join(t.request(unix.PTRACE_INTERRUPT, 0), t.request(unix.PTRACE_CONT, uintptr(stop.signal())))
		}
		if err != nil {
			return h, err
		}
	}
}

func (h *Held) hold() (err error) {
	if h.Regs, err = h.Thread.Regs(); err != nil {
		return err
	}
	if h.Mask, err = h.Thread.Mask(); err != nil {
		return err
	}
	return h.SetMask(^uint64(0))
}

// Is64Bit reports whether the thread runs 64-bit code.
func (h *Held) Is64Bit() bool {
	const userCS = 0x33
	return h.Regs.Cs == userCS
}

// Call makes a system call, and returns what the kernel leaves in RAX. After an exec that succeeds,
// the thread is held before the new program's first instruction, and may have another ID.
func (h *Held) Call(number uint64, args ...uint64) (result uint64, err error) {
	if h.site == 0 {
		if err := h.makeSite(); err != nil {
			return 0, err
		}
	}
	regs := h.Regs
	regs.Rip = h.site
	regs.Rax = number
	regs.Orig_rax = ^uint64(0) // so that the kernel restarts no call that the thread was in
	for i, reg := range []*uint64{&regs.Rdi, &regs.Rsi, &regs.Rdx, &regs.R10, &regs.R8, &regs.R9}[:len(args)] {
		*reg = args[i]
	}
	if err := h.SetRegs(&regs); err != nil {
		return 0, err
	}
	executed, err := h.runSyscall()
	if err != nil {
		return 0, err
	}
	regs, err = h.Thread.Regs()
	if executed {
		h.Regs = regs
		h.site = 0
	}
	return regs.Rax, err
}

// runSyscall lets the thread enter and leave a system call. The signals that cannot be blocked take their course.
func (h *Held) runSyscall() (executed bool, err error) {
	var signal unix.Signal
	for stops := 0; stops < 2; {
		if err := h.request(unix.PTRACE_SYSCALL, uintptr(signal)); err != nil {
			return false, err
		}
		t, stop, err := waitFor(unix.P_ALL, 0) // a thread that executes a program takes its process's ID
		if t != 0 {
			h.Thread = t
		}
		signal = 0
		switch {
		case err != nil:
			return false, err
		case stop == atSyscall:
			stops++
		case stop.event() == unix.PTRACE_EVENT_EXEC:
			executed = true
		case stop.event() == 0:
			signal = stop.signal()
		}
	}
	return executed, nil
}

func (h *Held) makeSite() error {
	instruction := []byte{0x0f, 0x05}
	h.site = h.Regs.Rip
	original := make([]byte, len(instruction))
	if _, err := unix.PtracePeekData(int(h.Thread), uintptr(h.site), original); err != nil {
		return err
	}
	h.replaced = original
	return h.Write(h.site, instruction)
}

// LetGo has the thread run on, with nobody attached.
func (h *Held) LetGo() error {
	var err error
	if h.replaced != nil {
		err = h.Write(h.site, h.replaced)
	}
	return errors.Join(err, h.SetRegs(&h.Regs), h.SetMask(h.Mask), h.request(unix.PTRACE_DETACH, 0))
}

// Bury hands a thread that was killed while it was held over to its parent, which must not be this process.
func (h *Held) Bury() {
	for {
		if _, err := unix.Wait4(int(h.Thread), nil, unix.WALL, nil); !errors.Is(err, unix.EINTR) {
			return
		}
	}
}
