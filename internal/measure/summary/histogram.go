package summary

import (
	"math/big"
	"math/bits"
	"slices"

	"github.com/pgogate/pgogate/internal/counts"
)

// A histogram finds cutoffs without sorting all counts. Counts are filed by their
// leading bits, and only a bucket that a cutoff falls in is ever sorted.
type histogram struct {
	buckets []bucket // up to the largest count's
}

// precision is the number of leading bits that the counts in a bucket share.
const precision = 8

type bucket struct {
	blocks uint64
	sum    wide
	counts []uint64 // not kept where they are all the same
}

func (h *histogram) add(count uint64) {
	shift := max(bits.Len64(count)-precision, 0)
	i := shift<<(precision-1) + int(count>>shift)
	if i >= len(h.buckets) {
		h.buckets = append(h.buckets, make([]bucket, i+1-len(h.buckets))...)
	}
	b := &h.buckets[i]
	b.blocks++
	b.sum = b.sum.plus(wide{0, count})
	if shift > 0 {
		b.counts = append(b.counts, count)
	}
}

func (h *histogram) totals() (blocks uint64, sum wide) {
	for i := range h.buckets {
		blocks += h.buckets[i].blocks
		sum = sum.plus(h.buckets[i].sum)
	}
	return blocks, sum
}

// cutoff takes counts from the largest down, equal ones together, until they add
// up to the given millionths of total.
func (h *histogram) cutoff(millionths uint64, total *big.Int) counts.Cutoff {
	const million = 1_000_000
	scaled := new(big.Int).Mul(total, new(big.Int).SetUint64(millionths))
	goal := wideOf(scaled.Quo(scaled, big.NewInt(million)))

	c := counts.Cutoff{Millionths: millionths}
	var sum wide
	take := func(blocks uint64, theirSum wide) {
		c.Blocks += blocks
		sum = sum.plus(theirSum)
	}
	for i := len(h.buckets) - 1; i >= 0 && sum.less(goal); i-- {
		b := &h.buckets[i]
		switch {
		case b.blocks == 0:
		case b.counts == nil:
			take(b.blocks, b.sum)
			c.MinCount = uint64(i)
		case sum.plus(b.sum).less(goal) && millionths <= million: // beyond that, any bucket may be the last
			take(b.blocks, b.sum)
		default:
			slices.Sort(b.counts)
			for _, count := range slices.Backward(b.counts) {
				if count != c.MinCount && !sum.less(goal) {
					break
				}
				take(1, wide{0, count})
				c.MinCount = count
			}
		}
	}
	return c
}

// wide is a 128-bit number, which no sum of counts can overflow.
type wide struct{ high, low uint64 }

func (a wide) plus(b wide) wide {
	low, carry := bits.Add64(a.low, b.low, 0)
	return wide{a.high + b.high + carry, low}
}

func (a wide) less(b wide) bool { return a.high < b.high || a.high == b.high && a.low < b.low }

func (a wide) big() *big.Int {
	n := new(big.Int).SetUint64(a.high)
	return n.Lsh(n, 64).Add(n, new(big.Int).SetUint64(a.low))
}

func wideOf(n *big.Int) wide {
	high, low := new(big.Int).QuoRem(n, wide{high: 1}.big(), new(big.Int))
	return wide{high.Uint64(), low.Uint64()}
}
