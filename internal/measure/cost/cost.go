// Package cost counts what a run cost in one binary: in all, and in each function.
//
// An exact trace says how often each straight run of instructions was executed, and how often
// each branch was taken. Decoding the runs gives the instructions. That needs no symbol, no
// debug information and no build flag, and it works in a function that has data among its code.
// A Pin trace holds only conditional jumps, so it gives only their counts.
//
// The PLT is left out, since what it executes depends on how the loader binds symbols.
package cost

import (
	"cmp"
	"fmt"
	"math"

	"github.com/pgogate/pgogate/internal/binary/cfg"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/profile"
	"github.com/pgogate/pgogate/internal/radix"
	"github.com/pgogate/pgogate/internal/snapshot"
	"github.com/pgogate/pgogate/internal/text"
)

// mostUncounted is the share of the straight runs that may fail to decode before the count
// of instructions is refused. A signal or a longjmp leaves a stray record, which is far less.
const mostUncounted = 0.001

var fromRecords = []string{metric.Instructions, metric.TakenBranches, metric.HotLines}

// Report returns the cost family's readings, and a row for each function that ran, the costliest first.
func Report(code *cfg.Program, trace profile.Trace) (report snapshot.Report) {
	if trace.Sampled {
		const reason = "a sampled recording has no cost; record an exact trace with `pgogate trace`"
		report.Lack(reason, fromRecords...)
		report.Lack(reason, metric.Jumps, metric.TakenJumps)
		return report
	}
	t := newTally(code)
	for i := range trace.Records {
		t.addRecord(&trace.Records[i])
	}
	t.addJumps(trace.Jumps)

	var total snapshot.Costs
	for _, fn := range t.ran {
		addCosts(&total, fn.Costs)
	}
	report.Add(metric.Jumps, total.Jumps)
	report.Add(metric.TakenJumps, total.TakenJumps)
	switch uncounted := metric.Ratio(t.uncountedRuns, t.runs); {
	case trace.Records == nil:
		report.Lack("a Pin trace holds only conditional jumps; pass the .preagg file that `pgogate trace` writes as the trace", fromRecords...)
	case uncounted > mostUncounted:
		report.Lack(fmt.Sprintf("%s of the trace's straight runs do not decode in this binary; record it again from this very build",
			text.Percent(uncounted)), fromRecords...)
	default:
		report.Add(metric.Instructions, total.Instructions)
		report.Add(metric.TakenBranches, total.TakenBranches)
		report.Add(metric.HotLines, t.hotLines(total.Instructions))
	}
	report.Funcs = t.rows(total)
	return report
}

func addCosts(sum *snapshot.Costs, more snapshot.Costs) {
	sum.Instructions += more.Instructions
	sum.TakenBranches += more.TakenBranches
	sum.Jumps += more.Jumps
	sum.TakenJumps += more.TakenJumps
	sum.Calls += more.Calls
}

// rows returns a row for each key, the costliest first. Equal ones are in the order of their addresses.
func (t *tally) rows(total snapshot.Costs) []snapshot.Row {
	// A row takes hundreds of bytes, so the sorting is done before there are any.
	keyed := t.byKey()
	weight := func(c *snapshot.Costs) float64 { return cmp.Or(c.Instructions, c.Jumps) }
	radix.Sort(keyed, func(fn *funcTally) uint64 { return largestFirst(weight(&fn.Costs)) })
	rows := make([]snapshot.Row, len(keyed))
	for i, fn := range keyed {
		row, root := &rows[i], &t.code.Funcs[t.code.Funcs[fn.index].Root]
		row.Key, row.Symbol, row.Unnamed = fn.key, root.Name, root.Unnamed()
		row.Costs, row.Share = fn.Costs, metric.Ratio(weight(&fn.Costs), weight(&total))
		row.Spots.Executed = fn.heaviestAt
	}
	return rows
}

// largestFirst returns a key that sorts counts in falling order. The bits of a float that is not negative rise with it.
func largestFirst(count float64) uint64 { return ^math.Float64bits(count) }

// byKey adds the pieces of code that share a key, such as a function and its cold part,
// to the first of them. It returns those first ones, and leaves the tally unfit for more counting.
func (t *tally) byKey() []*funcTally {
	keyed := make([]*funcTally, 0, len(t.ran))
	firsts := make(map[string]*funcTally, len(t.ran))
	for _, fn := range t.funcs {
		if fn == nil {
			continue
		}
		fn.key = t.code.Key(fn.index)
		first := firsts[fn.key]
		if first == nil {
			firsts[fn.key] = fn
			keyed = append(keyed, fn)
			continue
		}
		addCosts(&first.Costs, fn.Costs)
		if fn.heaviest > first.heaviest {
			first.heaviest, first.heaviestAt = fn.heaviest, fn.heaviestAt
		}
	}
	return keyed
}
