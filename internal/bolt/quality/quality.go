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
	*bolt.FuncCounts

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
			r.Scores = append(r.Scores, Score{FuncCounts: f})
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
			counted := f.CallsListed || isIndirect(f, t)
			if counted && t.Callee != graph.None {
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

func isIndirect(f *bolt.FuncCounts, t bolt.Target) bool {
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
			in += balances[b].in
			out += balances[b].out
			s.hasOutflow = true
		}
	}
	s.Backflow = out < in
	s.netOutflow = out - min(in, out)
	s.measureGaps(balances)
}

func (s *Score) measureContinuity(w *scratch) {
	reached := parallel.Zeroed(&w.reached, len(s.Blocks))
	pending := make([]int32, 0, 32)
	for b := range s.Own {
		if s.Blocks[b].Entry && s.BlockCounts[b] > 0 {
			reached[b] = true
			pending = append(pending, b)
		}
	}
	for len(pending) > 0 {
		edge, end := s.Edges(pending[len(pending)-1])
		for pending = pending[:len(pending)-1]; edge < end; edge++ {
			if next := s.Succ[edge]; s.EdgeCounts[edge] > 0 && !reached[next] {
				reached[next] = true
				pending = append(pending, next)
			}
		}
	}
	var total uint64
	for b, count := range s.BlockCounts {
		total += count
		if count > 0 && !reached[b] {
			s.Unreached++
			s.UnreachedCount += count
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
		b.least = min(b.in, b.out)
		b.most = max(b.in, b.out)
	}
	indirect := parallel.Zeroed(&w.indirect, len(s.Calls))
	for _, t := range s.Targets {
		if !isIndirect(s.FuncCounts, t) {
			continue
		}
		indirect[t.Call].profiled = true
		if t.Callee != graph.None {
			indirect[t.Call].count += t.Count
			indirect[t.Call].known = true
		}
	}
	for i, c := range s.Calls {
		block := s.CallingBlock(c)
		b := &balances[block]
		count := s.BlockCounts[block]
		if indirect[i].known {
			count = indirect[i].count
		}
		if c.Kind != graph.Dispatch && indirect[i].profiled == indirect[i].known {
			b.least = min(b.least, count)
			b.most = max(b.most, count)
		}
		// Control does not come back from a call that threw, and BOLT cannot see it come back from a recursive one.
		threw := c.Pad != graph.None && s.BlockCounts[c.Pad] > 0
		recurses := c.Callee == s.Index && c.Off == s.Blocks[block].LastOff
		b.exempt = b.exempt || threw || recurses
	}
	return balances
}

func (s *Score) measureGaps(balances []balance) {
	var weights float64
	for b := range s.Own {
		block := &s.Blocks[b]
		count := s.BlockCounts[b]
		flow := balances[b]
		first, end := s.Edges(b)
		insts := block.Insts
		if b+1 == s.Own && end-first == 1 && s.Code.Insts[block.Last].Kind == isa.CondJump {
			insts-- // BOLT has dropped the jump, which would fall out of the function
		}
		if count == 0 || insts == 0 || first == end || block.Entry || block.Pad || flow.exempt {
			continue
		}
		// The logarithm keeps the hottest blocks from deciding alone.
		g := gap(flow.least, flow.most)
		weight := math.Log(float64(count) * float64(insts))
		s.WeightedGap += float64(g * weight)
		weights += weight
		if count > leastBlockCount && g > s.WorstGap {
			s.WorstGap = g
			s.WorstGapAt = block.Off
		}
		if count > leastBlockCount && flow.most-flow.least > s.WorstDifference {
			s.WorstDifference = flow.most - flow.least
			s.WorstDifferenceAt = block.Off
		}
	}
	s.WeightedGap = metric.Ratio(s.WeightedGap, weights)
}

func (s *Score) measurePads() {
	var all, pads, throwers uint64
	for b, count := range s.BlockCounts {
		all += count
		if s.Blocks[b].Pad {
			pads += count
		}
	}
	for _, c := range s.Calls {
		if c.Pad != graph.None {
			throwers += s.BlockCounts[c.Block]
		}
	}
	if pads > leastPadCount {
		s.PadShare = metric.Ratio(pads, all)
		s.ThrowShare = metric.Ratio(pads, throwers)
	}
}
