// Package pin reads and writes the output of the Pin tool that counts
// conditional jumps:
//
//	Executable Address: 0x555555554000 - 0x5555555f8a47
//	0x555555556a31 => branch count: 120 => taken count: 7
//
// The header gives the range that the executable was loaded at. Traces may be
// joined with cat: each header holds for the lines that follow it.
package pin

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/pgogate/pgogate/internal/input"
)

// A Jump is a conditional jump's counts.
type Jump struct {
	// Offset is the distance from the start of the executable's first page, which
	// is the same wherever it was loaded.
	Offset          uint64
	Executed, Taken uint64
	Line            int // where the file first names it
}

// PageMask rounds an address down to its page.
const PageMask = ^uint64(0xfff)

const (
	headerShape = "Executable Address: LOW - HIGH"
	jumpShape   = "ADDRESS => branch count: N => taken count: N"
)

// Read returns a trace's jumps in order, with repeated ones added up. Jumps
// outside the executable's range are another object's, and are left out.
func Read(f *input.File) ([]Jump, error) {
	var (
		lines            = f.Lines()
		jumps            = map[uint64]Jump{}
		low, high, total uint64
	)
	for lines.Scan() {
		switch w := lines.Fields(); {
		case len(w) == 5 && is(w, 0, "Executable", "Address:") && is(w, 3, "-"):
			if low, high = lines.Hex(w[2], "load address"), lines.Hex(w[4], "end address"); high <= low {
				lines.Fail("the executable ends at %#x, want an address above its start at %#x", high, low).Hint("trace the program again")
			}
		case high == 0:
			lines.Fail("found %s, want %q first", input.Quote(lines.Line()), headerShape).Hint("keep the trace's first line, which says where the program was loaded")
		case len(w) == 9 && is(w, 1, "=>", "branch", "count:") && is(w, 5, "=>", "taken", "count:"):
			addr, executed, taken := lines.Hex(w[0], "address"), lines.Count(w[4], "branch count"), lines.Count(w[8], "taken count")
			if taken > executed {
				lines.Fail("taken count is %d, want at most the branch count %d", taken, executed).
					Hint("the Pin tool loses counts when threads race: record with `pgogate trace`")
			}
			if offset := addr - low&PageMask; addr >= low && addr <= high {
				j := jumps[offset]
				jumps[offset] = Jump{offset, j.Executed + executed, j.Taken + taken, cmp.Or(j.Line, lines.Number())}
				total = lines.Add(total, executed)
			}
		default:
			lines.Malformed(fmt.Sprintf("%q", jumpShape))
		}
	}
	return slices.SortedFunc(maps.Values(jumps), func(a, b Jump) int { return cmp.Compare(a.Offset, b.Offset) }), lines.Err()
}

// is reports whether the fields from index i on are these words.
func is(fields [][]byte, i int, words ...string) bool {
	for k, word := range words {
		if !bytes.EqualFold(fields[i+k], []byte(word)) {
			return false
		}
	}
	return true
}

// Write writes the trace of an executable loaded from low to high, both included.
func Write(w io.Writer, low, high uint64, jumps []Jump) error {
	_, err := fmt.Fprintf(w, "Executable Address: %#x - %#x\n", low, high)
	for _, j := range jumps {
		if err == nil {
			_, err = fmt.Fprintf(w, "%#x => branch count: %d => taken count: %d\n", low&PageMask+j.Offset, j.Executed, j.Taken)
		}
	}
	return err
}
