package bolt

import "github.com/pgogate/pgogate/internal/bolt/graph"

// buckets groups the numbers below some count by a key, and keeps their order within a group.
type buckets struct {
	starts, items []int32
}

// newBuckets groups the numbers below n. Keys lie below keys, and graph.None leaves a number out.
func newBuckets(keys, n int, key func(i int) int32) buckets {
	starts := make([]int32, keys+2)
	for i := range n {
		if k := key(i); k != graph.None {
			starts[k+2]++
		}
	}
	for k := 2; k < len(starts); k++ {
		starts[k] += starts[k-1]
	}
	items := make([]int32, starts[keys+1])
	for i := range n {
		if k := key(i); k != graph.None {
			items[starts[k+1]] = int32(i)
			starts[k+1]++
		}
	}
	return buckets{starts, items}
}

func (b buckets) of(key int32) []int32 { return b.items[b.starts[key]:b.starts[key+1]] }
