package debuginfo

import (
	"debug/dwarf"

	"github.com/pgogate/pgogate/internal/fileio"
)

// debug/dwarf allocates for every attribute of every entry, and few entries are about functions.
// So a unit is skimmed here, and debug/dwarf reads only the entries that are wanted.

// A unitHeader says how a unit's entries are encoded.
type unitHeader struct {
	start, end              uint64 // in .debug_info
	abbreviations           uint64 // where they start in .debug_abbrev
	version                 uint16
	offsetSize, addressSize int
}

// readUnitHeaders follows the lengths that head the units of .debug_info, which debug/dwarf has checked.
func readUnitHeaders(entries []byte) (headers []unitHeader) {
	for c := fileio.NewCursor("", "", entries); c.Left() > 0; {
		h := unitHeader{start: c.Offset(), offsetSize: 4}
		size := uint64(c.U32())
		if size == 0xffffffff {
			size = c.U64()
			h.offsetSize = 8
		}
		if size == 0 {
			continue // padding
		}
		h.end = c.Offset() + size
		h.version = c.U16()
		if h.version >= 5 {
			c.U8() // the unit's type
			h.addressSize = int(c.U8())
			h.abbreviations = c.Word(h.offsetSize)
		} else {
			h.abbreviations = c.Word(h.offsetSize)
			h.addressSize = int(c.U8())
		}
		c.Seek(max(h.end, c.Offset()))
		headers = append(headers, h)
	}
	return headers
}

// An abbreviation is the shape that several entries share.
type abbreviation struct {
	tag           dwarf.Tag
	children      bool
	isDeclaration bool
	isCopy        bool // it has an abstract origin
	attributes    []attribute
}

type attribute struct {
	name dwarf.Attr
	form form
}

// abbreviations holds a unit's by their codes.
type abbreviations struct {
	numbered []abbreviation // compilers number them from 1
	others   map[uint64]*abbreviation
}

func (all *abbreviations) find(code uint64) *abbreviation {
	if code-1 < uint64(len(all.numbered)) {
		return &all.numbered[code-1]
	}
	return all.others[code]
}

func readAbbreviations(c *fileio.Cursor) *abbreviations {
	all := &abbreviations{others: map[uint64]*abbreviation{}}
	for code := c.ULEB(); code != 0; code = c.ULEB() {
		a := readAbbreviation(c)
		if code == uint64(len(all.numbered))+1 {
			all.numbered = append(all.numbered, a)
		} else {
			other := a
			all.others[code] = &other
		}
	}
	return all
}

func readAbbreviation(c *fileio.Cursor) (a abbreviation) {
	a.tag = dwarf.Tag(c.ULEB())
	a.children = c.U8() != 0
	for {
		next := attribute{dwarf.Attr(c.ULEB()), form(c.ULEB())}
		if next == (attribute{}) {
			return a
		}
		if next.form == formImplicitConst {
			skipLEB(c)
		}
		a.isDeclaration = a.isDeclaration || next.name == dwarf.AttrDeclaration
		a.isCopy = a.isCopy || next.name == dwarf.AttrAbstractOrigin
		a.attributes = append(a.attributes, next)
	}
}

// A sketch is what skimming learns of an entry.
type sketch struct {
	*abbreviation
	offset dwarf.Offset
	origin dwarf.Offset // the abstract one, or 0 if there is none in this file
}

// skim visits a unit's subprograms and inlined subroutines, in order.
func (info *Info) skim(u *unit, visit func(sketch)) error {
	table := fileio.NewCursor(info.path, "section .debug_abbrev", info.abbreviations)
	table.Seek(u.abbreviations)
	shapes := readAbbreviations(table)
	if table.Err() != nil {
		return table.Err()
	}
	c := fileio.NewCursor(info.path, "section .debug_info", info.entries[:min(u.end, uint64(len(info.entries)))])
	c.Seek(uint64(u.entry.Offset))
	for depth := 0; ; {
		s := u.readSketch(c, shapes)
		switch {
		case c.Err() != nil:
			return c.Err()
		case s.abbreviation == nil:
			depth--
		case s.tag == dwarf.TagSubprogram || s.tag == dwarf.TagInlinedSubroutine:
			visit(s)
		}
		if s.abbreviation != nil && s.children {
			depth++
		}
		if depth <= 0 || c.Left() == 0 { // some compilers leave out the entries that end the last lists
			return nil
		}
	}
}

// readSketch reads the next entry. One that ends a list of children has no abbreviation.
func (h *unitHeader) readSketch(c *fileio.Cursor, shapes *abbreviations) sketch {
	s := sketch{offset: dwarf.Offset(c.Offset())}
	code := c.ULEB()
	if code == 0 {
		return s
	}
	s.abbreviation = shapes.find(code)
	if s.abbreviation == nil {
		c.Fail("found abbreviation %d, want one that the unit defines", code)
		return s
	}
	for _, a := range s.attributes {
		if a.form == formIndirect {
			a.form = form(c.ULEB())
		}
		if a.name == dwarf.AttrAbstractOrigin {
			s.origin = h.readReference(c, a.form)
		} else {
			h.skipValue(c, a.form)
		}
	}
	return s
}
