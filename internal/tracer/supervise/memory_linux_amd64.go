package supervise

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/pgogate/pgogate/internal/tracer/rewrite"
)

// A sharedCache is a file that holds the rewritten text and then the copy.
type sharedCache struct {
	*rewrite.Cache
	file      *os.File
	memory    []byte
	populated uint64 // how far the pages of the copy have been allocated
}

// newSharedCache returns the memory for a plan's cache, with the text and the address map allocated. The path names it in /proc.
func newSharedCache(path string, plan *rewrite.Plan) (*sharedCache, error) {
	const longestName = 240
	size := plan.TextSize + plan.CopySize
	file, err := memoryFile(path[max(0, len(path)-longestName):], size)
	if err != nil {
		return nil, err
	}
	memory, err := unix.Mmap(int(file.Fd()), 0, int(size), writable, unix.MAP_SHARED)
	if err != nil {
		_ = file.Close()
		if _, limited := addressSpaceLimit.of(0); limited {
			return nil, addressSpaceLimit.exceeded(mebibytes(size) + " more for the copy of its code")
		}
		return nil, fmt.Errorf("mapping the copy of its code: %w", err)
	}
	populate(memory[:plan.TextSize+plan.CodeAt()])
	return &sharedCache{file: file, memory: memory}, nil
}

func (c *sharedCache) close() {
	_ = unix.Munmap(c.memory)
	_ = c.file.Close()
}

// populate allocates pages in bulk, which takes half the time of a fault for each.
func populate(memory []byte) {
	_ = unix.Madvise(memory, unix.MADV_POPULATE_WRITE) // before Linux 5.14, the faults remain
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
