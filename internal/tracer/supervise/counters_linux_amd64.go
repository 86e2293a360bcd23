package supervise

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/pgogate/pgogate/internal/tracer/ptrace"
	"github.com/pgogate/pgogate/internal/tracer/rewrite"
)

// counters is a file of slabs. A slab serves one thread at a time, and the next
// thread adds to what it holds, so there are only as many as ever ran at once.
type counters struct {
	file   *os.File
	layout *rewrite.CounterMap
	sizes  []uint64 // of each slab; they lie layout.SlabSize apart
	free   []int
}

// A slabMapping is a slab in a process.
type slabMapping struct {
	addr, size uint64
}

// firstNodes is the room for nodes that a slab starts with. It is enough for most threads.
const firstNodes = 256 << 10

func (c *counters) offset(slab int) uint64 { return uint64(slab) * c.layout.SlabSize }

func (c *counters) acquire() (slab int, err error) {
	if n := len(c.free); n > 0 {
		slab = c.free[n-1]
		c.free = c.free[:n-1]
		return slab, nil
	}
	slab = len(c.sizes)
	c.sizes = append(c.sizes, 0)
	return slab, c.resize(slab, uint64(c.layout.NodesAt())+firstNodes)
}

func (c *counters) resize(slab int, size uint64) error {
	if slab == len(c.sizes)-1 {
		if err := truncate(c.file, c.offset(slab)+size); err != nil {
			return err
		}
	}
	c.sizes[slab] = size
	_, err := c.file.WriteAt(le.AppendUint32(nil, uint32(size)), int64(c.offset(slab)+rewrite.LimitAt))
	return err
}

func (c *counters) release(slab int) {
	if slab >= 0 {
		c.free = append(c.free, slab)
	}
}

// read visits the pages that were written, with their offsets in their slabs.
func (c *counters) read(visit func(start uint32, data []byte)) error {
	buffer := make([]byte, 64*rewrite.PageSize)
	for at := int64(0); ; {
		var err error
		at, err = c.file.Seek(at, unix.SEEK_DATA)
		if errors.Is(err, unix.ENXIO) {
			return nil
		} else if err != nil {
			return err
		}
		start := uint64(at) % c.layout.SlabSize
		data := buffer[:min(uint64(len(buffer)), c.layout.SlabSize-start)]
		n, err := c.file.ReadAt(data, at)
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		visit(uint32(start), data[:n])
		at += int64(n)
	}
}

// readNodes returns the nodes that a slab has in use. They may be changing.
func (c *counters) readNodes(slab int, buffer []byte) []byte {
	var used [4]byte
	_, _ = c.file.ReadAt(used[:], int64(c.offset(slab)+rewrite.UsedAt))
	start := uint64(c.layout.NodesAt())
	size := min(uint64(le.Uint32(used[:])), c.layout.SlabSize-start)
	buffer = slices.Grow(buffer[:0], int(size))[:size]
	n, _ := c.file.ReadAt(buffer, int64(c.offset(slab)+start))
	return buffer[:n]
}

// giveSlab points a thread's GS register at a slab of its own.
func (s *session) giveSlab(c *ptrace.Injector, t *thread) (err error) {
	t.slab, err = s.counters.acquire()
	if err != nil {
		return err
	}
	return s.mapSlab(c, t)
}

// growSlab makes room for the node that a thread wants to put at an offset in its slab.
func (s *session) growSlab(t *thread, node uint64) error {
	const factor = 4
	layout := s.counters.layout
	if node >= layout.SlabSize {
		return refuse("its indirect branches have more targets than there is room to count")
	}
	nodesAt := uint64(layout.NodesAt())
	size := min(rewrite.PageUp(nodesAt+factor*(node-nodesAt)), layout.SlabSize)
	if err := s.counters.resize(t.slab, max(size, s.counters.sizes[t.slab])); err != nil {
		return err
	}
	c := s.Inject(t.Thread, t.site)
	return cmp.Or(s.mapSlab(c, t), c.Restore())
}

// mapSlab sees to it that a thread's process has all of the thread's slab, and that GS points there.
func (s *session) mapSlab(c *ptrace.Injector, t *thread) (err error) {
	m := t.slabs[t.slab]
	size := s.counters.sizes[t.slab]
	switch {
	case m.size == 0:
		m.addr, err = mapAgain(c, t.countersAt, s.counters.offset(t.slab), size)
	case m.size < size:
		m.addr, err = c.Call(unix.SYS_MREMAP, m.addr, m.size, size, unix.MREMAP_MAYMOVE)
	}
	if err != nil {
		return fmt.Errorf("mapping a thread's counters: %w", explainLimit(t, size-m.size, err))
	}
	t.slabs[t.slab] = slabMapping{m.addr, size}
	t.formerBase = t.base
	t.base = m.addr
	c.Regs.Gs_base = m.addr
	return nil
}

// mapAgain maps a part of the file whose start is mapped, shared, at start. Unlike opening the
// file, that works after the program has given up its rights or its root folder.
func mapAgain(c *ptrace.Injector, start, offset, size uint64) (addr uint64, err error) {
	addr, err = c.Call(unix.SYS_MREMAP, start, 0, size, unix.MREMAP_MAYMOVE) // moving no bytes makes a second mapping
	if err == nil && offset > 0 {
		_, err = c.Call(unix.SYS_REMAP_FILE_PAGES, addr, size, 0, offset/rewrite.PageSize, unix.MAP_NONBLOCK)
	}
	if err == nil {
		_, _ = c.Call(unix.SYS_MADVISE, addr, size, unix.MADV_DONTDUMP) // or a core file is only larger
	}
	return addr, err
}
