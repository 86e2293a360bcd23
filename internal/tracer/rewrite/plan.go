// Package rewrite makes a copy of an x86-64 binary's code that counts its branches.
//
// The program runs in the copy, and everything that it can see says otherwise:
// function pointers and the return addresses on the stack are the original ones,
// so unwinding, longjmp and comparisons work as ever. Three things join the two.
//
//   - Direct branches in the copy go straight to the copy.
//   - Returns and indirect branches look their target up in an address map.
//   - Other objects and the kernel arrive in the original code. Where they can, it
//     holds a breakpoint, which on first use becomes a jump to a trampoline that
//     counts the arrival and enters the copy.
//
// Code is copied when it is first reached, and only bytes that are known to be
// instructions are overwritten, so data among the code stays readable.
//
// Only some edges have counters. How often a jump falls through, and how often a forward
// jump or call is taken, follows from the flow into it (see [tally.Counts.Complete]).
//
// Each thread counts in a slab of its own, which its GS register points to. The
// package touches no process: it writes to memory that the caller has mapped.
package rewrite

import (
	"cmp"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/pgogate/pgogate/internal/binary/elfbin"
	"github.com/pgogate/pgogate/internal/isa"
	"github.com/pgogate/pgogate/internal/isa/x86"
)

// PageSize is the unit in which memory is mapped.
const PageSize = 4096

// reach is how far a 32-bit displacement goes, less some room.
const reach = 1<<31 - 1<<24

// An offset is a place in the text: the pages from the first executable segment to the last.
type offset uint32

// A Plan holds what all copies of one binary share.
type Plan struct {
	CounterMap
	// Segments are the executable ones.
	Segments []elfbin.Segment
	// Low is the text's address, and TextSize and CopySize are the bytes that a [Cache] needs.
	Low, TextSize, CopySize uint64

	bin       *elfbin.File
	first     []byte           // the first executable segment, and mostly the only one
	code      []elfbin.Section // the largest first
	plts      []*elfbin.FuncExtent
	entries   bitset   // where functions certainly start
	untyped   []offset // exported symbols that may be code or data
	sequences []sequence
	imports   bool // it is a program that uses shared libraries
	bare      bool // hardly anything says where functions start
}

// NewPlan prepares to rewrite a binary. An error says why that would not be safe.
func NewPlan(bin *elfbin.File) (*Plan, error) {
	p := &Plan{bin: bin}
	for _, s := range bin.Segments {
		if s.Flags&elf.PF_X != 0 {
			p.Segments = append(p.Segments, s)
		}
	}
	if err := p.check(); err != nil {
		return nil, err
	}
	p.first = p.bin.From(p.Segments[0].Vaddr)
	_, needs := p.dynamic(elf.DT_NEEDED)
	p.imports = needs && !p.Library()
	last := p.Segments[len(p.Segments)-1]
	p.Low = PageDown(p.Segments[0].Vaddr)
	p.TextSize = PageUp(last.Vaddr+last.Filesz) - p.Low
	if p.TextSize > reach/8 {
		return nil, fmt.Errorf("its code spans %d MiB, and the tracer reaches %d", p.TextSize>>20, reach/8>>20)
	}
	p.CopySize = min(9*p.TextSize+5<<20, PageDown(reach*3/4))
	p.CounterMap = newCounterMap(p.Low, p.TextSize)
	for _, s := range bin.Sections {
		if s.IsCode() && s.Addr >= p.Low && s.Addr+s.Size <= p.Low+p.TextSize {
			p.code = append(p.code, s)
		}
	}
	slices.SortStableFunc(p.code, func(a, b elfbin.Section) int { return cmp.Compare(b.Size, a.Size) })
	for i := range bin.Funcs {
		if bin.Funcs[i].PLT {
			p.plts = append(p.plts, &bin.Funcs[i])
		}
	}
	if err := p.findEntries(); err != nil {
		return nil, err
	}
	return p, p.findSequences()
}

func (p *Plan) check() error {
	_, textRelocs := p.dynamic(elf.DT_TEXTREL)
	switch flags, _ := p.dynamic(elf.DT_FLAGS); {
	case p.bin.Arch.Family() != x86.Mode64.Family():
		return errors.New("it is a program for " + p.bin.Arch.Name())
	case p.bin.Arch != x86.Mode64 || p.bin.WordSize() != 8:
		return errors.New("it is a 32-bit program")
	case textRelocs || elf.DynFlag(flags)&elf.DF_TEXTREL != 0:
		return errors.New("it has text relocations, so the loader changes its code")
	case len(p.Segments) == 0:
		return errors.New("it has no executable segment")
	}
	for _, s := range p.Segments {
		if s.Flags&elf.PF_W != 0 {
			return errors.New("its code is writable")
		}
		if p.bin.Bytes(s.Vaddr, s.Filesz) == nil || s.Vaddr+s.Filesz < s.Vaddr {
			return errors.New("the file is cut off")
		}
	}
	return nil
}

