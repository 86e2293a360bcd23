package chart

import (
	"iter"
	"math"

	"github.com/pgogate/pgogate/internal/binary/cfg"
	"github.com/pgogate/pgogate/internal/counts"
	"github.com/pgogate/pgogate/internal/profile"
	"github.com/pgogate/pgogate/internal/symbol"
)

// weights yields how often the thing at each address ran, in address order.
type weights = iter.Seq2[uint64, float64]

func blockCounts(flow *profile.Flow) weights {
	return func(yield func(uint64, float64) bool) {
		for _, fn := range flow.Funcs {
			for i := range fn.Blocks {
				if b := &fn.Blocks[i]; !yield(fn.Address(int(b.First)), flow.Weight(b)) {
					return
				}
			}
		}
	}
}

func jumpCounts(trace profile.Jumps) weights {
	return func(yield func(uint64, float64) bool) {
		for _, j := range trace {
			if !yield(j.Addr, float64(j.Executed)) {
				return
			}
		}
	}
}

// counterCounts gives every counter the address 0.
func counterCounts(p *counts.Profile) weights {
	return func(yield func(uint64, float64) bool) {
		for i := range p.Records {
			r := &p.Records[i]
			if r.Marked() || r.Placeholder() {
				continue
			}
			for _, n := range r.Counts {
				if !yield(0, float64(n)) {
					return
				}
			}
		}
	}
}

// A Distribution sorts the things that ran by how often they did.
type Distribution struct {
	Of string // "jump", "block" or "counter"
	// Buckets[i] holds those with a count from 10^i up to 10^(i+1).
	Buckets []Bucket
	Bucket  // all of them
}

// A Bucket is a number of things and the sum of their counts.
type Bucket struct {
	Things int
	Count  float64
}

func (b *Bucket) add(count float64) { b.Things, b.Count = b.Things+1, b.Count+count }

func distributionOf(thing string, all weights) *Distribution {
	d := &Distribution{Of: thing}
	for _, count := range all {
		if count == 0 {
			continue
		}
		i := 0
		for count >= math.Pow10(i+1) {
			i++
		}
		for len(d.Buckets) <= i {
			d.Buckets = append(d.Buckets, Bucket{})
		}
		d.Buckets[i].add(count)
		d.add(count)
	}
	if d.Things == 0 {
		return nil
	}
	return d
}

// A Heat divides the addresses of a binary's code into cells of one size.
type Heat struct {
	Of          string // "jump" or "block"
	Start, Step uint64 // of the cells; Step is a power of two
	Cells       []Cell
}

// A Cell is a range of addresses. One in which nothing ran is zero.
type Cell struct {
	Share    float64 // of all counts
	Function string  // the one with the cell's largest count
}

// maxCells is how many cells a Heat has at most.
const maxCells = 2048

func heatOf(code *cfg.Program, thing string, all weights) *Heat {
	const cacheLine = 64
	low, high := code.Funcs[0].Addr, code.Funcs[len(code.Funcs)-1].End()
	h := &Heat{Of: thing, Step: cacheLine}
	for (high-low)/h.Step >= maxCells-1 {
		h.Step *= 2
	}
	h.Start = low - low%h.Step
	h.Cells = make([]Cell, (high-h.Start)/h.Step+1)
	peaks := make([]struct {
		addr  uint64
		count float64
	}, len(h.Cells))
	var total float64
	for addr, count := range all {
		i := (addr - h.Start) / h.Step
		h.Cells[i].Share += count
		total += count
		if count > peaks[i].count {
			peaks[i].addr, peaks[i].count = addr, count
		}
	}
	for i, peak := range peaks {
		if peak.count > 0 {
			h.Cells[i] = Cell{h.Cells[i].Share / total, symbol.Display(symbolAt(code, peak.addr))}
		}
	}
	return h
}
