// Package accuracy measures how well predicted branch probabilities match a trace.
//
// Predictions come from the compiler ([FromCompiler]) or from a sampled profile
// ([FromProfile]). [Measure] holds them against the trace, in total and for each
// function, and the result gives the readings of the accuracy or the sample family.
package accuracy

import (
	"cmp"
	"errors"
	"math"

	"github.com/pgogate/pgogate/internal/binary/cfg"
	"github.com/pgogate/pgogate/internal/binary/training"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/profile"
)

// A Jump is a prediction beside what happened.
type Jump struct {
	profile.Jump
	Probability Probability
}

// Observed returns the share of executions that were taken. It is NaN for none.
func (j Jump) Observed() float64 { return float64(j.Taken) / float64(j.Executed) }

// Diff returns the distance between the observed and the predicted probability.
func (j Jump) Diff() float64 { return math.Abs(j.Observed() - j.Probability.Float()) }

// WeightedDiff returns the squared Diff times the executions.
func (j Jump) WeightedDiff() float64 { return j.Diff() * j.Diff() * float64(j.Executed) }

// Ambiguous reports whether the prediction favours neither direction.
func (j Jump) Ambiguous() bool { return j.Probability == even }

// Matches reports whether the jump ran and leaned the predicted way. An even
// prediction matches only an even outcome, or dropping a profile would score well.
func (j Jump) Matches() bool {
	return j.Executed > 0 && cmp.Compare(j.Probability, even) == cmp.Compare(j.Taken, j.notTaken())
}

// Predicted returns the executions that went the likelier way: none, for an even prediction.
func (j Jump) Predicted() uint64 {
	switch {
	case j.Probability > even:
		return j.Taken
	case j.Probability < even:
		return j.notTaken()
	}
	return 0
}

func (j Jump) notTaken() uint64 { return j.Executed - min(j.Taken, j.Executed) }

// A Score sums jumps.
type Score struct {
	// Of all conditional jumps in the trace:
	Executed, Taken uint64
	Unprofiled      uint64 // executions in functions with an entry count of 0

	// Of those with a prediction:
	Scored, Matched                    uint64 // executions
	Unique, Encountered, MatchedUnique uint64 // jumps
	WeightedDiff, Diff                 float64
}

func (s *Score) addTraced(j profile.Jump, unprofiled bool) {
	s.Executed += j.Executed
	s.Taken += j.Taken
	if unprofiled {
		s.Unprofiled += j.Executed
	}
}

func (s *Score) addScored(j Jump) {
	s.Unique++
	if j.Executed == 0 {
		return
	}
	s.Scored += j.Executed
	s.Encountered++
	s.WeightedDiff += j.WeightedDiff()
	s.Diff += j.Diff()
	if j.Matches() {
		s.Matched += j.Executed
		s.MatchedUnique++
	}
}

// MeanError returns the mean squared error over scored executions.
func (s *Score) MeanError() float64 { return metric.Ratio(s.WeightedDiff, float64(s.Scored)) }

// A Statistic is one of the original script's nine.
type Statistic struct {
	Metric, Label string
	Value         func(*Score) float64
}

// Statistics lists the nine in the original's order.
var Statistics = []Statistic{
	{metric.TotalBranches, "Total Dynamic Branches", func(s *Score) float64 { return float64(s.Scored) }},
	{metric.TotalUnique, "Total Unique Branches", func(s *Score) float64 { return float64(s.Unique) }},
	{metric.TotalUniqueEncountered, "Total Unique Branches Executed", func(s *Score) float64 { return float64(s.Encountered) }},
	{metric.ProbDiffError, "Probability Difference Error Dynamic", (*Score).MeanError},
	{metric.ProbDiffErrorUnique, "Probability Difference Error Unique", func(s *Score) float64 { return metric.Ratio(s.Diff, float64(s.Encountered)) }},
	{metric.MatchTotal, "Direction Match Total Dynamic", func(s *Score) float64 { return float64(s.Matched) }},
	{metric.MatchUnique, "Direction Match Total Unique Encountered", func(s *Score) float64 { return float64(s.MatchedUnique) }},
	{metric.MatchPercent, "Direction Match Percent Dynamic", func(s *Score) float64 { return metric.Ratio(s.Matched, s.Scored) }},
	{metric.MatchPercentUnique, "Direction Match Percent Unique Encountered", func(s *Score) float64 { return metric.Ratio(s.MatchedUnique, s.Encountered) }},
}

