package elfbin

import (
	"cmp"
	"debug/elf"
	"slices"
	"sort"
	"strconv"
	"strings"

	"github.com/pgogate/pgogate/internal/binary/unwind"
	"github.com/pgogate/pgogate/internal/isa"
	"github.com/pgogate/pgogate/internal/parallel"
	"github.com/pgogate/pgogate/internal/radix"
	"github.com/pgogate/pgogate/internal/symbol"
)

// A FuncExtent is a contiguous piece of code: a function, a part split off from one,
// or a whole PLT.
type FuncExtent struct {
	// Name is the best of the symbols at Addr, or "func_" and the address.
	Name string
	Addr uint64
	Size uint32
	// Root is the index of the function that a part such as "f.cold" belongs to.
	// For any other, and for a part whose parent is gone, it is its own index.
	Root int32
	// Labels are the offsets of further symbols inside the code, in order.
	Labels []uint32
	Part   bool // split off from a function
	PLT    bool
	// LabelLike says that the symbol is local and untyped and follows a function without
	// a size, so that other tools take it for a label in that function.
	LabelLike bool
}

// End returns the address after the last byte.
func (fn *FuncExtent) End() uint64 { return fn.Addr + uint64(fn.Size) }

// Unnamed reports whether no symbol gave the function its name.
func (fn *FuncExtent) Unnamed() bool {
	number, ok := strings.CutPrefix(fn.Name, "func_")
	return ok && number == strconv.FormatUint(fn.Addr, 16)
}

// Key returns the key (see [symbol.Key]) of function i of Funcs, or of the function
// that it is a part of. The file knows Go's "sort.cold" from C's, as a name alone cannot.
func (f *File) Key(i int) string {
	root := &f.Funcs[f.Funcs[i].Root]
	switch {
	case f.InGoCode(root.Addr):
		return symbol.Go.Key(root.Name)
	case root.Part && symbol.LanguageOf(root.Name) == symbol.Go:
		return symbol.C.Key(root.Name)
	}
	return symbol.Key(root.Name)
}

// A mark is evidence that something starts at an address.
type mark struct {
	addr   uint64
	size   uint32 // 0 if unknown
	symbol int32  // index in the symbol table, or -1
	rank   rank
}

// A rank orders the marks at one address, best first.
type rank uint8

const (
	globalFunc rank = iota
	localFunc
	globalLabel
	label
	frame
	object
)

// findFuncs divides the code sections among symbols and unwind entries.
func (f *File) findFuncs() error {
	var marks []mark
	err := parallel.Do(f.readFrames, func() error {
		err := f.readSymbols()
		marks = f.symbolMarks()
		f.dataInCode = f.findDataInCode()
		return err
	})
	if err != nil {
		return err
	}
	frames, goNames, err := f.goFuncs()
	if err != nil {
		return err
	}
	if frames == nil {
		frames = f.Frames
	}
	marks = withFrames(marks, frames)
	f.goText = f.findGoText()

	const usualGaps = 64 // pieces of code without a mark
	code := slices.DeleteFunc(slices.Clone(f.Sections), func(s Section) bool { return !s.IsCode() || s.Type == elf.SHT_NOBITS })
	slices.SortStableFunc(code, func(a, b Section) int { return cmp.Compare(a.Addr, b.Addr) })
	b := funcBuilder{File: f, stripped: f.Stripped(), goNames: goNames, symbolOf: make([]int32, 0, len(marks))}
	f.Funcs = make([]FuncExtent, 0, len(marks)+len(code)+usualGaps)
	for _, s := range code {
		if s.Addr < b.covered {
			return f.corrupt("two sections of code overlap at %#x", s.Addr)
		}
		from := sort.Search(len(marks), func(i int) bool { return marks[i].addr >= s.Addr })
		to := sort.Search(len(marks), func(i int) bool { return marks[i].addr >= s.Addr+s.Size })
		b.section(s, marks[from:to])
	}
	b.nameFuncs()
	b.joinParts()
	f.index = newFuncIndex(f.Funcs)
	return nil
}

