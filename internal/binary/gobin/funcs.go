package gobin

import (
	"bytes"
	"encoding/binary"
	"iter"
	"sort"
	"strings"
)

// The table of functions starts with an index: for each its entry, and the offset of its record.
const indexEntrySize = 8

// The offsets of a record's fields. Its offsets of pc tables follow them, and then those of data.
const (
	nameAt       = 4
	stackTableAt = 16
	fileTableAt  = 20
	lineTableAt  = 24
	tableCountAt = 28
	unitAt       = 32
	startLineAt  = 36
	kindAt       = 40
	flagsAt      = 41
	dataCountAt  = 43
	recordSize   = 44

	assemblyFlag = 4
	inlineTable  = 2 // the pc table that gives each address its node in the inline tree
	inlineData   = 3 // the data that is the inline tree
	noData       = 1<<32 - 1
)

// The offsets of the fields of an inline tree's node, which starts with its kind.
const (
	nodeNameAt      = 4
	nodeParentAt    = 8 // an address in the caller, on the line of the call
	nodeStartLineAt = 12
	nodeSize        = 16
)

// A function is one with code of its own.
type function struct {
	*Program
	record []byte
	addr   uint64
	size   uint32
}

func (p *Program) entry(i int) uint32 { return le.Uint32(p.functions[i*indexEntrySize:]) }

func (p *Program) function(i int) function {
	record := p.functions[le.Uint32(p.functions[i*indexEntrySize+4:]):]
	return function{p, record, p.text + uint64(p.entry(i)), p.entry(i+1) - p.entry(i)}
}

// functionAt returns the function whose code holds addr.
func (p *Program) functionAt(addr uint64) (function, bool) {
	i := sort.Search(p.count+1, func(i int) bool { return p.text+uint64(p.entry(i)) > addr })
	if i == 0 || i > p.count {
		return function{}, false
	}
	return p.function(i - 1), true
}

// checkFunctions makes sure that every record can be read, and finds the kind of wrappers,
// whose number differs by release and is always the largest.
func (p *Program) checkFunctions() error {
	for i := range p.count {
		offset := uint64(le.Uint32(p.functions[i*indexEntrySize+4:]))
		if offset+recordSize > uint64(len(p.functions)) || p.entry(i+1) < p.entry(i) {
			return p.corrupt("its index is out of order, or points outside the file")
		}
		fn := p.function(i)
		if recordSize+4*(uint64(fn.field(tableCountAt))+uint64(fn.record[dataCountAt])) > uint64(len(fn.record)) {
			return p.corrupt("a record is longer than the file")
		}
		p.wrapper = max(p.wrapper, fn.record[kindAt])
	}
	return nil
}

// treesFit reports whether the first few inline trees make sense, and so whether funcData is right.
// A program that was built with -gcflags=all=-l has none, and needs no funcData.
func (p *Program) treesFit() bool {
	const enough = 100
	fitting, nodes := 0, 0
	for i := 0; i < p.count && fitting < enough; i++ {
		fn := p.function(i)
		tree, ok := fn.tree(fn.nodeTable(nil))
		if !ok {
			return false
		}
		for ; len(tree) > 0; tree = tree[nodeSize:] {
			nodes++
			name := le.Uint32(tree[nodeNameAt:])
			if !p.startsName(name) || le.Uint32(tree[nodeParentAt:]) >= fn.size {
				return false
			}
			if name > 0 { // the first name may be inlined too, but any zeros would pass for it
				fitting++
			}
		}
	}
	return fitting > 0 || nodes == 0
}

func (p *Program) startsName(offset uint32) bool {
	return offset == 0 || uint64(offset) < uint64(len(p.names)) && p.names[offset-1] == 0
}

func (fn function) field(at int) uint32 { return le.Uint32(fn.record[at:]) }

func (fn function) isAssembly() bool { return fn.record[flagsAt]&assemblyFlag != 0 }

// name returns the name at an offset, or nothing if there is none.
func (p *Program) name(offset uint32) string {
	name, _, _ := strings.Cut(p.names[min(uint64(offset), uint64(len(p.names))):], "\x00")
	return name
}

// Names yields the name of every function, whether it has code of its own or was only inlined.
func (p *Program) Names() iter.Seq[string] {
	return func(yield func(string) bool) {
		for name := range strings.SplitSeq(p.names, "\x00") {
			if name != "" && !yield(name) {
				return
			}
		}
	}
}

// A pcTable gives each address of a function a value. It is in the order of addresses.
type pcTable []stretch

// A stretch has one value from the end of the one before it.
type stretch struct {
	end   uint32 // from the function's entry
	value int32
}

// table decodes pairs of numbers: the change of the value, and the length of its stretch.
// It reuses the room of t, which may be nil.
func (fn function) table(t pcTable, offset uint32) pcTable {
	t = t[:0]
	if offset == 0 || uint64(offset) >= uint64(len(fn.pcTables)) {
		return t
	}
	data := fn.pcTables[offset:]
	for s := (stretch{value: -1}); s.end < fn.size; {
		change, n := binary.Varint(data)
		if n <= 0 || change == 0 && len(t) > 0 {
			break
		}
		length, m := binary.Uvarint(data[n:])
		if m <= 0 || length == 0 {
			break
		}
		data = data[n+m:]
		s = stretch{s.end + uint32(length)*fn.quantum, s.value + int32(change)}
		t = append(t, s)
	}
	return t
}

// at returns the value at an offset from the function's entry, or -1.
func (t pcTable) at(offset uint32) int {
	i := sort.Search(len(t), func(i int) bool { return t[i].end > offset })
	if i == len(t) {
		return -1
	}
	return int(t[i].value)
}

// nodeTable gives each address its node in the inline tree, and -1 to the function's own code.
func (fn function) nodeTable(room pcTable) pcTable {
	if fn.field(tableCountAt) <= inlineTable {
		return room[:0]
	}
	return fn.table(room, fn.field(recordSize+4*inlineTable))
}

// tree returns the nodes of the inline tree, and whether the file holds them. Only the
// table tells how many there are.
func (fn function) tree(nodes pcTable) ([]byte, bool) {
	var count uint64
	for _, s := range nodes {
		count = max(count, uint64(max(0, int64(s.value)+1)))
	}
	if count == 0 || fn.record[dataCountAt] <= inlineData {
		return nil, count == 0
	}
	start := uint64(fn.field(recordSize + 4*int(fn.field(tableCountAt)+inlineData)))
	if start == noData || start+count*nodeSize > uint64(len(fn.funcData)) {
		return nil, false
	}
	return fn.funcData[start : start+count*nodeSize], true
}

// fileName returns the name of one of the files of the function's compilation unit, or nothing.
func (fn function) fileName(index int) string {
	at := 4 * (int64(fn.field(unitAt)) + int64(index))
	if index < 0 || at+4 > int64(len(fn.units)) {
		return ""
	}
	start := min(uint64(le.Uint32(fn.units[at:])), uint64(len(fn.fileNames)))
	name, _, _ := bytes.Cut(fn.fileNames[start:], []byte{0})
	return string(name)
}
