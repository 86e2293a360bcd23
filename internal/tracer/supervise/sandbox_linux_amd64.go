package supervise

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/pgogate/pgogate/internal/tracer/ptrace"
)

// sandboxing handles a call of seccomp, or of prctl that does the same. Both have a filter as their third argument.
func (s *session) sandboxing(t *thread, regs *ptrace.Regs) error {
	strict := uint32(regs.Rdi) == unix.SECCOMP_SET_MODE_STRICT && regs.Rsi == 0 && regs.Rdx == 0
	filters := uint32(regs.Rdi) == unix.SECCOMP_SET_MODE_FILTER
	if regs.Orig_rax == unix.SYS_PRCTL {
		strict = regs.Rsi == unix.SECCOMP_MODE_STRICT
		filters = regs.Rsi == unix.SECCOMP_MODE_FILTER
	}
	switch {
	case strict && procSelf().field("status", "Seccomp") == "0": // or it fails natively too
		return refuse("a process asks for seccomp's strict mode, which cannot be added to the tracer's filter")
	case filters:
		return s.installOwnFilter(t, regs)
	default:
		return nil
	}
}

// installOwnFilter makes a thread's call for it, with a filter that also allows the tracer's calls.
func (s *session) installOwnFilter(t *thread, regs *ptrace.Regs) error {
	own := t.readFilter(regs.Rdx)
	if own == nil {
		return nil // the call fails
	}
	program := append(allowInjected(s.Cookie), own...)
	if len(program) > unix.BPF_MAXINSNS {
		return refuse("a process has a seccomp filter of %d instructions, which leaves no room for the tracer's", len(own))
	}
	if slices.ContainsFunc(own, readsAddress) {
		t.filtersByAddress = true
	}
	if err := cmp.Or(t.checkSyscallAddresses(), t.SkipSyscall(*regs), s.FinishSyscall(t.Thread)); err != nil {
		return err
	}

	// The call is made from the thread's own instruction, whose address earlier filters may test.
	c := s.Inject(t.Thread, regs.Rip-syscallSize)
	size := uint64(len(encodeFilter(program, 0)))
	addr, err := c.Call(unix.SYS_MMAP, 0, size, writable, anonymous, noFile)
	if err == nil {
		err = t.Write(addr, encodeFilter(program, addr))
	}
	if err != nil {
		return fmt.Errorf("extending a seccomp filter: %w", explainLimit(t, size, err))
	}
	result, err := c.Call(regs.Orig_rax, regs.Rdi, regs.Rsi, addr)
	c.Regs.Rax = result
	if errno, ok := errors.AsType[unix.Errno](err); ok {
		c.Regs.Rax = ptrace.Failure(errno)
	}
	_, err = c.Call(unix.SYS_MUNMAP, addr, size)
	return cmp.Or(err, c.Restore())
}

// readFilter returns the program of the struct sock_fprog at addr, or nil if the kernel would not take it.
func (t *thread) readFilter(addr uint64) []unix.SockFilter {
	count := uint16(t.Word(addr))
	if count == 0 || count > unix.BPF_MAXINSNS {
		return nil
	}
	program := make([]unix.SockFilter, count)
	data := make([]byte, binary.Size(program))
	if t.Read(t.Word(addr+8), data) != nil {
		return nil
	}
	_, _ = binary.Decode(data, le, program)
	return program
}

func readsAddress(in unix.SockFilter) bool {
	return in.Code == bpfLoad && in.K >= dataAddress && in.K < dataArgs
}

// checkSyscallAddresses refuses a process whose filter could tell a system call in the copy from the original.
func (p *process) checkSyscallAddresses() error {
	if p.filtersByAddress && slices.ContainsFunc(p.loads, func(l load) bool { return l.MakesSyscalls }) {
		return refuse("its seccomp filter tests the address of each system call, which is another in the copy")
	}
	return nil
}
