// Package gcda reads the counts that a program built with GCC's -fprofile-generate writes,
// one file for each object, from GCC 9 on.
//
// A file is a series of little-endian 32-bit words:
//
//	"adcg" version stamp [checksum] {tag length data} 0
//
// The checksum came with GCC 12, from which lengths count bytes and not words. A file names
// no function. It has only checksums of names, which identity.go computes.
package gcda

import (
	"github.com/pgogate/pgogate/internal/fileio"
)

// A File holds the counts of one object.
type File struct {
	Path      string
	Major     int // the version of GCC that wrote it
	Functions []Function
}

// A Function holds the counts of one function.
type Function struct {
	// Ident is what the compiler looks the function up by: see [ExternalIdent] and [InternalIdent].
	Ident uint32
	// LineChecksum stands for its place in the source, and FlowChecksum for its control flow.
	LineChecksum, FlowChecksum uint32
	// Arcs counts the edges that lie off a spanning tree of its control flow. Functions
	// may share the slice, so it must not be changed.
	Arcs []uint64
}

const (
	tagFunction = 0x01000000
	tagArcs     = 0x01a10000

	oldestMajor    = 9
	firstWithBytes = 12
	functionSize   = 12
	counterSize    = 8
	// mostZeros bounds the counters that one file may leave out. They take no room in it, and
	// do in a profile. The largest real functions have some ten thousand.
	mostZeros = 1 << 22
)

// zeros stands for counters that are all zero, which a file gives only the number of.
var zeros [mostZeros]uint64

// Read reads a file.
func Read(f *fileio.File) (*File, error) {
	data, err := f.Bytes()
	if err != nil {
		return nil, err
	}
	c := fileio.NewCursor(f.Path, "", data)
	file := &File{Path: f.Path}
	c.U32() // the magic number
	file.Major = readVersion(c)
	c.U32() // a stamp, which changes with each compilation
	unit := int64(4)
	if file.Major >= firstWithBytes {
		c.U32()
		unit = 1
	}
	r := reader{Cursor: c, file: file}
	for tag := c.U32(); tag != 0; tag = c.U32() {
		r.record(tag, int64(int32(c.U32()))*unit)
	}
	if c.Left() > 0 {
		c.Fail("found %d bytes after the last record, want none", c.Left())
	}
	return file, c.Err()
}

// readVersion reads a word such as "B22*", for 12.2, and returns the major version.
func readVersion(c *fileio.Cursor) int {
	word := c.U32()
	tens, ones := int(word>>24)-'A', int(word>>16&0xff)-'0'
	if major := 10*tens + ones; tens >= 0 && tens < 26 && ones >= 0 && ones <= 9 && major >= oldestMajor {
		return major
	}
	text := []byte{byte(word >> 24), byte(word >> 16), byte(word >> 8), byte(word)}
	c.Fail("found the version %s, want that of GCC %d or later", fileio.Quote(text), oldestMajor).
		Hint("train with a newer GCC; AutoFDO's .gcov files and clang's --coverage are not read")
	return 0
}

// A reader adds records to a file.
type reader struct {
	*fileio.Cursor
	file    *File
	leftOut int64 // counters, so far
}

// record reads size bytes. A negative size stands for as many bytes of zeros.
func (r *reader) record(tag uint32, size int64) {
	funcs := r.file.Functions
	switch {
	case tag == tagFunction && size == 0: // an inline function, of which the linker kept another object's copy
	case tag == tagFunction && size != functionSize:
		r.Fail("found a function's record of %d bytes, want %d", size, functionSize)
	case tag == tagFunction:
		r.file.Functions = append(r.file.Functions, Function{Ident: r.U32(), LineChecksum: r.U32(), FlowChecksum: r.U32()})
	case tag == tagArcs && (len(funcs) == 0 || funcs[len(funcs)-1].Arcs != nil):
		r.Fail("found counters without a function before them")
	case tag == tagArcs:
		funcs[len(funcs)-1].Arcs = r.arcs(size)
	case size > 0:
		r.Bytes(uint64(size))
	}
}

func (r *reader) arcs(size int64) []uint64 {
	if size%counterSize != 0 {
		r.Fail("found counters of %d bytes, want a multiple of %d", size, counterSize)
		return nil
	}
	n := size / counterSize
	if n <= 0 {
		return r.zeroArcs(-n)
	}
	arcs := make([]uint64, r.Count(uint64(n), counterSize))
	for i := range arcs {
		arcs[i] = r.U64()
	}
	return arcs
}

func (r *reader) zeroArcs(n int64) []uint64 {
	r.leftOut += n
	if r.leftOut > mostZeros {
		r.Fail("found %d counters that are left out as zero, want at most %d in a file", r.leftOut, mostZeros).
			Hint("the file is corrupt: delete it, and train again")
		return nil
	}
	return zeros[:n:n]
}
