// Package fdata reads and writes BOLT's fdata profiles, which name places by
// function and offset. Offsets are hexadecimal and counts decimal:
//
//	boltedcollection                              the offsets were mapped back from BOLT's output
//	no_lbr [EVENT...]                             the file holds samples, not branches
//	K NAME OFFSET K NAME OFFSET MISPREDICTED COUNT   a branch
//	K NAME OFFSET COUNT                           samples
//	M NAME OFFSET M NAME OFFSET COUNT             memory accesses, which are skipped
//
// K is 1 or 2 for a symbol and 0 for any other place, and M is 3, 4 or 5. In a name,
// a backslash makes the next character an ordinary one.
package fdata

import (
	"io"
	"strconv"
	"strings"
)

// Outside is the Name of a place that is in no function.
const Outside = -1

// A Place is an offset from a symbol, or an address outside.
type Place struct {
	Name   int32 // index in the profile's Names, or Outside
	Offset uint64
}

// A Branch is a jump, a call or a fall-through between blocks.
type Branch struct {
	From, To            Place
	Count, Mispredicted uint64
}

// A Sample says how often execution was found at a place.
type Sample struct {
	At    Place
	Count uint64
}

// A File holds the lines of one or more files, with repeated lines added up.
type File struct {
	Names    []string
	Branches []Branch
	Samples  []Sample
	// Sampled says that the profile has Samples and no Branches.
	Sampled bool
	Events  []string // what was sampled
	// Translated says that the profile was recorded on BOLT's output and mapped back to its input.
	Translated bool
	// Total sums all counts that were read, mispredictions too.
	Total uint64

	names map[string]int32
	lines map[[2]Place]int32 // indexes in Branches or Samples
}

// Counts returns, for each of Names, the counts that start in it. Where more arrive, it returns those.
func (p *File) Counts() []uint64 {
	counts := make([]uint64, len(p.Names))
	calls := make([]uint64, len(p.Names))
	add := func(sums []uint64, at Place, count uint64) {
		if at.Name != Outside {
			sums[at.Name] += count
		}
	}
	for _, b := range p.Branches {
		add(counts, b.From, b.Count)
		add(calls, b.To, b.Count)
	}
	for _, s := range p.Samples {
		add(counts, s.At, s.Count)
	}
	for i := range counts {
		counts[i] = max(counts[i], calls[i])
	}
	return counts
}

var escaper = strings.NewReplacer(`\`, `\\`, " ", `\ `, "\t", "\\\t", "\n", "?", "\r", "?")

// Write writes the profile as perf2bolt does, in the order in which it holds the lines.
func (p *File) Write(w io.Writer) error {
	const chunk = 256 << 10
	names := make([]string, len(p.Names))
	for i, name := range p.Names {
		names[i] = escaper.Replace(name)
		if strings.HasPrefix(name, "#") {
			names[i] = `\` + names[i]
		}
	}
	var out []byte
	var err error
	place := func(at Place) {
		if at.Name == Outside {
			out = append(out, "0 [unknown] "...)
		} else {
			out = append(append(append(out, "1 "...), names[at.Name]...), ' ')
		}
		out = append(strconv.AppendUint(out, at.Offset, 16), ' ')
	}
	endLine := func(count uint64) {
		out = append(strconv.AppendUint(out, count, 10), '\n')
		if len(out) >= chunk {
			if err == nil {
				_, err = w.Write(out)
			}
			out = out[:0]
		}
	}
	out = append(out, p.header()...)
	for _, b := range p.Branches {
		place(b.From)
		place(b.To)
		out = append(strconv.AppendUint(out, b.Mispredicted, 10), ' ')
		endLine(b.Count)
	}
	for _, s := range p.Samples {
		place(s.At)
		endLine(s.Count)
	}
	if err == nil {
		_, err = w.Write(out)
	}
	return err
}

func (p *File) header() (text string) {
	if p.Sampled {
		text = strings.Join(append([]string{sampledMark}, p.Events...), " ") + "\n"
	}
	if p.Translated {
		text += translatedMark + "\n"
	}
	return text
}

const (
	sampledMark    = "no_lbr"
	translatedMark = "boltedcollection"
)
