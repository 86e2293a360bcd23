// Package graph sees a binary as LLVM's BOLT does: its functions and their names,
// which of them it can rewrite, and their blocks and edges.
//
// It is a view over package cfg and decodes nothing twice. [New] lists the
// functions, and [Binary.Build] makes graphs for those that a profile mentions.
// BOLT's blind spots are kept on purpose, so only what must equal BOLT belongs on top of it.
package graph

import (
	"cmp"
	"debug/elf"
	"slices"
	"sort"
	"strings"

	"github.com/pgogate/pgogate/internal/binary/alias"
	"github.com/pgogate/pgogate/internal/binary/cfg"
	"github.com/pgogate/pgogate/internal/binary/elfbin"
	"github.com/pgogate/pgogate/internal/binary/unwind"
	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/isa/x86"
)

// None stands for no function, block or edge.
const None = -1

// A Binary is a program with BOLT's list of its functions. It is safe for concurrent use.
type Binary struct {
	Program *cfg.Program
	Funcs   []BinaryFunc // in address order
	// Optimized says that the binary is BOLT's own output.
	Optimized bool

	static bool // linked without a dynamic section
	// movable is BOLT's relocation mode, in which it takes on split functions and
	// those with several entries. Its own output was made that way.
	movable  bool
	index    []int32            // by the program's function: the one here, or None
	parents  map[int32][]int32  // by fragment
	labels   map[int32][]uint32 // by function: the offsets of symbols that are entries
	pltNames map[int32]string   // of the parts of PLTs that have no symbol
}

// An Origin says how BOLT knows of a function. It numbers functions in this order.
type Origin uint8

// The origins.
const (
	FromSymbol  Origin = iota
	FromPLT            // a slot
	FromPLTHead        // the code before a PLT's first slot
	FromFrame          // an unwind entry alone
)

// A BinaryFunc is one of BOLT's functions. A split-off fragment is one of its own.
type BinaryFunc struct {
	Addr   uint64
	Size   uint32
	span   uint32 // with the padding after it
	Source int32  // index in the program's Funcs
	// family is the same for a function and its fragments, and None for one that has none.
	family int32
	Origin Origin
	// Fragment says that the name marks the function as split off from another.
	Fragment bool
	opaque   bool // BOLT does not disassemble it
}

// Contains reports whether addr lies in the function, without its padding.
func (f *BinaryFunc) Contains(addr uint64) bool { return addr-f.Addr < uint64(f.Size) }

// InPLT reports whether the function is a part of a PLT.
func (f *BinaryFunc) InPLT() bool { return f.Origin == FromPLT || f.Origin == FromPLTHead }

func (f *BinaryFunc) end() uint64 { return f.Addr + uint64(f.Size) }

// New lists the functions of a 64-bit program.
func New(p *cfg.Program) (*Binary, error) {
	if p.Arch == x86.Mode32 {
		return nil, fileio.Errorf(p.Path, "found a 32-bit program, want x86-64, the only x86 that BOLT reads")
	}
	if p.Arch != x86.Mode64 {
		return nil, fileio.Errorf(p.Path, "found a program for %s, want x86-64: pgogate has BOLT's view of no other", p.Arch.Name()).
			Hint("use llvm-bolt and perf2bolt for BOLT's reports and formats; the `flow.` metrics take perf.data or a pre-aggregated profile")
	}
	b := &Binary{
		Program: p, index: make([]int32, len(p.Funcs)),
		Optimized: p.Bolted(), parents: map[int32][]int32{}, labels: map[int32][]uint32{}, pltNames: map[int32]string{},
	}
	b.static = p.Section(".dynamic") == nil
	b.movable = b.Optimized || p.Section(".rela.text") != nil
	slots, err := alias.Slots(p.File)
	if err != nil {
		return nil, err
	}
	slotCount := 0
	for _, plt := range slots {
		slotCount += len(plt)
	}
	b.Funcs = make([]BinaryFunc, 0, len(p.Funcs)+slotCount)
	resolvers := map[int32]uint64{}
	for i := range p.Funcs {
		b.index[i] = None
		if p.Funcs[i].PLT {
			b.addPLT(int32(i), slots[i], resolvers)
		} else {
			b.add(int32(i))
		}
	}
	b.setSpans()
	b.applySymbols()
	b.checkFrames()
	b.joinFragments()
	b.nameAfterResolvers(resolvers)
	return b, nil
}

