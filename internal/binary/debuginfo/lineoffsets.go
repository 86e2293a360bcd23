package debuginfo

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

// LineOffsets calls visit for each source line that has code from start up to end, which
// takes in the lines of inlined functions and of the calls to them. A line may come again.
func (info *Info) LineOffsets(start, end uint64, visit func(LineOffset)) {
	unit := info.unitAt(start)
	if unit == nil {
		return
	}
	u := unit.load()
	r := u.info.data.Reader()
	starts := map[dwarf.Offset]int{}
	first := sort.Search(len(u.rowSpans), func(i int) bool { return u.rowSpans[i].end > start })
	for _, s := range u.rowSpans[first:] {
		if s.start >= end {
			break
		}
		line := u.rows[s.owner].line
		for _, scope := range slices.Backward(u.scopesAt(s.start)) {
			if _, known := starts[scope.entry]; !known {
				starts[scope.entry] = u.info.startLine(r, u.info.entryAt(r, scope.entry))
			}
			if top := starts[scope.entry]; line > 0 && top > 0 {
				visit(LineOffset{scope.name(), int(line) - top})
			}
			line = scope.call.line
		}
	}
}
