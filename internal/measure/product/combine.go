package product

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strings"

	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/snapshot"
)

// Combine returns the snapshot of a product, as if its binaries were one. The profile is a snapshot
// of all that the compiler read, and is nil without any. The parts keep what is theirs alone.
func Combine(parts []snapshot.Part, profile *snapshot.Snapshot) *snapshot.Snapshot {
	c := combiner{parts: parts, whole: &snapshot.Snapshot{Readings: map[string]snapshot.Reading{}, Funcs: map[metric.Family][]snapshot.Row{}}}
	c.describe()
	for _, def := range metric.Catalogue {
		if family := metric.FamilyOf(def.Name); family != metric.Summary && slices.Contains(snapshot.OfTheWhole, family) {
			c.combineReading(def)
		}
	}
	c.combineRows(metric.Cost, c.weights(Work), addCosts)
	c.combineRows(metric.Accuracy, c.weights(executedJumps), addAccuracy)
	if profile != nil {
		c.combineProfile(profile)
	}
	for _, p := range parts {
		c.whole.Parts = append(c.whole.Parts, snapshot.Part{Path: p.Path, Snapshot: withoutTheWhole(*p.Snapshot)})
	}
	return c.whole
}

type combiner struct {
	parts []snapshot.Part
	whole *snapshot.Snapshot
}

// Work returns the instructions that a binary or a product executed.
func Work(s *snapshot.Snapshot) float64 { return s.Readings[metric.Instructions].Value }

func executedJumps(s *snapshot.Snapshot) float64 { return s.Facts.ExecutedJumps }

// weights returns each part's share of the sum of an amount.
func (c *combiner) weights(amount func(*snapshot.Snapshot) float64) []float64 {
	var sum float64
	for _, p := range c.parts {
		sum += amount(p.Snapshot)
	}
	weights := make([]float64, len(c.parts))
	for i, p := range c.parts {
		weights[i] = metric.Ratio(amount(p.Snapshot), sum)
	}
	return weights
}

// busiest returns the binary that did most of the work. It speaks for the product where only one can.
func (c *combiner) busiest() *snapshot.Snapshot {
	return slices.MaxFunc(c.parts, func(a, b snapshot.Part) int { return cmp.Compare(Work(a.Snapshot), Work(b.Snapshot)) }).Snapshot
}

// describe sets the facts and the evidence that hold for the binaries together.
func (c *combiner) describe() {
	w, busiest := c.whole, c.busiest()
	w.Facts.Architecture = busiest.Facts.Architecture
	w.Binary.Given = true
	w.Binary.Stripped = busiest.Binary.Stripped
	w.Use.Basis = busiest.Use.Basis
	var graphs graphs
	var codes, sources []string
	for _, p := range c.parts {
		w.Facts.ExecutedJumps += p.Facts.ExecutedJumps
		w.Binary.Symbols = append(w.Binary.Symbols, p.Binary.Symbols...)
		w.Use.Bodies = append(w.Use.Bodies, p.Use.Bodies...)
		codes, sources = append(codes, p.Facts.Code), append(sources, p.Facts.Source)
		if p.Binary.Graph != nil {
			graphs = append(graphs, p.Binary.Graph)
		}
	}
	w.Binary.Graph = graphs
	w.Facts.Code, w.Facts.Source = digest(codes), digest(sources)
}

// digest returns one checksum for several, in whatever order they come. It is empty if none is known.
func digest(sums []string) string {
	all := strings.Join(slices.Sorted(slices.Values(sums)), "")
	if all == "" {
		return ""
	}
	return fmt.Sprintf("%08x", crc32.ChecksumIEEE([]byte(all)))
}

// leastCovered is the share of the run's jumps that the binaries with a value must execute for the
// product to have one. A launcher's probabilities say nothing of the library that it starts.
const leastCovered = 0.01