// A Result holds predictions against a trace.
type Result struct {
	Score
	// Jumps holds every prediction in address order, whether or not its jump ran.
	Jumps []Jump
	// Funcs holds the functions that ran, by key.
	Funcs []*FuncScore
	// Missing says why no executed jump was scored, with the remedy.
	Missing error

	code     *cfg.Program
	training *training.Run
	// misplaced sums the executions by which forward jumps are predicted to be taken more often than not.
	misplaced float64
}

// A FuncScore is all the code that shares a symbol.Key: a function with its split-off
// parts and clones.
type FuncScore struct {
	Key    string
	Symbol string // of the first of them
	Score
	Jumps []Jump // the scored ones that ran

	size      uint32
	untrained float64 // how many of its jumps lead the run into code that training never ran
	traced    []profile.Jump
}

// add scores a jump that ran.
func (fn *FuncScore) add(j Jump) {
	fn.addScored(j)
	if fn.Jumps == nil {
		fn.Jumps = make([]Jump, 0, len(fn.traced))
	}
	fn.Jumps = append(fn.Jumps, j)
}

// Measure holds predictions against a trace of the same program.
func Measure(code *cfg.Program, predictions Predictions, trace profile.Jumps) *Result {
	return NewTrace(code, trace).Measure(predictions)
}

// leastUntrained is the share of the run's jumps that must go an untrained way for that to count.
// Other data of the same kind takes a few rare paths that training did not.
const leastUntrained = 1e-5

// Measure holds predictions against the trace.
func (t *Trace) Measure(predictions Predictions) *Result {
	code := t.code
	trace := t.jumps
	r := &Result{Jumps: make([]Jump, len(predictions.Jumps)), Missing: predictions.Missing, code: code, training: &predictions.training}
	r.Funcs = make([]*FuncScore, len(t.funcs))
	for i, fn := range t.funcs {
		r.Funcs[i] = &fn // a copy, since each result has its own score
	}
	for index, jumps := range trace.ByFunc(code) {
		fn := r.Funcs[t.position[index]]
		unprofiled := r.training.Uncounted(index)
		for _, j := range jumps {
			r.addTraced(j, unprofiled)
			fn.addTraced(j, unprofiled)
		}
	}
	ahead := trace
	for i, p := range predictions.Jumps {
		for len(ahead) > 0 && ahead[0].Addr < p.Addr {
			ahead = ahead[1:]
		}
		j := Jump{profile.Jump{Addr: p.Addr}, p.Probability}
		if len(ahead) > 0 && ahead[0].Addr == p.Addr {
			j.Jump = ahead[0]
		}
		if p.taking != nil {
			j.Taken = 0
			for _, addr := range p.taking {
				j.Taken += trace.At(addr).Taken
			}
		}
		r.Jumps[i] = j
		r.addScored(j)
		if p.forward {
			r.misplaced += float64(j.Executed) * max(0, 2*p.Probability.Float()-1)
		}
		if j.Executed == 0 {
			continue
		}
		fn := r.Funcs[t.position[code.FuncAt(j.Addr)]]
		fn.add(j)
		if p.untrained && metric.Ratio(j.Executed-j.Predicted(), r.Executed) >= leastUntrained {
			fn.untrained++
		}
	}
	if r.Missing == nil && r.Scored == 0 {
		r.Missing = errors.New("no jump that has a probability ran; trace a run that reaches the code which was compiled with probabilities")
	}
	return r
}
