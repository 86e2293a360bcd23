package rewrite

import (
	"math/bits"

	"github.com/pgogate/pgogate/internal/tracer/tally"
)

// A CounterMap knows what the words of a slab count.
//
// A slab starts with a hash table for the branches whose target varies: a header, a
// cache, buckets, and nodes in the order in which they were first needed, which keeps those
// in use close together. One counter for each of the other edges follows.
type CounterMap struct {
	// SlabSize is the size of a thread's slab. Only the pages in use take memory.
	SlabSize uint64

	low     uint64
	outside offset // the text's end, which stands for any address that is not in it
	buckets uint32
	sites   []site // by number
	edges   []edge // by counter
}

// The header starts with a node that matches no key, for empty buckets to lead to.
const (
	usedAt    = nodeSize // how many bytes of nodes are in use
	recentAt  = PageSize // the node last used for each hash, which spares nearly all searches
	recent    = 1 << 15
	bucketsAt = recentAt + 4*recent
)

// A node starts with its key, which is the target's offset above the site's number.
const (
	nodeCount = 8  // less hot, so that reaching that sets the zero flag
	nodeShift = 16 // what to add to the target for its copy
	nodeNext  = 24 // in its bucket, or 0
	nodeSize  = 32

	nodesPerBucket = 16
	counterSize    = 8
)

type edge struct {
	from, to offset
	kind     tally.Kind
}

func newCounterMap(low, textSize uint64) CounterMap {
	l := CounterMap{low: low, outside: offset(textSize), sites: make([]site, 1)}
	l.buckets = 1 << min(max(bits.Len64(textSize/64), 15), 17)
	l.SlabSize = uint64(l.countersAt()) + 2*textSize + 1<<20
	l.edges = make([]edge, 0, textSize/64)
	return l
}

func (l *CounterMap) nodesAt() uint32    { return bucketsAt + 4*l.buckets }
func (l *CounterMap) countersAt() uint32 { return l.nodesAt() + nodeSize*nodesPerBucket*l.buckets }

// newSite returns the number of a branch whose target varies. It is never 0.
func (l *CounterMap) newSite(s site) uint32 {
	l.sites = append(l.sites, s)
	return uint32(len(l.sites) - 1)
}

// newCounter returns where in a slab an edge is to be counted.
func (l *CounterMap) newCounter(e edge) (at uint32, ok bool) {
	at = l.countersAt() + counterSize*uint32(len(l.edges))
	l.edges = append(l.edges, e)
	return at, uint64(at) < l.SlabSize
}

// Read adds to counts the part of a slab that starts at start, a multiple of the page size.
func (l *CounterMap) Read(counts *tally.Counts, start uint32, data []byte) {
	for ; start < l.countersAt() && len(data) > 0; start, data = start+nodeSize, data[nodeSize:] {
		if number := le.Uint32(data); start >= l.nodesAt() && number != 0 && int(number) < len(l.sites) {
			l.add(counts, edge{l.sites[number].from, offset(le.Uint32(data[4:])), tally.Always}, le.Uint64(data[nodeCount:])+hot)
		}
	}
	for i := int(start-l.countersAt()) / counterSize; len(data) > 0 && i < len(l.edges); i, data = i+1, data[counterSize:] {
		l.add(counts, l.edges[i], le.Uint64(data))
	}
}

func (l *CounterMap) add(counts *tally.Counts, e edge, n uint64) {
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
