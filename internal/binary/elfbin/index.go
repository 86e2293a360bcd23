package elfbin

import "math/bits"

// A funcIndex finds the function at an address.
//
// Every address of every record is looked up, and a binary search through a large program's
// functions waits for memory at most of its steps. So the index cuts the code's span into about
// as many equal buckets as there are functions, and searches only those that start in one bucket.
type funcIndex struct {
	extents []extent // a compact copy, since a search waits for memory
	low     uint64
	shift   int
	before  []int32 // for each bucket, how many functions start below it
}

type extent struct{ start, end uint64 }

func newFuncIndex(funcs []FuncExtent) funcIndex {
	if len(funcs) == 0 {
		return funcIndex{}
	}
	x := funcIndex{extents: make([]extent, len(funcs)), low: funcs[0].Addr}
	span := funcs[len(funcs)-1].End() - x.low
	x.shift = min(63, bits.Len64(span/uint64(len(funcs))))
	x.before = make([]int32, span>>x.shift+2)
	for i := range funcs {
		x.extents[i] = extent{funcs[i].Addr, funcs[i].End()}
		x.before[(funcs[i].Addr-x.low)>>x.shift+1]++
	}
	for i := 1; i < len(x.before); i++ {
		x.before[i] += x.before[i-1]
	}
	return x
}

// FuncAt returns the index in Funcs of the function that holds addr, or -1.
func (f *File) FuncAt(addr uint64) int {
	x := &f.index
	bucket := (addr - x.low) >> x.shift
	if addr < x.low || len(x.before) == 0 || bucket >= uint64(len(x.before)-1) {
		return -1
	}
	lo, hi := int(x.before[bucket]), int(x.before[bucket+1])
	for lo < hi {
		if mid := (lo + hi) / 2; x.extents[mid].start <= addr {
			lo = mid + 1
		} else {
			hi = mid
		}
	}
	if addr >= x.extents[lo-1].end {
		return -1
	}
	return lo - 1
}
