// Package rewrite translates x86-64 code into code that does the same, stays in touch with the tracer, and may count its branches.
//
// The program runs in the translation, and everything that it can see says otherwise. Its own code is never
// changed, and function pointers and the return addresses on its stack are the original ones. Direct branches
// go straight to their targets' translations. Returns and indirect branches look theirs up (see package agent).
//
// Only some edges have counters. How often a jump falls through, and how often a forward
// jump or call is taken, follows from the flow into it (see [tally.Counts.Complete]).
//
// The package touches no process: it writes to memory that the caller has mapped.
package rewrite

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"

	"github.com/pgogate/pgogate/internal/tracer/agent"
)

// PageSize is the unit in which memory is mapped.
const PageSize = 4096

// PageDown rounds an address down to a page's start.
func PageDown(addr uint64) uint64 { return addr &^ (PageSize - 1) }

// PageUp rounds an address up to a page's start.
func PageUp(addr uint64) uint64 { return PageDown(addr + PageSize - 1) }

var le = binary.LittleEndian

// An offset is a place in a text.
type offset = uint32

// A Text is the code of an ELF file: the pages from its first executable segment to its last.
type Text struct {
	// Low is the first page's link-time address.
	Low, Size uint64
	// Base is the link-time address of the file's first byte.
	Base     uint64
	Segments []Segment

	sequences map[offset]sequence
	// undescribed is the address of an abort handler whose restartable sequence was not found, or 0.
	undescribed uint64
	counting    *counting // nil unless its branches are counted
}

// A Segment is some executable pages.
type Segment struct {
	At         uint64 // from the text's start
	FileOffset uint64
	Code       []byte
}

// NewText finds the code in the content of an ELF file, which must last as long as the text.
func NewText(content []byte) (*Text, error) {
	file, err := elf.NewFile(bytes.NewReader(content))
	if err != nil {
		return nil, err
	}
	switch {
	case file.Machine != elf.EM_X86_64 && file.Machine != elf.EM_386:
		return nil, errors.New("it is a program for " + strings.ToLower(strings.TrimPrefix(file.Machine.String(), "EM_")))
	case file.Class != elf.ELFCLASS64:
		return nil, errors.New("it is a 32-bit program")
	}
	t := &Text{}
	for _, p := range file.Progs {
		if p.Type == elf.PT_LOAD && p.Off == 0 {
			t.Base = p.Vaddr
		}
		if p.Type == elf.PT_LOAD && p.Flags&elf.PF_X != 0 && p.Filesz > 0 {
			if err := t.addSegment(p, content); err != nil {
				return nil, err
			}
		}
	}
	if len(t.Segments) == 0 {
		return nil, errors.New("it has no executable segment")
	}
	t.findSequences(file, content)
	return t, nil
}

func (t *Text) addSegment(p *elf.Prog, content []byte) error {
	if len(t.Segments) == 0 {
		t.Low = PageDown(p.Vaddr)
	}
	size := uint64(len(content))
	at := PageDown(p.Vaddr) - t.Low
	switch {
	case p.Flags&elf.PF_W != 0:
		return errors.New("its code is writable")
	case p.Off > size || p.Filesz > size-p.Off:
		return errors.New("the file is cut off")
	case at > agent.MaxText || at+p.Filesz+2*PageSize >= agent.MaxText:
		return fmt.Errorf("its code spans more than %d MiB", agent.MaxText>>20)
	}
	code := content[PageDown(p.Off):min(PageUp(p.Off+p.Filesz), size)]
	t.Segments = append(t.Segments, Segment{At: at, FileOffset: PageDown(p.Off), Code: code})
	t.Size = max(t.Size, at+PageUp(uint64(len(code))))
	return nil
}

// from returns the code from an offset to the end of its segment.
func (t *Text) from(at offset) []byte {
	for i := range t.Segments {
		if s := &t.Segments[i]; uint64(at)-s.At < uint64(len(s.Code)) {
			return s.Code[uint64(at)-s.At:]
		}
	}
	return nil
}

// Has reports whether there is code at an offset.
func (t *Text) Has(at uint64) bool { return at < t.Size && t.from(offset(at)) != nil }

// offsetOf returns the offset of a link-time address, and whether there is code at it.
func (t *Text) offsetOf(addr uint64) (offset, bool) {
	return offset(addr - t.Low), t.Has(addr - t.Low)
}
