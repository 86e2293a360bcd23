package elfbin

import (
	"debug/elf"
	"slices"

	"github.com/pgogate/pgogate/internal/fileio"
)

// A MapFunc is a function's record in LLVM's basic-block address map.
type MapFunc struct {
	// Blocks holds the blocks of all the function's parts. The first is the entry.
	Blocks []MapBlock
	// Edges holds the blocks' edges, in their order. See [MapFunc.Successors].
	Edges []MapEdge
	// EntryCount is how often the function was entered in training. It is 0 if it
	// never was, and also if the compiler had no profile for it.
	EntryCount uint64

	HasEntryCount, HasFrequencies, HasProbabilities bool
}

// Successors returns the edges that leave one of the function's blocks.
func (fn *MapFunc) Successors(b *MapBlock) []MapEdge { return fn.Edges[b.FirstEdge:b.EndEdge] }

// A MapBlock is a machine basic block as the compiler saw it. A large program has
// millions, so it is small and holds no pointer.
type MapBlock struct {
	Addr       uint64
	Frequency  uint64 // relative to the function's other blocks
	FirstEdge  uint32 // in the function's Edges
	EndEdge    uint32
	Size       uint32
	TailCall   bool
	LandingPad bool
}

// A MapEdge leads to a successor with a probability out of [Certain].
type MapEdge struct {
	Block       uint32 // index in the function's Blocks
	Probability uint32
}

// Certain is the probability of an edge that is always followed.
const Certain = 1 << 31

const shtBBAddrMap elf.SectionType = 0x6fff4c0a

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

// AddressMap reads the basic-block address map, versions 2 to 5. It is empty if
// the file has none.
func (f *File) AddressMap() ([]MapFunc, error) { return f.addressMap() }

func (f *File) readAddressMap() ([]MapFunc, error) {
	holder := f
	if f.sectionOfType(shtBBAddrMap) == nil {
		holder = f.debug
	}
	var funcs []MapFunc
	r := mapReader{wordSize: f.WordSize()}
	for i := range holder.Sections {
		if holder.Sections[i].Type != shtBBAddrMap {
			continue
		}
		var err error
		if r.Cursor, err = holder.Cursor(&holder.Sections[i]); err != nil {
			return nil, err
		}
		for r.Left() > 0 {
			// A linker may leave a discarded function's record behind, at address 0.
			if fn := r.function(); len(fn.Blocks) > 0 && f.FuncAt(fn.Blocks[0].Addr) >= 0 {
				funcs = append(funcs, fn)
			}
		}
		if r.Err() != nil {
			return nil, r.Err()
		}
	}
	return funcs, nil
}

type mapReader struct {
	*fileio.Cursor
	wordSize int
	features uint16
	ids      []uint64  // of the current function's blocks
	index    []uint32  // of those, by ID; other functions' entries remain
	edges    []MapEdge // of the current function
}

func (r *mapReader) has(feature uint16) bool { return r.features&feature != 0 }

// optional reads a number that is present only with the feature.
func (r *mapReader) optional(feature uint16, otherwise uint64) uint64 {
	if r.has(feature) {
		return r.ULEB()
	}
	return otherwise
}

func (r *mapReader) function() MapFunc {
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
	fn := MapFunc{HasEntryCount: r.has(withEntryCount), HasFrequencies: r.has(withFrequencies), HasProbabilities: r.has(withProbabilities)}
	r.ids = r.ids[:0]
	for range r.Count(r.optional(withRanges, 1), r.wordSize) {
		fn.Blocks = r.blocks(fn.Blocks)
	}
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
func (r *mapReader) blocks(blocks []MapBlock) []MapBlock {
	const tailCall, landingPad, leastSize = 2, 4, 4
	addr, n := r.Word(r.wordSize), r.ULEB()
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
		if size > maxCode {
			r.Fail("found a block of %d bytes", size)
		}
		blocks = append(blocks, MapBlock{Addr: addr, Size: uint32(size), TailCall: flags&tailCall != 0, LandingPad: flags&landingPad != 0})
		addr += size
	}
	return blocks
}

// addID takes the ID of the function's next block.
func (r *mapReader) addID(id uint64) {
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

func (r *mapReader) blockWithID(id uint64) (block uint32, ok bool) {
	if id >= uint64(len(r.index)) {
		return 0, false
	}
	block = r.index[id]
	return block, int(block) < len(r.ids) && r.ids[block] == id
}

func (r *mapReader) analysis(b *MapBlock) {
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
		r.edges = append(r.edges, MapEdge{block, uint32(probability)})
	}
	b.EndEdge = uint32(len(r.edges))
}

// An Annotation is an entry of the .branch_probabilities section: a conditional
// jump and the probability that it is taken, out of 10000.
type Annotation struct {
	Addr        uint64
	Probability uint32
}

// Annotations reads the .branch_probabilities section. It is empty if the file has none.
func (f *File) Annotations() ([]Annotation, error) {
	s := f.Section(".branch_probabilities")
	if s == nil {
		return nil, nil
	}
	c, err := f.Cursor(s)
	if err != nil {
		return nil, err
	}
	var all []Annotation
	for c.Left() > 0 {
		addr, probability := c.Word(f.WordSize()), c.Word(f.WordSize())
		if probability > 10000 {
			c.Fail("found probability %d, want 0 to 10000", probability)
		}
		if addr != 0 { // 0 is a function that the linker discarded
			all = append(all, Annotation{addr, uint32(probability)})
		}
	}
	return all, c.Err()
}
