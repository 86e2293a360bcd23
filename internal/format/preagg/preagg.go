// Package preagg reads and writes BOLT's pre-aggregated profiles.
//
// Each line is one record. Addresses are hexadecimal and counts decimal:
//
//	B from to count mispredicted   a taken branch
//	T from to end count            a taken branch, then a straight run from to up to end
//	R from to end count            the same, where the branch is a return
//	F start end count              a straight run
//	f start end count              one that was entered from another function
//	r start end count              one that was entered by a return from another object
//	S address count                a plain sample
//	E name                         the event that was sampled
//
// An address may carry a prefix that names its object: a build-id, or X for an
// unknown one, as in X:7f3a10. Without a prefix it is the main binary's.
package preagg

import (
	"cmp"
	"io"
	"strconv"

	"github.com/pgogate/pgogate/internal/format/stamp"
)

// Values that stand in for an address. A file may spell them -1, -2 and -3.
const (
	// None is the From of a run without a branch, and the End of a branch without a run.
	None = ^uint64(0)
	// FromOutside is the From of an f record.
	FromOutside = None - 1
	// FromReturn is the From of an r record.
	FromReturn = None - 2
)

// A Trace is a taken branch followed by a straight run. Either half may be missing.
type Trace struct {
	From, To, End       uint64
	Count, Mispredicted uint64
	// Foreign marks the addresses that belong to another object. They keep their numbers.
	Foreign Ends
	Return  bool // an R record says that From is a return
}

// Ends is a set of a trace's three addresses.
type Ends uint8

// The members of an Ends.
const (
	From Ends = 1 << iota
	To
	End
)

// HasBranch reports whether the trace has its first half.
func (t *Trace) HasBranch() bool { return t.From < FromReturn }

// HasRun reports whether the trace has its second half.
func (t *Trace) HasRun() bool { return t.End != None }

// Compare orders traces by everything but their counts.
func Compare(a, b Trace) int {
	isReturn := func(t Trace) int {
		if t.Return {
			return 1
		}
		return 0
	}
	return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To), cmp.Compare(a.End, b.End),
		cmp.Compare(a.Foreign, b.Foreign), isReturn(a)-isReturn(b))
}

// A Sample says how often execution was found at an address of the main binary.
type Sample struct {
	Addr, Count uint64
}

// A Profile holds the records of one or more files. Repeated records are added
// up and stay in the order in which they first came. The sum of all counts fits 64 bits.
type Profile struct {
	Traces  []Trace
	Samples []Sample
	Events  []string
	// Own sums the counts of the records that are not all another object's.
	Own uint64
	// OtherBuildID is the first build-id seen that is not the main binary's.
	OtherBuildID string
	// Stamps say which code the files that pgogate recorded are of.
	Stamps []stamp.Stamp

	total   uint64
	traces  traceIndex
	samples map[uint64]int
}

// Write writes the profile so that reading it gives the same records.
func (p *Profile) Write(w io.Writer) error {
	var line []byte
	var err error
	put := func() {
		if err == nil {
			_, err = w.Write(append(line, '\n'))
		}
	}
	for _, event := range p.Events {
		line = append(append(line[:0], "E "...), event...)
		put()
	}
	for _, t := range p.Traces {
		line = t.append(line[:0])
		put()
	}
	for _, s := range p.Samples {
		line = appendCount(appendAddress(append(line[:0], 'S'), s.Addr, false), s.Count)
		put()
	}
	return err
}

func (t *Trace) append(line []byte) []byte {
	letter := byte('T')
	switch {
	case t.Return:
		letter = 'R'
	case !t.HasRun():
		letter = 'B'
	case !t.HasBranch():
		letter = "Ffr"[None-t.From]
	}
	line = append(line, letter)
	if t.HasBranch() || letter == 'B' || letter == 'R' {
		line = appendAddress(line, t.From, t.Foreign&From != 0)
	}
	line = appendAddress(line, t.To, t.Foreign&To != 0)
	if letter == 'B' {
		return appendCount(appendCount(line, t.Count), t.Mispredicted)
	}
	return appendCount(appendAddress(line, t.End, t.Foreign&End != 0), t.Count)
}

func appendAddress(line []byte, addr uint64, foreign bool) []byte {
	if line = append(line, ' '); foreign {
		line = append(line, "X:"...)
	}
	return strconv.AppendUint(line, addr, 16)
}

func appendCount(line []byte, n uint64) []byte { return strconv.AppendUint(append(line, ' '), n, 10) }
