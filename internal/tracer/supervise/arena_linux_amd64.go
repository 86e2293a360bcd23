package supervise

import (
	"errors"
	"iter"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/pgogate/pgogate/internal/tracer/rewrite"
)

const (
	writable   = unix.PROT_READ | unix.PROT_WRITE
	executable = unix.PROT_READ | unix.PROT_EXEC
)

// An arena is the file in memory that the tracer shares with all processes. Only the pages that are used take memory.
type arena struct {
	file    *os.File
	size    uint64
	regions map[uint64]region // by offset
}

// A region is a part of the arena, which this process has mapped. A part is never used
// twice, since a forked process keeps the mappings that its parent no longer needs.
type region struct {
	offset uint64
	bytes  []byte
}

func (r region) size() uint64 { return uint64(len(r.bytes)) }

func (r region) pointer() unsafe.Pointer { return unsafe.Pointer(&r.bytes[0]) }

func newArena() (*arena, error) {
	fd, err := unix.MemfdCreate("pgogate", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, unavailable("cannot create a file in memory: %w", err)
	}
	return &arena{file: os.NewFile(uintptr(fd), "pgogate"), regions: map[uint64]region{}}, nil
}

func (a *arena) allocate(size uint64) (r region, err error) {
	size = rewrite.PageUp(size)
	if err := a.file.Truncate(int64(a.size + size)); errors.Is(err, unix.EFBIG) {
		return r, fileSizeLimit.exceeded("a file in memory of " + mebibytes(a.size+size))
	} else if err != nil {
		return r, err
	}
	r.offset = a.size
	a.size += size
	r.bytes, err = unix.Mmap(int(a.file.Fd()), int64(r.offset), int(size), writable, unix.MAP_SHARED)
	if err == nil {
		a.regions[r.offset] = r
	}
	return r, explainLimit(0, size, err)
}

// free gives back the memory of a region that no process uses.
func (a *arena) free(r region) {
	_ = unix.Madvise(r.bytes, unix.MADV_REMOVE)
	_ = unix.Munmap(r.bytes)
	delete(a.regions, r.offset)
}

// close gives up this process's share of the memory, which lasts while any other process has it mapped.
func (a *arena) close() error {
	for _, r := range a.regions {
		_ = unix.Munmap(r.bytes)
	}
	clear(a.regions)
	return a.file.Close()
}

// used yields the parts of a region, from an offset in it on, that may hold more than zeros. Reading the others would allocate them.
func (a *arena) used(r region, from uint64) iter.Seq2[uint64, []byte] {
	return func(yield func(uint64, []byte) bool) {
		for at := int64(r.offset + from); ; {
			start, err := a.file.Seek(at, unix.SEEK_DATA)
			if err != nil || uint64(start) >= r.offset+r.size() {
				return
			}
			at, _ = a.file.Seek(start, unix.SEEK_HOLE)
			low := uint64(start) - r.offset
			if !yield(low, r.bytes[low:min(uint64(at)-r.offset, r.size())]) {
				return
			}
		}
	}
}
