// Package callgrind reads the output of valgrind's callgrind tool, as far as it
// tells how often each instruction ran and where it went.
//
// A file is a header of "key: value" lines, then a body:
//
//	ob=(1) /srv/server   the object; (1) defines a number that can stand for the name later
//	0x1130 12 40         a cost line: the address, the source line, and the times it ran
//	+3 * 40              positions may be relative to those of the cost line before
//	jcnd=7/40 -3 *       a conditional jump was taken 7 times, to this position
//	* *                  and is itself at this one; neither position is a base for later lines
//
// jump=COUNT and calls=COUNT work as jcnd does. Files may be joined with cat.
package callgrind

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/text"
)

// Command returns the shell command that records a program with the options that [Read] needs.
func Command(output string, program ...string) string {
	return text.Shell(append([]string{
		"valgrind", "--tool=callgrind", "--collect-jumps=yes", "--dump-instr=yes", "--skip-plt=no", "--callgrind-out-file=" + output,
	}, program...)...)
}

// Remedy is what to do about a file that was recorded in another way.
var Remedy = "record it with: " + Command("FILE", "PROGRAM")

// Unnamed is the path of the object that gets all code outside sections named .text,
// from any binary. Its addresses are run-time ones.
const Unnamed = "???"

// An Object holds the counts of one executable or library, at link-time addresses.
type Object struct {
	Path  string
	Insts map[uint64]*Inst
}

// An Inst holds an instruction's counts.
type Inst struct {
	Executed uint64
	// Targets holds the taken jumps and the calls. A jump to a function's start counts as
	// a call, and an instruction with a rep prefix as a jump to itself.
	Targets []Target
	Line    int // where the file first names it
}

// A Target is where an instruction went.
type Target struct {
	Object      string
	Addr, Count uint64
	// Conditional is set if callgrind took the instruction for a conditional jump.
	Conditional bool
}

// Read returns a file's objects in the order of their paths. The sum of all counts fits 64 bits.
func Read(f *fileio.File) ([]*Object, error) {
	r := reader{Lines: f.Lines(), objects: map[string]*Object{}, targets: map[edge]int{}, names: map[string]string{}}
	for r.Scan() {
		r.read(bytes.TrimSpace(r.Line()))
	}
	switch {
	case r.Err() != nil:
	case !r.complete:
		r.Fail(`the file ends without its "totals:" line`).Hint("it is cut off, or valgrind was killed: record it again")
	case !r.hasJumps:
		return nil, fileio.Errorf(f.Path, "found no jumps, so it was recorded without --collect-jumps=yes").Hint("%s", Remedy)
	}
	objects := slices.SortedFunc(maps.Values(r.objects), func(a, b *Object) int { return strings.Compare(a.Path, b.Path) })
	return objects, r.Err()
}
