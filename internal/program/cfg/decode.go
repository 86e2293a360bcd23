package cfg

import (
	"bytes"
	"fmt"
	"slices"
	"sync"

	"github.com/pgogate/pgogate/internal/isa"
	"github.com/pgogate/pgogate/internal/program/elfbin"
)

// Decode decodes a range of the binary's code, which need not be one of its Funcs.
func Decode(binary *elfbin.File, extent *elfbin.Func) *Func {
	fn := &Func{Func: extent, Code: binary.Bytes(extent.Addr, uint64(extent.Size))}
	if fn.Err = fn.sweep(binary.From(extent.Addr), binary.Arch); fn.Err == nil {
		fn.index()
		fn.Err = fn.checkTargets(binary.Arch)
	}
	if fn.Err == nil {
		fn.CallSites, fn.Err = binary.CallSites(extent.Addr, extent.End())
	}
	if fn.Err != nil {
		return &Func{Func: extent, Code: fn.Code, Err: fn.Err}
	}
	return fn
}

// scratch holds the buffers that sweeps grow, so that a Func keeps exactly what it needs.
var scratch = sync.Pool{New: func() any { return new([]Inst) }}

// sweep decodes fn.Code, which is the start of code. It never skips a byte to get
// back in step, since that invents branches.
func (fn *Func) sweep(code []byte, arch isa.Arch) error {
	buffer := scratch.Get().(*[]Inst)
	defer scratch.Put(buffer)
	insts, size := (*buffer)[:0], len(fn.Code)
	for off, used := 0, len(bytes.TrimRight(fn.Code, "\x00")); off < used; {
		insts = append(insts, Inst{})
		in := &insts[len(insts)-1]
		n := arch.DecodeInto(&in.Inst, code[off:])
		if n == 0 || off+n > size {
			return fmt.Errorf("the bytes % x at %#x are no instruction", fn.Code[off:min(off+4, size)], fn.Addr+uint64(off))
		}
		in.Off, off = uint32(off), off+n
	}
	*buffer, fn.Insts = insts, slices.Clone(insts)
	return nil
}

// checkTargets makes sure that branches within the function land on instructions.
// One that does not shows that the sweep took data for code. The exception is
// glibc's jump over a lock prefix, which is made an instruction of its own.
func (fn *Func) checkTargets(arch isa.Arch) error {
	skipped := map[int]bool{}
	for i, in := range fn.Insts {
		if !in.Kind.IsDirect() {
			continue
		}
		hit, starts := fn.locate(fn.Target(i))
		if hit < 0 || starts {
			continue
		}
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
			in.Off, in.Len, in.OpAt, in.RelAt = in.Off+1, in.Len-1, in.OpAt-1, max(in.RelAt, 1)-1
		}
		insts = append(insts, in)
	}
	fn.Insts = insts
	fn.index()
}
