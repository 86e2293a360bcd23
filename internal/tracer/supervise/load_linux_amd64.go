package supervise

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/pgogate/pgogate/internal/binary/elfbin"
	"github.com/pgogate/pgogate/internal/tracer/ptrace"
	"github.com/pgogate/pgogate/internal/tracer/rewrite"
)

// loadAtStart swaps the binary's code if the kernel has just loaded it, as the program or as its loader.
func (s *session) loadAtStart(c *ptrace.Injector, t *thread, isProgram bool) error {
	proc := t.proc()
	vector, err := proc.auxiliaryVector()
	switch {
	case err != nil && isProgram:
		return fmt.Errorf("finding where it was loaded: %w", err)
	case vector[atEntry] == 0:
		return nil // it is gone, or we may not look
	}
	bias := vector[atEntry] - s.bin.Entry
	if !isProgram {
		bias = vector[atBase]
		isLoader, err := s.is(proc.path("root" + proc.fileAt(bias)))
		if err != nil || !isLoader {
			return err
		}
	}
	if err := s.swap(c, t, bias, s.plan.Segments); err != nil {
		return err
	}
	t.loads[0].ExpectStart()
	return nil
}

// mapping swaps the binary's code as a loader maps it, before any of it can run.
func (s *session) mapping(t *thread, regs *ptrace.Regs) error {
	size := regs.Rsi
	offset := regs.R9
	isBinary, err := s.is(t.proc().fd(regs.R8))
	if err != nil || !isBinary {
		return err
	}
	if t.countersAt == 0 && t.setUpErr == nil {
		s.warn("another program mapped the binary's code by itself, and what it ran of that is not counted")
		return nil
	}
	if err := s.FinishSyscall(t.Thread); err != nil {
		return err
	}
	c := s.Inject(t.Thread, t.site)
	addr, failed := ptrace.Result(&c.Regs)
	for _, segment := range s.plan.Segments {
		low, high := pages(segment)
		if failed == nil && rewrite.PageDown(segment.Off) == offset && high-low <= rewrite.PageUp(size) {
			return cmp.Or(s.swap(c, t, addr-low, []elfbin.Segment{segment}), c.Restore())
		}
	}
	return c.Restore()
}

// swap maps the rewritten text over some of a process's segments, and the copy nearby.
func (s *session) swap(c *ptrace.Injector, t *thread, bias uint64, segments []elfbin.Segment) error {
	if t.setUpErr != nil {
		return t.setUpErr
	}
	code, err := s.codeFor(c, t, bias)
	if err != nil {
		return err
	}
	s.run.Counts.Base = s.plan.Low
	// The latest load comes last, since it may lie where one that has been unloaded did.
	t.loads = slices.DeleteFunc(t.loads, func(l load) bool { return l.bias == bias })
	t.loads = append(t.loads, load{code, bias})
	return withFile(c, t, code.file, func(fd uint64) error {
		// A private mapping follows changes to its file until the process writes to it.
		const private = unix.MAP_PRIVATE | unix.MAP_FIXED
		const shared = unix.MAP_SHARED | unix.MAP_FIXED
		mailbox := code.MailboxAt()
		_, err := c.Call(unix.SYS_MMAP, bias+code.Place, mailbox, executable, private, fd, code.TextSize)
		if err == nil {
			_, err = c.Call(unix.SYS_MMAP, bias+code.Place+mailbox, rewrite.PageSize, writable, shared, fd, code.TextSize+mailbox)
		}
		for _, segment := range segments {
			low, high := pages(segment)
			if err == nil {
				_, err = c.Call(unix.SYS_MMAP, bias+low, high-low, executable, private, fd, low-code.Low)
			}
		}
		if err != nil {
			return refuse("cannot map the copy of its code: %w", explainLimit(t, code.CopySize, err))
		}
		return nil
	})
}

func pages(s elfbin.Segment) (low, high uint64) {
	return rewrite.PageDown(s.Vaddr), rewrite.PageUp(s.Vaddr + s.Filesz)
}

// codeFor finds room for the copy in a process, and returns the code that has its copy there.
func (s *session) codeFor(c *ptrace.Injector, t *thread, bias uint64) (*sharedCache, error) {
	for _, l := range t.loads {
		if l.bias == bias {
			return l.sharedCache, nil
		}
	}
	places := slices.Collect(s.plan.Places())
	// A program at a fixed address has no room below it, and its heap grows over all the room above.
	if place, ok := s.plan.AfterData(); ok && !s.bin.PIC && moveHeap(c, t, place+s.plan.CopySize) {
		places = slices.Insert(places, 0, place)
	}
	for _, place := range places {
		addr, err := c.Call(unix.SYS_MMAP, bias+place, s.plan.CopySize, unix.PROT_NONE, anonymous, noFile)
		if err == nil && addr == bias+place {
			s.noteHeapRoom(t, addr)
			return s.codeAt(place)
		}
		if err == nil {
			_, err = c.Call(unix.SYS_MUNMAP, addr, s.plan.CopySize)
		}
		if err != nil {
			return nil, fmt.Errorf("mapping the copy of its code: %w", explainLimit(t, s.plan.CopySize, err))
		}
	}
	return nil, refuse("there is no room within 2 GiB of it for the copy of its code")
}

// Fields of the file stat in /proc.
const (
	statStartCode  = 26
	statEndCode    = 27
	statStartStack = 28
	statCore       = 39
	statStartData  = 45
	statEndData    = 46
	statStartHeap  = 47
	statStartArgs  = 48
	statEndArgs    = 49
	statStartEnv   = 50
	statEndEnv     = 51
)

// moveHeap has the heap of a program that has not run yet start at addr or above, and reports whether it does.
func moveHeap(c *ptrace.Injector, t *thread, addr uint64) bool {
	stat := t.proc().stat()
	if stat[statStartHeap] >= addr {
		return true
	}
	const sameExecutable = math.MaxUint32 << 32   // and the same auxiliary vector
	layout, _ := binary.Append(nil, le, []uint64{ // struct prctl_mm_map
		stat[statStartCode], stat[statEndCode], stat[statStartData], stat[statEndData], addr, addr, stat[statStartStack],
		stat[statStartArgs], stat[statEndArgs], stat[statStartEnv], stat[statEndEnv], 0, sameExecutable,
	})
	at, err := argument(c, layout)
	if err == nil {
		_, err = c.Call(unix.SYS_PRCTL, unix.PR_SET_MM, unix.PR_SET_MM_MAP, at, uint64(len(layout)))
	}
	return err == nil
}

// noteHeapRoom warns if the copy lies in the way of the heap.
func (s *session) noteHeapRoom(t *thread, copyAt uint64) {
	const near = 4 << 30 // any farther, and the copy is among the libraries, where the heap ends natively too
	if heap := t.proc().stat()[statStartHeap]; copyAt > heap && copyAt-heap < near {
		s.warn("the copy of the code lies above the program's heap, so brk fails before that reaches 2 GiB; malloc then uses mmap")
	}
}
