// Package changes holds a snapshot against a golden, and works out what is different: which
// function has become which, whether the source was edited, what went cold, and which
// findings are new. It judges nothing and explains nothing. Packages verdict and diagnose
// do that, and both start from a [Set].
//
// Some metrics have a value only beside a golden, such as the share of its hot functions that
// went cold. [Set.Reading] gives those too. The snapshot itself is never changed.
package changes

import (
	"slices"
	"sync"

	"github.com/pgogate/pgogate/internal/audit"
	"github.com/pgogate/pgogate/internal/baseline"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/snapshot"
	"github.com/pgogate/pgogate/internal/symbol"
)

// A Set is all that differs between a golden's build and this one.
type Set struct {
	Base *baseline.Baseline
	Now  *snapshot.Snapshot

	// Traced pairs the functions of the two traces, and Counted the hot functions of the two profdata.
	Traced  TracedFuncs
	Counted []*Pair
	// Losses holds the hot functions that went cold, for each family of profile: Match, Flow and Go.
	Losses map[metric.Family]Losses
	// Recipe holds the differences in how the two binaries say that they were built.
	Recipe []snapshot.RecipeChange
	Source Source
	// Findings are all that an audit finds, and NewFindings those that the golden was not accepted with.
	Findings, NewFindings []audit.Fault
	// Parts holds the binaries of a product: those that ran, and then the golden's others.
	Parts []*Part

	product *Set               // set in a part's
	values  map[string]float64 // of the metrics that depend on the golden
	// hasCode reports whether the binary has code of its own for a key.
	hasCode func(key string) bool
	// retired holds the keys of the hot functions that an edit took out of use.
	retired map[string]bool
}

// Of compares a snapshot with a baseline. An empty baseline stands for no golden.
func Of(base *baseline.Baseline, now *snapshot.Snapshot) *Set {
	s := &Set{Base: base, Now: now}
	s.compare()
	return s
}

func (s *Set) compare() {
	s.Losses, s.retired = map[metric.Family]Losses{}, map[string]bool{}
	s.hasCode = keySet(s.Now.Binary.Symbols, symbol.Key)
	if s.IsProduct() {
		s.Parts = s.pairParts()
		s.takeFromParts()
	} else {
		s.Recipe = snapshot.RecipeChanges(&s.Base.Facts, &s.Now.Facts)
	}
	s.Traced = s.pairTraced()
	for _, p := range s.profiles() {
		p.pair()
		if p.family == metric.Match {
			s.Counted = p.pairs
		}
		s.Losses[p.family] = p.losses()
	}
	s.Source = s.findEdits()
	if !s.IsProduct() {
		s.audit()
	}
	s.values = s.comparedValues()
}

// keySet returns a test of whether a key is among those of some names. The keys are made on first
// use, since that is slow for a large Rust program.
func keySet(names []string, keyOf func(string) string) func(key string) bool {
	keys := sync.OnceValue(func() map[string]bool {
		keys := make(map[string]bool, len(names))
		for _, name := range names {
			keys[keyOf(name)] = true
		}
		return keys
	})
	return func(key string) bool { return keys()[key] }
}

// Reading returns a metric's reading beside this golden, and whether it has a value.
func (s *Set) Reading(name string) (snapshot.Reading, bool) {
	reading, present := s.Now.Readings[name]
	if !present {
		return snapshot.Reading{Name: name, Unavailable: whyOmitted(name)}, false
	}
	if value, compared := s.values[name]; compared && reading.Unavailable == "" {
		reading.Value = value
	}
	return reading, reading.Unavailable == ""
}

// whyOmitted explains a metric that measuring left out without a word, since only another kind of profile has it.
func whyOmitted(name string) string {
	switch name {
	case metric.Excess, metric.RunShare:
		return "it needs straight runs, as perf.data and pre-aggregated profiles have"
	case metric.BinaryShare, metric.DroppedShare:
		return "it needs perf.data, or `perf script` text with its mappings"
	}
	return "this kind of profile does not give it"
}

// Value returns a metric's value beside this golden, which is 0 if it has none.
func (s *Set) Value(name string) float64 {
	reading, _ := s.Reading(name)
	return reading.Value
}

// Worse reports whether the golden has a rule for a metric, and the run is beyond its slack or its limit.
func (s *Set) Worse(name string) bool {
	r, named := s.Base.Rule(name)
	reading, measured := s.Reading(name)
	return named && measured && (r.Movement(reading.Value) == baseline.Worse || r.OverLimit(reading.Value))
}

// Held reports whether the golden has a rule for a metric, and the run is no worse than it allows.
func (s *Set) Held(name string) bool {
	_, named := s.Base.Rule(name)
	_, measured := s.Reading(name)
	return named && measured && !s.Worse(name)
}

// A Cost is one currency of the run, beside the golden's rule for it.
type Cost struct {
	snapshot.Currency
	Rule  baseline.Rule
	Value float64
}

// Change returns the rise since the golden, as a share of its value.
func (c Cost) Change() float64 { return metric.Ratio(c.Value-c.Rule.Baseline, c.Rule.Baseline) }

// Costs returns the currencies that both the golden and the run know. One that only stands in
// for another of them is left out, unless the golden gates it.
func (s *Set) Costs() (costs []Cost) {
	for _, currency := range snapshot.Currencies {
		rule, known := s.Base.CostRule(currency.Metric)
		reading, measured := s.Reading(currency.Metric)
		hasBetter := slices.ContainsFunc(costs, func(c Cost) bool { return c.Metric == rule.Def.StandsInFor })
		if known && measured && (!hasBetter || rule.Gated()) {
			costs = append(costs, Cost{currency, rule, reading.Value})
		}
	}
	return costs
}

// SameCode reports whether the binary's code is byte for byte the golden's.
func (s *Set) SameCode() bool {
	return s.Base.Facts.Code != "" && s.Base.Facts.Code == s.Now.Facts.Code
}

// Differ reports whether a fact is known on both sides, and is not the same.
func Differ[Fact ~string](was, is Fact) bool { return was != "" && is != "" && was != is }

// ByKey indexes functions by their keys.
func ByKey(funcs []snapshot.Row) map[string]snapshot.Row {
	index := make(map[string]snapshot.Row, len(funcs))
	for _, fn := range funcs {
		index[fn.Key] = fn
	}
	return index
}

// lowerMedian returns the middle of some ratios, and 1 for none. Of two in the middle it takes the
// lower, and upperMedian the higher. Which is safe depends on the way that an exception would lie.
func lowerMedian(ratios []float64) float64 {
	if len(ratios) == 0 {
		return 1
	}
	return slices.Sorted(slices.Values(ratios))[(len(ratios)-1)/2]
}

func upperMedian(ratios []float64) float64 {
	if len(ratios) == 0 {
		return 1
	}
	return slices.Sorted(slices.Values(ratios))[len(ratios)/2]
}
