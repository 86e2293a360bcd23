package ptrace

import (
	"errors"
	"fmt"
	"os/exec"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A Thread is a traced thread's ID. Its methods need it to be stopped, and fail with
// [unix.ESRCH] once it has been killed.
type Thread int

// Regs holds a thread's registers.
type Regs = unix.PtraceRegs

// A Stop is a thread that has stopped or ended.
type Stop struct {
	Thread Thread
	unix.WaitStatus
}

// Event returns the PTRACE_EVENT that stopped the thread, or 0.
func (s Stop) Event() int { return int(s.WaitStatus >> 16) }

// AtSyscall is what stops a thread as it enters or leaves a system call.
const AtSyscall = unix.SIGTRAP | 0x80

// A Tracer follows one command and all its descendants. They die when its thread does.
type Tracer struct {
	// Cookie marks injected system calls, for seccomp filters to let them through. See [Injector.Call].
	Cookie uint32

	backlog []Stop          // stops that came while another was awaited
	ownRegs map[Thread]Regs // of the threads that make injected calls
}

// Start starts a command and returns its thread, stopped before the first instruction.
func (tr *Tracer) Start(cmd *exec.Cmd) (Thread, error) {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Ptrace = true
	quietStops()
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	t := Thread(cmd.Process.Pid)
	if err := t.seize(); err != nil {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		return 0, fmt.Errorf("attaching to it: %w", err)
	}
	return t, nil
}

// seize swaps the old kind of attachment, the only one that Go can start a program
// with, for the kind under which job control works. The thread stays stopped meanwhile.
func (t Thread) seize() error {
	const options = unix.PTRACE_O_EXITKILL | unix.PTRACE_O_TRACESYSGOOD | unix.PTRACE_O_TRACESECCOMP |
		unix.PTRACE_O_TRACECLONE | unix.PTRACE_O_TRACEFORK | unix.PTRACE_O_TRACEVFORK |
		unix.PTRACE_O_TRACEEXEC | unix.PTRACE_O_TRACEEXIT
	for _, step := range []func() error{
		func() error { return t.request(unix.PTRACE_DETACH, uintptr(unix.SIGSTOP)) },
		func() error { return t.request(unix.PTRACE_SEIZE, options) },
	} {
		stop, err := wait(int(t), unix.WUNTRACED)
		if err != nil {
			return err
		}
		// An exec that fails once the old program is gone ends so, and nothing can run in what is left.
		if stop.StopSignal() == unix.SIGSEGV {
			return errors.New("the kernel could not load it, so it would die of SIGSEGV without pgogate too")
		}
		if err := step(); err != nil {
			return err
		}
	}
	if _, err := wait(int(t), 0); err != nil {
		return err
	}
	// End the stop, and swallow the signal that does so before the program can see it.
	mask, err := t.Mask()
	err = errors.Join(err, t.SetMask(^Bit(unix.SIGCONT)), unix.Kill(int(t), unix.SIGCONT))
	for stop := (Stop{}); err == nil && stop.StopSignal() != unix.SIGCONT; {
		if err = t.Continue(0); err == nil {
			stop, err = wait(int(t), 0)
		}
	}
	return errors.Join(err, t.SetMask(mask))
}

// Wait returns the next stop. It fails with [unix.ECHILD] when no thread is left.
func (tr *Tracer) Wait() (Stop, error) { return tr.next(0) }

// Poll is like Wait, but returns a stop of thread 0 if there is none yet.
func (tr *Tracer) Poll() (Stop, error) { return tr.next(unix.WNOHANG) }

func (tr *Tracer) next(flags int) (Stop, error) {
	if len(tr.backlog) > 0 {
		stop := tr.backlog[0]
		tr.backlog = tr.backlog[1:]
		return stop, nil
	}
	// These flags match the traced threads, and none of this process's ordinary children.
	return wait(-1, flags|unix.WCLONE|unix.WNOTHREAD)
}

// PutBack makes Wait return a stop again.
func (tr *Tracer) PutBack(stop Stop) { tr.backlog = append(tr.backlog, stop) }

func wait(id, flags int) (stop Stop, err error) {
	for {
		found, err := unix.Wait4(id, &stop.WaitStatus, flags, nil)
		if !errors.Is(err, unix.EINTR) {
			stop.Thread = Thread(found)
			return stop, err
		}
	}
}

func (t Thread) request(request int, data uintptr) error {
	if _, _, errno := unix.RawSyscall6(unix.SYS_PTRACE, uintptr(request), uintptr(t), 0, data, 0, 0); errno != 0 {
		return errno
	}
	return nil
}

// exchange makes a request that reads or writes a value.
func exchange[T any](t Thread, request int, addr uintptr, value *T) error {
	if _, _, errno := unix.RawSyscall6(unix.SYS_PTRACE, uintptr(request), uintptr(t), addr, uintptr(unsafe.Pointer(value)), 0, 0); errno != 0 {
		return errno
	}
	return nil
}

// Continue lets the thread run, and delivers a signal unless that is 0.
func (t Thread) Continue(signal unix.Signal) error {
	return t.request(unix.PTRACE_CONT, uintptr(signal))
}

// ContinueToSyscall lets the thread run until it enters or leaves a system call.
func (t Thread) ContinueToSyscall() error { return t.request(unix.PTRACE_SYSCALL, 0) }

// Listen leaves the thread stopped until its process gets SIGCONT.
func (t Thread) Listen() error { return t.request(unix.PTRACE_LISTEN, 0) }

// Regs returns the registers, in their 64-bit form whatever the program.
func (t Thread) Regs() (regs Regs, err error) {
	err = exchange(t, unix.PTRACE_GETREGS, 0, &regs)
	return regs, err
}

// SetRegs sets the registers.
func (t Thread) SetRegs(regs *Regs) error { return exchange(t, unix.PTRACE_SETREGS, 0, regs) }

// Other returns the new thread after a fork or clone, and the thread's former ID after an exec.
func (t Thread) Other() (other Thread, err error) {
	err = exchange(t, unix.PTRACE_GETEVENTMSG, 0, &other)
	return other, err
}

// Message returns a filter's data after it has stopped the thread, and the wait status as the thread ends.
func (t Thread) Message() (message uint64, err error) {
	err = exchange(t, unix.PTRACE_GETEVENTMSG, 0, &message)
	return message, err
}

func (t Thread) dyingOf(signal unix.Signal) bool {
	status, err := t.Message()
	return err == nil && unix.WaitStatus(status).Signal() == signal
}

// Bit returns a signal's bit in a mask.
func Bit(signal unix.Signal) uint64 { return 1 << (signal - 1) }

// Mask returns the blocked signals.
func (t Thread) Mask() (mask uint64, err error) {
	err = exchange(t, unix.PTRACE_GETSIGMASK, unsafe.Sizeof(mask), &mask)
	return mask, err
}

// SetMask sets the blocked signals.
func (t Thread) SetMask(mask uint64) error {
	return exchange(t, unix.PTRACE_SETSIGMASK, unsafe.Sizeof(mask), &mask)
}

// An Info describes a signal (a siginfo_t).
type Info struct {
	Signal int32
	_      int32
	Code   int32 // above 0 if the kernel sent it
	Addr   uint64
	_      [104]byte
}

// Sender returns the process that sent the signal with kill, or 0.
func (i *Info) Sender() int {
	if i.Code != 0 {
		return 0
	}
	return int(uint32(i.Addr))
}

// Info describes the signal that the thread is about to get.
func (t Thread) Info() (info Info, err error) {
	err = exchange(t, unix.PTRACE_GETSIGINFO, 0, &info)
	return info, err
}

// SetInfo changes that description.
func (t Thread) SetInfo(info *Info) error { return exchange(t, unix.PTRACE_SETSIGINFO, 0, info) }

// Read fills data from the thread's memory.
func (t Thread) Read(addr uint64, data []byte) error {
	_, err := unix.PtracePeekData(int(t), uintptr(addr), data)
	return err
}

// Word returns eight bytes of the thread's memory, or 0 if they cannot be read.
func (t Thread) Word(addr uint64) (word uint64) {
	_ = exchange(t, unix.PTRACE_PEEKDATA, uintptr(addr), &word)
	return word
}

// Write writes to the thread's memory, even where the program may not.
func (t Thread) Write(addr uint64, data []byte) error {
	_, err := unix.PtracePokeData(int(t), uintptr(addr), data)
	return err
}

// quietStops keeps the kernel from sending this process SIGCHLD for each stop, which Go's handler
// would spend a tenth of a stop's time on. Waiting works as before, and so does the signal for a child's end.
var quietStops = sync.OnceFunc(func() {
	const noChildStop, maskSize = 1, 8 // SA_NOCLDSTOP
	var action struct{ handler, flags, restorer, mask uint64 }
	_, _, errno := unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(unix.SIGCHLD), 0, uintptr(unsafe.Pointer(&action)), maskSize, 0, 0)
	if errno == 0 {
		action.flags |= noChildStop
		_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(unix.SIGCHLD), uintptr(unsafe.Pointer(&action)), 0, maskSize, 0, 0)
	}
})
