package elfbin

import (
	"debug/dwarf"
	"slices"
	"sort"
)

// A LineOffset is a place as a sample profile names it: so many lines below the start of a function.
type LineOffset struct {
	Symbol string
	Offset int
}

// LineOffsets calls visit for each source line that function i of Funcs has code for, which
// takes in the lines of inlined functions and of the calls to them. A line may come again.
func (f *File) LineOffsets(i int, visit func(LineOffset)) {
	fn := &f.Funcs[i]
	unit := f.dwarf().unitAt(fn.Addr)
	if unit == nil {
		return
	}
	u := unit.load()
	r := u.info.data.Reader()
	starts := map[dwarf.Offset]int{}
	first := sort.Search(len(u.rowSpans), func(i int) bool { return u.rowSpans[i].end > fn.Addr })
	for _, s := range u.rowSpans[first:] {
		if s.start >= fn.End() {
			break
		}
		line := u.rows[s.owner].line
		for _, scope := range slices.Backward(u.scopesAt(s.start)) {
			if _, known := starts[scope.entry]; !known {
				starts[scope.entry] = u.info.startLine(r, u.info.entryAt(r, scope.entry))
			}
			if start := starts[scope.entry]; line > 0 && start > 0 {
				visit(LineOffset{scope.name(), int(line) - start})
			}
			line = scope.call.line
		}
	}
}
