package supervise

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/pgogate/pgogate/internal/tracer/ptrace"
	"github.com/pgogate/pgogate/internal/tracer/rewrite"
)

var le = binary.LittleEndian

// A process is what a thread shares with its siblings, until an exec.
type process struct {
	pid        int
	site       uint64              // a page of ours that starts with a syscall instruction
	countersAt uint64              // where the start of the counters is mapped, or 0
	slabs      map[int]slabMapping // those that its threads have used
	loads      []load
	onTrap     action // what the program wants done on SIGTRAP
	setUpErr   error  // why it could not be set up, should it load the binary
	filters
}

// filters describes a process's seccomp filters, which outlast an exec.
type filters struct {
	hasFilter        bool // the tracer's
	filtersByAddress bool // one of its own tests where a call comes from
}

// A load is the binary at one address in a process.
type load struct {
	*sharedCache
	bias uint64 // what is added to a link-time address
}

func (p *process) fork(pid int, sharesMemory bool) *process {
	child := *p
	child.pid = pid
	if !sharesMemory {
		child.slabs = map[int]slabMapping{}
	}
	child.loads = slices.Clone(p.loads)
	return &child
}

// loadAt returns the load that an address belongs to, or nil.
func (p *process) loadAt(addr uint64) *load {
	for i := len(p.loads) - 1; i >= 0; i-- {
		if l := &p.loads[i]; l.Holds(addr - l.bias) {
			return l
		}
	}
	return nil
}

// setUp prepares a new program. Any gets the filter, and one that is the binary or may load it gets counters.
func (s *session) setUp(t *thread) error {
	exe := t.proc().path("exe")
	s.checkPrivileges(exe)
	isBinary, err := s.is(exe)
	if err != nil {
		return err
	}
	mayRun := isBinary || s.plan.Library() || s.isLoader(exe)
	if t.hasFilter && !mayRun {
		return nil
	}
	c := s.Inject(t.Thread, 0)
	if c.Regs.Cs != longMode {
		return c.Restore()
	}
	t.setUpErr = s.prepare(c, t)
	if !mayRun {
		return c.Restore()
	}
	if t.setUpErr == nil {
		t.setUpErr = s.mapCounters(c, t)
	}
	return cmp.Or(s.loadAtStart(c, t, isBinary), c.Restore())
}

// prepare gives a process a site for injected calls, and the filter.
func (s *session) prepare(c *ptrace.Injector, t *thread) (err error) {
	t.site, err = makeSite(c)
	if err != nil {
		return fmt.Errorf("writing to its process: %w", explainLimit(t, rewrite.PageSize, err))
	}
	if t.hasFilter {
		return nil
	}
	err = s.installFilter(c)
	switch {
	case err == nil:
		t.hasFilter = true
	case errors.Is(err, unix.ESRCH):
		return err
	case s.plan.Library():
		s.check(refuse("a seccomp filter is needed to see a library being loaded: %w", err))
	default:
		s.warn(fmt.Sprintf("no seccomp filter could be installed (%v), so a program that sandboxes itself or handles SIGTRAP may fail", err))
	}
	return nil
}

func (s *session) mapCounters(c *ptrace.Injector, t *thread) error {
	err := withFile(c, t, s.counters.file, func(fd uint64) (err error) {
		t.countersAt, err = c.Call(unix.SYS_MMAP, 0, rewrite.PageSize, writable, unix.MAP_SHARED, fd)
		return explainLimit(t, rewrite.PageSize, err)
	})
	if err != nil {
		return err
	}
	return s.giveSlab(c, t)
}

const (
	executable = unix.PROT_READ | unix.PROT_EXEC
	writable   = unix.PROT_READ | unix.PROT_WRITE
	anonymous  = unix.MAP_PRIVATE | unix.MAP_ANONYMOUS
	noFile     = ^uint64(0)

	longMode    = 0x33 // the code segment of 64-bit programs
	syscallSize = uint64(len(ptrace.SyscallInstruction))
)

// makeSite maps a page to make system calls from. The one call that this takes is
// made from the program's first instruction.
func makeSite(c *ptrace.Injector) (uint64, error) {
	instruction := []byte(ptrace.SyscallInstruction)
	original := make([]byte, len(ptrace.SyscallInstruction))
	c.Site = c.Regs.Rip
	if err := cmp.Or(c.Thread.Read(c.Site, original), c.Thread.Write(c.Site, instruction)); err != nil {
		return 0, err
	}
	site, err := c.Call(unix.SYS_MMAP, 0, rewrite.PageSize, executable, anonymous, noFile)
	if err = cmp.Or(err, c.Thread.Write(c.Site, original)); err != nil {
		return 0, err
	}
	c.Site = site
	return site, c.Thread.Write(site, instruction)
}

// argument copies data into the process, for the next system call to read.
func argument(c *ptrace.Injector, data []byte) (addr uint64, err error) {
	return c.Site + argumentOffset, c.Thread.Write(c.Site+argumentOffset, data)
}

const argumentOffset = 64

// withFile opens one of our files in the process, for as long as use takes.
func withFile(c *ptrace.Injector, t *thread, file *os.File, use func(fd uint64) error) error {
	const elsewhere = "its process cannot open pgogate's memory through /proc, as if it ran as another user or in a container"
	path, err := argument(c, []byte(procSelf().fd(uint64(file.Fd()))+"\x00"))
	if err != nil {
		return err
	}
	cwd := int64(unix.AT_FDCWD)
	fd, err := c.Call(unix.SYS_OPENAT, uint64(cwd), path, unix.O_RDWR|unix.O_CLOEXEC)
	switch {
	case errors.Is(err, unix.EMFILE):
		return openFilesLimit.exceeded("to open a file in the program's process")
	case errors.Is(err, ptrace.ErrForbidden):
		return err
	case err != nil:
		return refuse("%s: %w", elsewhere, err)
	}
	// In another /proc, the path can lead to another process's file.
	ours, _ := file.Stat()
	if opened, err := os.Stat(t.proc().fd(fd)); err == nil && !os.SameFile(opened, ours) {
		return refuse(elsewhere)
	}
	err = use(fd)
	_, closeErr := c.Call(unix.SYS_CLOSE, fd)
	return cmp.Or(err, closeErr)
}
