package debuginfo

import (
	"cmp"
	"slices"
	"sort"
)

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