// symbolMarks returns, in order, a mark for each address of code that has symbols: that
// of the best one, with the largest size.
func (f *File) symbolMarks() []mark {
	low := ^uint64(0)
	high := uint64(0)
	for _, s := range f.Sections {
		if s.IsCode() {
			low = min(low, s.Addr)
			high = max(high, s.Addr+s.Size)
		}
	}
	marks := make([]mark, 0, f.symbols.Len())
	for i := range f.symbols.Len() {
		s := f.symbols.Unnamed(i)
		if !s.Defined() || s.Addr < low || s.Addr >= high {
			continue
		}
		m := mark{addr: s.Addr, size: uint32(min(s.Size, maxCode)), symbol: int32(i)}
		switch s.Type {
		case elf.STT_FUNC, elf.STT_GNU_IFUNC:
			if s.Bind == elf.STB_LOCAL {
				m.rank = localFunc
			}
		case elf.STT_NOTYPE:
			if mapping, _ := f.isMappingSymbol(i, s); mapping {
				continue
			}
			m.rank = label
			if s.Bind != elf.STB_LOCAL {
				m.rank = globalLabel
			}
		case elf.STT_OBJECT:
			m.rank = object
		default:
			continue
		}
		marks = append(marks, m)
	}
	return radix.Merge(marks, func(m mark) uint64 { return m.addr }, func(best *mark, m mark) {
		size := max(best.size, m.size)
		if m.rank < best.rank {
			*best = m
		}
		best.size = size
	})
}

// withFrames merges the frames into the marks, and leaves one mark an address:
// the best, with the largest size.
func withFrames(symbols []mark, frames []unwind.Frame) []mark {
	marks := make([]mark, 0, max(len(symbols), len(frames)))
	for len(symbols) > 0 || len(frames) > 0 {
		var m mark
		if len(frames) == 0 || len(symbols) > 0 && symbols[0].addr <= frames[0].Addr {
			m = symbols[0]
			symbols = symbols[1:]
		} else {
			m = mark{addr: frames[0].Addr, size: uint32(min(frames[0].Size, maxCode)), symbol: -1, rank: frame}
			frames = frames[1:]
		}
		if n := len(marks); n > 0 && marks[n-1].addr == m.addr {
			marks[n-1].size = max(marks[n-1].size, m.size)
		} else {
			marks = append(marks, m)
		}
	}
	return marks
}

type funcBuilder struct {
	*File
	decoded  isa.Inst // scratch space
	stripped bool
	goNames  map[uint64]string
	covered  uint64  // the end of the last function or object
	symbolOf []int32 // each function's symbol, or -1
}

func (b *funcBuilder) section(s Section, marks []mark) {
	end := s.Addr + s.Size
	b.covered = s.Addr
	if s.Name == ".iplt" || s.Name == ".plt" || strings.HasPrefix(s.Name, ".plt.") {
		b.add(FuncExtent{Name: s.Name, Addr: s.Addr, Size: uint32(s.Size), PLT: true}, -1)
		return
	}
	var open *FuncExtent // the function, or nil for the object, that ends at b.covered
	afterUnsized := false
	for i, m := range marks {
		size := min(uint64(m.size), end-m.addr)
		if m.addr < b.covered && m.addr+size <= b.covered {
			if open != nil && m.rank < frame {
				open.Labels = append(open.Labels, uint32(m.addr-open.Addr))
			}
			continue
		}
		if m.addr < b.covered && open != nil {
			open.Size = uint32(m.addr - open.Addr) // of two that overlap, the later one wins
		}
		b.fillTo(m.addr)
		if size == 0 {
			size = nextStart(marks[i:], end) - m.addr
		}
		open = nil
		b.covered = m.addr + size
		if m.rank != object {
			open = b.add(FuncExtent{Addr: m.addr, Size: uint32(size), LabelLike: afterUnsized && m.rank == label}, m.symbol)
		}
		switch {
		case open == nil:
			afterUnsized = false
		case open.LabelLike, m.size == 0:
			afterUnsized = true
		case m.rank != frame: // an unwind entry is no symbol, so it ends no function for other tools
			afterUnsized = false
		}
	}
	b.fillTo(end)
}

// nextStart returns where marks[0], whose size is unknown, ends. Local labels belong
// to the function before them.
func nextStart(marks []mark, end uint64) uint64 {
	for _, m := range marks[1:] {
		if m.rank != label || m.size > 0 || marks[0].rank == object {
			return m.addr
		}
	}
	return end
}

