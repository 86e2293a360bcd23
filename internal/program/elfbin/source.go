package elfbin

import (
	"cmp"
	"debug/dwarf"
	"slices"
	"sort"
	"sync"

	"github.com/pgogate/pgogate/internal/input"
)

// A Location is a place in the source.
type Location struct {
	Symbol                      string // the function it lies in; mangled where the language mangles
	File                        string // empty if unknown
	Line, Column, Discriminator int
}

// Source returns where the instruction at addr comes from: first its own line,
// then the call that each function was inlined at, out to the real function.
// Source lines only decorate results, so without DWARF, or with damaged DWARF,
// the one location holds just the symbol.
func (f *File) Source(addr uint64) []Location {
	stack := []Location{{}}
	if u := f.dwarf().unitAt(addr); u != nil {
		stack = u.load().stack(addr)
	}
	// The symbol table has the last word on the real function's name.
	if i, outer := f.FuncAt(addr), &stack[len(stack)-1]; i >= 0 && (outer.Symbol == "" || !f.Stripped()) {
		outer.Symbol = f.Funcs[i].Name
	}
	return stack
}

// A span is a range of addresses, and the index of what covers it.
type span struct {
	start, end uint64
	owner      int
}

func sortSpans(spans []span) {
	slices.SortStableFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
}

// ownerAt returns the owner of the span that holds addr, or -1. The spans are sorted and disjoint.
func ownerAt(spans []span, addr uint64) int {
	i := sort.Search(len(spans), func(i int) bool { return spans[i].start > addr })
	if i == 0 || addr >= spans[i-1].end {
		return -1
	}
	return spans[i-1].owner
}

// debugInfo lists the compilation units. Each is read when first asked about.
type debugInfo struct {
	file  *File
	data  *dwarf.Data // nil without DWARF
	units []*unit
	spans []span
}

type unit struct {
	entry *dwarf.Entry
	load  func() *unitSource
}

// tolerate is deferred around the standard library's readers, which may panic on malformed data.
func tolerate() { _ = recover() }

func (f *File) readDWARF() (info *debugInfo) {
	info = &debugInfo{file: f}
	defer tolerate()
	section := func(name string) []byte {
		data, _ := f.Data(f.Section(".debug_" + name))
		return data
	}
	entries := section("info")
	data, err := dwarf.New(section("abbrev"), nil, nil, entries, section("line"), nil, section("ranges"), section("str"))
	if err != nil {
		return info
	}
	for _, name := range []string{"addr", "line_str", "str_offsets", "rnglists"} {
		_ = data.AddSection(".debug_"+name, section(name)) // fails for none of these
	}
	info.data = data
	r := data.Reader()
	for i := range countUnits(entries) {
		if i > 0 {
			r.SkipChildren() // a seek, but after the last unit it would be a walk
		}
		entry, err := r.Next()
		if entry == nil || err != nil {
			break
		}
		info.spans = info.appendSpans(info.spans, entry, len(info.units))
		info.units = append(info.units, &unit{entry, sync.OnceValue(func() *unitSource { return info.readUnit(entry) })})
	}
	sortSpans(info.spans)
	return info
}

// countUnits follows the lengths that head the units of .debug_info.
func countUnits(entries []byte) (n int) {
	for c := input.NewCursor("", "", entries); c.Left() > 0; n++ {
		size := uint64(c.U32())
		if size == 0xffffffff {
			size = c.U64()
		}
		c.Bytes(size)
	}
	return n
}

// appendSpans adds the code that an entry covers. The linker leaves discarded code at address 0 or 1.
func (info *debugInfo) appendSpans(spans []span, entry *dwarf.Entry, owner int) []span {
	ranges, _ := info.data.Ranges(entry)
	for _, r := range ranges {
		if r[0] > 1 && r[0] < r[1] {
			spans = append(spans, span{r[0], r[1], owner})
		}
	}
	return spans
}

func (info *debugInfo) unitAt(addr uint64) *unit {
	if i := ownerAt(info.spans, addr); i >= 0 {
		return info.units[i]
	}
	return nil
}

// Line returns the source line to show for the instruction at addr: that of the real
// function, since an inlined callee is often a library's. Code that the compiler made
// up has no line, and takes that of the nearest code before it.
func (f *File) Line(addr uint64) (file string, line int) {
	const lookBack = 256
	i := f.FuncAt(addr)
	for at := addr; i >= 0 && at >= f.Funcs[i].Addr && addr-at < lookBack; at-- {
		stack := f.Source(at)
		if outer := stack[len(stack)-1]; outer.Line > 0 {
			return outer.File, outer.Line
		}
	}
	return "", 0
}
