// Package training reads what a binary remembers of the run that the compiler was given:
// the entry counts and block frequencies in LLVM's address map.
package training

import (
	"slices"

	"github.com/pgogate/pgogate/internal/binary/bbmap"
	"github.com/pgogate/pgogate/internal/binary/cfg"
	"github.com/pgogate/pgogate/internal/binary/elfbin"
	"github.com/pgogate/pgogate/internal/isa"
	"github.com/pgogate/pgogate/internal/parallel"
)

// A Run is the training run as a binary shows it. Functions are indexes into the binary's Funcs.
// The zero Run has no entry counts.
type Run struct {
	code    *cfg.Program
	records []bbmap.FuncMap
	// recordOf holds the record of each function and part that has an entry count.
	recordOf map[int]*bbmap.FuncMap
	counted  int
	// nominal is how many of those have the entry count of a profile without counts.
	nominal int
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
	if record.EntryCount == nominalCount {
		r.nominal++
	}
	for _, start := range record.Starts {
		i := r.code.FuncAt(start)
		if i < 0 {
			continue
		}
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

// nominalCount is what LLVM makes the entry count of each function that ran, if the profile says no more than that.
const nominalCount = 10000

// CoverageOnly reports whether the counts are made up, since the profile said only which blocks ran.
// Inlining lowers some of them, so it goes by a third.
func (r *Run) CoverageOnly() bool {
	const fewest = 3 // below which a loop of that length may have called them all
	return r.nominal >= fewest && 3*r.nominal >= r.counted
}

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

// EntryCounts returns those of all functions.
func (r *Run) EntryCounts() (counts []float64) {
	for i := range r.records {
		counts = append(counts, float64(r.records[i].EntryCount))
	}
	return counts
}

// ColdBlocks returns the code of a function that training entered, and ran less often than a count.
//
// The compiler's frequencies can be far too low in and after a loop. So unless the whole function
// is that cold, a block counts only if every way to it leads over a branch that was hardly ever taken.
func (r *Run) ColdBlocks(fn int, least float64) (cold elfbin.Ranges) {
	const hardlyEver = bbmap.Certain / 10_000
	record := r.recordOf[fn]
	if record == nil || record.EntryCount == 0 || !record.HasFrequencies {
		return nil
	}
	likely := reachable(record, func(e bbmap.Edge) bool { return e.Probability > hardlyEver })
	anyWarm := slices.ContainsFunc(record.Blocks, func(b bbmap.Block) bool { return blockCount(record, &b) >= least })
	for i := range record.Blocks {
		if b := &record.Blocks[i]; !anyWarm || !likely[i] && !b.LandingPad && blockCount(record, b) < least {
			cold = append(cold, elfbin.Range{Start: b.Addr, End: b.Addr + uint64(b.Size)})
		}
	}
	return cold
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
	if r.CoverageOnly() {
		return made, 0
	}
	// Decoding takes the time, so that is done on all cores. The sums are made in order.
	calls := make([][]call, len(r.records))
	parallel.For(len(calls), func(i int) { calls[i] = r.callsIn(&r.records[i]) })
	for _, some := range calls {
		for _, c := range some {
			total += c.count
			made[c.callee] += c.count
		}
	}
	return made, total
}

type call struct {
	callee int
	count  float64
}

func (r *Run) callsIn(record *bbmap.FuncMap) (calls []call) {
	if record.EntryCount == 0 || !record.HasFrequencies {
		return nil
	}
	// The frequencies of the blocks that handle exceptions are often guesses, even with a profile.
	ordinary := reachable(record, func(e bbmap.Edge) bool { return !record.Blocks[e.Block].LandingPad })
	r.eachCall(record, func(block, callee int) {
		c := call{callee: callee}
		if b := &record.Blocks[block]; ordinary[block] && Ran(record, b) {
			c.count = blockCount(record, b)
		}
		calls = append(calls, c)
	})
	return calls
}

// reachable marks the blocks that a function reaches over some of its edges. Without edges it marks all.
func reachable(record *bbmap.FuncMap, follow func(bbmap.Edge) bool) []bool {
	if !record.HasProbabilities {
		return slices.Repeat([]bool{true}, len(record.Blocks))
	}
	reached := make([]bool, len(record.Blocks))
	reached[0] = true
	for open := []uint32{0}; len(open) > 0; open = open[1:] {
		for _, edge := range record.Successors(&record.Blocks[open[0]]) {
			if !reached[edge.Block] && follow(edge) {
				reached[edge.Block] = true
				open = append(open, edge.Block)
			}
		}
	}
	return reached
}

// Callees returns the functions that one with an entry count, which may be 0, calls directly.
func (r *Run) Callees(fn int) (callees []int) {
	r.eachCall(r.recordOf[fn], func(_, callee int) { callees = append(callees, callee) })
	return callees
}

// Recursive reports whether a function with an entry count calls itself, directly or through a few others.
func (r *Run) Recursive(fn int) bool {
	const longestCycle = 4 // in a large program, far longer ones join unrelated functions
	seen := map[int]bool{}
	callers := []int{fn}
	for range longestCycle {
		var next []int
		for _, caller := range callers {
			for _, callee := range r.Callees(caller) {
				if !seen[callee] && r.recordOf[callee] != nil {
					seen[callee] = true
					next = append(next, callee)
				}
			}
		}
		callers = next
	}
	return seen[fn]
}

func (r *Run) eachCall(record *bbmap.FuncMap, visit func(block, callee int)) {
	for i := range record.Blocks {
		b := &record.Blocks[i]
		code := r.code.From(b.Addr)
		if !b.TailCall && !r.code.Arch.MayCall(code[:min(int(b.Size), len(code))]) {
			continue
		}
		for addr, in := range r.code.Branches(b) {
			if in.Kind == isa.Call || in.Kind == isa.Jump && b.TailCall {
				visit(i, r.code.FuncAt(in.TargetFrom(addr)))
			}
		}
	}
}
