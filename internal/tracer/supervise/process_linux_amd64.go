package supervise

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/pgogate/pgogate/internal/program/elfbin"
	"github.com/pgogate/pgogate/internal/tracer/ptrace"
	"github.com/pgogate/pgogate/internal/tracer/rewrite"
)

var le = binary.LittleEndian

// A process is what a thread shares with its siblings, until an exec.
type process struct {
	pid        int
	site       uint64         // a page of ours that starts with a syscall instruction
	countersAt uint64         // where the start of the counters is mapped, or 0
	slabs      map[int]uint64 // where those are that its threads have used
	loads      []load
	hasFilter  bool
	onTrap     action // what the program wants done on SIGTRAP
	setUpErr   error  // why it could not be set up, should it load the binary
}

// A load is the binary at one address in a process.
type load struct {
	*sharedCache
	bias uint64 // what is added to a link-time address
}

func (p *process) fork(pid int) *process {
	child := *p
	child.pid = pid
	child.slabs = map[int]uint64{}
	child.loads = slices.Clone(p.loads)
	return &child
}

func (p *process) proc(name string) string { return fmt.Sprintf("/proc/%d/%s", p.pid, name) }

// loadAt returns the load that an address belongs to, or nil.
func (p *process) loadAt(addr uint64) *load {
	for i := len(p.loads) - 1; i >= 0; i-- {
		if l := &p.loads[i]; l.Holds(addr - l.bias) {
			return l
		}
	}
	return nil
}

// setUp prepares a new program that is the binary or may load it.
func (s *session) setUp(t *thread) error {
	isBinary, err := s.is(t.proc("exe"))
	if err != nil || !isBinary && !s.plan.Library() {
		return err
	}
	const longMode = 0x33 // the code segment of 64-bit programs
	c := s.Inject(t.Thread, 0)
	if c.Regs.Cs != longMode {
		return c.Restore()
	}
	t.setUpErr = s.prepare(c, t)
	if !isBinary {
		return c.Restore()
	}
	return errors.Join(s.loadProgram(c, t), c.Restore())
}

// prepare gives a process what it needs before it can run the copy.
func (s *session) prepare(c *ptrace.Injector, t *thread) (err error) {
	t.site, err = makeSite(c)
	if err != nil {
		return fmt.Errorf("writing to its process: %w", err)
	}
	if !t.hasFilter {
		err := installFilter(c, s.plan.Library())
		t.hasFilter = err == nil
		if err != nil && s.plan.Library() {
			s.check(refuse("a seccomp filter is needed to see a library being loaded: %w", err))
		}
	}
	err = withFile(c, s.counters.file, unix.O_RDWR, func(fd uint64) (err error) {
		t.countersAt, err = c.Call(unix.SYS_MMAP, 0, rewrite.PageSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED, fd)
		return err
	})
	if err != nil {
		return err
	}
	_, _ = c.Call(unix.SYS_MADVISE, t.countersAt, rewrite.PageSize, unix.MADV_DONTDUMP) // or a core file is only larger
	return s.giveSlab(c, t)
}

const (
	executable = unix.PROT_READ | unix.PROT_EXEC
	anonymous  = unix.MAP_PRIVATE | unix.MAP_ANONYMOUS
	noFile     = ^uint64(0)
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
func withFile(c *ptrace.Injector, file *os.File, mode uint64, use func(fd uint64) error) error {
	path, err := argument(c, fmt.Appendf(nil, "/proc/%d/fd/%d\x00", os.Getpid(), file.Fd()))
	if err != nil {
		return err
	}
	cwd := int64(unix.AT_FDCWD)
	fd, err := c.Call(unix.SYS_OPENAT, uint64(cwd), path, mode|unix.O_CLOEXEC)
	if err != nil {
		return refuse("its process cannot open pgogate's memory through /proc, as if it ran as another user or in a container: %w", err)
	}
	err = use(fd)
	_, closeErr := c.Call(unix.SYS_CLOSE, fd)
	return cmp.Or(err, closeErr)
}

// loadProgram swaps the code of the program that the kernel has just loaded.
func (s *session) loadProgram(c *ptrace.Injector, t *thread) error {
	const atEntry = 9
	vector, err := os.ReadFile(t.proc("auxv"))
	for ; err == nil && len(vector) >= 16; vector = vector[16:] {
		if le.Uint64(vector) == atEntry {
			return s.swap(c, t, le.Uint64(vector[8:])-s.bin.Entry, s.plan.Segments)
		}
	}
	if err != nil {
		return fmt.Errorf("finding where it was loaded: %w", err)
	}
	return unix.ESRCH // only a process that is gone has no entry point
}

// swap maps the rewritten text over some of a process's segments, and the copy nearby.
func (s *session) swap(c *ptrace.Injector, t *thread, bias uint64, segments []elfbin.Segment) (err error) {
	if t.setUpErr != nil {
		return t.setUpErr
	}
	// The latest load comes last, since it may lie where one that has been unloaded did.
	var code *sharedCache
	if i := slices.IndexFunc(t.loads, func(l load) bool { return l.bias == bias }); i >= 0 {
		code = t.loads[i].sharedCache
		t.loads = slices.Delete(t.loads, i, i+1)
	} else if code, err = s.reserve(c, bias); err != nil {
		return err
	}
	t.loads = append(t.loads, load{code, bias})
	return withFile(c, code.file, unix.O_RDONLY, func(fd uint64) error {
		// A private mapping follows changes to its file until the process writes to it.
		const flags = unix.MAP_PRIVATE | unix.MAP_FIXED
		_, err := c.Call(unix.SYS_MMAP, bias+code.Place, code.CopySize, executable, flags, fd, code.TextSize)
		for _, segment := range segments {
			if low, high := pages(segment); err == nil {
				_, err = c.Call(unix.SYS_MMAP, bias+low, high-low, executable, flags, fd, low-code.Low)
			}
		}
		if err != nil {
			return refuse("cannot map the copy of its code: %w", err)
		}
		return nil
	})
}

func pages(s elfbin.Segment) (low, high uint64) {
	return rewrite.PageDown(s.Vaddr), rewrite.PageUp(s.Vaddr + s.Filesz)
}

// reserve finds room for the copy in a process.
func (s *session) reserve(c *ptrace.Injector, bias uint64) (*sharedCache, error) {
	for place := range s.plan.Places() {
		addr, err := c.Call(unix.SYS_MMAP, bias+place, s.plan.CopySize, unix.PROT_NONE, anonymous, noFile)
		if err == nil && addr == bias+place {
			return s.codeAt(place)
		}
		if err == nil {
			_, err = c.Call(unix.SYS_MUNMAP, addr, s.plan.CopySize)
		}
		if err != nil {
			return nil, refuse("cannot map the copy of its code: %w", err)
		}
	}
	return nil, refuse("there is no room within 2 GiB of it for the copy of its code")
}
