package tally

import "math/bits"

// orderBy returns the indexes of edges in the order of one of their addresses, with [Outside]
// last. Equal ones keep their order. The addresses must span less than 4 GiB.
//
// It is a radix sort, since comparing takes longer than a short run of a large program.
func orderBy(edges []counted, address func(*counted) uint64) []uint32 {
	low := Outside
	var high uint64
	for i := range edges {
		if addr := address(&edges[i]); addr != Outside {
			low = min(low, addr)
			high = max(high, addr)
		}
	}
	low = min(low, high)
	keys := make([]uint32, len(edges))
	order := make([]uint32, len(edges))
	for i := range edges {
		keys[i] = uint32(min(address(&edges[i]), high+1) - low)
		order[i] = uint32(i)
	}

	const digitBits = 13
	spare := make([]uint32, len(edges))
	for shift := 0; shift < bits.Len64(high+1-low); shift += digitBits {
		const mask = 1<<digitBits - 1
		var next [mask + 2]uint32 // where each digit's next index goes
		for _, key := range keys {
			next[key>>shift&mask+1]++
		}
		for digit := range mask {
			next[digit+1] += next[digit]
		}
		for _, i := range order {
			digit := keys[i] >> shift & mask
			spare[next[digit]] = i
			next[digit]++
		}
		order, spare = spare, order
	}
	return order
}
