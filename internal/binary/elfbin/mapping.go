package elfbin

import (
	"cmp"
	"debug/elf"
	"slices"
	"sort"
	"strings"
)

// On AArch64, local symbols named $d and $x mark where data starts among the code, and
// where code starts again. They name no function.

// A Range is the addresses from Start up to End.
type Range struct{ Start, End uint64 }

// Contains reports whether addr lies in the range.
func (r Range) Contains(addr uint64) bool { return r.Start <= addr && addr < r.End }

// Ranges holds a few ranges.
type Ranges []Range

// Contains reports whether addr lies in any of them.
func (rs Ranges) Contains(addr uint64) bool {
	return slices.ContainsFunc(rs, func(r Range) bool { return r.Contains(addr) })
}

// Empty reports whether they hold no address.
func (rs Ranges) Empty() bool {
	return !slices.ContainsFunc(rs, func(r Range) bool { return r.Start < r.End })
}

// isMappingSymbol reports whether symbol i is such a mark, and whether data starts there.
func (f *File) isMappingSymbol(i int, s Symbol) (is, data bool) {
	if f.header.Machine != elf.EM_AARCH64 || s.Type != elf.STT_NOTYPE || s.Bind != elf.STB_LOCAL {
		return false, false
	}
	name, _, _ := strings.Cut(f.symbols.name(i), ".") // older LLVM numbers them, as in $d.3
	return name == "$x" || name == "$d", name == "$d"
}

// findDataInCode returns, in order, the data that mapping symbols show in sections of code.
func (f *File) findDataInCode() []Range {
	if f.header.Machine != elf.EM_AARCH64 {
		return nil
	}
	var starts, ends []uint64
	for i := range f.symbols.Len() {
		s := f.symbols.Unnamed(i)
		mapping, data := f.isMappingSymbol(i, s)
		switch {
		case !s.Defined():
		case data:
			// The symbols of sections that are not loaded have small addresses, which code may have too.
			if sections := f.symbolFile().Sections; int(s.Section) < len(sections) && sections[s.Section].IsCode() {
				starts = append(starts, s.Addr)
			}
		case mapping, s.Type == elf.STT_FUNC:
			ends = append(ends, s.Addr)
		}
	}
	for _, s := range f.Sections {
		if s.IsCode() {
			ends = append(ends, s.Addr+s.Size)
		}
	}
	slices.Sort(starts)
	slices.Sort(ends)
	var ranges []Range
	for _, start := range starts {
		if n := len(ranges); n > 0 && start < ranges[n-1].End {
			continue
		}
		if i, empty := slices.BinarySearch(ends, start); !empty && i < len(ends) {
			ranges = append(ranges, Range{start, ends[i]})
		}
	}
	return ranges
}

// DataIn returns, in order, the data among the code that overlaps the addresses from start up to end.
func (f *File) DataIn(start, end uint64) []Range {
	if len(f.dataInCode) == 0 {
		return nil
	}
	rest := f.dataInCode[sort.Search(len(f.dataInCode), func(i int) bool { return f.dataInCode[i].End > start }):]
	n, _ := slices.BinarySearchFunc(rest, end, func(r Range, end uint64) int { return cmp.Compare(r.Start, end) })
	return rest[:n]
}
