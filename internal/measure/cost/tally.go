package cost

import (
	"slices"

	"github.com/pgogate/pgogate/internal/binary/cfg"
	"github.com/pgogate/pgogate/internal/branch"
	"github.com/pgogate/pgogate/internal/isa"
	"github.com/pgogate/pgogate/internal/profile"
	"github.com/pgogate/pgogate/internal/radix"
	"github.com/pgogate/pgogate/internal/snapshot"
)

// lineSize is the size of a line of the instruction cache, on x86 and on most AArch64 processors.
const lineSize = 64

// A tally adds a trace up by function and by cache line.
type tally struct {
	code  *cfg.Program
	funcs []*funcTally // by index in the program; nil for one that did not run
	ran   []*funcTally
	// runs sums the executions of all straight runs, and uncountedRuns of those that do not decode.
	runs, uncountedRuns float64
	starts              []uint64 // scratch space for the instructions of one run
}

// A funcTally is what one piece of code cost.
type funcTally struct {
	snapshot.Costs
	index      int
	key        string // set last, for the rows
	start, end uint64
	decoded    *cfg.Func // nil until it has a straight run
	// lines holds the instructions executed in each cache line, from the one that the function starts in.
	lines []float64
	// heaviestAt is the end of the straight run, or else the jump, that cost most.
	heaviest   float64
	heaviestAt uint64
}

func newTally(code *cfg.Program) *tally {
	return &tally{code: code, funcs: make([]*funcTally, len(code.Funcs))}
}

// at returns the tally of the function that holds an address. It is nil for the PLT, and for no function.
func (t *tally) at(addr uint64) *funcTally {
	i := t.code.FuncAt(addr)
	if i < 0 {
		return nil
	}
	if t.funcs[i] == nil && !t.code.Funcs[i].PLT {
		t.funcs[i] = &funcTally{index: i, start: t.code.Funcs[i].Addr, end: t.code.Funcs[i].End()}
		t.ran = append(t.ran, t.funcs[i])
	}
	return t.funcs[i]
}

func (t *tally) addRecord(r *branch.Record) {
	if r.Count == 0 {
		return
	}
	count := float64(r.Count)
	var from, to *funcTally
	if r.Foreign&branch.To == 0 {
		to = t.at(r.To)
	}
	switch {
	case !r.HasBranch() || r.Foreign&branch.From != 0:
	case to != nil && to.start <= r.From && r.From < to.end: // as most are, which spares a search
		from = to
	default:
		from = t.at(r.From)
	}
	if from != nil {
		from.TakenBranches += count
	}
	if to == nil {
		return
	}
	if r.HasBranch() && from != to && r.To == to.start {
		to.Calls += count
	}
	if r.HasRun() && r.Foreign&branch.End == 0 {
		t.addRun(to, r.To, r.End, count)
	}
}

// addRun counts the instructions from start to last, which start in fn.
func (t *tally) addRun(fn *funcTally, start, last uint64, count float64) {
	t.runs += count
	if fn.decoded == nil {
		fn.decoded = t.code.Func(fn.index)
	}
	instructions := fn.addIndexedRun(start, last, count)
	if instructions == 0 {
		instructions = t.addDecodedRun(fn, start, last, count)
	}
	if instructions == 0 {
		t.uncountedRuns += count
	}
	if weight := count * float64(instructions); weight > fn.heaviest {
		fn.heaviest, fn.heaviestAt = weight, last
	}
}

// addIndexedRun counts a run by the function's index of instructions, which loading the trace has
// made already. It returns the run's length in instructions, or 0 if the index cannot tell.
func (fn *funcTally) addIndexedRun(start, last uint64, count float64) int {
	code := fn.decoded
	first, final := code.Find(start), code.Find(last)
	if first < 0 || final < 0 || code.SplitsPrefix || !code.Straight(start, last) {
		return 0
	}
	// An instruction counts for the line that it starts in.
	counted := first
	for line := start / lineSize; line < last/lineSize; line++ {
		next := code.Holding((line+1)*lineSize-1) + 1
		fn.addToLine(line, count*float64(next-counted))
		counted = next
	}
	fn.addToLine(last/lineSize, count*float64(final+1-counted))
	return final + 1 - first
}

// addDecodedRun is addIndexedRun for the rare run that needs decoding: one in a function that
// has data among its code, or one that leaves its function.
func (t *tally) addDecodedRun(fn *funcTally, start, last uint64, count float64) int {
	if !t.decodeRun(start, last) {
		return 0
	}
	for _, addr := range t.starts {
		// Hand-written code may run off the end of one function into the next. The padding between is the first's.
		if addr >= fn.end {
			if next := t.at(addr); next != nil {
				fn = next
			}
		}
		fn.addToLine(addr/lineSize, count)
	}
	return len(t.starts)
}

// addToLine adds instructions that were executed in a cache line, given by its number in memory.
func (fn *funcTally) addToLine(line uint64, instructions float64) {
	firstLine := fn.start / lineSize
	if line-firstLine >= uint64(len(fn.lines)) {
		lines := max(line, fn.end/lineSize) - firstLine + 1
		fn.lines = append(fn.lines, make([]float64, int(lines)-len(fn.lines))...)
	}
	fn.lines[line-firstLine] += instructions
	fn.Instructions += instructions
}

// decodeRun sets t.starts to the instructions from start to last, and reports whether control can run through them.
func (t *tally) decodeRun(start, last uint64) bool {
	t.starts = t.starts[:0]
	code := t.code.From(start)
	var in isa.Inst
	for addr := start; addr < last; addr += uint64(in.Len) {
		decoded := t.code.Arch.DecodeInto(&in, code[addr-start:]) > 0
		// 32-bit code calls the next instruction to learn its address, which is recorded as no branch.
		if !decoded || !in.Kind.FallsThrough() && !in.Kind.IsCall() {
			return false
		}
		t.starts = append(t.starts, addr)
		if addr+uint64(in.Len) > last {
			return false
		}
	}
	t.starts = append(t.starts, last)
	return start <= last
}

func (t *tally) addJumps(jumps profile.Jumps) {
	for _, inFunc := range jumps.ByFunc(t.code) {
		fn := t.at(inFunc[0].Addr)
		if fn == nil {
			continue
		}
		for _, j := range inFunc {
			fn.Jumps += float64(j.Executed)
			fn.TakenJumps += float64(j.Taken)
			if float64(j.Executed) > fn.heaviest {
				fn.heaviest, fn.heaviestAt = float64(j.Executed), j.Addr
			}
		}
	}
}

// hotLines returns the fewest cache lines that hold 99% of the instructions.
func (t *tally) hotLines(instructions float64) (lines float64) {
	const hotShare = 0.99
	var counts []float64
	var lastLine uint64
	for _, fn := range t.funcs { // in address order, so that two functions can share a line
		if fn == nil {
			continue
		}
		for n, count := range fn.lines {
			line := fn.start/lineSize + uint64(n)
			switch {
			case count == 0:
				continue
			case counts != nil && line == lastLine:
				counts[len(counts)-1] += count
			default:
				counts = append(counts, count)
			}
			lastLine = line
		}
	}
	// Lines below this count hold under 1% of the instructions even all together, so they need no sorting.
	negligible := (1 - hotShare) * instructions / float64(len(counts))
	counts = slices.DeleteFunc(counts, func(count float64) bool { return count < negligible })
	radix.Sort(counts, largestFirst)
	var held float64
	for _, count := range counts {
		if held >= hotShare*instructions {
			break
		}
		held += count
		lines++
	}
	return lines
}
