package perf

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

var le = binary.LittleEndian

// The bits of sample_type, each of which adds a field to a sample.
const (
	sampleIP          = 1 << 0
	sampleTID         = 1 << 1
	sampleTime        = 1 << 2
	sampleAddr        = 1 << 3
	sampleRead        = 1 << 4
	sampleCallchain   = 1 << 5
	sampleID          = 1 << 6
	sampleCPU         = 1 << 7
	samplePeriod      = 1 << 8
	sampleStreamID    = 1 << 9
	sampleRaw         = 1 << 10
	sampleBranchStack = 1 << 11
	sampleIdentifier  = 1 << 16
)

// The bits of read_format.
const (
	readTimes    = 1<<0 | 1<<1 // once for a group
	readPerValue = 1<<2 | 1<<4 // the id and the lost samples of each counter
	readGroup    = 1 << 3
)

// The bits of branch_sample_type.
const (
	branchAny       = 1 << 3
	branchSomeKinds = 1<<4 | 1<<5 | 1<<6 | 1<<10 | 1<<12 | 1<<13 // calls, returns, conditional or indirect ones
	branchCallStack = 1 << 11
	branchHWIndex   = 1 << 17
)

// An event is what a perf_event_attr says about its records.
type event struct {
	name                               string
	sampleType, readFormat, branchType uint64
	// hasTrailer says that records other than samples end with some of a sample's fields.
	hasTrailer bool
	isDummy    bool // it only carries mappings
}

// parseEvent reads an attr of any size. Fields that it is too old for are 0.
func parseEvent(attr []byte) *event {
	const (
		hardware    = 0
		software    = 1
		dummy       = 9
		sampleIDAll = 1 << 18
	)
	var fields [80]byte
	copy(fields[:], attr)
	kind := le.Uint32(fields[0:])
	config := le.Uint32(fields[8:]) // the upper half names the kind of core
	e := &event{
		sampleType: le.Uint64(fields[24:]),
		readFormat: le.Uint64(fields[32:]),
		hasTrailer: le.Uint64(fields[40:])&sampleIDAll != 0,
		branchType: le.Uint64(fields[72:]),
		isDummy:    kind == software && config == dummy,
	}
	switch kind {
	case hardware:
		e.name = map[uint32]string{0: "cycles", 1: "instructions", 4: "branches"}[config]
	case software:
		e.name = map[uint32]string{0: "cpu-clock", 1: "task-clock"}[config]
	}
	return e
}

func (e *event) has(field uint64) bool { return e.sampleType&field != 0 }

// size returns the bytes that those of some one-word fields take which the event has.
func (e *event) size(fields uint64) int { return 8 * bits.OnesCount64(e.sampleType&fields) }

func (e *event) hasStacks() bool { return e.has(sampleBranchStack) && !e.isDummy }

// filter says how the event's stacks leave branches out, or returns "" if each entry follows the one before.
func (e *event) filter() string {
	switch {
	case e.branchType&branchCallStack != 0:
		return "call stacks (--call-graph lbr)"
	case e.branchType&branchSomeKinds != 0 && e.branchType&branchAny == 0:
		return "stacks with only some kinds of branch (perf record -j)"
	}
	return ""
}

// idOf returns the id in a sample's body, which says whose it is. All events of a file have it in one place.
func (e *event) idOf(body []byte) uint64 {
	switch {
	case e.has(sampleIdentifier):
		return wordAt(body, 0)
	case e.has(sampleID):
		return wordAt(body, e.size(sampleIP|sampleTID|sampleTime|sampleAddr))
	}
	return 0
}

// timeOf returns the time at the end of a record that is no sample.
func (e *event) timeOf(body []byte) uint64 {
	return wordAt(body, len(body)-e.size(sampleTime|sampleID|sampleStreamID|sampleCPU|sampleIdentifier))
}

// wordAt returns the word at an offset, or 0 if data does not hold it.
func wordAt(data []byte, at int) uint64 {
	if at < 0 || at+8 > len(data) {
		return 0
	}
	return le.Uint64(data[at:])
}

// fields walks through a sample. Once it has run out, every word is 0.
type fields struct {
	rest  []byte
	short bool
}

// take returns the next n items of size bytes each.
func (f *fields) take(n uint64, size int) []byte {
	if n > uint64(len(f.rest)) || int(n)*size > len(f.rest) {
		f.rest = nil
		f.short = true
		return nil
	}
	data := f.rest[:int(n)*size]
	f.rest = f.rest[len(data):]
	return data
}

func (f *fields) word() uint64 { return wordAt(f.take(1, 8), 0) }

// parseSample fills in s from a sample's body, and reports whether that holds all that the event promises.
func (e *event) parseSample(body []byte, s *sample) bool {
	f := fields{rest: body}
	*s = sample{pid: anyProcess, count: 1, hasStack: e.has(sampleBranchStack), stack: s.stack[:0]}
	f.take(1, e.size(sampleIdentifier))
	if e.has(sampleIP) {
		s.ip = f.word()
	}
	if e.has(sampleTID) {
		s.pid = int32(f.word())
	}
	if e.has(sampleTime) {
		s.time = f.word()
	}
	if !s.hasStack {
		return !f.short
	}
	f.take(1, e.size(sampleAddr|sampleID|sampleStreamID|sampleCPU|samplePeriod))
	e.skipLists(&f)

	const entrySize = 24 // source, target and flags
	n := f.word()
	if e.branchType&branchHWIndex != 0 {
		f.word()
	}
	data := f.take(n, entrySize)
	stack := slices.Grow(s.stack, len(data)/entrySize)[:len(data)/entrySize]
	kept := 0
	for i := range stack {
		raw := (*[entrySize]byte)(data[i*entrySize:])
		// AMD's processors also record branches that they took by speculation, and then undid.
		const speculationAt, wrongPath = 19, 1 // bits 24 and 25 of the flags
		if raw[speculationAt]&3 != wrongPath {
			stack[kept] = entry{le.Uint64(raw[:]), le.Uint64(raw[8:]), raw[16]&1 != 0}
			kept++
		}
	}
	s.stack = stack[:kept]
	return !f.short
}

// skipLists passes over the counters' values, the call chain and the raw data.
func (e *event) skipLists(f *fields) {
	if e.has(sampleRead) {
		values := uint64(1)
		if e.readFormat&readGroup != 0 {
			values = f.word()
		}
		f.take(1, 8*bits.OnesCount64(e.readFormat&readTimes))
		f.take(values, 8+8*bits.OnesCount64(e.readFormat&readPerValue))
	}
	if e.has(sampleCallchain) {
		f.take(f.word(), 8)
	}
	if e.has(sampleRaw) {
		if size := f.take(1, 4); size != nil {
			f.take(uint64(le.Uint32(size)), 1)
		}
	}
}