func (b *Binary) add(source int32) {
	fn := &b.Program.Funcs[source]
	f := BinaryFunc{Addr: fn.Addr, Size: fn.Size, Source: source, family: None}
	if fn.Unnamed() || fn.LabelLike {
		if _, ok := slices.BinarySearchFunc(b.Program.Frames, fn.Addr, func(f unwind.Frame, addr uint64) int { return cmp.Compare(f.Addr, addr) }); !ok {
			return
		}
		f.Origin = FromFrame
	}
	b.index[source] = int32(len(b.Funcs))
	b.Funcs = append(b.Funcs, f)
}

// setSpans gives each function the bytes up to the next one, or to its section's end.
func (b *Binary) setSpans() {
	var sectionEnd uint64
	for i := range b.Funcs {
		f := &b.Funcs[i]
		if f.Addr >= sectionEnd {
			sectionEnd = f.end()
			if s := b.Program.SectionAt(f.Addr); s != nil {
				sectionEnd = max(sectionEnd, s.Addr+s.Size)
			}
		}
		end := sectionEnd
		if i+1 < len(b.Funcs) {
			end = min(end, b.Funcs[i+1].Addr)
		}
		f.span = uint32(end - f.Addr)
	}
}

// applySymbols reads the symbols that lie within functions. Data ends the padding, a
// label is an entry, and anything with a size makes BOLT give up.
func (b *Binary) applySymbols() {
	symbols := b.Program.Symbols()
	codeMatters := b.static || slices.ContainsFunc(b.Program.Funcs, func(fn elfbin.FuncExtent) bool { return len(fn.Labels) > 0 })
	for i := range symbols.Len() {
		s := symbols.Unnamed(i)
		matters := s.Type == elf.STT_OBJECT || codeMatters
		if !matters || !s.Defined() || s.Type > elf.STT_FUNC {
			continue
		}
		at := b.FuncAt(s.Addr)
		if at == None {
			continue
		}
		switch f := &b.Funcs[at]; {
		case f.Addr == s.Addr:
			if b.static && s.Bind != elf.STB_LOCAL && symbols.At(i).Name == "_init" {
				f.opaque = true
			}
		case !f.Contains(s.Addr):
			f.span = uint32(s.Addr - f.Addr)
		case s.Size > 0:
			f.opaque = true
		case !strings.HasPrefix(symbols.At(i).Name, ".L"):
			b.labels[at] = append(b.labels[at], uint32(s.Addr-f.Addr))
		}
	}
}

// checkFrames gives up on each function that starts inside another's unwind entry.
func (b *Binary) checkFrames() {
	frames := b.Program.Frames
	for i := range b.Funcs {
		f := &b.Funcs[i]
		for len(frames) > 1 && frames[1].Addr <= f.Addr {
			frames = frames[1:]
		}
		inside := len(frames) > 0 && frames[0].Addr < f.Addr && f.Addr-frames[0].Addr < frames[0].Size
		labelledFrame := f.Origin == FromFrame && len(b.labels[int32(i)]) > 0
		f.opaque = f.opaque || inside || labelledFrame
	}
}

// FuncAt returns the function that holds addr in its code or its padding, or None.
func (b *Binary) FuncAt(addr uint64) int32 {
	if i := b.Program.FuncAt(addr); i >= 0 && b.index[i] != None {
		return b.index[i]
	}
	n := len(b.Funcs)
	if n == 0 || addr < b.Funcs[0].Addr || addr >= b.Funcs[n-1].Addr+uint64(b.Funcs[n-1].span) {
		return None
	}
	i := sort.Search(n, func(i int) bool { return b.Funcs[i].Addr > addr }) - 1
	if addr-b.Funcs[i].Addr >= uint64(b.Funcs[i].span) {
		return None
	}
	return int32(i)
}

// Numbers returns the number by which BOLT's YAML refers to each function.
func (b *Binary) Numbers() []uint32 {
	numbers := make([]uint32, len(b.Funcs))
	next := uint32(1)
	for origin := range FromFrame + 1 {
		for i := range b.Funcs {
			if b.Funcs[i].Origin == origin {
				numbers[i] = next
				next++
			}
		}
	}
	return numbers
}
