package compare

import (
	"maps"
	"slices"

	"github.com/pgogate/pgogate/golden"
	"github.com/pgogate/pgogate/internal/input"
	"github.com/pgogate/pgogate/internal/metric"
)

// A Baseline is what a golden says: its rules, and what it remembers of an earlier snapshot.
type Baseline struct {
	Path  string // of the golden, for errors
	Rules []golden.Rule
	Facts metric.Facts
	// FactLines holds the line of each fact, for errors.
	FactLines map[string]int
	// Funcs holds the hot functions of each family, sorted by key.
	Funcs map[metric.Family][]metric.Func
	// Ignore exempts functions from the checks of single functions. It may be nil.
	Ignore *Ignore
}

// Families returns the families that the rules need measured.
func (b *Baseline) Families() []metric.Family {
	var families []metric.Family
	for _, r := range b.Rules {
		families = append(families, metric.FamilyOf(r.Metric))
	}
	slices.Sort(families)
	return slices.Compact(families)
}

// Gates reports whether a rule for the metric can fail.
func (b *Baseline) Gates(name string) bool {
	r, ok := b.rule(name)
	return ok && r.canFail()
}

func (b *Baseline) rules() []rule {
	rules := make([]rule, len(b.Rules))
	for i, r := range b.Rules {
		rules[i] = newRule(r)
	}
	return rules
}

// rule returns the golden's rule for a metric. Without one, it returns a rule with the
// default slack and a baseline of 0, and false.
func (b *Baseline) rule(name string) (rule, bool) {
	for _, r := range b.Rules {
		if r.Metric == name {
			return newRule(r), true
		}
	}
	return newRule(golden.Rule{Metric: name, Slack: golden.Slack{Watch: true}}), false
}

// value returns a metric's baseline, which is 0 if the golden has no rule for it.
func (b *Baseline) value(name string) float64 {
	r, _ := b.rule(name)
	return r.Baseline
}

func (b *Baseline) clone() *Baseline {
	copied := *b
	copied.Rules = slices.Clone(b.Rules)
	copied.Funcs = map[metric.Family][]metric.Func{}
	maps.Copy(copied.Funcs, b.Funcs)
	return &copied
}

// Errorf returns an error about a line of the golden.
func (b *Baseline) Errorf(line int, format string, args ...any) *input.Error {
	e := input.Errorf(b.Path, format, args...)
	e.Line = line
	return e
}
