package ptrace

import (
	"errors"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A Thread is the ID of a thread that is attached to. Its methods need it to be stopped, and fail with
// [unix.ESRCH] once it has been killed.
type Thread int

// Regs holds a thread's registers.
type Regs = unix.PtraceRegs

// A stop is a signal's number, or that of the SIGTRAP for a system call or an event.
type stop int32

const (
	atSyscall = stop(unix.SIGTRAP | 0x80)
	options   = unix.PTRACE_O_TRACESYSGOOD | unix.PTRACE_O_TRACEEXEC | unix.PTRACE_O_EXITKILL
)

func (s stop) signal() unix.Signal { return unix.Signal(s & 0xff) }
func (s stop) event() int          { return int(s >> 8) }

// wait waits for the thread to stop. It leaves an end to be waited for, since that may be the command's.
func (t Thread) wait() (stop, error) {
	_, s, err := waitFor(unix.P_PID, t)
	return s, err
}

func waitFor(kind int, t Thread) (Thread, stop, error) {
	const trapped = 4 // CLD_TRAPPED
	// These flags match the threads that this one is attached to, and no ordinary child.
	const attached = unix.WCLONE | unix.WNOTHREAD
	var info struct {
		_, _, code, _ int32
		id, _, status int32
		_             [100]byte
	}
	var err error = unix.EINTR
	for errors.Is(err, unix.EINTR) {
		err = unix.Waitid(kind, int(t), (*unix.Siginfo)(unsafe.Pointer(&info)), attached|unix.WEXITED|unix.WNOWAIT, nil)
	}
	if err != nil || info.code != trapped {
		return Thread(info.id), 0, unix.ESRCH
	}
	// A thread whose ID has changed takes no request until its stop has really been waited for.
	_ = unix.Waitid(unix.P_PID, int(info.id), new(unix.Siginfo), attached|unix.WSTOPPED|unix.WNOHANG, nil)
	return Thread(info.id), stop(info.status), nil
}

func (t Thread) request(request int, data uintptr) error {
	if _, _, errno := unix.Syscall6(unix.SYS_PTRACE, uintptr(request), uintptr(t), 0, data, 0, 0); errno != 0 {
		return errno
	}
	return nil
}

// exchange makes a request that reads or writes a value.
func exchange[T Regs | uint64](t Thread, request int, addr uintptr, value *T) error {
	if _, _, errno := unix.Syscall6(unix.SYS_PTRACE, uintptr(request), uintptr(t), addr, uintptr(unsafe.Pointer(value)), 0, 0); errno != 0 {
		return errno
	}
	return nil
}

// Regs returns the registers, in their 64-bit form whatever the program.
func (t Thread) Regs() (regs Regs, err error) {
	err = exchange(t, unix.PTRACE_GETREGS, 0, &regs)
	return regs, err
}

// SetRegs sets the registers.
func (t Thread) SetRegs(regs *Regs) error { return exchange(t, unix.PTRACE_SETREGS, 0, regs) }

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

// Write writes to the thread's memory, even where the program may not.
func (t Thread) Write(addr uint64, data []byte) error {
	_, err := unix.PtracePokeData(int(t), uintptr(addr), data)
	return err
}
