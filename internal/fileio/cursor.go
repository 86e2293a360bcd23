package fileio

import (
	"bytes"
	"encoding/binary"
	"fmt"
)

// A Cursor reads little-endian binary data. It keeps the first error, after which
// every read yields zero and nothing is left, so a caller checks once per record.
type Cursor struct {
	path, part string
	data       []byte
	pos        int
	err        *Error
}

// NewCursor returns a cursor over data, which is the named part of the file at
// path, such as "section .eh_frame". The part is empty for a whole file.
func NewCursor(path, part string, data []byte) *Cursor {
	return &Cursor{path: path, part: part, data: data}
}

// Offset returns the position of the next read.
func (c *Cursor) Offset() uint64 { return uint64(c.pos) }

// Left returns the number of unread bytes.
func (c *Cursor) Left() int { return len(c.data) - c.pos }

// Seek moves to an offset from the start of the data.
func (c *Cursor) Seek(offset uint64) {
	if offset > uint64(len(c.data)) {
		c.Fail("found a reference to offset %#x, want at most %#x", offset, len(c.data))
	} else if c.err == nil {
		c.pos = int(offset)
	}
}

// Fail records an error at the current offset, unless there is one already. The
// result is for replacing the remedy with [Error.Hint].
func (c *Cursor) Fail(format string, args ...any) *Error {
	where := fmt.Sprintf("offset %#x", c.pos)
	if c.part != "" {
		where = c.part + ", " + where
	}
	e := Errorf(c.path, "%s: %s", where, fmt.Sprintf(format, args...)).
		Hint("the file is cut off or corrupt: write it again")
	if c.err == nil {
		c.err = e
		c.pos = len(c.data)
	}
	return e
}

// Err returns the first error.
func (c *Cursor) Err() error {
	if c.err == nil {
		return nil
	}
	return c.err
}

// Bytes returns the next n bytes without copying them, or nil if there are fewer.
func (c *Cursor) Bytes(n uint64) []byte {
	if n > uint64(c.Left()) {
		c.short(n)
		return nil
	}
	c.pos += int(n)
	return c.data[c.pos-int(n) : c.pos]
}

func (c *Cursor) short(want uint64) {
	if c.err == nil {
		c.Fail("found %d more bytes, want %d", c.Left(), want)
	}
}

// Count checks that n items of at least size bytes each can follow, and returns
// n, or 0 if they cannot. It keeps a corrupt count from sizing a loop or a slice.
func (c *Cursor) Count(n uint64, size int) int {
	if n > uint64(c.Left()/size) {
		c.Fail("found a count of %d with %d bytes left, want at most %d", n, c.Left(), c.Left()/size)
		return 0
	}
	return int(n)
}

var zeros [8]byte

func (c *Cursor) fixed(n uint64) []byte {
	if b := c.Bytes(n); b != nil {
		return b
	}
	return zeros[:]
}

// U8 reads a byte.
func (c *Cursor) U8() uint8 { return c.fixed(1)[0] }

// U16 reads a 16-bit number.
func (c *Cursor) U16() uint16 { return binary.LittleEndian.Uint16(c.fixed(2)) }

// U32 reads a 32-bit number.
func (c *Cursor) U32() uint32 { return binary.LittleEndian.Uint32(c.fixed(4)) }

// U64 reads a 64-bit number.
func (c *Cursor) U64() uint64 { return binary.LittleEndian.Uint64(c.fixed(8)) }

// Word reads a number of 8 bytes if size is 8, and otherwise of 4.
func (c *Cursor) Word(size int) uint64 {
	if size == 8 {
		return c.U64()
	}
	return uint64(c.U32())
}

// ULEB reads an unsigned LEB128 number.
func (c *Cursor) ULEB() uint64 {
	if c.pos < len(c.data) && c.data[c.pos] < 0x80 { // most have one byte
		c.pos++
		return uint64(c.data[c.pos-1])
	}
	n, size := binary.Uvarint(c.data[c.pos:])
	switch {
	case size == 0:
		c.short(uint64(c.Left()) + 1)
	case size < 0:
		c.Fail("found a LEB128 number of more than 64 bits")
	default:
		c.pos += size
	}
	return n
}

// SLEB reads a signed LEB128 number.
func (c *Cursor) SLEB() int64 {
	start := c.pos
	n := c.ULEB()
	unused := max(0, 64-7*(c.pos-start))
	return int64(n<<unused) >> unused
}

// CString reads up to a NUL byte, and returns what precedes it.
func (c *Cursor) CString() []byte {
	n := bytes.IndexByte(c.data[c.pos:], 0)
	if n < 0 {
		c.Fail("found a string without an end")
		return nil
	}
	return c.Bytes(uint64(n) + 1)[:n]
}

// Within calls read with a cursor over data, a named part of c's file that was
// cut out or decompressed. An error there becomes c's. After an error it does nothing.
func (c *Cursor) Within(part string, data []byte, read func(*Cursor)) {
	if c.err != nil {
		return
	}
	inner := NewCursor(c.path, part, data)
	read(inner)
	if inner.err != nil {
		c.err = inner.err
		c.pos = len(c.data)
	}
}
