// Package bbmap reads what a compiler recorded in a binary about its own predictions.
//
// [Read] takes LLVM's basic-block address map, which lists each function's blocks and, if the
// build asked for them, its entry count, block frequencies and branch probabilities.
// [ReadAnnotations] takes the simpler .branch_probabilities section. Both take the content of a
// section, and know nothing of the object format that held it.
package bbmap

import (
	"math"
	"slices"

	"github.com/pgogate/pgogate/internal/fileio"
)

// A FuncMap is a function's record in LLVM's basic-block address map.
type FuncMap struct {
	// Starts holds the address of the function, and then those of any parts that were split off.
	Starts []uint64
	// Blocks holds the blocks of all its parts. The first is the entry. A build may leave them out.
	Blocks []Block
	// Edges holds the blocks' edges, in their order. See [FuncMap.Successors].
	Edges []Edge
	// EntryCount is how often the function was entered in training. It is 0 if it
	// never was, and also if the compiler had no profile for it.
	EntryCount uint64

	HasEntryCount, HasFrequencies, HasProbabilities bool
}

// Successors returns the edges that leave one of the function's blocks.
func (fn *FuncMap) Successors(b *Block) []Edge { return fn.Edges[b.FirstEdge:b.EndEdge] }

// A Block is a machine basic block as the compiler saw it. A large program has
// millions, so it is small and holds no pointer.
type Block struct {
	Addr       uint64
	Frequency  uint64 // relative to the function's other blocks
	FirstEdge  uint32 // in the function's Edges
	EndEdge    uint32
	Size       uint32
	TailCall   bool
	LandingPad bool
}

// A Edge leads to a successor with a probability out of [Certain].
type Edge struct {
	Block       uint32 // index in the function's Blocks
	Probability uint32
}

// Certain is the probability of an edge that is always followed.
const Certain = 1 << 31

// The features of a record, which say which of its fields are present.
const (
	withEntryCount = 1 << iota
	withFrequencies
	withProbabilities
	withRanges
	withoutBlocks
	withCalls
	withHashes
	withPostLinkCounts
	unknownFeatures
)

// Read reads an address map of version 2 to 5, in a program whose pointers have wordSize bytes.
func Read(section *fileio.Cursor, wordSize int) ([]FuncMap, error) {
	var records []FuncMap
	r := reader{Cursor: section, wordSize: wordSize}
	for r.Left() > 0 {
		records = append(records, r.function())
	}
	return records, r.Err()
}

type reader struct {
	*fileio.Cursor
	wordSize int
	features uint16
	ids      []uint64 // of the current function's blocks
	index    []uint32 // of those, by ID; other functions' entries remain
	edges    []Edge   // of the current function
}

func (r *reader) has(feature uint16) bool { return r.features&feature != 0 }

// optional reads a number that is present only with the feature.
func (r *reader) optional(feature uint16, otherwise uint64) uint64 {
	if r.has(feature) {
		return r.ULEB()
	}
	return otherwise
}

func (r *reader) function() FuncMap {
	const remedy = "build with clang 18 to 22 or a rustc based on them, or upgrade pgogate"
	switch version := r.U8(); {
	case version < 2 || version > 5:
		r.Fail("found address map version %d, want 2 to 5", version).Hint(remedy)
	case version == 5:
		r.features = r.U16()
	default:
		r.features = uint16(r.U8())
	}
	if r.features >= unknownFeatures {
		r.Fail("found address map features %#x, want at most %#x", r.features, unknownFeatures-1).Hint(remedy)
	}
	fn := FuncMap{HasEntryCount: r.has(withEntryCount), HasFrequencies: r.has(withFrequencies), HasProbabilities: r.has(withProbabilities)}
	r.ids = r.ids[:0]
	for range r.Count(r.optional(withRanges, 1), r.wordSize) {
		start := r.Word(r.wordSize)
		fn.Starts = append(fn.Starts, start)
		fn.Blocks = r.blocks(fn.Blocks, start)
	}
	fn.HasFrequencies = fn.HasFrequencies && len(fn.Blocks) > 0
	fn.EntryCount = r.optional(withEntryCount, 0)
	if r.has(withFrequencies | withProbabilities) {
		r.edges = r.edges[:0]
		for i := range fn.Blocks {
			r.analysis(&fn.Blocks[i])
		}
		fn.Edges = slices.Clone(r.edges)
	}
	return fn
}

// blocks reads one contiguous range of a function.
func (r *reader) blocks(blocks []Block, addr uint64) []Block {
	const tailCall, landingPad, leastSize = 2, 4, 4
	n := r.ULEB()
	if r.has(withoutBlocks) {
		return blocks
	}
	count := r.Count(n, leastSize)
	blocks = slices.Grow(blocks, count)
	for range count {
		r.addID(r.ULEB())
		addr += r.ULEB()
		var size uint64 // the distances between calls, and then the rest
		for range r.Count(r.optional(withCalls, 0), 1) + 1 {
			size += r.ULEB()
		}
		flags := r.ULEB()
		if r.has(withHashes) {
			r.U64()
		}
		if size > math.MaxInt32 {
			r.Fail("found a block of %d bytes", size)
		}
		blocks = append(blocks, Block{Addr: addr, Size: uint32(size), TailCall: flags&tailCall != 0, LandingPad: flags&landingPad != 0})
		addr += size
	}
	return blocks
}

// addID takes the ID of the function's next block.
func (r *reader) addID(id uint64) {
	const mostBlocks = 1 << 24 // far more than a compiler can handle in one function
	if id >= mostBlocks {
		r.Fail("found block %d, want a number below %d", id, mostBlocks)
		return
	}
	if missing := int(id) + 1 - len(r.index); missing > 0 {
		r.index = append(r.index, make([]uint32, missing)...)
	}
	r.index[id] = uint32(len(r.ids))
	r.ids = append(r.ids, id)
}

func (r *reader) blockWithID(id uint64) (block uint32, ok bool) {
	if id >= uint64(len(r.index)) {
		return 0, false
	}
	block = r.index[id]
	return block, int(block) < len(r.ids) && r.ids[block] == id
}

func (r *reader) analysis(b *Block) {
	b.Frequency = r.optional(withFrequencies, 0)
	r.optional(withPostLinkCounts, 0)
	b.FirstEdge = uint32(len(r.edges))
	for range r.Count(r.optional(withProbabilities, 0), 2) {
		id, probability := r.ULEB(), r.ULEB()
		r.optional(withPostLinkCounts, 0)
		block, ok := r.blockWithID(id)
		if !ok || probability > Certain {
			r.Fail("found successor %d with probability %#x, want a block of the function and at most %#x", id, probability, uint32(Certain))
		}
		r.edges = append(r.edges, Edge{block, uint32(probability)})
	}
	b.EndEdge = uint32(len(r.edges))
}

// An Annotation is an entry of the .branch_probabilities section: a conditional
// jump and the probability that it is taken, out of 10000.
type Annotation struct {
	Addr        uint64
	Probability uint32
}

// ReadAnnotations reads a .branch_probabilities section, in a program whose pointers have wordSize bytes.
func ReadAnnotations(c *fileio.Cursor, wordSize int) ([]Annotation, error) {
	var all []Annotation
	for c.Left() > 0 {
		addr, probability := c.Word(wordSize), c.Word(wordSize)
		if probability > 10000 {
			c.Fail("found probability %d, want 0 to 10000", probability)
		}
		if addr != 0 { // 0 is a function that the linker discarded
			all = append(all, Annotation{addr, uint32(probability)})
		}
	}
	return all, c.Err()
}
