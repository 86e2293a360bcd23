// Package training reads what a binary remembers of the run that the compiler was given:
// the entry counts and block frequencies in LLVM's address map.
package training

import (
	"slices"

	"github.com/pgogate/pgogate/internal/binary/bbmap"
	"github.com/pgogate/pgogate/internal/binary/cfg"
	"github.com/pgogate/pgogate/internal/binary/elfbin"
	"github.com/pgogate/pgogate/internal/isa"
)

// A Run is the training run as a binary shows it. Functions are indexes into the binary's Funcs.
// The zero Run has no entry counts.
type Run struct {
	code    *cfg.Program
	records []bbmap.FuncMap
	// recordOf holds the record of each function and part that has an entry count.
	recordOf map[int]*bbmap.FuncMap
	counted  int
}

// Of returns the run that a binary's address map tells of. The records may be nil.
func Of(code *cfg.Program, records []bbmap.FuncMap) *Run {
	r := &Run{code: code, records: records, recordOf: make(map[int]*bbmap.FuncMap, len(records))}
	for i := range records {
		if records[i].HasEntryCount {
			r.add(&records[i])
		}
	}
	return r
}

func (r *Run) add(record *bbmap.FuncMap) {
	if record.EntryCount > 0 {
		r.counted++
	}
	var part *elfbin.FuncExtent // that was seen last
	for _, b := range record.Blocks {
		if b.Size == 0 || part != nil && part.Addr <= b.Addr && b.Addr < part.End() {
			continue
		}
		i := r.code.FuncAt(b.Addr)
		if i < 0 {
			continue
		}
		part = &r.code.Funcs[i]
		// Folding identical functions can leave several records for one.
		if other := r.recordOf[i]; other == nil || other.EntryCount < record.EntryCount {
			r.recordOf[i] = record
		}
	}
}

// Known reports whether the binary holds entry counts at all.
func (r *Run) Known() bool { return len(r.recordOf) > 0 }

// Counted returns how many functions have an entry count above 0.
func (r *Run) Counted() int { return r.counted }

// EntryCount returns how often training entered a function, and whether the binary says.
// Calls that were inlined do not count.
func (r *Run) EntryCount(fn int) (uint64, bool) {
	if record := r.recordOf[fn]; record != nil {
		return record.EntryCount, true
	}
	return 0, false
}

// Uncounted reports whether a function was compiled with an entry count of 0.
func (r *Run) Uncounted(fn int) bool {
	count, known := r.EntryCount(fn)
	return known && count == 0
}

// blockCount returns how often training ran a block.
func blockCount(record *bbmap.FuncMap, b *bbmap.Block) float64 {
	return float64(record.EntryCount) * float64(b.Frequency) / float64(max(record.Blocks[0].Frequency, 1))
}

// Counts returns, in order, how often training ran each block and edge of a function with an entry count.
func (r *Run) Counts(fn int) (counts []float64) {
	record := r.recordOf[fn]
	for i := range record.Blocks {
		b := &record.Blocks[i]
		count := blockCount(record, b)
		counts = append(counts, count)
		for _, edge := range record.Successors(b) {
			counts = append(counts, count*float64(edge.Probability)/bbmap.Certain)
		}
	}
	slices.Sort(counts)
	return counts
}

// HasFrequencies reports whether a function has an entry count and the frequencies of its blocks.
func (r *Run) HasFrequencies(fn int) bool {
	return r.recordOf[fn] != nil && r.recordOf[fn].HasFrequencies
}

// Hot returns the addresses of the functions that have a block with at least a fraction of the hottest block's count.
func (r *Run) Hot(fraction float64) (addrs []uint64) {
	counts := make([]float64, len(r.records))
	var hottest float64
	for i := range r.records {
		record := &r.records[i]
		for j := 0; record.EntryCount > 0 && j < len(record.Blocks); j++ {
			counts[i] = max(counts[i], blockCount(record, &record.Blocks[j]))
		}
		hottest = max(hottest, counts[i])
	}
	for i, count := range counts {
		if count > 0 && count >= fraction*hottest {
			addrs = append(addrs, r.records[i].Blocks[0].Addr)
		}
	}
	return addrs
}

// Ran reports whether a block's count is more than rounding. Front-end instrumentation adds 1
// to every count, so a block that never ran can have nearly 1, unless it is on the usual path.
func Ran(record *bbmap.FuncMap, b *bbmap.Block) bool {
	const surelyOnce, aboutOnce = 1.5, 0.9
	count := blockCount(record, b)
	usual := 2*b.Frequency >= record.Blocks[0].Frequency
	return count >= surelyOnce || count >= aboutOnce && usual
}

// Calls sums the direct calls that code with counts makes. For each function
// that such code calls, it returns how often training made those calls, which may
// be never. The total is that of all calls.
func (r *Run) Calls() (made map[int]float64, total float64) {
	made = map[int]float64{}
	for i := range r.records {
		record := &r.records[i]
		if record.EntryCount == 0 || !record.HasFrequencies {
			continue
		}
		r.eachCall(record, func(b *bbmap.Block, callee int) {
			var count float64
			if Ran(record, b) {
				count = blockCount(record, b)
			}
			total += count
			made[callee] += count
		})
	}
	return made, total
}

// Callees returns the functions that one with an entry count, which may be 0, calls directly.
func (r *Run) Callees(fn int) (callees []int) {
	r.eachCall(r.recordOf[fn], func(_ *bbmap.Block, callee int) { callees = append(callees, callee) })
	return callees
}

func (r *Run) eachCall(record *bbmap.FuncMap, visit func(from *bbmap.Block, callee int)) {
	for i := range record.Blocks {
		b := &record.Blocks[i]
		code := r.code.From(b.Addr)
		if !b.TailCall && !r.code.Arch.MayCall(code[:min(int(b.Size), len(code))]) {
			continue
		}
		for addr, in := range r.code.Branches(b) {
			if in.Kind == isa.Call || in.Kind == isa.Jump && b.TailCall {
				visit(b, r.code.FuncAt(in.TargetFrom(addr)))
			}
		}
	}
}
