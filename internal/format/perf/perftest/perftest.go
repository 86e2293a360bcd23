// Package perftest writes perf.data for tests, which then need neither perf nor its hardware.
package perftest

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"slices"

	"github.com/klauspost/compress/zstd"

	"github.com/pgogate/pgogate/internal/binary/elfbin"
	"github.com/pgogate/pgogate/internal/branch"
)

// Values of an event's sample_type, and of its branch_sample_type.
const (
	Plain  = 1<<16 | 1<<0 | 1<<1 | 1<<2 // an id, an ip, a process and a time
	Stacks = Plain | 1<<11

	AnyBranch = 1 << 3
)

// Library is an address in another file, and Kernel one in the kernel.
const (
	Library = 0x7f3a00000000
	Kernel  = 0xffffffff81000000
)

// An Event is an attr. Its id is its index plus 1.
type Event struct {
	SampleType, ReadFormat, BranchType uint64
}

// A Recording collects records. Each gets the Time, which then advances.
type Recording struct {
	Events       []Event
	Architecture string
	Time         uint64
	Records      [][]byte
	// Directory marks the recording as the head of a directory.
	Directory bool

	buildIDs [][]byte
}

// New returns an empty recording of one event, which has branch stacks.
func New() *Recording {
	return &Recording{Events: []Event{{SampleType: Stacks, BranchType: AnyBranch}}, Time: 1}
}

// Words encodes 64-bit numbers.
func Words(words ...uint64) []byte {
	var data []byte
	for _, w := range words {
		data = binary.LittleEndian.AppendUint64(data, w)
	}
	return data
}

// Record encodes a record.
func Record(kind, misc uint64, parts ...[]byte) []byte {
	body := slices.Concat(parts...)
	return append(Words(kind|misc<<32|uint64(8+len(body))<<48), body...)
}

func padded(text string) []byte { return append([]byte(text), make([]byte, 8-len(text)%8)...) }

func pair(low, high uint64) uint64 { return low | high<<32 }

func (r *Recording) tick() uint64 {
	r.Time++
	return r.Time - 1
}

// Add adds a record that has no time.
func (r *Recording) Add(kind, misc uint64, parts ...[]byte) {
	r.Records = append(r.Records, Record(kind, misc, parts...))
}

// addTimed adds a record that ends with a process, a time and an event's id.
func (r *Recording) addTimed(kind, misc, pid uint64, parts ...[]byte) {
	r.Add(kind, misc, append(parts, Words(pair(pid, pid), r.tick(), 1))...)
}

// Map adds a mapping of code. With a build-id, the record states it.
func (r *Recording) Map(pid, start, size, offset uint64, path string, buildID []byte) {
	const readAndExecute = 5
	identity := make([]byte, 24)
	misc := uint64(2)
	if buildID != nil {
		misc |= 0x4000
		identity[0] = byte(len(buildID))
		copy(identity[4:], buildID)
	}
	r.addTimed(10, misc, pid, Words(pair(pid, pid), start, size, offset), identity, Words(pair(readAndExecute, 2)), padded(path))
}

// Load maps a binary's code as the kernel does, in whole pages and moved by base.
func (r *Recording) Load(pid uint64, file *elfbin.File, path string, base uint64) {
	const page = 4096
	for _, s := range file.Segments {
		if skip := s.Off % page; s.Flags&elf.PF_X != 0 {
			r.Map(pid, base+s.Vaddr-skip, (skip+s.Filesz+page-1)/page*page, s.Off-skip, path, nil)
		}
	}
}

// BuildID adds a file to the table of build-ids.
func (r *Recording) BuildID(path string, id []byte) {
	entry := make([]byte, 28)
	copy(entry[4:], id)
	entry[24] = byte(len(id))
	r.buildIDs = append(r.buildIDs, slices.Concat(entry, padded(path), make([]byte, 4)))
}

// Exec adds the start of another program in a process.
func (r *Recording) Exec(pid uint64) {
	r.addTimed(3, 0x2000, pid, Words(pair(pid, pid)), padded("app"))
}

// Fork adds the start of a child process.
func (r *Recording) Fork(pid, parent uint64) {
	r.addTimed(7, 0, pid, Words(pair(pid, parent), pair(pid, parent), r.Time))
}

// Lose adds the kernel's notice of lost records.
func (r *Recording) Lose(count uint64) { r.addTimed(2, 0, 1, Words(1, count)) }

// EndRound says that perf has emptied all of its buffers once.
func (r *Recording) EndRound() { r.Add(68, 0) }

