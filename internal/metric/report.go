package metric

import (
	"cmp"
	"slices"
)

// A Baseline is what a golden remembers. The zero Baseline stands for no golden.
type Baseline struct {
	// Values holds the baseline of each metric that the golden names, and Slacks its
	// slack as an absolute distance. A watched metric has the catalogue's.
	Values, Slacks map[string]float64
	Facts          map[string]string
	// Rows holds the hot functions, by family and then by key.
	Rows map[string]map[string]Row
	// Ignored reports whether the golden exempts a function, given by symbol or by
	// key, from the per-function checks. It may be nil.
	Ignored func(name string) bool
}

// Ignores is Ignored, and false without a golden.
func (b Baseline) Ignores(name string) bool { return b.Ignored != nil && b.Ignored(name) }

// A Report is all that a family of metrics has to say about a run.
type Report struct {
	Readings []Reading
	Facts    []Fact
	Table    *Table // nil if the family keeps no hot functions
	// Causes are the faults that the evidence supports. One is shown only if a metric
	// that it explains has failed.
	Causes []Cause
	// Doubt, if set, says why the readings could not vouch for the run. It is a cause if
	// a metric has failed, and otherwise an error, unless an update accepts the run.
	Doubt    *Cause
	Warnings []string // shown whatever the verdict; each a sentence in lower case
}

// Add adds a reading. Blame may be nil.
func (r *Report) Add(name string, value float64, blame func() []Culprit) {
	r.Readings = append(r.Readings, Reading{Name: name, Value: value, Blame: blame})
}

// Lack records that metrics cannot be measured. The reason ends with the remedy, if there is one.
func (r *Report) Lack(reason string, names ...string) {
	for _, name := range names {
		r.Readings = append(r.Readings, Reading{Name: name, Unavailable: reason})
	}
}

// Reading returns the reading of a metric that was added.
func (r *Report) Reading(name string) *Reading {
	return &r.Readings[slices.IndexFunc(r.Readings, func(reading Reading) bool { return reading.Name == name })]
}

// A Reading is a metric's value in one run.
type Reading struct {
	Name  string
	Value float64
	// Unavailable, if set, says why there is no value.
	Unavailable string
	// Watch has init only watch a metric that is too noisy to gate on these inputs.
	Watch bool
	// Excuse, if set, says why a value beyond the slack is no regression.
	Excuse string
	// Blame lists the functions that made the value worse, most to blame first. It is
	// called only for a metric that failed, and may be nil.
	Blame func() []Culprit
}

// A Culprit is a function that is to blame.
type Culprit struct {
	Symbol string // mangled
	Addr   uint64 // the instruction whose source line is to be shown; 0 for none
	Weight float64
	Detail string // what is wrong with it, in lower case
}

// Ranked drops the culprits without weight and sorts the rest, heaviest first.
func Ranked(culprits []Culprit) []Culprit {
	culprits = slices.DeleteFunc(culprits, func(c Culprit) bool { return c.Weight <= 0 })
	slices.SortFunc(culprits, func(a, b Culprit) int {
		return cmp.Or(cmp.Compare(b.Weight, a.Weight), cmp.Compare(a.Symbol, b.Symbol), cmp.Compare(a.Addr, b.Addr))
	})
	return culprits
}

// A Cause is a likely reason for a regression.
type Cause struct {
	ID       string   // stable, such as "not-applied"
	Explains []string // metrics, or whole families
	Summary  string   // a sentence, with the evidence
	NextStep string   // a sentence
}

// A Fact is a generated value in the golden that is no metric.
type Fact struct {
	Name, Value string
	// Noise, for a number, is the change that an update ignores.
	Noise Amount
	// Binding marks a fact that must be the golden's for the family's values to compare.
	Binding bool
}

// A Table is a family's hot functions.
type Table struct {
	// Floor is the share from which a function is hot. Rows should go down to half of
	// it, so that a function at the edge does not come and go.
	Floor float64
	Rows  []Row
	// Drift says how a function moved beyond its noise: above 0 for the worse, below
	// 0 for the better. An update leaves its row alone at 0, unless its share has
	// halved or doubled or its hash has changed. It may be nil.
	Drift func(old, now Row) int
}

// HasHot reports whether the table, which may be nil, holds a hot function.
func (t *Table) HasHot() bool {
	return t != nil && slices.ContainsFunc(t.Rows, func(row Row) bool { return row.Share >= t.Floor })
}

// A Row is a hot function's figures. A golden keeps them as [Round] leaves them.
type Row struct {
	Key    string // see symbol.Key
	Share  float64
	Values map[string]float64 // a missing one is 0
	Hash   string             // optional; a word without blanks
}
