// Package baseline gives a golden's lines their meaning: its rules, and what it remembers
// of the build that they were measured on.
//
// Whether a value is beyond its slack is decided in one place, [Rule.Movement].
package baseline

import (
	"maps"
	"math"
	"slices"

	"github.com/pgogate/pgogate/golden"
	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/snapshot"
)

// A Baseline is what a golden says.
type Baseline struct {
	Path  string // of the golden, for errors
	Rules []golden.Rule
	Facts snapshot.Facts
	// FactLines holds the line of each fact, for errors.
	FactLines map[string]int
	// Funcs holds the hot functions of each family, sorted by key.
	Funcs map[metric.Family][]snapshot.Row
	// Ignore exempts functions from the checks of single functions. It may be nil.
	Ignore *Ignore

	// Parts holds the binaries of a product. All else is then of those together.
	Parts []*Baseline
	// Binary is a part's path from the golden, and Line the line that says so.
	Binary string
	Line   int
}

// Families returns the families that the rules need measured. The cost is always among
// them, since every report gives it.
func (b *Baseline) Families() []metric.Family {
	families := []metric.Family{metric.Cost}
	for _, r := range b.Rules {
		families = append(families, metric.FamilyOf(r.Metric))
	}
	for _, part := range b.Parts {
		families = append(families, part.Families()...)
	}
	slices.Sort(families)
	return slices.Compact(families)
}

// Gates reports whether a rule for the metric can fail.
func (b *Baseline) Gates(name string) bool {
	r, ok := b.Rule(name)
	return ok && r.CanFail()
}

// AllRules returns the rules with their metrics' definitions.
func (b *Baseline) AllRules() []Rule {
	rules := make([]Rule, len(b.Rules))
	for i, r := range b.Rules {
		rules[i] = RuleOf(r)
	}
	return rules
}

// Rule returns the golden's rule for a metric. Without one, it returns a rule that only
// watches a baseline of 0, and false.
func (b *Baseline) Rule(name string) (Rule, bool) {
	for _, r := range b.Rules {
		if r.Metric == name {
			return RuleOf(r), true
		}
	}
	return RuleOf(golden.Rule{Metric: name, Slack: golden.Slack{Watch: true}}), false
}

// Value returns a metric's baseline, which is 0 if the golden has no rule for it.
func (b *Baseline) Value(name string) float64 {
	r, _ := b.Rule(name)
	return r.Baseline
}

// CostRule is [Baseline.Rule] for a cost. A golden without such a rule may still know its
// run's jumps and the share of them that were taken, and those are then watched.
func (b *Baseline) CostRule(name string) (Rule, bool) {
	r, named := b.Rule(name)
	switch {
	case named:
	case name == metric.Jumps:
		r.Baseline = b.Facts.ExecutedJumps
	case name == metric.TakenJumps:
		r.Baseline = math.Round(b.Facts.ExecutedJumps * b.Value(metric.TakenShare))
	}
	return r, named || r.Baseline > 0
}

// Clone returns a copy whose rules, and whose lists of functions, can be replaced.
func (b *Baseline) Clone() *Baseline {
	copied := *b
	copied.Rules = slices.Clone(b.Rules)
	copied.Funcs = map[metric.Family][]snapshot.Row{}
	maps.Copy(copied.Funcs, b.Funcs)
	return &copied
}

// Errorf returns an error about a line of the golden.
func (b *Baseline) Errorf(line int, format string, args ...any) *fileio.Error {
	e := fileio.Errorf(b.Path, format, args...)
	e.Line = line
	return e
}
