// Package pin reads and writes the output of the Pin tool that counts
// conditional jumps:
//
//	Executable Address: 0x555555554000 - 0x5555555f8a47
//	0x555555556a31 => branch count: 120 => taken count: 7
//
// The header gives the range that the executable was loaded at. Traces may be
// joined with cat: each header holds for the lines that follow it. Those that
// pgogate writes have a [stamp] as their first and last rows.
package pin

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/format/stamp"
	"github.com/pgogate/pgogate/internal/radix"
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

// A Trace is the content of a file.
type Trace struct {
	// Jumps are in order, with repeated ones added up.
	Jumps []Jump
	// Beyond holds, in the same way, the jumps above their header's range. Most are other
	// objects', but Pin gives only the first part's range for an executable in several parts.
	Beyond []Jump
	Stamps []stamp.Stamp
}

// Read reads a trace. Jumps below the executable are another object's, and are left out.
func Read(f *fileio.File) (*Trace, error) {
	r := reader{Lines: f.Lines(), stamps: stamp.Collector{Path: f.Path}}
	// A guess at the size saves copying, and is capped because a long file may only repeat itself.
	const (
		rowLength   = 54
		mostGuessed = 1 << 18
	)
	r.within.jumps = make([]Jump, 0, min(f.Size()/rowLength, mostGuessed))
	for r.Scan() {
		switch w := r.Fields(); {
		case len(w) == 5 && is(w, 0, "Executable", "Address:") && is(w, 3, "-"):
			r.header(w[2], w[4])
		case r.part.high == 0:
			r.Fail("found %s, want %q first", fileio.Quote(r.Line()), headerShape).Hint("keep the trace's first line, which says where the program was loaded")
		case len(w) == 9 && is(w, 1, "=>", "branch", "count:") && is(w, 5, "=>", "taken", "count:"):
			r.row(r.Hex(w[0], "address"), r.Count(w[4], "branch count"), r.Count(w[8], "taken count"))
		default:
			r.Malformed(fmt.Sprintf("%q", jumpShape))
		}
	}
	r.endPart()
	stamps, err := r.stamps.Stamps()
	if err := cmp.Or(r.Err(), err); err != nil {
		return nil, err
	}
	return &Trace{r.within.sorted(), r.beyond.sorted(), stamps}, nil
}

type reader struct {
	*fileio.Lines
	part           part
	within, beyond jumpSet
	stamps         stamp.Collector
	total          uint64
}

// A part is a header and the rows that follow it.
type part struct {
	low, high     uint64
	line          int
	rows, inRange int
}

func (r *reader) header(low, high []byte) {
	r.endPart()
	r.part = part{low: r.Hex(low, "load address"), high: r.Hex(high, "end address"), line: r.Number()}
	if r.part.high <= r.part.low {
		r.Fail("the executable ends at %#x, want an address above its start at %#x", r.part.high, r.part.low).Hint("trace the program again")
	}
}

// endPart refuses a header that fits none of its rows, since they would all pass for another object's.
func (r *reader) endPart() {
	if p := r.part; p.rows > 0 && p.inRange == 0 && r.Err() == nil {
		e := r.Fail("none of the %d rows after this header lies in its range, want those of the executable", p.rows)
		e.Hint("keep each trace with its own first line").Line = p.line
	}
}

func (r *reader) row(addr, executed, taken uint64) {
	if taken > executed {
		r.Fail("taken count is %d, want at most the branch count %d", taken, executed).
			Hint("the Pin tool loses counts when threads race: record with `pgogate trace`")
	}
	if executed == 0 && r.stamps.Add(addr, r.Number()) {
		return
	}
	r.part.rows++
	if addr < r.part.low&PageMask {
		return
	}
	r.total = r.Add(r.total, executed)
	jump := Jump{addr - r.part.low&PageMask, executed, taken, r.Number()}
	if addr > r.part.high {
		r.beyond.add(jump)
		return
	}
	r.within.add(jump)
	r.part.inRange++
}

// A jumpSet adds up the jumps at each offset.
type jumpSet struct{ jumps []Jump }

func (s *jumpSet) add(j Jump) {
	if len(s.jumps) == cap(s.jumps) {
		// Adding up before growing keeps many joined traces in the memory of one.
		distinct := s.sorted()
		s.jumps = slices.Grow(distinct, max(len(distinct), 1024))
	}
	s.jumps = append(s.jumps, j)
}

// sorted returns the sums in order. Each has the line of its first row.
func (s *jumpSet) sorted() []Jump {
	s.jumps = radix.Merge(s.jumps, func(j Jump) uint64 { return j.Offset }, func(sum *Jump, j Jump) {
		sum.Executed += j.Executed
		sum.Taken += j.Taken
	})
	return s.jumps
}

// is reports whether the fields from index i on are these words.
func is(fields [][]byte, i int, words ...string) bool {
	for k, word := range words {
		if string(fields[i+k]) != word && !bytes.EqualFold(fields[i+k], []byte(word)) {
			return false
		}
	}
	return true
}

// Write writes the trace of an executable loaded from low to high, both included.
func Write(w io.Writer, low, high uint64, jumps []Jump) error {
	_, err := fmt.Fprintf(w, "Executable Address: %#x - %#x\n", low, high)
	var line []byte
	for _, j := range jumps {
		if err != nil {
			break
		}
		line = strconv.AppendUint(append(line[:0], "0x"...), low&PageMask+j.Offset, 16)
		line = strconv.AppendUint(append(line, " => branch count: "...), j.Executed, 10)
		line = strconv.AppendUint(append(line, " => taken count: "...), j.Taken, 10)
		_, err = w.Write(append(line, '\n'))
	}
	return err
}

// WriteStamped is like [Write], and ties the trace to the code that ran.
func WriteStamped(w io.Writer, low, high uint64, jumps []Jump, run stamp.Run) error {
	var rows []Jump
	for _, addr := range run.Opening() {
		rows = append(rows, Jump{Offset: addr - low&PageMask})
	}
	closing := Jump{Offset: run.Closing() - low&PageMask}
	return Write(w, low, high, slices.Concat(rows, jumps, []Jump{closing}))
}
