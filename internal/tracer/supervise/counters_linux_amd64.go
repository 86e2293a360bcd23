package supervise

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/pgogate/pgogate/internal/tracer/ptrace"
	"github.com/pgogate/pgogate/internal/tracer/rewrite"
)

// counters is a file of slabs. A slab serves one thread at a time, and the next
// thread adds to what it holds, so there are only as many as ever ran at once.
type counters struct {
	file  *os.File
	size  uint64 // of a slab
	count int
	free  []int
}

func (c *counters) acquire() (slab int, err error) {
	if n := len(c.free); n > 0 {
		slab = c.free[n-1]
		c.free = c.free[:n-1]
		return slab, nil
	}
	c.count++
	return c.count - 1, c.file.Truncate(int64(c.size) * int64(c.count))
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
		start := uint64(at) % c.size
		data := buffer[:min(uint64(len(buffer)), c.size-start)]
		if _, err := c.file.ReadAt(data, at); err != nil {
			return err
		}
		visit(uint32(start), data)
		at += int64(len(data))
	}
}

// giveSlab points a thread's GS register at a slab of its own.
func (s *session) giveSlab(c *ptrace.Injector, t *thread) (err error) {
	t.slab, err = s.counters.acquire()
	if err != nil {
		return err
	}
	if t.slabs[t.slab] == 0 {
		// Remapping no bytes of a shared mapping maps its file again. Unlike opening the
		// file, that works after the program has given up its rights or its root folder.
		before := uint64(t.slab) * s.counters.size
		addr, err := c.Call(unix.SYS_MREMAP, t.countersAt, 0, before+s.counters.size, unix.MREMAP_MAYMOVE)
		if err == nil && before > 0 {
			_, err = c.Call(unix.SYS_MUNMAP, addr, before)
		}
		if err != nil {
			return fmt.Errorf("mapping a thread's counters: %w", err)
		}
		t.slabs[t.slab] = addr + before
	}
	t.base = t.slabs[t.slab]
	c.Regs.Gs_base = t.slabs[t.slab]
	return nil
}
