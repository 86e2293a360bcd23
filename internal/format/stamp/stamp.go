// Package stamp ties a recording to the code that ran, and shows whether it is whole.
//
// The other programs that read Pin traces and pre-aggregated profiles accept no comments,
// so a stamp is a pair of ordinary records with a count of zero. One opens the recording
// and one closes it. Their addresses lie above any that an x86-64 process can use:
//
//	0xfff0CCCCCCCC   the start
//	0xfff1CCCCCCCC   the end
//
// CCCCCCCC is the [Checksum] of the code. Both have twelve digits, since LLVM's
// branch-accuracy script takes no other number.
package stamp

import (
	"encoding/binary"
	"hash/crc32"

	"github.com/pgogate/pgogate/internal/input"
	"github.com/pgogate/pgogate/internal/program/elfbin"
)

// A Checksum identifies a binary's code.
type Checksum uint32

// Of returns the CRC-32C of a binary's code sections and their addresses. It leaves out
// symbols, headers and the build-id, so that stripping a file does not change it.
func Of(bin *elfbin.File) Checksum {
	hash := crc32.New(crc32.MakeTable(crc32.Castagnoli))
	for _, section := range bin.Sections {
		if section.IsCode() && section.Size > 0 {
			hash.Write(binary.LittleEndian.AppendUint64(nil, section.Addr))
			hash.Write(bin.Bytes(section.Addr, section.Size))
		}
	}
	return Checksum(hash.Sum32())
}

// The tags stand above the checksum in an address.
const (
	startTag = 0xfff0
	endTag   = 0xfff1
	tagShift = 32
)

// Start returns the address of the record that opens a recording.
func (c Checksum) Start() uint64 { return startTag<<tagShift | uint64(c) }

// End returns the address of the record that closes it.
func (c Checksum) End() uint64 { return endTag<<tagShift | uint64(c) }

// A Stamp says which code a recording in a file is of.
type Stamp struct {
	Code Checksum
	Path string
	Line int
}

// A Collector gathers the stamps of one file, which may hold several recordings.
type Collector struct {
	Path string

	stamps []Stamp
	starts []int // the lines of the starts that have no end yet
	ends   []int // and of the ends that have no start
}

// Add takes the address of a record without counts, and reports whether it is part of a stamp.
// The records may come in any order, as they do once a file has been sorted.
func (c *Collector) Add(addr uint64, line int) bool {
	switch addr >> tagShift {
	case startTag:
		c.starts = append(c.starts, line)
	case endTag:
		c.ends = append(c.ends, line)
	default:
		return false
	}
	c.stamps = append(c.stamps, Stamp{Checksum(addr), c.Path, line})
	if len(c.starts) > 0 && len(c.ends) > 0 {
		c.starts = c.starts[:len(c.starts)-1]
		c.ends = c.ends[:len(c.ends)-1]
	}
	return true
}

// Stamps returns the file's stamps, or an error if a recording in it lacks its start or its end.
func (c *Collector) Stamps() ([]Stamp, error) {
	var e *input.Error
	switch {
	case len(c.starts) > 0:
		e = input.Errorf(c.Path, "the recording that starts here is cut off: found no closing record, which `pgogate trace` writes last")
		e.Line = c.starts[0]
	case len(c.ends) > 0:
		e = input.Errorf(c.Path, "the recording that ends here has lost its start: found no opening record, which `pgogate trace` writes first")
		e.Line = c.ends[0]
	default:
		return c.stamps, nil
	}
	return nil, e.Hint("copy the whole file, or record it again")
}

// Check returns an error if one of the stamps is of other code than the binary's.
// What names the recording, as in "trace".
func Check(stamps []Stamp, bin *elfbin.File, what string) error {
	if len(stamps) == 0 {
		return nil // and the code need not be read
	}
	want := Of(bin)
	for _, s := range stamps {
		if s.Code != want {
			e := input.Errorf(s.Path, "this is a %s of another build: it was recorded from code with checksum %08x, and %s has %08x",
				what, s.Code, bin.Path, want)
			e.Line = s.Line
			return e.Hint("record it again from this very build")
		}
	}
	return nil
}
