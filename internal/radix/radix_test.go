package radix

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSortAgreesWithAStableSort(t *testing.T) {
	type item struct {
		key   uint64
		place int
	}
	random := rand.New(rand.NewPCG(1, 2))
	for _, length := range []int{0, 1, fewItems - 1, fewItems, 5000} {
		for _, mask := range []uint64{0, 0xf, 0xfffff0, 1<<63 | 1, ^uint64(0)} {
			items := make([]item, length)
			for i := range items {
				items[i] = item{random.Uint64()&mask | 1<<40, i}
			}
			want := slices.Clone(items)
			slices.SortStableFunc(want, func(a, b item) int { return cmp.Compare(a.key, b.key) })
			for _, order := range []string{"shuffled", "sorted"} {
				Sort(items, func(it item) uint64 { return it.key })
				require.Equal(t, want, items, "%d %s keys within %#x", length, order, mask)
			}
		}
	}
}

func TestMergeAddsToTheFirstOfEachKey(t *testing.T) {
	type item struct {
		key  uint64
		text string
	}
	items := []item{{7, "a"}, {2, "b"}, {7, "c"}, {9, "d"}, {2, "e"}, {7, "f"}}
	merged := Merge(items, func(it item) uint64 { return it.key }, func(sum *item, it item) { sum.text += it.text })
	require.Equal(t, []item{{2, "be"}, {7, "acf"}, {9, "d"}}, merged)
}
