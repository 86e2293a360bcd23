package supervise

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/pgogate/pgogate/internal/format/stamp"
	"github.com/pgogate/pgogate/internal/parallel"
	"github.com/pgogate/pgogate/internal/program/elfbin"
	"github.com/pgogate/pgogate/internal/tracer/rewrite"
)

// A target is the binary that is traced.
type target struct {
	path     string
	file     os.FileInfo
	bin      *elfbin.File
	checksum stamp.Checksum
	plan     *rewrite.Plan
	copies   map[uint64]*sharedCache // by place; most runs need one
	counters counters
}

// A sharedCache is a file that holds the rewritten text and then the copy.
type sharedCache struct {
	*rewrite.Cache
	file   *os.File
	memory []byte
	// How far the pages of the copy, and of its address map, have been allocated.
	populated, mapPopulated uint64
}

// populate allocates pages in bulk, which takes half the time of a fault for each.
func populate(memory []byte) {
	_ = unix.Madvise(memory, unix.MADV_POPULATE_WRITE) // before Linux 5.14, the faults remain
}

// populateAhead allocates some of the pages that copying will need: those that the copy grows into, or else
// more of the address map. A thread's fault then maps several at once.
func (c *sharedCache) populateAhead() {
	const step, lead = 64 << 10, 256 << 10
	c.populated = max(c.populated, rewrite.PageUp(c.Used()))
	switch {
	case c.populated < c.Used()+lead && c.populated+step < c.CopySize:
		populate(c.memory[c.TextSize+c.populated:][:step])
		c.populated += step
	// The address map is as large as the text. Its share follows the code that is copied, since few programs need all of it.
	case c.mapPopulated < min(c.TextSize, mapShare*c.Copied()):
		populate(c.memory[c.TextSize+c.mapPopulated:][:step])
		c.mapPopulated += step
	}
}

// mapShare is how many bytes of the address map are allocated ahead for each byte of the copy's code.
const mapShare = 32

func openTarget(path string) (*target, error) {
	t := &target{copies: map[uint64]*sharedCache{}}
	var err error
	t.path, err = filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if err = t.read(path); err != nil {
		return nil, err
	}
	t.counters.file, err = memoryFile("pgogate counters", rewrite.PageSize)
	if err != nil {
		t.bin.Close()
		return nil, err
	}
	return t, nil
}

func (t *target) read(path string) error {
	bin, err := elfbin.Open(path, "")
	if err != nil {
		return err
	}
	var plan *rewrite.Plan
	var checksum stamp.Checksum
	err = parallel.Do(func() (err error) {
		plan, err = rewrite.NewPlan(bin)
		return err
	}, func() error {
		checksum = stamp.Of(bin)
		return nil
	})
	if err != nil {
		bin.Close()
		return &Refusal{err}
	}
	if t.bin != nil {
		t.bin.Close()
	}
	t.bin = bin
	t.checksum = checksum
	t.plan = plan
	t.counters.layout = &plan.CounterMap
	t.file, err = os.Stat(path)
	return err
}

func (t *target) closeCopies() {
	for _, code := range t.copies {
		_ = unix.Munmap(code.memory)
		_ = code.file.Close()
	}
	clear(t.copies)
}

func (t *target) close() {
	t.closeCopies()
	_ = t.counters.file.Close()
	t.bin.Close()
}

// is reports whether a link in /proc leads to the binary. The command may build the
// binary anew, but not after it has run: the counts would be of two programs.
func (t *target) is(link string) (bool, error) {
	file, err := os.Stat(link)
	if err != nil {
		return false, nil //nolint:nilerr // The binary is readable, so this is another file.
	}
	if os.SameFile(file, t.file) && file.ModTime().Equal(t.file.ModTime()) && file.Size() == t.file.Size() {
		return true, nil
	}
	if now, err := os.Stat(t.path); err != nil || !os.SameFile(file, now) {
		return false, nil //nolint:nilerr // Nothing is at the binary's path just now.
	}
	if len(t.copies) > 0 || len(t.counters.sizes) > 0 {
		return false, errors.New("it was changed during the run; build it first, and trace only the command that runs it")
	}
	return true, t.read(t.path)
}

// isLoader reports whether a link in /proc leads to the binary's loader, which can be told to run it.
func (t *target) isLoader(link string) bool {
	file, err := os.Stat(link)
	loader, _ := os.Stat(t.plan.Interpreter())
	return err == nil && os.SameFile(file, loader)
}

// codeAt returns the code whose copy is at a place.
func (t *target) codeAt(place uint64) (*sharedCache, error) {
	if code := t.copies[place]; code != nil {
		return code, nil
	}
	const longestName = 240
	size := t.plan.TextSize + t.plan.CopySize
	file, err := memoryFile(t.path[max(0, len(t.path)-longestName):], size)
	if err != nil {
		return nil, err
	}
	code := &sharedCache{file: file}
	code.memory, err = unix.Mmap(int(file.Fd()), 0, int(size), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		_ = file.Close()
		if _, limited := addressSpaceLimit.of(0); limited {
			return nil, addressSpaceLimit.exceeded(mebibytes(size) + " more for the copy of its code")
		}
		return nil, fmt.Errorf("mapping the copy of its code: %w", err)
	}
	const chunk = 1 << 20
	text := slices.Collect(slices.Chunk(code.memory[:t.plan.TextSize], chunk))
	parallel.For(len(text), func(i int) { populate(text[i]) })
	code.Cache, err = t.plan.NewCache(code.memory[:t.plan.TextSize], code.memory[t.plan.TextSize:], place)
	t.copies[place] = code
	if err != nil {
		return nil, &Refusal{err}
	}
	return code, nil
}

func (t *target) warnings() (warnings []string) {
	for _, place := range slices.Sorted(maps.Keys(t.copies)) {
		for _, w := range t.copies[place].Warnings() {
			if !slices.Contains(warnings, w) {
				warnings = append(warnings, w)
			}
		}
	}
	return warnings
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
