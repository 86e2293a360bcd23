// Package chart condenses loaded inputs into what the HTML report plots and tabulates.
// However large the program, the result has a bounded size and outlives the binary.
package chart

import (
	"cmp"
	"slices"

	"github.com/pgogate/pgogate/internal/binary/cfg"
	"github.com/pgogate/pgogate/internal/measure"
	"github.com/pgogate/pgogate/internal/measure/accuracy"
	"github.com/pgogate/pgogate/internal/measure/flow"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/profile"
	"github.com/pgogate/pgogate/internal/snapshot"
	"github.com/pgogate/pgogate/internal/symbol"
)

// Rows is how many rows a table holds at most.
const Rows = 100

// Data holds a run's charts. Each is nil if the inputs do not allow it.
type Data struct {
	Binary       string // its path
	Predictions  *Predictions
	Gaps         []Gap
	Distribution *Distribution
	Heat         *Heat
}

// A Place is a function and, if the binary has DWARF, a line in it.
type Place struct {
	Function string // as symbol.Display gives it
	File     string
	Line     int
}

func placeOf(code *cfg.Program, name string, addr uint64) Place {
	p := Place{Function: symbol.Display(name)}
	p.File, p.Line = code.Line(addr)
	return p
}

// symbolAt names the function that holds addr, which one must.
func symbolAt(code *cfg.Program, addr uint64) string { return code.Funcs[code.FuncAt(addr)].Name }

// Of returns the charts of loaded inputs. Before holds the golden's hot functions of the accuracy family.
func Of(a *measure.Meter, before []snapshot.Row) *Data {
	d := &Data{Binary: a.Inputs.Binary, Predictions: predictionsOf(a, before)}
	switch {
	case a.Profile != nil:
		d.Gaps = gapsOf(a)
		blocks := blockCounts(a.Flow().Flow)
		d.Distribution, d.Heat = distributionOf("block", blocks), heatOf(a.Code, "block", blocks)
	case a.Run.Jumps != nil:
		jumps := jumpCounts(a.Run.Jumps)
		d.Distribution, d.Heat = distributionOf("jump", jumps), heatOf(a.Code, "jump", jumps)
	default:
		d.Distribution = distributionOf("counter", counterCounts(a.Profdata))
	}
	return d
}

// predictionsOf prefers the compiler's predictions, and falls back on the profile's.
func predictionsOf(a *measure.Meter, before []snapshot.Row) *Predictions {
	if a.Run.Jumps == nil {
		return nil
	}
	// An error here has failed the run already, unless the golden names no accuracy metric.
	if r, err := a.Accuracy(); err == nil && r.Missing == nil {
		return newPredictions("compiler", a.Code, r, before)
	}
	if a.Profile != nil && a.Profile.Form != profile.Samples {
		if r := accuracy.Measure(a.Code, accuracy.FromProfile(a.Flow().Flow.Jumps()), a.Run.Jumps); r.Missing == nil {
			return newPredictions("profile", a.Code, r, nil)
		}
	}
	return nil
}

// A Gap is a function's part in a profile's flow. All figures are shares of 1.
type Gap struct {
	Place
	Share, Blame float64 // of all flow, and of all gaps
	Body, Entry  float64 // its own gaps, as flow.cfg_gap and flow.call_gap count them
}

// gapsOf returns the functions with the largest gaps and, after them, the hottest.
func gapsOf(a *measure.Meter) []Gap {
	r := a.Flow()
	funcs := slices.Clone(r.Funcs)
	slices.SortStableFunc(funcs, func(f, g flow.FuncGaps) int {
		return cmp.Or(cmp.Compare(g.Body.Sum+g.Entry.Sum, f.Body.Sum+f.Entry.Sum), cmp.Compare(g.Unreached.Weight, f.Unreached.Weight))
	})
	var gaps []Gap
	for _, fn := range funcs[:min(len(funcs), Rows)] {
		if weight := fn.Unreached.Weight; weight > 0 {
			gaps = append(gaps, Gap{
				placeOf(a.Code, fn.Symbol, cmp.Or(fn.Body.WorstAt, fn.Entry.WorstAt)),
				weight / r.Unreached.Weight, metric.Ratio(fn.Body.Sum+fn.Entry.Sum, r.Body.Sum+r.Entry.Sum),
				metric.Ratio(fn.Body.Sum, fn.Body.Weight), metric.Ratio(fn.Entry.Sum, fn.Entry.Weight),
			})
		}
	}
	return gaps
}
