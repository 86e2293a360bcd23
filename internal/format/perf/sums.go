package perf

import (
	"math"
	"math/bits"

	"github.com/pgogate/pgogate/internal/branch"
)

// A sumTable adds up the branch records of a recording.
//
// A recording repeats each record dozens of times, in no order, so adding one up mostly waits
// for memory. A [branch.Set] waits twice, for its index and then for the record. Here a record
// and its counts lie in the table itself, within one line of the processor's cache. Reading
// 200,000 stacks of LLVM takes 65% less time than with a Set.
type sumTable struct {
	slots []sum // open-addressed; the length is a power of two
	used  int
}

// A sum is a record's counts. The count of an empty slot is 0.
type sum struct {
	key                 sumKey
	count, mispredicted uint64
}

type sumKey struct {
	branch uint64 // the source, above the target
	rest   uint64 // the run's end plus 1, so that branch.None is 0, above the flags
}

// keyOf returns the key of a record with these fields, unless an address needs more than 32 bits.
func keyOf(from, to, end uint64, foreign branch.Ends, position branch.Position) (key sumKey, fits bool) {
	end++
	key = sumKey{from<<32 | to, end<<32 | uint64(foreign)<<8 | uint64(position)}
	return key, from|to|end <= math.MaxUint32
}

func (s *sum) record() branch.Record {
	return branch.Record{
		From: s.key.branch >> 32, To: uint64(uint32(s.key.branch)), End: s.key.rest>>32 - 1,
		Foreign: branch.Ends(s.key.rest >> 8), InStack: branch.Position(s.key.rest),
		Count: s.count, Mispredicted: s.mispredicted,
	}
}

// home returns the slot at which the search for a key starts.
func (t *sumTable) home(key sumKey) uint64 {
	const golden = 0x9e3779b97f4a7c15 // 2^64 divided by the golden ratio, which spreads near values apart
	high, low := bits.Mul64(key.branch^bits.RotateLeft64(key.rest, 16), golden)
	return (high ^ low) & uint64(len(t.slots)-1)
}

// find returns the slot that holds a key, or the empty one that is to.
func (t *sumTable) find(key sumKey) *sum {
	for i := t.home(key); ; i++ {
		s := &t.slots[i&uint64(len(t.slots)-1)]
		if s.key == key || s.count == 0 {
			return s
		}
	}
}

// addAll adds sums, none of which has a count of 0.
func (t *sumTable) addAll(sums []sum) {
	t.reserve(len(sums))
	for i := range sums {
		t.add(&sums[i])
	}
}

func (t *sumTable) add(more *sum) {
	s := t.find(more.key)
	if s.count == 0 {
		s.key = more.key
		t.used++
	}
	s.count += more.count
	s.mispredicted += more.mispredicted
}

// reserve makes room for n more records. Searches stay short while a third of the slots is empty.
func (t *sumTable) reserve(n int) {
	if 3*(t.used+n) <= 2*len(t.slots) {
		return
	}
	old := t.slots
	t.slots = make([]sum, 1<<bits.Len(uint(3*(t.used+n)/2)))
	for _, s := range old {
		if s.count > 0 {
			*t.find(s.key) = s
		}
	}
}

// moveTo adds the sums to a set, and leaves the table empty.
func (t *sumTable) moveTo(set *branch.Set) {
	narrow := branch.Set{Records: make([]branch.Record, 0, t.used+1)} // with room for the runs in other files
	for i := range t.slots {
		if t.slots[i].count > 0 {
			narrow.AddNew(t.slots[i].record())
		}
	}
	set.Take(&narrow)
	*t = sumTable{}
}
