package cfg

import (
	"bytes"
	"fmt"
	"slices"
	"sync"

	"github.com/pgogate/pgogate/internal/elfbin"
	"github.com/pgogate/pgogate/internal/x86"
)

// A sweeper holds the scratch space of a sweep, so that a Func keeps exactly what it needs.
type sweeper struct {
	insts  []Inst
	starts []bool // by offset
}

var sweepers = sync.Pool{New: func() any { return new(sweeper) }}

// Decode decodes a range of the binary's code, which need not be one of its Funcs.
func Decode(binary *elfbin.File, extent *elfbin.Func) *Func {
	fn := &Func{Func: extent, Code: binary.Bytes(extent.Addr, uint64(extent.Size))}
	s := sweepers.Get().(*sweeper)
	defer sweepers.Put(s)
	if fn.Err = s.sweep(fn, binary.From(extent.Addr), binary.Mode); fn.Err == nil {
		fn.Err = s.checkTargets(fn)
	}
	if fn.Err == nil {
		fn.CallSites, fn.Err = binary.CallSites(extent.Addr, extent.End())
	}
	if fn.Err != nil {
		fn.Insts = nil
		return fn
	}
	for i, in := range fn.Insts {
		// Position-independent 32-bit code calls the next instruction to learn its
		// address, and processors do not record that as a branch.
		if !in.Kind.FallsThrough() && (in.Kind != x86.Call || in.Rel != 0) {
			fn.stops = append(fn.stops, int32(i))
		}
	}
	return fn
}

// sweep decodes fn.Code, which is the start of code. It never skips a byte to get
// back in step, since that invents branches.
func (s *sweeper) sweep(fn *Func, code []byte, mode x86.Mode) error {
	size, used := len(fn.Code), len(bytes.TrimRight(fn.Code, "\x00"))
	s.insts, s.starts = s.insts[:0], slices.Grow(s.starts[:0], size)[:size]
	clear(s.starts)
	for off := 0; off < used; {
		in, ok := x86.Decode(code[off:], mode)
		if !ok || off+int(in.Len) > size {
			return fmt.Errorf("the bytes % x at %#x are no instruction", fn.Code[off:min(off+4, size)], fn.Addr+uint64(off))
		}
		s.insts, s.starts[off] = append(s.insts, Inst{in, uint32(off)}), true
		off += int(in.Len)
	}
	fn.Insts = slices.Clone(s.insts)
	return nil
}

// checkTargets makes sure that branches within the function land on instructions.
// One that does not shows that the sweep took data for code. The exception is
// glibc's jump over a lock prefix, which is made an instruction of its own.
func (s *sweeper) checkTargets(fn *Func) error {
	const lock = 0xf0
	split := false
	for i, in := range fn.Insts {
		if !in.Kind.IsDirect() {
			continue
		}
		off := fn.Target(i) - fn.Addr
		if off >= uint64(fn.Insts[len(fn.Insts)-1].End()) || s.starts[off] {
			continue
		}
		if !s.starts[off-1] || fn.Code[off-1] != lock {
			return fmt.Errorf("the branch at %#x goes into the middle of an instruction", fn.Address(i))
		}
		s.starts[off], split = true, true
	}
	if split {
		fn.Insts = s.splitLocks()
	}
	return nil
}

func (s *sweeper) splitLocks() (insts []Inst) {
	for _, in := range s.insts {
		if in.Len > 1 && s.starts[in.Off+1] {
			insts = append(insts, Inst{x86.Inst{Len: 1}, in.Off})
			in.Off, in.Len, in.OpAt, in.RelAt = in.Off+1, in.Len-1, in.OpAt-1, max(in.RelAt, 1)-1
		}
		insts = append(insts, in)
	}
	return insts
}
