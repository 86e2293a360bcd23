package elfbin

import (
	"cmp"
	"slices"
	"sort"
)

// A Location is a place in the source.
type Location struct {
	Symbol                      string // the function it lies in; mangled where the language mangles
	File                        string // empty if unknown
	Line, Column, Discriminator int
}

// Source returns where the instruction at addr comes from: first its own line,
// then the call that each function was inlined at, out to the real function.
// Without DWARF the one location holds just the symbol, and so it does where the
// DWARF cannot be read: see [File.DWARFError].
func (f *File) Source(addr uint64) []Location {
	if !f.sourceUsed.Load() { // a store on every call would slow parallel callers
		f.sourceUsed.Store(true)
	}
	stack := []Location{{}}
	if u := f.dwarf().unitAt(addr); u != nil {
		stack = u.load().stack(addr)
	}
	// The symbol table has the last word on the real function's name.
	outer := &stack[len(stack)-1]
	if i := f.FuncAt(addr); i >= 0 && (outer.Symbol == "" || !f.Stripped()) {
		outer.Symbol = f.Funcs[i].Name
	}
	return stack
}

// SourceWarnings says, after source lines were looked up, if some could not be read.
func (f *File) SourceWarnings() []string {
	if !f.sourceUsed.Load() {
		return nil
	}
	if err := f.DWARFError(); err != nil {
		return []string{"source lines are missing: " + err.Error()}
	}
	return nil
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
