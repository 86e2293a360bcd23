package branch

import "math/bits"

// A recordIndex finds a repeated record. It is an open-addressed table of positions
// from 1, which takes a tenth of the memory of a map keyed by records.
type recordIndex []uint32

// slot returns the slot that holds the position of r's equal in records, or the
// empty one that is to.
func (x *recordIndex) slot(records []Record, r *Record) *uint32 {
	if 2*len(records) >= len(*x) {
		*x = make(recordIndex, 2<<bits.Len(uint(cap(records)+256)))
		for i := range records {
			*x.probe(records, &records[i]) = uint32(i + 1)
		}
	}
	return x.probe(records, r)
}

func (x recordIndex) probe(records []Record, r *Record) *uint32 {
	for i := mix(mix(mix(r.From)^r.To) ^ r.End); ; i++ {
		slot := &x[i&uint64(len(x)-1)]
		if *slot == 0 || sameAddresses(&records[*slot-1], r) {
			return slot
		}
	}
}

func mix(n uint64) uint64 {
	const golden = 0x9e3779b97f4a7c15 // 2^64 divided by the golden ratio, which spreads near values apart
	hi, lo := bits.Mul64(n, golden)
	return hi ^ lo
}

func sameAddresses(a, b *Record) bool {
	return a.From == b.From && a.To == b.To && a.End == b.End && a.Foreign == b.Foreign && a.Return == b.Return && a.InStack == b.InStack
}