// dynamic returns the value of a tag in the dynamic section.
func (p *Plan) dynamic(tag elf.DynTag) (value uint64, ok bool) {
	for data := p.loaded(p.bin.Section(".dynamic")); len(data) >= 16; data = data[16:] {
		if le.Uint64(data) == uint64(tag) {
			return le.Uint64(data[8:]), true
		}
	}
	return 0, false
}

var le = binary.LittleEndian

// loaded returns the content of a loaded section, which may be nil.
func (p *Plan) loaded(s *elfbin.Section) []byte {
	if s == nil {
		return nil
	}
	return p.bin.Bytes(s.Addr, s.Size)
}

// Interpreter returns the path of the program's loader, or "".
func (p *Plan) Interpreter() string {
	return strings.TrimRight(string(p.loaded(p.bin.Section(".interp"))), "\x00")
}

// Library reports whether other programs can load the binary.
func (p *Plan) Library() bool {
	flags, _ := p.dynamic(elf.DT_FLAGS_1)
	_, isProgram := p.dynamic(elf.DT_DEBUG) // what older linkers mark a PIE with
	return p.bin.PIC && !isProgram && elf.DynFlag1(flags)&elf.DF_1_PIE == 0
}

// AfterData returns an address for the copy just above the binary, if that is within reach.
func (p *Plan) AfterData() (place uint64, ok bool) {
	const gap = 1 << 20 // so that running off the end of the data does not reach the copy
	low, high := p.bin.Span()
	place = PageUp(high) + gap
	return place, place+p.CopySize-low < reach
}

// Places yields the addresses at which a copy could go, best first. All are within
// reach of the whole binary, and far from it, where its heap and neighbours are not.
func (p *Plan) Places() iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		const step = 64 << 20
		low, high := p.bin.Span()
		for far := uint64(reach); far > high-low+p.CopySize+step; far -= step {
			if p.bin.PIC && !yield(PageUp(high)-far) || !yield(PageDown(low)+far-p.CopySize) {
				return
			}
		}
	}
}

// PageDown rounds an address down to a page's start.
func PageDown(addr uint64) uint64 { return addr &^ (PageSize - 1) }

// PageUp rounds an address up to a page's start.
func PageUp(addr uint64) uint64 { return PageDown(addr + PageSize - 1) }

func (p *Plan) address(at offset) uint64 { return p.Low + uint64(at) }

// offset returns the offset of an address in the text.
func (p *Plan) offset(addr uint64) offset { return offset(addr - p.Low) }

// offsetOf returns the offset of addr, and whether it is in a section of code.
func (p *Plan) offsetOf(addr uint64) (offset, bool) {
	if addr-p.Low >= p.TextSize {
		return 0, false
	}
	for i := range p.code {
		if p.code[i].Contains(addr) {
			return offset(addr - p.Low), true
		}
	}
	return 0, false
}

// An inst is an instruction of the original code.
type inst struct {
	isa.Inst
	addr  uint64
	bytes []byte
}

func (in *inst) end() uint64    { return in.addr + uint64(in.Len) }
func (in *inst) target() uint64 { return in.end() + uint64(in.Rel) }
func (in *inst) opcode() []byte { return in.bytes[in.OpAt:] }

func (in *inst) isSyscall() bool { return x86.Mode64.IsSyscall(in.opcode()) }

// from returns the original bytes from addr on.
func (p *Plan) from(addr uint64) []byte {
	if at := addr - p.Segments[0].Vaddr; at < uint64(len(p.first)) {
		return p.first[at:]
	}
	return p.bin.From(addr)
}

func (p *Plan) decode(addr uint64) (in inst, ok bool) {
	ok = p.decodeInto(&in, addr)
	return in, ok
}

// decodeInto is decode for loops, in which returning an inst costs as much as decoding it.
func (p *Plan) decodeInto(in *inst, addr uint64) bool {
	code := p.from(addr)
	size := x86.Mode64.DecodeInto(&in.Inst, code)
	in.addr = addr
	in.bytes = code[:size]
	return size > 0
}

type bitset []uint64

func (b bitset) add(at offset)      { b[at/64] |= 1 << (at % 64) }
func (b bitset) has(at offset) bool { return b[at/64]&(1<<(at%64)) != 0 }
