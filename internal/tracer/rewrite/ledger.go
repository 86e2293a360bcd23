package rewrite

import (
	"math/bits"

	"github.com/pgogate/pgogate/internal/tracer/tally"
)

// A Ledger knows what the words of a slab count.
//
// A slab starts with a hash table for the branches whose target varies. An entry
// is a key, which is the target's offset above the source's offset plus one, and a
// count. The offset after the text's end stands for any target outside it. One
// counter for each of the other edges follows the table.
type Ledger struct {
	// SlabSize is the size of a thread's slab. Only the pages in use take memory.
	SlabSize uint64

	low       uint64
	outside   offset
	tableBits int
	edges     []edge
	spilled   map[uint64]uint64 // by key: what did not fit a table
}

type edge struct {
	from, to offset
	kind     tally.Kind
}

const (
	pairSize    = 16
	counterSize = 8
)

func newLedger(low, textSize uint64) Ledger {
	l := Ledger{low: low, outside: offset(textSize), spilled: map[uint64]uint64{}}
	l.tableBits = min(max(bits.Len64(textSize/16), 16), 20)
	l.SlabSize = l.tableSize() + 2*textSize + 1<<20
	return l
}

func (l *Ledger) tableSize() uint64 { return pairSize << l.tableBits }

// newCounter returns where in a slab an edge is to be counted.
func (l *Ledger) newCounter(e edge) (at uint32, ok bool) {
	next := l.tableSize() + counterSize*uint64(len(l.edges))
	l.edges = append(l.edges, e)
	return uint32(next), next < l.SlabSize
}

// Read adds to counts the part of a slab that starts at start, a multiple of the page size.
func (l *Ledger) Read(counts *tally.Counts, start uint64, data []byte) {
	for ; start < l.tableSize() && len(data) > 0; start, data = start+pairSize, data[pairSize:] {
		l.add(counts, pairEdge(le.Uint64(data)), le.Uint64(data[counterSize:]))
	}
	for i := (start - l.tableSize()) / counterSize; i < uint64(len(l.edges)) && len(data) > 0; i, data = i+1, data[counterSize:] {
		l.add(counts, l.edges[i], le.Uint64(data))
	}
}

// ReadSpilled adds the counts that are in no slab.
func (l *Ledger) ReadSpilled(counts *tally.Counts) {
	for key, n := range l.spilled {
		l.add(counts, pairEdge(key), n)
	}
}

func pairEdge(key uint64) edge { return edge{offset(key) - 1, offset(key >> 32), tally.Always} }

func (l *Ledger) add(counts *tally.Counts, e edge, n uint64) {
	address := func(at offset) uint64 {
		if at >= l.outside {
			return tally.Outside
		}
		return l.low + uint64(at)
	}
	if n > 0 {
		counts.Add(tally.Edge{From: address(e.from), To: address(e.to), Kind: e.kind}, n)
	}
}
