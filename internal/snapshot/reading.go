package snapshot

import (
	"cmp"
	"slices"
)

// A Reading is a metric's value in one run.
type Reading struct {
	Name  string
	Value float64
	// Unavailable, if set, says why there is no value.
	Unavailable string
	// Blame holds the functions that add most to the value, worst first. It is empty for
	// a metric that is blamed by comparing its family's rows with the golden's.
	Blame []Suspect
}

// A Report is one family's part of a snapshot.
type Report struct {
	Readings []Reading
	Funcs    []Row
	Warnings []string
}

// Add adds a reading.
func (r *Report) Add(name string, value float64, blame ...Suspect) {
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
	i := slices.IndexFunc(r.Readings, func(reading Reading) bool { return reading.Name == name })
	return &r.Readings[i]
}

// A Suspect is a function that is to blame.
type Suspect struct {
	Symbol string // mangled
	Addr   uint64 // the instruction whose source line is to be shown; 0 for none
	// File and Line stand in for Addr where they are known without DWARF.
	File   string
	Line   int
	Weight float64
	Detail string // what is wrong with it, in lower case
}

// MostBlamed is how many suspects a failure names.
const MostBlamed = 5

// Worst returns the heaviest few of n candidates, heaviest first, and of equal ones the
// earlier. It leaves out those without weight, and describes only those that it returns.
func Worst(n int, weight func(i int) float64, describe func(i int) Suspect) []Suspect {
	type candidate struct {
		index  int
		weight float64
	}
	var top []candidate
	for i := range n {
		next := candidate{i, weight(i)}
		if next.weight <= 0 || len(top) == MostBlamed && next.weight <= top[MostBlamed-1].weight {
			continue
		}
		top = append(top, next)
		slices.SortStableFunc(top, func(a, b candidate) int { return cmp.Compare(b.weight, a.weight) })
		top = top[:min(len(top), MostBlamed)]
	}
	var suspects []Suspect
	for _, c := range top {
		suspect := describe(c.index)
		suspect.Weight = c.weight
		suspects = append(suspects, suspect)
	}
	return suspects
}