// combineReading adds up a count, and takes the mean of a ratio by what it is a ratio of.
func (c *combiner) combineReading(def metric.Def) {
	var sum, mean, covered float64
	var lack *snapshot.Reading
	jumps, weights := c.weights(executedJumps), c.weights(denominator(def.Name))
	for i, p := range c.parts {
		reading, measured := p.Reading(def.Name)
		switch {
		case measured:
			sum += reading.Value
			mean += weights[i] * reading.Value
			covered += jumps[i]
		case reading.Unavailable != "" && (lack == nil || p.Snapshot == c.busiest()):
			lack = &reading
		}
	}
	switch incomplete := covered < leastCovered || metric.FamilyOf(def.Name) == metric.Cost; {
	case lack != nil && incomplete:
		c.whole.Readings[def.Name] = *lack
	case covered == 0:
	case def.Unit == metric.Count:
		c.whole.Readings[def.Name] = snapshot.Reading{Name: def.Name, Value: sum}
	default:
		c.whole.Readings[def.Name] = snapshot.Reading{Name: def.Name, Value: mean}
	}
}

// denominator returns what a metric is a share or a mean of.
func denominator(name string) func(*snapshot.Snapshot) float64 {
	switch name {
	case metric.ProbDiffError, metric.MatchPercent:
		return func(s *snapshot.Snapshot) float64 { return s.Readings[metric.TotalBranches].Value }
	case metric.ProbDiffErrorUnique, metric.MatchPercentUnique:
		return func(s *snapshot.Snapshot) float64 { return s.Readings[metric.TotalUniqueEncountered].Value }
	}
	return executedJumps
}

// combineProfile takes the summary from the profile as a whole, and the functions from the binaries that have them.
//
// A function's share is that of its own binary's counts, weighted by the binary's part in the
// run. So it stays as it is when another program is trained for longer.
func (c *combiner) combineProfile(profile *snapshot.Snapshot) {
	w := c.whole
	w.Facts.ProfdataKind, w.Facts.ControlFlow, w.Rounds = profile.Facts.ProfdataKind, profile.Facts.ControlFlow, profile.Rounds
	for name, reading := range profile.Readings {
		if metric.FamilyOf(name) == metric.Summary {
			w.Readings[name] = reading
		}
	}
	weights := c.weights(func(s *snapshot.Snapshot) float64 { return Work(s) * metric.FlagOf(len(s.Funcs[metric.Match]) > 0) })
	c.combineRows(metric.Match, weights, addCounts)
	w.Profdata.Hosts = map[string][]string{}
	for i, p := range c.parts {
		for _, fn := range p.Profdata.Cold {
			fn.Share *= weights[i]
			w.Profdata.Cold = append(w.Profdata.Cold, fn)
		}
		for _, fn := range p.Profdata.Missing {
			fn.Share *= weights[i]
			w.Profdata.Missing = append(w.Profdata.Missing, fn)
		}
		for key, hosts := range p.Profdata.Hosts {
			w.Profdata.Hosts[key] = append(w.Profdata.Hosts[key], hosts...)
		}
	}
}

// withoutTheWhole returns a part's snapshot without the rows and facts that the product's has taken over.
func withoutTheWhole(s snapshot.Snapshot) *snapshot.Snapshot {
	s.Funcs = maps.Clone(s.Funcs)
	for _, family := range snapshot.OfTheWhole {
		delete(s.Funcs, family)
	}
	s.Facts.ExecutedJumps, s.Facts.ControlFlow = 0, ""
	return &s
}

// graphs answers for several binaries.
type graphs []snapshot.CallGraph

func (all graphs) Callers(key string) (symbols []string) {
	for _, g := range all {
		symbols = append(symbols, g.Callers(key)...)
	}
	return symbols
}

func (all graphs) Hosts(key string) (symbols []string) {
	for _, g := range all {
		symbols = append(symbols, g.Hosts(key)...)
	}
	return symbols
}
