// Package bat reads BOLT's address translation: the table that `llvm-bolt --enable-bat` leaves
// in its output, by which a profile of that output is mapped back to the input.
//
// The table is a note that lists the rewritten functions, and then their split-off parts.
// Numbers are LEB128, and hashes take 8 bytes:
//
//	list        COUNT, then so many of:
//	function    ADDRESS HASH BLOCKS ENTRY-POINTS marks, then an offset for each entry point
//	part        ADDRESS FUNCTION-INDEX SKEW marks
//	marks       COUNT UNMOVED, a bit for each unmoved mark that is a branch, then so many of:
//	mark        ADDRESS [INPUT] [HASH BLOCK-INDEX]
//
// Each address counts from the one before it, whatever that belongs to, and so do a list's indexes
// and a function's inputs. INPUT is twice the offset in the input, plus 1 for a branch. The unmoved
// marks come first and have none: theirs is the offset in the output, plus the skew. Only a block has a hash.
package bat

import (
	"errors"
	"iter"
	"sort"

	"github.com/pgogate/pgogate/internal/binary/elfbin"
	"github.com/pgogate/pgogate/internal/fileio"
)

// Section is the name of the note.
const Section = ".note.bolt_bat"

// A Table holds the rewritten functions and their parts, by address in the output.
type Table map[uint64]*Translation

// A Translation maps a function of the output, or a part of one, to the input.
type Translation struct {
	// Parent is the address of the function that a part was split from, and otherwise its own.
	Parent uint64
	marks  []mark // by output offset
}

// A mark is the start of a block, or a branch.
type mark struct {
	output, input uint32
	isBranch      bool
}

// Read returns a binary's table, which is nil if it has none.
func Read(binary *elfbin.File) (Table, error) {
	section := binary.Section(Section)
	if section == nil {
		return nil, nil
	}
	c, err := binary.Cursor(section)
	if err != nil {
		return nil, err
	}
	table := parse(c)
	if fault, ok := errors.AsType[*fileio.Error](c.Err()); ok {
		return nil, fault.Hint("the table is damaged, or in the layout of another BOLT than 22: use the perf2bolt of that version")
	}
	return table, nil
}

const hashSize = 8

type parser struct {
	*fileio.Cursor
	table Table
	addr  uint64 // the latest
}

func parse(c *fileio.Cursor) Table {
	nameSize := uint64(c.U32())
	size := uint64(c.U32())
	c.U32() // the note's type
	c.Bytes(nameSize + -nameSize%4)
	end := c.Offset() + size

	p := parser{Cursor: c, table: Table{}}
	functions := make([]uint64, c.Count(c.ULEB(), hashSize))
	for i := range functions {
		functions[i] = p.nextAddress()
		c.Bytes(hashSize)
		c.ULEB() // the number of blocks
		entryPoints := c.Count(c.ULEB(), 1)
		p.readMarks(functions[i], 0)
		for range entryPoints {
			c.ULEB()
		}
	}
	var parent uint64
	for range c.Count(c.ULEB(), 1) {
		p.nextAddress()
		parent += c.ULEB()
		if parent >= uint64(len(functions)) {
			c.Fail("found a part of function %d, of %d", parent, len(functions))
			return nil
		}
		p.readMarks(functions[parent], c.ULEB())
	}
	if c.Offset() != end {
		c.Fail("the table ends, want it to end at offset %#x", end)
	}
	return p.table
}

func (p *parser) nextAddress() uint64 {
	p.addr += p.ULEB()
	return p.addr
}

// readMarks reads the function or the part at the latest address.
func (p *parser) readMarks(parent, skew uint64) {
	start := p.addr
	f := &Translation{Parent: parent, marks: make([]mark, p.Count(p.ULEB(), 1))}
	unmoved := p.Count(p.ULEB(), 1)
	branches := p.Bytes(uint64(unmoved+7) / 8)
	var code uint64
	for i := 0; i < len(f.marks) && p.Err() == nil; i++ {
		output := p.nextAddress() - start
		if i < unmoved {
			code = (output+skew)<<1 | uint64(branches[i/8]>>(i%8)&1)
		} else {
			code += uint64(p.SLEB())
		}
		f.marks[i] = mark{uint32(output), uint32(code) >> 1, code&1 != 0}
		if !f.marks[i].isBranch {
			p.Bytes(hashSize)
			p.ULEB() // the block's index
		}
	}
	p.table[start] = f
}

// at returns the index of the last mark at or before an offset, or -1.
func (f *Translation) at(off uint64) int {
	return sort.Search(len(f.marks), func(i int) bool { return uint64(f.marks[i].output) > off }) - 1
}

// Source translates the offset of a branch. One that BOLT added stands for the mark before it.
func (f *Translation) Source(off uint64) uint64 {
	i := f.at(off)
	if i < 0 {
		return off
	}
	return uint64(f.marks[i].input)
}

// Target translates any other offset, which keeps its distance from the mark before it.
func (f *Translation) Target(off uint64) uint64 {
	i := f.at(off)
	if i < 0 {
		return off
	}
	return uint64(f.marks[i].input) + off - uint64(f.marks[i].output)
}

// FallThroughs yields the input's offsets of each block that a straight run passes out of, and of the next.
func (f *Translation) FallThroughs(start, end uint64) iter.Seq2[uint64, uint64] {
	return func(yield func(uint64, uint64) bool) {
		block := f.at(start)
		for block >= 0 && f.marks[block].isBranch {
			block--
		}
		if block < 0 || start >= end {
			return
		}
		last := f.at(end)
		for next := block + 1; next <= last; next++ {
			if f.marks[next].isBranch {
				continue
			}
			if !yield(uint64(f.marks[block].input), uint64(f.marks[next].input)) {
				return
			}
			block = next
		}
	}
}
