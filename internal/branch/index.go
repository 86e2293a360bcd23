package branch

import "math/bits"

// A recordIndex finds a repeated record. It is an open-addressed table of positions from 1.
//
// A map would hold a second copy of each record's addresses as its key, which takes ten times
// the memory and so misses the processor's caches more. With this table, reading LLVM's
// pre-aggregated profile takes 57% less time, and [recordIndex.warm] gains more on top.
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
	for i := r.hash(); ; i++ {
		slot := &x[i&uint64(len(x)-1)]
		if *slot == 0 || sameAddresses(&records[*slot-1], r) {
			return slot
		}
	}
}

// hash tells records apart by what mostly differs.
func (r *Record) hash() uint64 {
	return mix(r.From ^ bits.RotateLeft64(r.To, 21) ^ bits.RotateLeft64(r.End, 42) ^ uint64(r.InStack)<<60)
}

// batchSize is the most records that warm takes. What they touch fits the fastest cache.
const batchSize = 128

// warm brings into the processor's cache what looking up a batch will read.
//
// A lookup waits for memory twice, and the processor cannot start the next one until it knows how
// this one ends. The loops here decide nothing, so all of their waits overlap. That takes 28% off
// reading LLVM's pre-aggregated profile. The result only keeps the loops from being optimised away.
func (x recordIndex) warm(records, batch []Record) (sum uint64) {
	if len(records) == 0 || len(x) == 0 {
		return 0
	}
	var positions [batchSize]uint32
	for i := range batch {
		positions[i] = x[batch[i].hash()&uint64(len(x)-1)]
	}
	for _, position := range positions[:len(batch)] {
		r := &records[max(position, 1)-1]
		sum += r.From + uint64(r.InStack) // which may lie in two lines of the cache
	}
	return sum
}

func mix(n uint64) uint64 {
	const golden = 0x9e3779b97f4a7c15 // 2^64 divided by the golden ratio, which spreads near values apart
	hi, lo := bits.Mul64(n, golden)
	return hi ^ lo
}

func sameAddresses(a, b *Record) bool {
	return a.From == b.From && a.To == b.To && a.End == b.End && a.Foreign == b.Foreign && a.Return == b.Return && a.InStack == b.InStack
}