// Sample adds a sample of an event, whose fields after the time are given.
func (r *Recording) Sample(event int, pid, ip uint64, fields ...uint64) {
	r.Add(9, 2, Words(uint64(event+1), ip, pair(pid, pid), r.tick()), Words(fields...))
}

// Stack adds a sample of the first event, with pairs of source and target, newest first.
func (r *Recording) Stack(pid uint64, addrs ...uint64) {
	const predicted = 2
	fields := []uint64{uint64(len(addrs) / 2)}
	for entry := range slices.Chunk(addrs, 2) {
		fields = append(fields, entry[0], entry[1], predicted)
	}
	ip := uint64(Library)
	if len(addrs) > 0 {
		ip = addrs[1]
	}
	r.Sample(0, pid, ip, fields...)
}

// Window adds a stack of records, oldest first, of a binary that was loaded with that base.
func (r *Recording) Window(pid, base uint64, window []branch.Record) {
	var addrs []uint64
	for _, t := range slices.Backward(window) {
		from, to := base+t.From, base+t.To
		if t.Foreign&branch.From != 0 {
			from = Library
		}
		if t.Foreign&branch.To != 0 {
			to = Library
		}
		addrs = append(addrs, from, to)
	}
	r.Stack(pid, addrs...)
}

// Compress packs the records so far into one open zstd frame, cut into pieces of a size.
// The kind of the pieces is 81 or 83.
func (r *Recording) Compress(kind uint64, size int) {
	var packed bytes.Buffer
	w, _ := zstd.NewWriter(&packed) // neither it nor writing to memory can fail
	_, _ = w.Write(slices.Concat(r.Records...))
	_ = w.Flush()
	r.Records = nil
	for piece := range slices.Chunk(packed.Bytes(), size) {
		if kind == 83 {
			piece = slices.Concat(Words(uint64(len(piece))), piece, make([]byte, -len(piece)&7))
		}
		r.Add(kind, 0, piece)
	}
}

const attrSize = 128

func (e Event) attr() []byte {
	const sampleIDAll = 1 << 18
	attr := Words(pair(0, attrSize), 0, 4000, e.SampleType, e.ReadFormat, sampleIDAll, 0, 0, 0, e.BranchType)
	return append(attr, make([]byte, attrSize-len(attr))...)
}

func (r *Recording) architecture() []byte {
	name := padded(r.Architecture)
	return append(binary.LittleEndian.AppendUint32(nil, uint32(len(name))), name...)
}

// Pipe returns what `perf record -o -` would write.
func (r *Recording) Pipe() []byte {
	parts := [][]byte{[]byte("PERFILE2"), Words(16)}
	for i, e := range r.Events {
		parts = append(parts, Record(64, 0, e.attr(), Words(uint64(i+1))))
	}
	if r.Architecture != "" {
		parts = append(parts, Record(80, 0, Words(6), r.architecture()))
	}
	for _, entry := range r.buildIDs {
		parts = append(parts, Record(67, 0x8002, entry))
	}
	return slices.Concat(append(parts, r.Records...)...)
}

// File returns the recording in file mode: a header, the events' ids, their attrs, the records and the features.
func (r *Recording) File() []byte {
	const headerSize, sectionSize = 104, 16
	var ids, attrs, buildIDs []byte
	for i, e := range r.Events {
		attrs = slices.Concat(attrs, e.attr(), Words(uint64(headerSize+len(ids)), 8))
		ids = append(ids, Words(uint64(i+1))...)
	}
	for _, entry := range r.buildIDs {
		buildIDs = append(buildIDs, Record(0, 0x8002, entry)...)
	}
	bits := uint64(1<<2 | 1<<6)
	features := [][]byte{buildIDs, r.architecture()}
	if r.Directory {
		bits |= 1 << 24
		features = append(features, Words(1))
	}
	data := slices.Concat(r.Records...)
	attrsAt := uint64(headerSize + len(ids))
	dataAt := attrsAt + uint64(len(attrs))
	var table []byte
	at := dataAt + uint64(len(data)+sectionSize*len(features))
	for _, feature := range features {
		table = append(table, Words(at, uint64(len(feature)))...)
		at += uint64(len(feature))
	}
	header := Words(headerSize, attrSize+sectionSize, attrsAt, uint64(len(attrs)), dataAt, uint64(len(data)), 0, 0, bits, 0, 0, 0)
	return slices.Concat([]byte("PERFILE2"), header, ids, attrs, data, table, slices.Concat(features...))
}
