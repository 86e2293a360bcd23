package profdata

import (
	"encoding/binary"

	"github.com/pgogate/pgogate/internal/input"
)

// readIndexed reads what `llvm-profdata merge` writes: a header that points to a
// hash table, whose buckets hold names, each with its records. The summary in the
// header is not read; LLVM too computes it afresh.
func (r *reader) readIndexed(c *input.Cursor) {
	c.U64() // the magic
	var version uint32
	*r.Header, version, _ = readVersion(c, "indexed", 7, 13)
	c.Bytes(16) // an unused word, and the kind of hash
	table := c.U64()
	end := c.Offset()

	c.Seek(table)
	size, want := c.U64(), c.U64()
	var found uint64
	for buckets := array(c, size, 8); len(buckets) > 0 && c.Err() == nil; buckets = buckets[8:] {
		offset := binary.LittleEndian.Uint64(buckets)
		if offset == 0 {
			continue
		}
		// Buckets are written in order. Insisting on it keeps any from being read twice.
		if offset < end {
			c.Fail("found a bucket at offset %#x, want one after %#x", offset, end)
		}
		c.Seek(offset)
		for range c.U16() {
			r.readIndexedName(c, version)
			found++
		}
		end = c.Offset()
	}
	if found != want {
		c.Fail("found %d function names, want the %d that the table states", found, want)
	}
}

func (r *reader) readIndexedName(c *input.Cursor, version uint32) {
	const firstWithBitmap = 11
	rec := &r.record
	c.U64() // the name's hash
	nameSize, size := c.U64(), c.U64()
	rec.Name = c.Bytes(nameSize)
	end := c.Offset() + uint64(c.Count(size, 1))
	for c.Offset() < end {
		rec.Hash = c.U64()
		rec.Counts = decodeCounts(rec.Counts, array(c, c.U64(), 8))
		if version >= firstWithBitmap {
			array(c, c.U64(), 8)
		}
		skipValues(c)
		if len(rec.Counts) == 0 || c.Offset() > end {
			c.Fail("the counters of %s do not fit its record", input.Quote(rec.Name))
		}
		if c.Err() != nil {
			return
		}
		r.visit(rec)
	}
}
