package profdata

import (
	"bytes"
	"encoding/binary"
	"io"
	"slices"

	"github.com/klauspost/compress/zlib"

	"github.com/pgogate/pgogate/internal/counts"
	"github.com/pgogate/pgogate/internal/fileio"
)

// Flags in the version word of indexed and raw profiles.
const (
	flagLoopEntries      = 1 << 55
	flagIR               = 1 << 56
	flagEntryFirst       = 1 << 58
	flagNamesInBinary    = 1 << 59
	flagOneByteCounters  = 1 << 60
	flagTimestampCounter = 1 << 63
)

// valueKinds counts what LLVM profiles by value: call targets, sizes and vtables.
const valueKinds = 3

// readVersion reads the version word of a format whose versions run from oldest to newest.
func readVersion(c *fileio.Cursor, format string, oldest, newest uint32) (h counts.Header, version uint32, flags uint64) {
	flags = c.U64()
	version = uint32(flags)
	if version < oldest || version > newest {
		c.Fail("found version %d of the %s format, want %d to %d", version, format, oldest, newest).Hint(mergeIt)
	}
	h = counts.Header{Level: counts.FrontEnd, EntryFirst: flags&flagEntryFirst != 0, LoopEntries: flags&flagLoopEntries != 0}
	h.CoverageOnly = flags&flagOneByteCounters != 0
	if flags&flagIR != 0 {
		h.Level = counts.IR
	}
	return h, version, flags
}

// array returns the next n items of size bytes each.
func array(c *fileio.Cursor, n uint64, size int) []byte {
	return c.Bytes(uint64(c.Count(n, size) * size))
}

// decodeCounts replaces the content of values with the 64-bit numbers in data.
func decodeCounts(values []uint64, data []byte) []uint64 {
	values = slices.Grow(values[:0], len(data)/8)[:len(data)/8]
	for i := range values {
		values[i] = binary.LittleEndian.Uint64(data[8*i:])
	}
	return values
}

// skipValues passes over a function's value profiles, which start with their size.
func skipValues(c *fileio.Cursor) {
	size := uint64(c.U32())
	if size < 8 || size%8 != 0 {
		c.Fail("found value profiles of %d bytes, want a positive multiple of 8", size)
	}
	c.Bytes(size - 4)
}

// An inflater expands the compressed parts of one file, within one allowance for all.
type inflater struct{ allowance uint64 }

func newInflater(c *fileio.Cursor) *inflater { return &inflater{fileio.MaxExpansion(uint64(c.Left()))} }

// next expands the next packed bytes, which must yield size bytes.
func (z *inflater) next(c *fileio.Cursor, size, packed uint64) []byte {
	if size > z.allowance {
		c.Fail("found %d bytes that claim to expand to %d, which no real profile does", packed, size)
		return nil
	}
	z.allowance -= size
	var plain []byte
	r, err := zlib.NewReader(bytes.NewReader(c.Bytes(packed)))
	if err == nil {
		plain, err = io.ReadAll(io.LimitReader(r, int64(size)+1))
	}
	if err != nil {
		c.Fail("cannot expand the compressed data before this (%v)", err)
	} else if uint64(len(plain)) != size {
		c.Fail("the compressed data before this does not expand to its stated %d bytes", size)
	}
	return plain
}
