package supervise

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/pgogate/pgogate/internal/binary/elfbin"
	"github.com/pgogate/pgogate/internal/format/stamp"
	"github.com/pgogate/pgogate/internal/parallel"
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
		code.close()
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
	code, err := newSharedCache(t.path, t.plan)
	if err != nil {
		return nil, err
	}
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
