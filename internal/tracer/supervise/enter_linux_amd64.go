package supervise

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/pgogate/pgogate/internal/tracer/agent"
	"github.com/pgogate/pgogate/internal/tracer/ptrace"
	"github.com/pgogate/pgogate/internal/tracer/rewrite"
)

// This file brings the agent into a program that is held before its first instruction.

// marksAt returns the offset of the agent's marks in its region.
func marksAt() uint64 { return rewrite.PageUp(uint64(len(agent.Build().Code))) }

// shareAgent puts the control block and the agent into the arena.
func (s *session) shareAgent() (err error) {
	image := agent.Build()
	if s.controlRegion, err = s.arena.allocate(uint64(unsafe.Sizeof(*s.control))); err != nil {
		return err
	}
	s.control = (*agent.Control)(s.controlRegion.pointer())
	s.control.Patience[1] = uint64(patience)
	if s.agentRegion, err = s.arena.allocate(marksAt() + 8*uint64(1+len(image.Marks))); err != nil {
		return err
	}
	copy(s.agentRegion.bytes, image.Code)
	marks := append([]agent.Mark{agent.Mark(len(image.Marks))}, image.Marks...)
	_, err = binary.Encode(s.agentRegion.bytes[marksAt():], binary.LittleEndian, marks)
	return err
}

// An entry is the calls that the agent's entry takes. It keeps the first error, and does nothing after that.
type entry struct {
	held *ptrace.Held
	err  error
}

func (e *entry) call(number uint64, args ...uint64) (result uint64) {
	if e.err == nil {
		if result, e.err = e.held.Call(number, args...); e.err == nil {
			e.err = errorIn(result)
		}
	}
	return result
}

// scratch puts some bytes below the program's stack, and returns their address.
func (e *entry) scratch(data []byte) uint64 {
	addr := (e.held.Regs.Rsp - uint64(len(data))) &^ 7
	e.write(addr, data)
	return addr
}

func (e *entry) write(addr uint64, data []byte) {
	if e.err == nil {
		e.err = e.held.Write(addr, data)
	}
}

const (
	openFlags    = unix.O_RDWR | unix.O_CLOEXEC
	privateFlags = unix.MAP_PRIVATE | unix.MAP_ANONYMOUS | unix.MAP_NORESERVE
	atCWD        = math.MaxUint64 - 99 // AT_FDCWD
)

// entryCalls are the system calls of enter, for [filters.allowAll].
var entryCalls = [][]uint64{
	{unix.SYS_OPENAT, atCWD, 0, openFlags},
	{unix.SYS_MMAP, 0, 0, writable, unix.MAP_SHARED},
	{unix.SYS_MMAP, 0, 0, executable, unix.MAP_SHARED},
	{unix.SYS_MMAP, 0, 0, writable, privateFlags},
	{unix.SYS_MADVISE, 0, 0, unix.MADV_DONTDUMP},
	{unix.SYS_CLOSE},
}

// enter has a held thread start in the agent once it is let go. After an error it starts in its own code.
func (s *session) enter(held *ptrace.Held, inherited filters) (sp *space, err error) {
	if !held.Is64Bit() {
		return nil, errors.New("it is a 32-bit program")
	}
	t := &thread{session: s, space: &space{firstIndex: agentIndex}, filters: inherited}
	s.locked(func() { t.slab, err = s.newSlab(0) })
	if err != nil {
		return nil, err
	}
	t.Thread = uint64(held.Thread)
	if err = t.mapAgent(held); err == nil {
		t.GoOnAt(held.Regs.Rip, agent.Outside)
		s.locked(func() {
			if err = s.enrol(t); err == nil {
				held.Regs.Rip = t.space.agent + uint64(agent.Build().Start)
				held.Regs.Gs_base = t.Self
			}
		})
	}
	if err != nil {
		s.locked(func() { s.arena.free(t.region) })
		return nil, err
	}
	return t.space, nil
}

// tryView makes the rare calls of [thread.view], which a filter on pgogate itself might answer by killing the program later.
func tryView(held *ptrace.Held, sp *space) error {
	e := entry{held: held}
	page := e.call(unix.SYS_MREMAP, sp.control, 0, rewrite.PageSize, unix.MREMAP_MAYMOVE)
	e.call(unix.SYS_REMAP_FILE_PAGES, page, rewrite.PageSize, 0, 1, unix.MAP_NONBLOCK)
	e.call(unix.SYS_MUNMAP, page, rewrite.PageSize)
	return e.err
}

func (t *thread) mapAgent(held *ptrace.Held) error {
	s, sp, image := t.session, t.space, agent.Build()
	e := entry{held: held}
	fd := e.call(unix.SYS_OPENAT, atCWD, e.scratch([]byte(s.arenaPath+"\x00")), openFlags)
	switch {
	case errors.Is(e.err, unix.EMFILE):
		return openFilesLimit.exceeded("a file descriptor as the program starts")
	case e.err != nil:
		return fmt.Errorf("it runs as another user or in a container, and cannot open the tracer's memory (%w)", e.err)
	}
	view := func(r region, protection uint64) uint64 {
		sp.taken += r.size()
		return e.call(unix.SYS_MMAP, 0, r.size(), protection, unix.MAP_SHARED, fd, r.offset)
	}
	sp.control = view(s.controlRegion, writable)
	sp.agent = view(s.agentRegion, executable)
	t.Self = view(t.region, writable)
	sp.process = e.call(unix.SYS_MMAP, 0, uint64(unsafe.Sizeof(agent.Process{})), writable, privateFlags, math.MaxUint64, 0)
	e.call(unix.SYS_MADVISE, t.Self, t.Size, unix.MADV_DONTDUMP)
	_, _ = held.Call(unix.SYS_CLOSE, fd)

	sp.loads = []load{{Load: agent.Load{Code: sp.agent, CodeSize: uint64(len(image.Code)), Marks: sp.agent + marksAt()}}}
	e.write(sp.loadAddress(0), bytesOf(&sp.loads[0].Load))
	e.write(sp.process, bytesOf(sp.bounds()))
	t.Control = sp.control
	t.Process = sp.process
	t.Park = sp.agent + uint64(image.Park)
	t.Syscall = sp.agent + uint64(image.Syscall)
	t.Rseq = t.noRseq()
	return explainLimit(t.id(), t.Size, e.err)
}
