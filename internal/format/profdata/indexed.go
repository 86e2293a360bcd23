package profdata

import (
	"encoding/binary"

	"github.com/pgogate/pgogate/internal/counts"
	"github.com/pgogate/pgogate/internal/fileio"
)

// readIndexed reads what `llvm-profdata merge` writes: a header that points to a
// hash table, whose buckets hold names, each with its records. The summary in the
// header is not read; LLVM too computes it afresh.
func (r *reader) readIndexed(c *fileio.Cursor) {
	c.U64() // the magic
	var version uint32
	*r.Header, version, _ = readVersion(c, "indexed", 4, 14)
	c.Bytes(16) // an unused word, and the kind of hash
	table := c.U64()
	end := c.Offset()

	c.Seek(table)
	size := c.U64()
	want := c.U64()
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

// readIndexedName reads the hash and size of a name, the size of its records, the name and the records.
func (r *reader) readIndexedName(c *fileio.Cursor, version uint32) {
	head := c.Bytes(24)
	if head == nil {
		return
	}
	r.record.Name = c.Bytes(binary.LittleEndian.Uint64(head[8:]))
	for data := c.Bytes(binary.LittleEndian.Uint64(head[16:])); len(data) > 0; {
		var ok bool
		data, ok = cutRecord(data, version, &r.record)
		if !ok {
			c.Fail("the counters of %s, before this, do not fit its record", fileio.Quote(r.record.Name))
			return
		}
		r.visit(&r.record)
	}
}

// cutRecord decodes a hash and counters, and passes over the bitmaps and the value
// profiles. It works on the slice because a cursor would take twice as long.
func cutRecord(data []byte, version uint32, rec *counts.Record) (rest []byte, ok bool) {
	const (
		firstWithBitmap = 11 // which takes a word for each byte
		firstWithPacked = 14 // two bitmaps, of conditions and of uniform blocks on a GPU
	)
	if len(data) < 8 {
		return nil, false
	}
	counters, rest := cutWords(data[8:])
	switch {
	case version >= firstWithPacked:
		rest = skipPadded(skipPadded(rest))
	case version >= firstWithBitmap:
		_, rest = cutWords(rest)
	}
	if len(counters) == 0 || len(rest) < 8 {
		return nil, false
	}
	values := uint64(binary.LittleEndian.Uint32(rest))
	if values < 8 || values > uint64(len(rest)) {
		return nil, false
	}
	rec.Hash = binary.LittleEndian.Uint64(data)
	rec.Counts = decodeCounts(rec.Counts, counters)
	return rest[values:], true
}

// cutWords splits off a count and that many 64-bit words. Nothing is left if they do not fit.
func cutWords(data []byte) (words, rest []byte) {
	if len(data) < 8 || binary.LittleEndian.Uint64(data) >= uint64(len(data)/8) {
		return nil, nil
	}
	end := 8 + 8*binary.LittleEndian.Uint64(data)
	return data[8:end], data[end:]
}

// skipPadded passes over a count and that many bytes, padded to a whole word. Nothing is left if they do not fit.
func skipPadded(data []byte) []byte {
	if len(data) < 8 {
		return nil
	}
	size := min(binary.LittleEndian.Uint64(data), uint64(len(data)))
	end := 8 + size + -size%8
	return data[min(end, uint64(len(data))):]
}
