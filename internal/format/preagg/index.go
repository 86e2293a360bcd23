package preagg

import "math/bits"

// A traceIndex finds a repeated trace. It is an open-addressed table of positions
// from 1, which takes a tenth of the memory of a map keyed by traces.
type traceIndex []uint32

// slot returns the slot that holds the position of t's equal in traces, or the
// empty one that is to.
func (x *traceIndex) slot(traces []Trace, t *Trace) *uint32 {
	if 2*len(traces) >= len(*x) {
		*x = make(traceIndex, 2<<bits.Len(uint(cap(traces)+256)))
		for i := range traces {
			*x.probe(traces, &traces[i]) = uint32(i + 1)
		}
	}
	return x.probe(traces, t)
}

func (x traceIndex) probe(traces []Trace, t *Trace) *uint32 {
	const golden = 0x9e3779b97f4a7c15 // 2^64 divided by the golden ratio, which spreads near values apart
	mix := func(n uint64) uint64 {
		hi, lo := bits.Mul64(n, golden)
		return hi ^ lo
	}
	for i := mix(mix(mix(t.From)^t.To) ^ t.End); ; i++ {
		slot := &x[i&uint64(len(x)-1)]
		if *slot == 0 {
			return slot
		}
		if o := &traces[*slot-1]; o.From == t.From && o.To == t.To && o.End == t.End && o.Foreign == t.Foreign && o.Return == t.Return {
			return slot
		}
	}
}

// Cluster puts traces that go to nearby addresses next to each other. Files come in the
// order of a hash table, in which each look at the code would miss the processor's caches.
func (p *Profile) Cluster() {
	const buckets, width = 1 << 16, 1 << 10
	if len(p.Traces) < buckets/8 {
		return
	}
	bucket := func(t *Trace) uint64 { return t.To / width % buckets }
	next := make([]int32, buckets+1)
	for i := range p.Traces {
		next[bucket(&p.Traces[i])+1]++
	}
	for i := range buckets {
		next[i+1] += next[i]
	}
	clustered := make([]Trace, len(p.Traces))
	for i := range p.Traces {
		at := &next[bucket(&p.Traces[i])]
		clustered[*at], *at = p.Traces[i], *at+1
	}
	p.Traces, p.traces = clustered, nil
}
