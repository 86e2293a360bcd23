package cfg

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/pgogate/pgogate/internal/binary/elfbin"
	"github.com/pgogate/pgogate/internal/isa"
)

// Decode decodes a range of the binary's code, which need not be one of its Funcs.
func Decode(binary *elfbin.File, extent *elfbin.FuncExtent) *Func {
	fn := &Func{FuncExtent: extent, Code: binary.Bytes(extent.Addr, uint64(extent.Size))}
	if err := fn.decode(binary); err != nil {
		return &Func{FuncExtent: extent, Code: fn.Code, Err: err}
	}
	return fn
}

func (fn *Func) decode(binary *elfbin.File) (err error) {
	if err := fn.sweep(binary.From(fn.Addr), binary.Arch); err != nil {
		return err
	}
	fn.hideData(binary)
	fn.index()
	fn.CallSites, err = binary.CallSites(fn.Addr, fn.End())
	return cmp.Or(fn.checkTargets(fn.findStarts(), binary.Arch), err)
}

// scratch holds the buffers that sweeps grow, so that a Func keeps exactly what it needs.
var scratch = sync.Pool{New: func() any { return new([]Inst) }}

// sweep decodes fn.Code, which is the start of code. It never skips a byte to get
// back in step, since that invents branches.
func (fn *Func) sweep(code []byte, arch isa.Arch) error {
	buffer := scratch.Get().(*[]Inst)
	defer scratch.Put(buffer)
	const usualLength = 4
	size := len(fn.Code)
	insts := slices.Grow((*buffer)[:0], size/usualLength)
	used := usedSize(fn.Code, arch)
	for off := 0; off < used; {
		insts = append(insts, Inst{})
		in := &insts[len(insts)-1]
		n := arch.DecodeInto(&in.Inst, code[off:])
		if n == 0 || off+n > size {
			return fmt.Errorf("the bytes % x at %#x are no instruction", fn.Code[off:min(off+4, size)], fn.Addr+uint64(off))
		}
		in.Off = uint32(off)
		off += n
	}
	*buffer = insts
	fn.Insts = slices.Clone(insts)
	return nil
}

// usedSize returns the size of a function's code without the zero bytes at its end, and
// without an end of data that is too short for an instruction.
func usedSize(code []byte, arch isa.Arch) int {
	return min(len(bytes.TrimRight(code, "\x00")), len(code)-len(code)%arch.Alignment())
}

// checkTargets deals with the branches that land inside an instruction. Such a branch
// shows that the sweep took data for code. The exception is glibc's jump over a lock
// prefix, which is made an instruction of its own.
func (fn *Func) checkTargets(stray []int, arch isa.Arch) error {
	skipped := map[int]bool{}
	for _, i := range stray {
		hit := fn.Holding(fn.Target(i))
		if fn.Target(i) != fn.Address(hit)+1 || !arch.HasSkippablePrefix(fn.Bytes(hit)) {
			return fmt.Errorf("the branch at %#x goes into the middle of an instruction", fn.Address(i))
		}
		skipped[hit] = true
	}
	if len(skipped) > 0 {
		fn.splitPrefixes(skipped)
	}
	return nil
}

// splitPrefixes makes the first byte of each chosen instruction one of its own.
func (fn *Func) splitPrefixes(chosen map[int]bool) {
	insts := make([]Inst, 0, len(fn.Insts)+len(chosen))
	for i, in := range fn.Insts {
		if chosen[i] {
			insts = append(insts, Inst{isa.Inst{Len: 1}, in.Off})
			in.Off++
			in.Len--
			in.OpAt--
			if in.RelAt != 0 {
				in.RelAt--
			}
		}
		insts = append(insts, in)
	}
	fn.Insts, fn.SplitsPrefix = insts, true
	fn.index()
	fn.findStarts()
}
