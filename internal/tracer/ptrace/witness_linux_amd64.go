package ptrace

import (
	"os/exec"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A Witness is a process in this process's group that never runs. Nothing in a signal says whether it
// was sent to one process or to the group, but the witness gets only the second kind.
type Witness struct {
	cmd *exec.Cmd
}

// StartWitness starts a witness, which dies with the calling thread.
func StartWitness() (*Witness, error) {
	w := &Witness{&exec.Cmd{
		Path:        "/proc/self/exe",
		Args:        []string{"signal witness"},
		SysProcAttr: &syscall.SysProcAttr{Ptrace: true, Pdeathsig: unix.SIGKILL},
	}}
	if err := w.cmd.Start(); err != nil {
		return nil, err
	}
	_, err := w.thread().wait()
	if err == nil {
		err = w.thread().request(unix.PTRACE_SETOPTIONS, unix.PTRACE_O_EXITKILL)
	}
	if err != nil {
		w.Stop()
		return nil, err
	}
	return w, nil
}

func (w *Witness) thread() Thread { return Thread(w.cmd.Process.Pid) }

// Got reports whether the witness has got a signal since it was last asked about that one.
func (w *Witness) Got(signal unix.Signal) bool {
	t := w.thread()
	if !t.pending(signal) || t.SetMask(^Bit(signal)) != nil {
		return false
	}
	// It stops for the signal before it can run an instruction, and letting it go on the next time drops that.
	for t.request(unix.PTRACE_CONT, 0) == nil {
		stop, err := t.wait()
		if err != nil || stop.signal() == signal {
			break
		}
	}
	return true
}

// Stop ends the witness.
func (w *Witness) Stop() {
	_ = w.cmd.Process.Kill()
	_ = w.cmd.Wait()
}

// pending reports whether a signal waits for the thread's process.
func (t Thread) pending(signal unix.Signal) bool {
	for i := uint64(0); ; i++ {
		var info unix.Siginfo
		request := struct {
			index        uint64
			flags, count uint32
		}{i, unix.PTRACE_PEEKSIGINFO_SHARED, 1}
		n, _, errno := unix.RawSyscall6(unix.SYS_PTRACE, unix.PTRACE_PEEKSIGINFO, uintptr(t),
			uintptr(unsafe.Pointer(&request)), uintptr(unsafe.Pointer(&info)), 0, 0)
		if errno != 0 || n == 0 {
			return false
		}
		if unix.Signal(info.Signo) == signal {
			return true
		}
	}
}
