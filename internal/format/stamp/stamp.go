// Package stamp ties a recording to the code that ran, and shows whether it is whole and how its run ended.
//
// The other programs that read Pin traces and pre-aggregated profiles accept no comments,
// so a stamp is a pair of ordinary records with a count of zero. One opens the recording
// and one closes it. Their addresses lie above any that an x86-64 process can use:
//
//	0xfff0CCCCCCCC   the start
//	0xfff1CCCCCCCC   the end
//	0xfff2SSSSSSSS   between them, only if the run did not exit with 0
//
// CCCCCCCC is the [Checksum] of the code, and SSSSSSSS the exit status. All have twelve digits, since LLVM's
// branch-accuracy script takes no other number.
package stamp

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/pgogate/pgogate/internal/binary/elfbin"
	"github.com/pgogate/pgogate/internal/fileio"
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

// The tags stand above the checksum or the status in an address.
const (
	startTag  = 0xfff0
	endTag    = 0xfff1
	statusTag = 0xfff2
	tagShift  = 32
)

// A Run is what a recording remembers of its making.
type Run struct {
	Code Checksum
	// Status is the command's exit status, or 128 plus the signal that killed it.
	Status int
}

// Opening returns the addresses of the records that open a recording.
func (r Run) Opening() []uint64 {
	addrs := []uint64{startTag<<tagShift | uint64(r.Code)}
	if r.Status != 0 {
		addrs = append(addrs, statusTag<<tagShift|uint64(uint32(r.Status)))
	}
	return addrs
}

// Closing returns the address of the record that closes it.
func (r Run) Closing() uint64 { return endTag<<tagShift | uint64(r.Code) }

// A Stamp is one such record in a file. It gives a status other than 0, or else the code.
type Stamp struct {
	Run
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
	case statusTag:
		if status := int(int32(addr)); status != 0 {
			c.stamps = append(c.stamps, Stamp{Run{Status: status}, c.Path, line})
		}
		return true
	default:
		return false
	}
	c.stamps = append(c.stamps, Stamp{Run{Code: Checksum(addr)}, c.Path, line})
	if len(c.starts) > 0 && len(c.ends) > 0 {
		c.starts = c.starts[:len(c.starts)-1]
		c.ends = c.ends[:len(c.ends)-1]
	}
	return true
}

// Stamps returns the file's stamps, or an error if a recording in it lacks its start or its end.
func (c *Collector) Stamps() ([]Stamp, error) {
	var e *fileio.Error
	switch {
	case len(c.starts) > 0:
		e = fileio.Errorf(c.Path, "the recording that starts here is cut off: found no closing record, which `pgogate trace` writes last")
		e.Line = c.starts[0]
	case len(c.ends) > 0:
		e = fileio.Errorf(c.Path, "the recording that ends here has lost its start: found no opening record, which `pgogate trace` writes first")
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
		if s.Status == 0 && s.Code != want {
			e := fileio.Errorf(s.Path, "this is a %s of another build: it was recorded from code with checksum %08x, and %s has %08x",
				what, s.Code, bin.Path, want)
			e.Line = s.Line
			return e.Hint("record it again from this very build")
		}
	}
	return nil
}

// CheckStatus returns an error if one of the stamps is of a run that crashed or failed.
// Normal lists the statuses beside 0 that are neither.
func CheckStatus(stamps []Stamp, normal []int) error {
	for _, s := range stamps {
		if s.Status != 0 && !slices.Contains(normal, s.Status) {
			e := fileio.Errorf(s.Path, "the recorded run %s, want one that exited with 0", Ending(s.Status))
			e.Line = s.Line
			return e.Hint("mend the run and record it again; if it always ends so, pass --ok-status %[1]d, or add the line `ok-status %[1]d` to the golden", s.Status)
		}
	}
	return nil
}

// Ending words a status other than 0, as in "exited with 2".
func Ending(status int) string {
	const signalled = 128
	if status > signalled && status <= signalled+64 { // Linux has 64 signals
		return fmt.Sprintf("ended with status %d, as when signal %d kills it", status, status-signalled)
	}
	return fmt.Sprintf("exited with %d", status)
}
