// Package quality computes llvm-bolt's profile quality report.
//
// [Measure] scores each function that BOLT can rewrite and has a valid profile for.
// BOLT's headline figures are a percentile of those scores over the hottest functions.
package quality

import (
	"cmp"
	"math"
	"slices"

	"github.com/pgogate/pgogate/internal/bolt"
	"github.com/pgogate/pgogate/internal/bolt/graph"
	"github.com/pgogate/pgogate/internal/isa"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/parallel"
)

// BOLT's thresholds against sampling noise. A count must exceed them.
const (
	leastBlockCount = 500 // for a block's gap to be the worst
	leastPadCount   = 50  // for a function's landing pads to count
)

// A Result holds the scored functions, hottest first, and by address among equals.
type Result struct {
	Profile *bolt.Profile
	Scores  []Score
}

// A Score is one function's figures. Shares and gaps are fractions of 1.
type Score struct {
	*bolt.Func

	// The blocks that ran but that no counted edge leads to: how many, their counts, and their share of all counts.
	Unreached, UnreachedCount uint64
	Discontinuity             float64

	// CallGap compares the calls of the function with what flows out of its entries.
	CallGap float64
	// Backflow says that more flows into its entries, along edges, than out.
	Backflow bool

	// A block's gap compares what flows in, what flows out, and its calls.
	WeightedGap, WorstGap float64
	WorstDifference       uint64
	// The offsets of the blocks with the worst gap and the worst difference.
	WorstGapAt, WorstDifferenceAt uint32

	// The landing pads' counts, as a share of all blocks' and of the calls that can throw to them.
	PadShare, ThrowShare float64

	netOutflow uint64
	hasOutflow bool // some entry has a successor
}

// Measure scores a profile.
func Measure(p *bolt.Profile) *Result {
	r := &Result{Profile: p, Scores: make([]Score, 0, len(p.Funcs))}
	for _, f := range p.Funcs {
		if f.Graph != nil && f.Simple && f.Valid {
			r.Scores = append(r.Scores, Score{Func: f})
		}
	}
	parallel.ForWith(len(r.Scores), func(i int, w *scratch) { r.Scores[i].measure(w) })
	called := callsInto(p)
	for i := range r.Scores {
		if s := &r.Scores[i]; s.hasOutflow {
			calls := called[s.Index] + s.Extern
			s.CallGap = gap(min(calls, s.netOutflow), max(calls, s.netOutflow))
		}
	}
	slices.SortFunc(r.Scores, func(a, b Score) int { return cmp.Or(cmp.Compare(b.Exec, a.Exec), cmp.Compare(a.Addr, b.Addr)) })
	return r
}

func gap(least, most uint64) float64 {
	if most == 0 {
		return 0
	}
	return 1 - float64(least)/float64(most)
}

// callsInto returns how often each function is called. A direct call counts as often as its block ran.
func callsInto(p *bolt.Profile) []uint64 {
	called := make([]uint64, len(p.Binary.Funcs))
	for _, f := range p.Funcs {
		if f.Graph == nil {
			continue
		}
		for _, t := range f.Targets {
			if t.Callee != graph.None && (f.CallsListed || isIndirect(f, t)) {
				called[t.Callee] += t.Count
			}
		}
		for _, c := range f.Calls {
			if c.Callee != graph.None && !f.CallsListed {
				called[c.Callee] += f.BlockCounts[f.CallingBlock(c)]
			}
		}
	}
	return called
}

func isIndirect(f *bolt.Func, t bolt.Target) bool {
	return t.Call != graph.None && f.Calls[t.Call].Kind == graph.Indirect
}

// A balance holds the counts that should be equal at one block.
type balance struct {
	in, out     uint64
	least, most uint64 // of those and of its calls
	exempt      bool
}

// An indirect call with a profile counts for its known callees, and not at all if it has none.
type indirectCall struct {
	count           uint64
	profiled, known bool
}

type scratch struct {
	balances []balance      // by block
	reached  []bool         // by block
	indirect []indirectCall // by call
}

func (s *Score) measure(w *scratch) {
	s.measurePads()
	if len(s.Blocks) < 2 {
		return
	}
	s.measureContinuity(w)
	balances := s.balances(w)
	var in, out uint64
	for b := range s.Own {
		if first, end := s.Edges(b); s.Blocks[b].Entry && first < end {
			in, out, s.hasOutflow = in+balances[b].in, out+balances[b].out, true
		}
	}
	s.Backflow, s.netOutflow = out < in, out-min(in, out)
	s.measureGaps(balances)
}

