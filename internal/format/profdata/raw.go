package profdata

import (
	"bytes"
	"crypto/md5"
	"encoding/binary"
	"math"
	"slices"

	"github.com/pgogate/pgogate/internal/counts"
	"github.com/pgogate/pgogate/internal/fileio"
)

// readRaw reads what an instrumented program writes: a copy of its tables and
// counters, and another for each instrumented library that shares the file.
func (r *reader) readRaw(c *fileio.Cursor) {
	z := newInflater(c)
	for first := true; c.Left() > 0; first = false {
		start := c.Offset()
		if c.U8() == 0 {
			continue // padding
		}
		c.Seek(start)
		p := readRawProfile(c, z)
		if !first && p.Header != *r.Header {
			c.Fail("found %s after %s with other settings", p.Level, r.Level).Hint("give each build its own LLVM_PROFILE_FILE")
		}
		*r.Header = p.Header
		for i := 0; i < len(p.records)/p.recordSize && c.Err() == nil; i++ {
			p.decode(c, i, &r.record)
			if c.Err() == nil {
				r.visit(&r.record)
			}
		}
	}
}

// A rawProfile is one module's part of a raw file, up to its value profiles.
type rawProfile struct {
	counts.Header
	flags      uint64
	pointer    int // the size of one
	pointers   int // in a record
	recordSize int
	kinds      int // of value; a record has a number of sites for each
	records    []byte
	counters   []byte
	// counterDelta is the distance in memory from the first record to the first counter.
	counterDelta uint64
	names        map[uint64][]byte // by hash
	// budget is how many more bytes of counters the records may refer to. A few
	// share theirs, but if all did, a small file would take very long.
	budget int
}

func readRawProfile(c *fileio.Cursor, z *inflater) *rawProfile {
	p := &rawProfile{pointer: 8, pointers: 4, recordSize: 64, kinds: 2}
	switch magic := c.Bytes(8); string(magic) {
	case raw64Magic:
	case raw32Magic:
		p.pointer = 4
		p.recordSize = 48
	default:
		c.Fail("found %s after a raw profile, want the end or another profile", fileio.Quote(magic)).
			Hint("processes may have overwritten each other's output: put %%p or %%m in LLVM_PROFILE_FILE")
	}
	var version uint32
	p.Header, version, p.flags = readVersion(c, "raw", 9, 11)
	if p.flags&flagNamesInBinary != 0 {
		c.Fail("found counters whose functions are described only in the binary").Hint(correlateIt)
	}
	buildIDs := c.U64()
	records := c.U64()
	beforeCounters := c.U64()
	counters := c.U64()
	afterCounters := c.U64()
	bitmap := c.U64()
	afterBitmap := c.U64()
	var uniform, afterUniform uint64 // a GPU's second set of counters
	if version >= 11 {
		p.pointers++
		p.recordSize += 8
		uniform = c.U64()
		afterUniform = c.U64()
		c.U64() // where they were in memory
	}
	names := c.U64()
	p.counterDelta = c.U64()
	c.Bytes(16) // where the bitmap and the names were in memory
	var vtables, vtableNames uint64
	if version >= 10 {
		p.kinds = valueKinds
		vtables = c.U64()
		vtableNames = c.U64()
	}
	c.U64() // the last kind of value
	if records == 0 && counters > 0 {
		c.Fail("found %d counters and no functions", counters).Hint(correlateIt)
	}

	c.Bytes(buildIDs)
	p.records = array(c, records, p.recordSize)
	c.Bytes(beforeCounters)
	p.counters = array(c, counters, p.counterSize())
	p.budget = 16 * (len(p.counters) + len(p.records))
	c.Bytes(afterCounters)
	c.Bytes(bitmap)
	c.Bytes(afterBitmap)
	array(c, uniform, 8)
	c.Bytes(afterUniform)
	p.names = readRawNames(c, z, names, len(p.records)/p.recordSize)
	c.Bytes(-names % 8)
	array(c, vtables, 8+2*p.pointer) // a name's hash, an address and a size
	c.Bytes(vtableNames)
	c.Bytes(-vtableNames % 8)
	return p
}

const correlateIt = "index it first, with `llvm-profdata merge --debug-info=BINARY` or `--binary-file=BINARY`"

func (p *rawProfile) counterSize() int {
	if p.flags&flagOneByteCounters != 0 {
		return 1
	}
	return 8
}

// readRawNames reads size bytes of lists of names, a list for each object file.
func readRawNames(c *fileio.Cursor, z *inflater, size uint64, expected int) map[uint64][]byte {
	names := make(map[uint64][]byte, expected)
	for end := c.Offset() + uint64(c.Count(size, 1)); c.Offset() < end && c.Err() == nil; {
		plain := c.ULEB()
		if plain == 0 {
			continue // padding
		}
		var list []byte
		if packed := c.ULEB(); packed > 0 {
			list = z.next(c, plain, packed)
		} else {
			list = c.Bytes(plain)
		}
		for name := range bytes.SplitSeq(list, []byte{1}) {
			sum := md5.Sum(name)
			names[binary.LittleEndian.Uint64(sum[:])] = name
		}
	}
	return names
}

// decode fills in rec from record i, and moves c past the record's value profiles.
// A record is the hashes of the name and the control flow, some pointers, the
// number of counters, and the number of sites for each kind of value.
func (p *rawProfile) decode(c *fileio.Cursor, i int, rec *counts.Record) {
	le := binary.LittleEndian
	record := p.records[i*p.recordSize:]
	sizes := record[16+p.pointers*p.pointer:]
	var known bool
	rec.Name, known = p.names[le.Uint64(record)]
	if !known {
		c.Fail("function %d has no name in the list of names", i+1)
	}
	rec.Hash = le.Uint64(record[8:])

	// The first pointer is the distance from the record to its counters.
	start := le.Uint64(record[16:]) + uint64(i*p.recordSize) - p.counterDelta
	if p.pointer == 4 {
		start &= math.MaxUint32
	}
	size := uint64(le.Uint32(sizes)) * uint64(p.counterSize())
	if p.flags&flagTimestampCounter != 0 && size > 8 {
		start += 8
		size -= 8
	}
	have := uint64(len(p.counters))
	p.budget -= int(size)
	if size == 0 || start > have || size > have-start || p.budget < 0 {
		c.Fail("function %s claims %d bytes at offset %d of %d bytes of counters", fileio.Quote(rec.Name), size, start, have)
		return
	}
	rec.Counts = p.decodeCounts(rec.Counts, p.counters[start:start+size])

	if slices.Max(sizes[4:4+2*p.kinds]) > 0 {
		skipValues(c)
	}
}

func (p *rawProfile) decodeCounts(values []uint64, data []byte) []uint64 {
	if p.counterSize() == 8 {
		return decodeCounts(values, data)
	}
	values = values[:0]
	for _, b := range data { // a block clears its byte when it runs
		values = append(values, uint64(1-min(b, 1)))
	}
	return values
}
