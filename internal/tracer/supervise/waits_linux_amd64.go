package supervise

import (
	"math"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pgogate/pgogate/internal/tracer/ptrace"
)

// A waitingCall is a system call that can fail with EINTR though no handler has run. See signal(7).
type waitingCall struct {
	timeout func(*thread, *ptrace.Regs) time.Duration // returns 0 or less for none
	expired unix.Errno                                // its failure after the timeout, or 0 if it returns 0
}

var (
	receiving = waitingCall{socketTimeout(unix.SO_RCVTIMEO), unix.EAGAIN}
	sending   = waitingCall{socketTimeout(unix.SO_SNDTIMEO), unix.EAGAIN}
	polling   = waitingCall{timeout: func(_ *thread, r *ptrace.Regs) time.Duration { return time.Duration(int32(r.R10)) * time.Millisecond }}
)

var waitingCalls = map[uint64]waitingCall{
	unix.SYS_EPOLL_WAIT:      polling,
	unix.SYS_EPOLL_PWAIT:     polling,
	unix.SYS_EPOLL_PWAIT2:    {func(t *thread, r *ptrace.Regs) time.Duration { return t.timespec(r.R10) }, 0},
	unix.SYS_RT_SIGTIMEDWAIT: {func(t *thread, r *ptrace.Regs) time.Duration { return t.timespec(r.Rdx) }, unix.EAGAIN},
	unix.SYS_SEMTIMEDOP:      {func(t *thread, r *ptrace.Regs) time.Duration { return t.timespec(r.R10) }, unix.EAGAIN},
	unix.SYS_IO_GETEVENTS:    {func(t *thread, r *ptrace.Regs) time.Duration { return t.timespec(r.R8) }, 0},
	unix.SYS_IO_URING_ENTER:  {ringTimeout, unix.ETIME},
	unix.SYS_SEMOP:           {},
	unix.SYS_READ:            receiving,
	unix.SYS_READV:           receiving,
	unix.SYS_PREADV2:         receiving,
	unix.SYS_RECVFROM:        receiving,
	unix.SYS_RECVMSG:         receiving,
	unix.SYS_RECVMMSG:        receiving,
	unix.SYS_ACCEPT:          receiving,
	unix.SYS_ACCEPT4:         receiving,
	unix.SYS_SPLICE:          receiving,
	unix.SYS_WRITE:           sending,
	unix.SYS_WRITEV:          sending,
	unix.SYS_PWRITEV2:        sending,
	unix.SYS_SENDTO:          sending,
	unix.SYS_SENDMSG:         sending,
	unix.SYS_SENDMMSG:        sending,
	unix.SYS_SENDFILE:        sending,
	unix.SYS_CONNECT:         {sending.timeout, unix.EINPROGRESS},
}

// timespec returns the duration at addr, which may be 0.
func (t *thread) timespec(addr uint64) time.Duration {
	const longest = math.MaxInt32 // in seconds; anything above is as good as for ever
	if addr == 0 || t.Word(addr) > longest {
		return 0
	}
	return time.Duration(t.Word(addr))*time.Second + time.Duration(t.Word(addr+8))
}

func ringTimeout(t *thread, regs *ptrace.Regs) time.Duration {
	const (
		extended   = 1 << 3 // the fifth argument is a struct io_uring_getevents_arg
		absolute   = 1 << 5
		registered = 1 << 6
		timeoutAt  = 16
	)
	if regs.R10&(extended|absolute|registered) != extended {
		return 0
	}
	return t.timespec(t.Word(regs.R8 + timeoutAt))
}

func socketTimeout(option int) func(*thread, *ptrace.Regs) time.Duration {
	return func(t *thread, regs *ptrace.Regs) (timeout time.Duration) {
		t.borrowFile(regs.Rdi, func(fd int) {
			if value, err := unix.GetsockoptTimeval(fd, unix.SOL_SOCKET, option); err == nil {
				timeout = time.Duration(value.Nano())
			}
		})
		return timeout
	}
}

// borrowFile calls use with a duplicate of one of the thread's descriptors, if the kernel gives one.
func (t *thread) borrowFile(theirs uint64, use func(fd int)) {
	process, err := t.openPidfd()
	if err != nil {
		return
	}
	defer func() { _ = unix.Close(process) }()
	if fd, err := unix.PidfdGetfd(process, int(int32(theirs)), 0); err == nil {
		use(fd)
		_ = unix.Close(fd)
	}
}

// isPartial reports whether a call has moved only a part of the bytes that it would wait for.
func (t *thread) isPartial(regs *ptrace.Regs) bool {
	done, _ := ptrace.Result(regs)
	if done == 0 {
		return false
	}
	switch regs.Orig_rax {
	case unix.SYS_WRITE, unix.SYS_SENDTO:
		return done < regs.Rdx
	case unix.SYS_GETRANDOM:
		return done < regs.Rsi
	case unix.SYS_RECVFROM:
		return done < regs.Rdx && regs.R10&(unix.MSG_WAITALL|unix.MSG_PEEK) == unix.MSG_WAITALL && t.isStream(regs.Rdi)
	case unix.SYS_WRITEV:
		return done < t.vectorSize(regs.Rsi, regs.Rdx)
	case unix.SYS_SENDMSG:
		const vectorAt, countAt = 16, 24 // in a struct msghdr
		return done < t.vectorSize(t.Word(regs.Rsi+vectorAt), t.Word(regs.Rsi+countAt))
	default:
		return false
	}
}

func (t *thread) isStream(socket uint64) (is bool) {
	t.borrowFile(socket, func(fd int) {
		kind, _ := unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_TYPE)
		is = kind == unix.SOCK_STREAM
	})
	return is
}

// vectorSize returns how many bytes an array of struct iovec describes.
func (t *thread) vectorSize(addr, count uint64) (size uint64) {
	const entrySize, mostEntries = 16, 1024
	for i := range min(count, mostEntries) {
		size += t.Word(addr + i*entrySize + 8)
	}
	return size
}

// skip changes a partial call's arguments to leave out what has been done, and reports whether it can.
func skip(regs *ptrace.Regs, done uint64) bool {
	switch regs.Orig_rax {
	case unix.SYS_WRITE, unix.SYS_SENDTO, unix.SYS_RECVFROM:
		regs.Rsi += done
		regs.Rdx -= done
	case unix.SYS_GETRANDOM:
		regs.Rdi += done
		regs.Rsi -= done
	default:
		return false
	}
	return true
}
