// Package pdb reads from a Windows program's debug file which compilers built it, and which
// of its functions had a profile. The standard library has no reader for the format.
//
// A PDB is a small file system, whose files are called streams and lie in blocks. Stream 1 holds
// the GUID. Stream 3 lists the object files, each with a stream of CodeView records. LLVM
// describes all of it in "The PDB File Format".
package pdb

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/pgogate/pgogate/internal/fileio"
)

// A File is what a PDB says of its program.
type File struct {
	// ID is the GUID and the age, which the program holds too.
	ID []byte
	// Objects holds those that were compiled with debug information.
	Objects []Object
}

// An Object is one that was linked in.
type Object struct {
	Producer string // as in "clang version 22.1.8"
	// Profiled is how many of its Functions the compiler had counts for.
	Functions, Profiled int
	Bytes               uint64 // of its functions
}

var le = binary.LittleEndian

// Read reads a file whose kind is [fileio.PDB].
func Read(path string, data []byte) (*File, error) {
	const (
		infoStream, guidAt, guidSize = 1, 12, 16
		listStream, ageAt, listAt    = 3, 8, 64
		listSizeAt                   = 24
	)
	streams, err := readDirectory(path, data)
	if err != nil {
		return nil, err
	}
	info := fileio.NewCursor(path, "stream 1", streams.read(infoStream))
	info.Seek(guidAt)
	file := &File{ID: bytes.Clone(info.Bytes(guidSize))}
	if err := info.Err(); err != nil {
		return nil, err
	}

	list := fileio.NewCursor(path, "stream 3", streams.read(listStream))
	list.Seek(ageAt)
	file.ID = append(file.ID, list.Bytes(4)...)
	list.Seek(listSizeAt)
	end := listAt + uint64(list.U32())
	read := map[int]bool{}
	for list.Seek(listAt); list.Offset() < end && list.Err() == nil; {
		list.Bytes(34) // its first section, and flags
		stream, size := int(list.U16()), list.U32()
		list.Bytes(24) // the sizes of its line tables, and more
		list.CString() // its name
		list.CString() // and that of its library
		list.Bytes(-list.Offset() & 3)
		if read[stream] {
			continue // a damaged file could name one large stream again and again
		}
		read[stream] = true
		records := streams.read(stream)
		if o := readObject(records[:min(uint64(size), uint64(len(records)))]); o.Functions > 0 {
			file.Objects = append(file.Objects, o)
		}
	}
	return file, list.Err()
}

// readObject reads records, each of which starts with its length and its kind.
func readObject(records []byte) (o Object) {
	const (
		signatureSize                 = 4
		compile3, producerAt          = 0x113c, 22
		frameProc, flagsAt            = 0x1012, 22
		localProc, globalProc, sizeAt = 0x110f, 0x1110, 12
		// LLVM sets these two flags, "profile-guided" and "valid counts", on a function with an entry count.
		profiled = 3 << 18
	)
	for rest := records[min(signatureSize, len(records)):]; len(rest) >= 4; {
		end := 2 + int(le.Uint16(rest))
		if end < 4 || end > len(rest) {
			break
		}
		switch kind, body := le.Uint16(rest[2:]), rest[4:end]; {
		case kind == compile3 && len(body) > producerAt:
			producer, _, _ := bytes.Cut(body[producerAt:], []byte{0})
			o.Producer = string(producer)
		case (kind == localProc || kind == globalProc) && len(body) >= sizeAt+4:
			o.Bytes += uint64(le.Uint32(body[sizeAt:]))
		case kind == frameProc && len(body) >= flagsAt+4:
			o.Functions++
			if le.Uint32(body[flagsAt:])&profiled == profiled {
				o.Profiled++
			}
		}
		rest = rest[end:]
	}
	return o
}

// A directory says where the streams lie.
type directory struct {
	data      []byte
	blockSize uint64
	sizes     []uint64
	blocks    [][]byte // for each stream, the numbers of its blocks
}

func readDirectory(path string, data []byte) (*directory, error) {
	const blockSizeAt, sizeAt, mapAt = 32, 44, 52
	header := fileio.NewCursor(path, "", data)
	header.Seek(blockSizeAt)
	d := &directory{data: data, blockSize: uint64(header.U32())}
	if d.blockSize < 512 || d.blockSize > 1<<15 {
		header.Fail("found blocks of %d bytes, want 512 to 32768", d.blockSize)
		return nil, header.Err()
	}
	header.Seek(sizeAt)
	size := uint64(header.U32())
	header.Seek(mapAt)
	header.Seek(uint64(header.U32()) * d.blockSize)
	blocks := header.Bytes(4 * d.blocksIn(size))
	if err := header.Err(); err != nil {
		return nil, err
	}

	c := fileio.NewCursor(path, "the directory of streams", d.join(blocks, size))
	var total uint64
	for range c.Count(uint64(c.U32()), 4) {
		const absent = 1<<32 - 1
		size := uint64(c.U32()) % absent
		d.sizes = append(d.sizes, size)
		total += size
	}
	if total > uint64(len(data)) {
		c.Fail("found streams of %d bytes in a file of %d", total, len(data))
	}
	for _, size := range d.sizes {
		d.blocks = append(d.blocks, c.Bytes(4*d.blocksIn(size)))
	}
	return d, c.Err()
}

func (d *directory) blocksIn(size uint64) uint64 { return (size + d.blockSize - 1) / d.blockSize }

// read returns a stream. One that does not exist is empty.
func (d *directory) read(stream int) []byte {
	if stream >= len(d.sizes) {
		return nil
	}
	return d.join(d.blocks[stream], d.sizes[stream])
}

// join returns the content of some blocks. It ends early at one that the file does not hold.
func (d *directory) join(blocks []byte, size uint64) (content []byte) {
	for number := range slices.Chunk(blocks, 4) {
		start := uint64(le.Uint32(number)) * d.blockSize
		if start+d.blockSize > uint64(len(d.data)) || len(content) >= len(d.data) {
			break
		}
		content = append(content, d.data[start:start+d.blockSize]...)
	}
	return content[:min(size, uint64(len(content)))]
}
