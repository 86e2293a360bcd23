// Package cfg decodes a binary's functions into compact instruction records, and
// finds their blocks and landing pads.
//
// A [Program] decodes a function when it is first asked for, and once only, so
// the work follows the profiled code and not the size of the binary.
package cfg

import (
	"iter"
	"slices"
	"sync/atomic"

	"github.com/pgogate/pgogate/internal/binary/bbmap"
	"github.com/pgogate/pgogate/internal/binary/elfbin"
	"github.com/pgogate/pgogate/internal/binary/unwind"
	"github.com/pgogate/pgogate/internal/isa"
)

// A Program is a binary with the functions decoded so far. It is safe for concurrent use.
type Program struct {
	*elfbin.File
	decoded []atomic.Pointer[Func]
}

// New returns the program in a binary.
func New(binary *elfbin.File) *Program {
	return &Program{binary, make([]atomic.Pointer[Func], len(binary.Funcs))}
}

// Func returns function i of the binary's Funcs, decoded.
func (p *Program) Func(i int) *Func {
	if fn := p.decoded[i].Load(); fn != nil {
		return fn
	}
	p.decoded[i].CompareAndSwap(nil, Decode(p.File, &p.Funcs[i]))
	return p.decoded[i].Load()
}

// Decodes reports whether the bytes of function i are all instructions. It keeps
// nothing, and so costs less than [Program.Func].
func (p *Program) Decodes(i int) bool {
	if decoded := p.decoded[i].Load(); decoded != nil && decoded.Err == nil {
		return true
	}
	fn := &p.Funcs[i]
	code := p.From(fn.Addr)
	var in isa.Inst
	for off, used := 0, usedSize(code[:fn.Size], p.Arch); off < used; {
		n := p.Arch.DecodeInto(&in, code[off:])
		off += n
		if n == 0 || off > int(fn.Size) {
			return false
		}
	}
	return true
}

// InstAt decodes the one instruction at addr, whether or not its function decodes.
// Nothing says that the program has an instruction start there.
func (p *Program) InstAt(addr uint64) (isa.Inst, bool) {
	if p.FuncAt(addr) < 0 {
		return isa.Inst{}, false
	}
	aligned := addr&uint64(p.Arch.Alignment()-1) == 0
	if !aligned || len(p.DataIn(addr, addr+1)) > 0 {
		return isa.Inst{}, false
	}
	return isa.Decode(p.Arch, p.From(addr))
}

// Branches yields the branches in a block of the address map, with their addresses. It
// keeps nothing, and ends at bytes that are no instruction.
func (p *Program) Branches(b *bbmap.Block) iter.Seq2[uint64, isa.Inst] {
	return func(yield func(uint64, isa.Inst) bool) {
		code := p.From(b.Addr)
		var in isa.Inst
		for off := 0; off < min(int(b.Size), len(code)); off += int(in.Len) {
			if p.Arch.DecodeInto(&in, code[off:]) == 0 {
				return
			}
			if in.Kind.IsBranch() && !yield(b.Addr+uint64(off), in) {
				return
			}
		}
	}
}

// An Inst is an instruction at an offset from its function's start.
type Inst struct {
	isa.Inst
	Off uint32
}

// End returns the offset after the instruction.
func (in Inst) End() uint32 { return in.Off + uint32(in.Len) }

// A Func is a decoded function.
type Func struct {
	*elfbin.FuncExtent
	Code []byte
	// Insts is a linear sweep over Code, less any zero bytes at its end. A lock
	// prefix that a jump skips is an instruction of its own, and a word of data a plain one.
	Insts []Inst
	// SplitsPrefix says that Insts has such a prefix, and so more entries than a processor executes.
	SplitsPrefix bool
	// Starts says, for each instruction, why a block starts there, as far as the function's own code shows.
	Starts []Start
	// CallSites holds the function's exception ranges, in order.
	CallSites []unwind.CallSite
	// Err says why the function does not decode. It then has no Insts.
	Err error

	chunks  []chunk
	decoded uint32 // the offset after the last instruction
}

// Address returns the address of instruction i.
func (fn *Func) Address(i int) uint64 { return fn.Addr + uint64(fn.Insts[i].Off) }

// Bytes returns the encoding of instruction i.
func (fn *Func) Bytes(i int) []byte { return fn.Code[fn.Insts[i].Off:fn.Insts[i].End()] }

// Target returns where instruction i goes, if it is a direct branch, or what it
// refers to, if it is PC-relative.
func (fn *Func) Target(i int) uint64 {
	return fn.Addr + uint64(fn.Insts[i].End()) + uint64(fn.Insts[i].Rel)
}

// IsLandingPad reports whether an exception in the function can land at addr.
func (fn *Func) IsLandingPad(addr uint64) bool {
	return slices.ContainsFunc(fn.CallSites, func(site unwind.CallSite) bool { return site.Pad == addr })
}
