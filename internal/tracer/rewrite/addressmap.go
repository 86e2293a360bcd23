package rewrite

import (
	"unsafe"

	"github.com/pgogate/pgogate/internal/tracer/agent"
)

// An addressMap holds a number for each byte of some code, as [agent.Load.Map] describes.
// It begins with the index, and chunks follow as they are needed.
type addressMap struct {
	words []int32
	used  int
	full  bool // a number could not be stored
}

const wordSize = 4

func indexSize(text uint64) uint64 { return wordSize * text / agent.ChunkSize }

func newAddressMap(memory []byte, text uint64) addressMap {
	words := unsafe.Slice((*int32)(unsafe.Pointer(&memory[0])), len(memory)/wordSize)
	return addressMap{words: words, used: int(indexSize(text) / wordSize)}
}

func (m *addressMap) get(at offset) int32 {
	chunk := offset(m.words[at/agent.ChunkSize]) / wordSize
	if chunk == 0 {
		return 0
	}
	return m.words[chunk+at%agent.ChunkSize]
}

// entry returns where an offset's number is. Once the map is full, that may be nowhere that threads see.
func (m *addressMap) entry(at offset) *int32 {
	chunk := &m.words[at/agent.ChunkSize]
	if *chunk == 0 {
		if m.full = m.used+agent.ChunkSize > len(m.words); m.full {
			return new(int32)
		}
		*chunk = int32(wordSize * m.used)
		m.used += agent.ChunkSize
	}
	return &m.words[offset(*chunk)/wordSize+at%agent.ChunkSize]
}

func (m *addressMap) unused() []byte {
	rest := m.words[m.used:]
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(rest))), wordSize*len(rest))
}