func (s *Score) measureContinuity(w *scratch) {
	reached, pending := parallel.Zeroed(&w.reached, len(s.Blocks)), make([]int32, 0, 32)
	for b := range s.Own {
		if s.Blocks[b].Entry && s.BlockCounts[b] > 0 {
			reached[b], pending = true, append(pending, b)
		}
	}
	for len(pending) > 0 {
		edge, end := s.Edges(pending[len(pending)-1])
		for pending = pending[:len(pending)-1]; edge < end; edge++ {
			if next := s.Succ[edge]; s.EdgeCounts[edge] > 0 && !reached[next] {
				reached[next], pending = true, append(pending, next)
			}
		}
	}
	var total uint64
	for b, count := range s.BlockCounts {
		if total += count; count > 0 && !reached[b] {
			s.Unreached, s.UnreachedCount = s.Unreached+1, s.UnreachedCount+count
		}
	}
	s.Discontinuity = metric.Ratio(s.UnreachedCount, total)
}

func (s *Score) balances(w *scratch) []balance {
	balances := parallel.Zeroed(&w.balances, len(s.Blocks))
	for b := range s.Own {
		for edge, end := s.Edges(b); edge < end; edge++ {
			balances[b].out += s.EdgeCounts[edge]
			balances[s.Succ[edge]].in += s.EdgeCounts[edge]
		}
	}
	for i := range balances {
		b := &balances[i]
		b.least, b.most = min(b.in, b.out), max(b.in, b.out)
	}
	indirect := parallel.Zeroed(&w.indirect, len(s.Calls))
	for _, t := range s.Targets {
		if !isIndirect(s.Func, t) {
			continue
		}
		if indirect[t.Call].profiled = true; t.Callee != graph.None {
			indirect[t.Call].count, indirect[t.Call].known = indirect[t.Call].count+t.Count, true
		}
	}
	for i, c := range s.Calls {
		block := s.CallingBlock(c)
		b, count := &balances[block], s.BlockCounts[block]
		if indirect[i].known {
			count = indirect[i].count
		}
		if c.Kind != graph.Dispatch && indirect[i].profiled == indirect[i].known {
			b.least, b.most = min(b.least, count), max(b.most, count)
		}
		// Control does not come back from a call that threw, and BOLT cannot see it come back from a recursive one.
		b.exempt = b.exempt || c.Pad != graph.None && s.BlockCounts[c.Pad] > 0 || c.Callee == s.Index && c.Off == s.Blocks[block].LastOff
	}
	return balances
}

func (s *Score) measureGaps(balances []balance) {
	var weights float64
	for b := range s.Own {
		block, count, flow := &s.Blocks[b], s.BlockCounts[b], balances[b]
		first, end := s.Edges(b)
		insts := block.Insts
		if b+1 == s.Own && end-first == 1 && s.Code.Insts[block.Last].Kind == isa.CondJump {
			insts-- // BOLT has dropped the jump, which would fall out of the function
		}
		if count == 0 || insts == 0 || first == end || block.Entry || block.Pad || flow.exempt {
			continue
		}
		// The logarithm keeps the hottest blocks from deciding alone.
		g, weight := gap(flow.least, flow.most), math.Log(float64(count)*float64(insts))
		s.WeightedGap, weights = s.WeightedGap+float64(g*weight), weights+weight
		if count > leastBlockCount && g > s.WorstGap {
			s.WorstGap, s.WorstGapAt = g, block.Off
		}
		if count > leastBlockCount && flow.most-flow.least > s.WorstDifference {
			s.WorstDifference, s.WorstDifferenceAt = flow.most-flow.least, block.Off
		}
	}
	s.WeightedGap = metric.Ratio(s.WeightedGap, weights)
}

func (s *Score) measurePads() {
	var all, pads, throwers uint64
	for b, count := range s.BlockCounts {
		if all += count; s.Blocks[b].Pad {
			pads += count
		}
	}
	for _, c := range s.Calls {
		if c.Pad != graph.None {
			throwers += s.BlockCounts[c.Block]
		}
	}
	if pads > leastPadCount {
		s.PadShare, s.ThrowShare = metric.Ratio(pads, all), metric.Ratio(pads, throwers)
	}
}