func (b *funcBuilder) add(fn FuncExtent, sym int32) *FuncExtent {
	fn.Root = int32(len(b.Funcs))
	b.covered = fn.End()
	b.Funcs = append(b.Funcs, fn)
	b.symbolOf = append(b.symbolOf, sym)
	return &b.Funcs[fn.Root]
}

// nameFuncs works on all cores, since the names lie scattered and each waits for memory.
func (b *funcBuilder) nameFuncs() {
	parallel.ForRanges(len(b.Funcs), func(from, to int) {
		for i := from; i < to; i++ {
			b.name(&b.Funcs[i], b.symbolOf[i])
		}
	})
}

func (b *funcBuilder) name(fn *FuncExtent, sym int32) {
	if sym >= 0 {
		fn.Name = b.symbols.name(int(sym))
	} else if !fn.PLT {
		fn.Name = b.goNames[fn.Addr]
	}
	if fn.Name == "" {
		fn.Name = "func_" + strconv.FormatUint(fn.Addr, 16)
	}
}

// fillTo makes a function of code that nothing accounts for, such as the start-up
// code of a stripped file. With symbols, a short gap is alignment and is not read.
func (b *funcBuilder) fillTo(addr uint64) {
	const longestAlignment = 64
	if addr <= b.covered {
		return
	}
	if addr-b.covered < longestAlignment && !b.stripped {
		return
	}
	start := b.covered
	if data := b.DataIn(start, start+1); len(data) > 0 {
		start = min(data[0].End, addr)
	}
	gap := b.Bytes(start, addr-start)
	for len(gap) > 0 && (gap[0] == 0 || gap[0] == 0xcc) {
		gap = gap[1:]
	}
	if len(gap) == 0 || len(gap) < longestAlignment && b.allNops(gap) {
		return
	}
	start = addr - uint64(len(gap))
	start = max(b.covered, start-start%uint64(b.Arch.Alignment())) // an instruction may start with a zero byte
	b.add(FuncExtent{Addr: start, Size: uint32(addr - start)}, -1)
}

func (b *funcBuilder) allNops(code []byte) bool {
	for len(code) > 0 {
		size := b.Arch.DecodeInto(&b.decoded, code)
		if size == 0 || b.decoded.Kind != isa.Nop {
			return false
		}
		code = code[size:]
	}
	return true
}

// joinParts points each split-off part at its parent. Where static functions
// share a name, that is the one nearest in the symbol table, which keeps each
// object file's local symbols together.
func (b *funcBuilder) joinParts() {
	parts := map[string][]int{}
	for i := range b.Funcs {
		if parent, ok := symbol.Parent(b.Funcs[i].Name); ok && !b.InGoCode(b.Funcs[i].Addr) {
			b.Funcs[i].Part = true
			parts[parent] = append(parts[parent], i)
		}
	}
	if len(parts) == 0 {
		return
	}
	isParent := make([]bool, b.symbols.Len())
	parallel.ForRanges(len(isParent), func(from, to int) {
		for i := from; i < to; i++ {
			s := b.symbols.At(i)
			isParent[i] = s.Type == elf.STT_FUNC && s.Defined() && parts[s.Name] != nil
		}
	})
	parents := map[string][]int{} // symbol indexes in order, aliases too
	for i := range isParent {
		if isParent[i] {
			name := b.symbols.name(i)
			parents[name] = append(parents[name], i)
		}
	}
	for name, candidates := range parents {
		for _, part := range parts[name] {
			addr := b.symbols.Unnamed(Nearest(candidates, int(b.symbolOf[part]))).Addr
			root, ok := slices.BinarySearchFunc(b.Funcs, addr, func(fn FuncExtent, addr uint64) int { return cmp.Compare(fn.Addr, addr) })
			if ok && !b.Funcs[root].Part {
				b.Funcs[part].Root = int32(root)
			}
		}
	}
}

// Nearest returns the member of a sorted list, which is not empty, that is closest to x.
func Nearest(sorted []int, x int) int {
	i, _ := slices.BinarySearch(sorted, x)
	if i == len(sorted) || i > 0 && x-sorted[i-1] < sorted[i]-x {
		i--
	}
	return sorted[i]
}
