package supervise

import (
	"encoding/binary"
	"errors"

	"golang.org/x/sys/unix"

	"github.com/pgogate/pgogate/internal/tracer/ptrace"
	"github.com/pgogate/pgogate/internal/tracer/rewrite"
)

// Instructions of a seccomp program. A jump's Jt and Jf are how many to skip if its test holds, and if not.
const (
	bpfLoad   = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS
	bpfSet    = unix.BPF_LD | unix.BPF_IMM
	bpfEquals = unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K
	bpfHasBit = unix.BPF_JMP | unix.BPF_JSET | unix.BPF_K
	bpfReturn = unix.BPF_RET | unix.BPF_K
)

// Offsets in what the program is given (struct seccomp_data).
const (
	dataNumber  = 0
	dataArch    = 4
	dataAddress = 8
	dataArgs    = 16
)

// filterData tells the stops of the tracer's filter from those that a program's own filter asks for.
const filterData = 0x7067

// A rule stops a thread at a system call, if all of its conditions hold.
type rule struct {
	number     uint32
	conditions []condition
}

// A condition tests the lower half of an argument.
type condition struct {
	arg     uint32
	test    uint16
	value   uint32
	negated bool
}

func argIs(arg, value uint32) condition { return condition{arg: arg, test: bpfEquals, value: value} }
func argHas(arg, bit uint32) condition  { return condition{arg: arg, test: bpfHasBit, value: bit} }

func not(c condition) condition {
	c.negated = true
	return c
}

func stopAt(number uint32, conditions ...condition) rule { return rule{number, conditions} }

// Requests of arch_prctl.
const (
	archSetGS             = 0x1001
	archEnableShadowStack = 0x5001
)

// rules are the few system calls that [session.filtered] must see. All others run at full speed.
var rules = []rule{
	stopAt(unix.SYS_MMAP, argHas(2, unix.PROT_EXEC), not(argHas(3, unix.MAP_ANONYMOUS))),
	stopAt(unix.SYS_RT_SIGACTION, argIs(0, uint32(unix.SIGTRAP))),
	stopAt(unix.SYS_CLONE, argHas(0, unix.CLONE_UNTRACED)),
	stopAt(unix.SYS_CLONE3),
	stopAt(unix.SYS_SECCOMP),
	stopAt(unix.SYS_PRCTL, argIs(0, unix.PR_SET_SECCOMP)),
	stopAt(unix.SYS_PRCTL, argIs(0, unix.PR_SET_SYSCALL_USER_DISPATCH)),
	stopAt(unix.SYS_ARCH_PRCTL, argIs(0, archSetGS)),
	stopAt(unix.SYS_ARCH_PRCTL, argIs(0, archEnableShadowStack)),
	stopAt(unix.SYS_RSEQ, not(argIs(3, rewrite.UsualSignature))),
	stopAt(unix.SYS_PTRACE),
	stopAt(unix.SYS_PERF_EVENT_OPEN),
	stopAt(unix.SYS_MLOCKALL),
}

// filter returns the seccomp program for the rules.
func filter(cookie uint32) []unix.SockFilter {
	allow := unix.SockFilter{Code: bpfReturn, K: unix.SECCOMP_RET_ALLOW}
	program := []unix.SockFilter{
		{Code: bpfLoad, K: dataArch},
		{Code: bpfEquals, K: unix.AUDIT_ARCH_X86_64, Jt: 1},
		allow,
	}
	// Up to here and on the way to allow, only the number is read, so the kernel can cache the answer.
	stop := append(allowInjected(cookie), unix.SockFilter{Code: bpfReturn, K: unix.SECCOMP_RET_TRACE | filterData})
	for _, r := range rules {
		left := uint8(2*len(r.conditions) + len(stop)) // of this rule's instructions
		program = append(program, unix.SockFilter{Code: bpfLoad, K: dataNumber}, unix.SockFilter{Code: bpfEquals, K: r.number, Jf: left})
		for _, c := range r.conditions {
			left -= 2
			test := unix.SockFilter{Code: c.test, K: c.value, Jf: left}
			if c.negated {
				test.Jt, test.Jf = left, 0
			}
			program = append(program, unix.SockFilter{Code: bpfLoad, K: dataArgs + 8*c.arg}, test)
		}
		program = append(program, stop...)
	}
	return append(program, allow)
}

// allowInjected returns instructions that allow the calls of a [ptrace.Injector], and go on for others.
func allowInjected(cookie uint32) []unix.SockFilter {
	const upperHalf = 4
	return []unix.SockFilter{
		{Code: bpfLoad, K: dataArgs + 8*4 + upperHalf},
		{Code: bpfEquals, K: cookie, Jt: 2},
		{Code: bpfLoad, K: dataArgs + 8*5 + upperHalf},
		{Code: bpfEquals, K: cookie, Jf: 1},
		{Code: bpfReturn, K: unix.SECCOMP_RET_ALLOW},
		{Code: bpfSet}, // a program starts with 0
	}
}

// encodeFilter returns a struct sock_fprog followed by its program, to be placed at addr.
func encodeFilter(program []unix.SockFilter, addr uint64) []byte {
	const headerSize = 16
	data, _ := binary.Append(nil, le, []uint64{uint64(len(program)), addr + headerSize})
	data, _ = binary.Append(data, le, program)
	return data
}

// installFilter installs the filter, which all of the process's descendants inherit.
func (s *session) installFilter(c *ptrace.Injector) error {
	program, err := argument(c, encodeFilter(filter(s.Cookie), c.Site+argumentOffset))
	if err != nil {
		return err
	}
	install := func() error {
		_, err := c.Call(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW, program)
		return err
	}
	err = install()
	if !errors.Is(err, unix.EACCES) {
		return err
	}
	// An ordinary user must first give up set-user-ID programs, as under ptrace anyway.
	if _, err := c.Call(unix.SYS_PRCTL, unix.PR_SET_NO_NEW_PRIVS, 1); err != nil {
		return err
	}
	return install()
}
