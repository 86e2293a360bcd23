package supervise

import (
	"encoding/binary"
	"errors"
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/pgogate/pgogate/internal/program/elfbin"
	"github.com/pgogate/pgogate/internal/tracer/ptrace"
	"github.com/pgogate/pgogate/internal/tracer/rewrite"
)

// filter returns a seccomp program that stops a thread at the few system calls which
// matter here, and so lets all others run at full speed. They are those that start an
// untraced thread, those that set the action for SIGTRAP and, if a library is awaited,
// those that map a file as code.
func filter(library bool) []unix.SockFilter {
	const (
		load   = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS
		equals = unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K
		hasBit = unix.BPF_JMP | unix.BPF_JSET | unix.BPF_K
		answer = unix.BPF_RET | unix.BPF_K

		number = 0
		arch   = 4
		args   = 16 // offsets in what the program is given
	)
	var protection uint32
	if library {
		protection = unix.PROT_EXEC
	}
	// Jt and Jf are how many steps to skip if the test holds, and if not.
	return []unix.SockFilter{
		{Code: load, K: arch},
		{Code: equals, K: unix.AUDIT_ARCH_X86_64, Jf: 13},
		{Code: load, K: number},
		{Code: equals, K: unix.SYS_CLONE, Jf: 2},
		{Code: load, K: args},
		{Code: hasBit, K: unix.CLONE_UNTRACED, Jt: 8, Jf: 9},
		{Code: equals, K: unix.SYS_RT_SIGACTION, Jf: 2},
		{Code: load, K: args},
		{Code: equals, K: uint32(unix.SIGTRAP), Jt: 5, Jf: 6},
		{Code: equals, K: unix.SYS_MMAP, Jf: 5},
		{Code: load, K: args + 2*8},
		{Code: hasBit, K: protection, Jf: 3},
		{Code: load, K: args + 3*8},
		{Code: hasBit, K: unix.MAP_ANONYMOUS, Jt: 1},
		{Code: answer, K: unix.SECCOMP_RET_TRACE},
		{Code: answer, K: unix.SECCOMP_RET_ALLOW},
	}
}

// installFilter installs the filter, which all of the process's descendants inherit.
func installFilter(c *ptrace.Injector, library bool) error {
	const headerSize = 16
	steps := filter(library)
	header := []uint64{uint64(len(steps)), c.Site + argumentOffset + headerSize}
	data, _ := binary.Append(nil, le, header)
	data, _ = binary.Append(data, le, steps)
	program, err := argument(c, data)
	if err != nil {
		return err
	}
	install := func() error {
		_, err := c.Call(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW, program)
		return err
	}
	if err = install(); errors.Is(err, unix.EACCES) {
		// An ordinary user must first give up set-user-ID programs, as under ptrace anyway.
		if _, err = c.Call(unix.SYS_PRCTL, unix.PR_SET_NO_NEW_PRIVS, 1); err == nil {
			err = install()
		}
	}
	return err
}

// filtered handles a system call that the filter has stopped.
func (s *session) filtered(t *thread) error {
	regs, err := t.Regs()
	switch {
	case err != nil:
		return err
	case regs.Orig_rax == unix.SYS_RT_SIGACTION && regs.Rdi == uint64(unix.SIGTRAP) && regs.Rsi != 0:
		var wanted action
		if t.Read(regs.Rsi, wanted[:]) == nil { // or the call fails too
			t.onTrap = wanted
		}
	case regs.Orig_rax == unix.SYS_CLONE && regs.Rdi&unix.CLONE_UNTRACED != 0 && len(t.loads) > 0:
		return refuse("it starts a thread that forbids tracing (LeakSanitizer does, unless ASAN_OPTIONS has detect_leaks=0)")
	case regs.Orig_rax == unix.SYS_MMAP:
		return s.mapping(t, &regs)
	}
	return nil
}

// mapping swaps the binary's code as a loader maps it, before any of it can run.
func (s *session) mapping(t *thread, regs *ptrace.Regs) error {
	size := regs.Rsi
	fd := int32(regs.R8)
	offset := regs.R9
	if is, err := s.is(fmt.Sprintf("/proc/%d/fd/%d", t.Thread, fd)); !is || err != nil {
		return err
	}
	if err := s.FinishSyscall(t.Thread); err != nil {
		return err
	}
	c := s.Inject(t.Thread, t.site)
	addr, failed := ptrace.Result(&c.Regs)
	for _, segment := range s.plan.Segments {
		if low, high := pages(segment); failed == nil && rewrite.PageDown(segment.Off) == offset && high-low <= rewrite.PageUp(size) {
			return errors.Join(s.swap(c, t, addr-low, []elfbin.Segment{segment}), c.Restore())
		}
	}
	return c.Restore()
}
