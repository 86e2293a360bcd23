package supervise

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/pgogate/pgogate/internal/parallel"
	"github.com/pgogate/pgogate/internal/tracer/rewrite"
)

// A sharedCache is a file that holds the rewritten text and then the copy.
type sharedCache struct {
	*rewrite.Cache
	file      *os.File
	reserved  []byte // the addresses that memory lies among
	memory    []byte
	populated uint64 // how far the pages of the copy have been allocated
}

const hugePage = 2 << 20

// newSharedCache returns the memory for a plan's cache, with the text and the address map allocated. The path names it in /proc.
func newSharedCache(path string, plan *rewrite.Plan) (*sharedCache, error) {
	const longestName = 240
	size := plan.TextSize + plan.CopySize
	file, err := memoryFile(path[max(0, len(path)-longestName):], size)
	if err != nil {
		return nil, err
	}
	c := &sharedCache{file: file}
	if err := c.mapFile(size); err != nil {
		c.close()
		if _, limited := addressSpaceLimit.of(0); limited {
			return nil, addressSpaceLimit.exceeded(mebibytes(size) + " more for the copy of its code")
		}
		return nil, fmt.Errorf("mapping the copy of its code: %w", err)
	}
	tables := slices.Collect(slices.Chunk(c.memory[:plan.TextSize+plan.CodeAt()], hugePage))
	parallel.For(len(tables), func(i int) { populateHuge(tables[i]) })
	return c, nil
}

// mapFile maps the file at a multiple of a huge page's size, without which it can have none.
func (c *sharedCache) mapFile(size uint64) (err error) {
	c.reserved, err = unix.Mmap(-1, 0, int(size+hugePage), unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err != nil {
		return err
	}
	start := uintptr(unsafe.Pointer(&c.reserved[0]))
	skip := -start % hugePage
	c.memory = c.reserved[skip:][:size]
	_, _, errno := unix.Syscall6(unix.SYS_MMAP, start+skip, uintptr(size), writable, unix.MAP_SHARED|unix.MAP_FIXED, c.file.Fd(), 0)
	if errno != 0 {
		return errno
	}
	return nil
}

func (c *sharedCache) close() {
	_ = unix.Munmap(c.reserved)
	_ = c.file.Close()
}

// populate allocates pages in bulk, which takes half the time of a fault for each.
func populate(memory []byte) {
	_ = unix.Madvise(memory, unix.MADV_POPULATE_WRITE) // before Linux 5.14, the faults remain
}

// populateHuge is populate for a huge page, which is much quicker to allocate, to map and to free. From Linux 6.1
// on, a file in memory gets one on request, whatever the system's default, once a part of it is in use.
// That saves a tenth of the time of tracing one short run of GCC's cc1.
func populateHuge(memory []byte) {
	populate(memory[:rewrite.PageSize])
	if len(memory) < hugePage || unix.Madvise(memory, unix.MADV_COLLAPSE) != nil {
		populate(memory)
	}
}

// populateAhead allocates some of the pages that the copy grows into. A thread's fault then maps several at once.
func (c *sharedCache) populateAhead() {
	const step, lead = 64 << 10, 256 << 10
	c.populated = max(c.populated, rewrite.PageUp(c.Used()))
	if c.populated < c.Used()+lead && c.populated+step < c.CopySize {
		populate(c.memory[c.TextSize+c.populated:][:step])
		c.populated += step
	}
}

func memoryFile(name string, size uint64) (*os.File, error) {
	fd, err := unix.MemfdCreate(name, unix.MFD_CLOEXEC)
	if err != nil {
		return nil, refuse("cannot create a file in memory: %w", err)
	}
	file := os.NewFile(uintptr(fd), name)
	if err := truncate(file, size); err != nil {
		_ = file.Close()
		return nil, err
	}
	return file, nil
}

func truncate(file *os.File, size uint64) error {
	err := file.Truncate(int64(size))
	if errors.Is(err, unix.EFBIG) {
		return fileSizeLimit.exceeded("a file in memory of " + mebibytes(size))
	}
	return err
}
