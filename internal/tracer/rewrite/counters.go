package rewrite

import (
	"iter"
	"math/bits"

	"github.com/pgogate/pgogate/internal/tracer/tally"
)

// A CounterMap knows what the words of a slab count.
//
// A slab holds, in this order:
//
//	header     a node that matches no key, for empty buckets to lead to; then UsedAt and LimitAt
//	recent     the node last used for each hash, which spares nearly all searches
//	buckets    of a hash table for the branches whose target varies
//	counters   one for each of the other edges that are counted
//	nodes      of the hash table, in the order in which they were first needed
//
// The nodes come last so that a process need map only as many as its thread uses.
type CounterMap struct {
	// SlabSize is the most that a slab can grow to. Only the pages in use take memory.
	SlabSize uint64

	low      uint64
	outside  offset // the text's end, which stands for any address that is not in it
	buckets  uint32
	counters uint32
	sites    []site // by number
	edges    []edge // by counter
}

const (
	// UsedAt is where a slab holds how many bytes of nodes are in use, in 32 bits.
	UsedAt = nodeSize
	// LimitAt is where a slab holds its size, in 32 bits. See [Cache.SlabIsFull].
	LimitAt = UsedAt + 4
	// ScratchAt is where a slab has room for the result of a system call.
	ScratchAt = 2 * nodeSize
	recentAt  = PageSize
	recent    = 1 << 15
	bucketsAt = recentAt + 4*recent
)

// A node starts with its key. The upper half is the distance from the target to the text's
// end, or 0 for a target outside. The lower half, the hash, is that plus the site's tag.
const (
	nodeCount = 8
	nodeShift = 16 // what to add to the target for its copy
	nodeNext  = 24 // in its bucket, or 0
	nodeSize  = 32

	nodesPerBucket = 16
	counterSize    = 8
)

// A site's tag is its number times 2^32 divided by the golden ratio, which spreads near numbers apart.
const (
	tagFactor  = 0x9e3779b1
	tagInverse = 0x0e8b2f51 // tagFactor * tagInverse is 1 in 32 bits
)

type edge struct {
	from, to offset
	kind     tally.Kind
}

func newCounterMap(low, textSize uint64) CounterMap {
	m := CounterMap{low: low, outside: offset(textSize)}
	m.buckets = 1 << min(max(bits.Len64(textSize/64), 15), 17)
	// Compilers write a branch every 15 bytes or so. The rest is for small, dense programs.
	m.counters = uint32(textSize/10 + 1<<15)
	m.SlabSize = uint64(m.NodesAt() + nodeSize*nodesPerBucket*m.buckets)
	m.edges = make([]edge, 0, min(m.counters/4, mostAhead))
	m.sites = make([]site, 1, m.counters/64)
	return m
}

func (m *CounterMap) countersAt() uint32 { return bucketsAt + 4*m.buckets }

// NodesAt returns where a slab's nodes start, which is at the start of a page.
func (m *CounterMap) NodesAt() uint32 {
	return uint32(PageUp(uint64(m.countersAt() + counterSize*m.counters)))
}

// newSite returns the tag of a branch whose target varies. It is never 0.
func (m *CounterMap) newSite(s site) uint32 {
	m.sites = append(m.sites, s)
	return uint32(len(m.sites)-1) * tagFactor
}

// newCounter returns where in a slab an edge is to be counted.
func (m *CounterMap) newCounter(e edge) (at uint32, ok bool) {
	at = m.countersAt() + counterSize*uint32(len(m.edges))
	m.edges = append(m.edges, e)
	return at, len(m.edges) <= int(m.counters)
}

// Edges returns how many edges have counters. Most runs take fewer, even with those whose target varies.
func (m *CounterMap) Edges() int { return len(m.edges) }

// A pair is a site and one of its targets, with their count.
type pair struct {
	site uint32
	to   offset
	n    uint64
}

// pairs yields the nodes in data that have counted anything.
func (m *CounterMap) pairs(data []byte) iter.Seq[pair] {
	return func(yield func(pair) bool) {
		for ; len(data) >= nodeSize; data = data[nodeSize:] {
			distance := le.Uint32(data[4:])
			tag := le.Uint32(data) - distance
			p := pair{tag * tagInverse, m.outside - offset(distance), le.Uint64(data[nodeCount:])}
			if p.n > 0 && !yield(p) {
				return
			}
		}
	}
}

// Read adds to counts the part of a slab that starts at start, a multiple of the page size.
func (m *CounterMap) Read(counts *tally.Counts, start uint32, data []byte) {
	end := start + uint32(len(data))
	countersEnd := m.countersAt() + counterSize*uint32(len(m.edges))
	for at := max(start, m.countersAt()); at < min(end, countersEnd); at += counterSize {
		if n := le.Uint64(data[at-start:]); n > 0 {
			m.add(counts, m.edges[(at-m.countersAt())/counterSize], n)
		}
	}
	if end <= m.NodesAt() {
		return
	}
	for p := range m.pairs(data[max(start, m.NodesAt())-start:]) {
		if int(p.site) < len(m.sites) {
			m.add(counts, edge{m.sites[p.site].from, p.to, tally.Always}, p.n)
		}
	}
}

func (m *CounterMap) add(counts *tally.Counts, e edge, n uint64) {
	address := func(at offset) uint64 {
		if at >= m.outside {
			return tally.Outside
		}
		return m.low + uint64(at)
	}
	counts.Add(tally.Edge{From: address(e.from), To: address(e.to), Kind: e.kind}, n)
}
