package tally

import "cmp"

// Where an edge's key holds its two offsets.
const (
	sourceShift = 32
	targetShift = 0
)

func byKey(a, b counted) int { return cmp.Compare(a.key, b.key) }

// sortBy returns the edges in the order of the offset at a shift in their keys. Equal ones keep their
// order, and edges is overwritten. It is a radix sort, since comparing takes as long as a short run.
func sortBy(edges []counted, shift int) []counted {
	const digitBits = 10
	spare := make([]counted, len(edges))
	for low := 0; low < offsetBits; low += digitBits {
		mask := uint64(1)<<min(digitBits, offsetBits-low) - 1
		var next [1<<digitBits + 1]uint32 // where each digit's next edge goes
		for _, e := range edges {
			next[e.key>>(shift+low)&mask+1]++
		}
		for digit := range mask {
			next[digit+1] += next[digit]
		}
		for _, e := range edges {
			digit := e.key >> (shift + low) & mask
			spare[next[digit]] = e
			next[digit]++
		}
		edges, spare = spare, edges
	}
	return edges
}
