// Package unwind reads the tables by which exceptions find their way: .eh_frame, and the
// exception tables (LSDAs) that it points to. The standard library reads neither.
//
// pgogate wants two things of them. A [Frame] gives a function's extent even in a stripped
// file. A [CallSite] gives a landing pad, which is code that no branch leads to.
package unwind

import (
	"fmt"
	"math"
	"slices"
	"sort"

	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/radix"
)

// A Frame is an entry of the unwind table (an FDE of .eh_frame).
type Frame struct {
	Addr, Size uint64
	LSDA       uint64 // address of the exception table, or 0
	// Resumes says that the code starts with a stack frame already set up. So it is a part
	// that was split off from a function, and no function itself.
	Resumes bool
}

// A CallSite is a range of code whose exceptions go to one landing pad.
type CallSite struct {
	Start, End uint64
	Pad        uint64 // 0 if exceptions pass through
}

// A pointer's encoding is a byte: its format, plus what it is relative to.
const (
	encOmitted = 0xff
	encFormat  = 0x0f
	encBase    = 0x70
	encPCRel   = 0x10
)

// An cursor reads unwind data that is loaded at address base.
type cursor struct {
	*fileio.Cursor
	base     uint64
	wordSize int
}

// pointer reads an encoded pointer. Zero stays zero, whatever it is relative to.
func (c cursor) pointer(encoding byte) uint64 {
	at := c.base + c.Offset()
	var n uint64
	switch encoding & encFormat {
	case 0x0:
		n = c.Word(c.wordSize)
	case 0x1:
		n = c.ULEB()
	case 0x2:
		n = uint64(c.U16())
	case 0x3:
		n = uint64(c.U32())
	case 0x4, 0xc:
		n = c.U64()
	case 0x9:
		n = uint64(c.SLEB())
	case 0xa:
		n = uint64(int16(c.U16()))
	case 0xb:
		n = uint64(int32(c.U32()))
	default:
		c.Fail("found pointer encoding %#x, want one that DWARF defines", encoding)
	}
	if n != 0 && encoding&encBase == encPCRel {
		n += at
	}
	if c.wordSize == 4 {
		n = uint64(uint32(n))
	}
	return n
}

// A cie holds what the entries that share it need in order to be read.
type cie struct {
	addrEncoding, lsdaEncoding byte
	augmented                  bool // each entry has extra data, after its length
}

// A Table holds a program's frames. The zero Table is empty.
type Table struct {
	Frames []Frame // in address order

	withLSDA []Frame
	wordSize int
}

// Read reads an .eh_frame section that is loaded at addr, in a program whose pointers have wordSize bytes.
func Read(section *fileio.Cursor, addr uint64, wordSize int) (Table, error) {
	c := cursor{section, addr, wordSize}
	t := Table{wordSize: wordSize}
	const usualSize = 40 // of an entry
	cies := map[uint64]cie{}
	t.Frames = make([]Frame, 0, c.Left()/usualSize)
	for c.Left() >= 4 {
		start, size := c.Offset(), uint64(c.U32())
		if size == 0 {
			continue // a terminator, which BOLT also leaves between its tables
		}
		if size == 0xffffffff {
			size = c.U64()
		}
		at := c.Offset()
		if back := uint64(c.U32()); back == 0 {
			cies[start] = c.cie()
		} else if common, ok := cies[at-back]; !ok {
			c.Fail("found an unwind entry whose CIE at offset %#x does not exist", at-back)
		} else if frame := c.frame(common, at+size); frame.Size > 0 && frame.Addr != 0 {
			t.Frames = append(t.Frames, frame)
		}
		c.Seek(at + min(size, math.MaxInt32))
	}
	radix.Sort(t.Frames, func(frame Frame) uint64 { return frame.Addr })
	// Where BOLT rewrites a function in place, the old entry stays behind the new one.
	t.Frames = slices.CompactFunc(t.Frames, func(a, b Frame) bool { return a.Addr == b.Addr })
	for _, frame := range t.Frames {
		if frame.LSDA != 0 {
			t.withLSDA = append(t.withLSDA, frame)
		}
	}
	return t, c.Err()
}

func (c cursor) cie() cie {
	common := cie{lsdaEncoding: encOmitted}
	version, augmentation := c.U8(), c.CString()
	if len(augmentation) == 0 || augmentation[0] != 'z' {
		return common
	}
	common.augmented = true
	c.ULEB() // code alignment
	c.SLEB() // data alignment
	if version == 1 {
		c.U8() // return address register
	} else {
		c.ULEB()
	}
	c.ULEB() // length of the augmentation's data
	for _, letter := range augmentation {
		switch letter {
		case 'R':
			common.addrEncoding = c.U8()
		case 'L':
			common.lsdaEncoding = c.U8()
		case 'P':
			c.pointer(c.U8()) // personality routine
		}
	}
	return common
}

// frame reads an entry that ends at an offset.
func (c cursor) frame(common cie, end uint64) Frame {
	frame := Frame{Addr: c.pointer(common.addrEncoding), Size: c.pointer(common.addrEncoding & encFormat)}
	if common.augmented {
		size := c.ULEB()
		rules := c.Offset() + min(size, math.MaxInt32)
		if common.lsdaEncoding != encOmitted && size > 0 {
			frame.LSDA = c.pointer(common.lsdaEncoding)
		}
		c.Seek(rules)
	}
	// A function's first rule comes after a step into its code. A part has some before any step.
	const longestStep, kindMask, shortStep = 0x04, 0xc0, 0x40
	if c.Offset() < end {
		first := c.U8()
		frame.Resumes = first > longestStep && first&kindMask != shortStep
	}
	return frame
}

// CallSites returns the exception ranges of the frames that start in [start, end).
// Their tables lie elsewhere in the file at path, and from returns its bytes from an address on.
func (t *Table) CallSites(start, end uint64, path string, from func(addr uint64) []byte) ([]CallSite, error) {
	var sites []CallSite
	frames := t.withLSDA
	first := sort.Search(len(frames), func(i int) bool { return frames[i].Addr >= start })
	for _, frame := range frames[first:] {
		if frame.Addr >= end {
			break
		}
		part := fmt.Sprintf("exception table at %#x", frame.LSDA)
		c := cursor{fileio.NewCursor(path, part, from(frame.LSDA)), frame.LSDA, t.wordSize}
		if sites = c.callSites(sites, frame); c.Err() != nil {
			return nil, c.Err()
		}
	}
	return sites, nil
}

func (c cursor) callSites(sites []CallSite, frame Frame) []CallSite {
	padBase := frame.Addr
	if encoding := c.U8(); encoding != encOmitted {
		padBase = c.pointer(encoding)
	}
	if c.U8() != encOmitted {
		c.ULEB() // offset of the type table
	}
	encoding, size := c.U8(), c.ULEB()
	for end := c.Offset() + size; c.Offset() < end && c.Err() == nil; {
		start, length, pad := c.pointer(encoding), c.pointer(encoding), c.pointer(encoding)
		c.ULEB() // action
		// The parts of a split function share one table, and each part's stated
		// length runs on over those of the later parts.
		if start+length > frame.Size || len(sites) > 0 && frame.Addr+start < sites[len(sites)-1].End {
			break
		}
		if pad != 0 {
			pad += padBase
		}
		sites = append(sites, CallSite{frame.Addr + start, frame.Addr + start + length, pad})
	}
	return sites
}
