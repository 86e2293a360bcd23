package chart

import (
	"cmp"
	"slices"

	"github.com/pgogate/pgogate/internal/binary/cfg"
	"github.com/pgogate/pgogate/internal/measure/accuracy"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/snapshot"
	"github.com/pgogate/pgogate/internal/symbol"
)

// Predictions show predicted against observed probabilities.
type Predictions struct {
	By     string  // "compiler" or "profile"
	Points []Point // heaviest first
	// Funcs and Jumps hold those that add most to the error, worst first.
	Funcs []FuncErrors
	Jumps []Jump
}

// A Point stands for the jumps in one cell of a grid, at their weighted centre.
type Point struct {
	Predicted, Observed float64
	Share               float64 // of scored executions
	Blame               float64 // its share of the summed error
	Jumps               int
	Matches             bool   // whether they went the predicted way
	Function            string // of the hottest of them
}

// A FuncErrors is a function's figures, which are shares of 1 but for the errors.
type FuncErrors struct {
	Place
	Share, Blame      float64 // of executed jumps, and of the summed error
	Error             float64
	Was               *float64 // the golden's Error, if it lists the function
	Mismatched, Taken float64
	Unprofiled        bool
}

// A Jump is one prediction beside what happened.
type Jump struct {
	Place
	accuracy.Jump
	Blame float64 // its share of the summed error
}

func newPredictions(by string, code *cfg.Program, r *accuracy.Result, before []snapshot.Row) *Predictions {
	ran := slices.DeleteFunc(slices.Clone(r.Jumps), func(j accuracy.Jump) bool { return j.Executed == 0 })
	p := &Predictions{By: by, Points: pointsOf(code, r, ran), Funcs: funcsOf(code, r, before)}
	slices.SortFunc(ran, worseJump)
	for _, j := range ran[:min(len(ran), Rows)] {
		p.Jumps = append(p.Jumps, Jump{placeOf(code, symbolAt(code, j.Addr), j.Addr), j, metric.Ratio(j.WeightedDiff(), r.WeightedDiff)})
	}
	return p
}

func worseJump(a, b accuracy.Jump) int {
	return cmp.Or(cmp.Compare(b.WeightedDiff(), a.WeightedDiff()), cmp.Compare(a.Addr, b.Addr))
}

func funcsOf(code *cfg.Program, r *accuracy.Result, before []snapshot.Row) []FuncErrors {
	scored := slices.DeleteFunc(slices.Clone(r.Funcs), func(fn *accuracy.FuncScore) bool { return fn.Scored == 0 })
	slices.SortStableFunc(scored, func(a, b *accuracy.FuncScore) int { return cmp.Compare(b.WeightedDiff, a.WeightedDiff) })
	funcs := make([]FuncErrors, min(len(scored), Rows))
	for i, fn := range scored[:len(funcs)] {
		funcs[i] = FuncErrors{
			Place: placeOf(code, fn.Symbol, slices.MinFunc(fn.Jumps, worseJump).Addr),
			Share: metric.Ratio(fn.Executed, r.Executed), Blame: metric.Ratio(fn.WeightedDiff, r.WeightedDiff), Error: fn.MeanError(),
			Mismatched: metric.Ratio(fn.Scored-fn.Matched, fn.Scored), Taken: metric.Ratio(fn.Taken, fn.Executed),
			Unprofiled: fn.Unprofiled > fn.Executed/2,
		}
		if old := slices.IndexFunc(before, func(row snapshot.Row) bool { return row.Key == fn.Key }); old >= 0 {
			was := before[old].Error
			funcs[i].Was = &was
		}
	}
	return funcs
}

// grid is the number of cells along each axis. Jumps that match and jumps that do not
// never share a point, so there are at most 2×grid² of those.
const grid = 40

func pointsOf(code *cfg.Program, r *accuracy.Result, ran []accuracy.Jump) []Point {
	type cell struct {
		Point
		hottest accuracy.Jump
	}
	step := func(p float64) int { return min(int(p*grid), grid-1) }
	cells := make([]cell, 2*grid*grid)
	for _, j := range ran {
		i := 2 * (step(j.Probability.Float())*grid + step(j.Observed()))
		if j.Matches() {
			i++
		}
		c, share := &cells[i], metric.Ratio(j.Executed, r.Scored)
		c.Predicted += share * j.Probability.Float()
		c.Observed += share * j.Observed()
		c.Share += share
		c.Blame += metric.Ratio(j.WeightedDiff(), r.WeightedDiff)
		c.Jumps++
		if j.Executed > c.hottest.Executed {
			c.hottest = j
		}
	}
	var points []Point
	for _, c := range cells {
		if c.Jumps > 0 {
			c.Predicted, c.Observed = c.Predicted/c.Share, c.Observed/c.Share
			c.Matches, c.Function = c.hottest.Matches(), symbol.Display(symbolAt(code, c.hottest.Addr))
			points = append(points, c.Point)
		}
	}
	slices.SortStableFunc(points, func(a, b Point) int { return cmp.Compare(b.Share, a.Share) })
	return points
}
