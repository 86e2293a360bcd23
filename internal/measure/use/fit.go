package use

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pgogate/pgogate/internal/counts"
	"github.com/pgogate/pgogate/internal/snapshot"
)

const (
	// leastEntries is the entry count below which two profiles may agree, or differ, by chance.
	leastEntries = 20
	// mostPaired is the number of counters above which some two of them add up to almost any count.
	mostPaired = 32
)

// fit holds the binary's entry counts against the profile's counters. The compiler works an
// entry count out from the function's counters, and inlining only lowers it.
func (s *study) fit() snapshot.Fit {
	fit := snapshot.Fit{Possible: true}
	var unexplained []float64
	for _, p := range s.profiled {
		entries, _ := s.entryCount(p.funcs)
		records := slices.Concat(p.records, p.second)
		damaged := slices.ContainsFunc(records, func(r *counts.Record) bool { return r.Marked() || r.Impossible() > 0 })
		if entries < leastEntries || p.folded || damaged {
			continue
		}
		fit.Compared++
		if slices.ContainsFunc(records, func(r *counts.Record) bool { return gives(r.Counts, entries) }) {
			fit.Explained++
			continue
		}
		unexplained = append(unexplained, p.share)
		if sum := max(sumOf(p.records), sumOf(p.second)); float64(entries) > sum {
			fit.Excess = append(fit.Excess, snapshot.ExcessCount{Symbol: p.name, EntryCount: float64(entries), Sum: sum})
		}
	}
	// A function that the profile does not have at all can have got no count from it. One with
	// a suffix may be a piece that the compiler split off.
	for i := range s.Binary.Funcs {
		fn := &s.Binary.Funcs[i]
		entries, _ := s.Run.EntryCount(i)
		if entries >= leastEntries && !fn.Part && !fn.Unnamed() && s.profiledAs(i) == nil && !strings.Contains(fn.Name, ".") && !s.needsNoRecord(i) {
			fit.Compared++
			fit.Excess = append(fit.Excess, snapshot.ExcessCount{Symbol: fn.Name, EntryCount: float64(entries)})
		}
	}
	slices.Sort(unexplained) // so that the sum does not depend on the map's order
	for _, share := range unexplained {
		fit.Share += share
	}
	slices.SortFunc(fit.Excess, func(a, b snapshot.ExcessCount) int {
		return cmp.Or(cmp.Compare(b.EntryCount-b.Sum, a.EntryCount-a.Sum), cmp.Compare(a.Symbol, b.Symbol))
	})
	return fit
}

// gives reports whether a count is one of the counters, or the sum of two.
func gives(counters []uint64, count uint64) bool {
	if slices.Contains(counters, count) {
		return true
	}
	for i, first := range counters {
		if len(counters) <= mostPaired && first < count && slices.Contains(counters[i+1:], count-first) {
			return true
		}
	}
	return false
}

func sumOf(records []*counts.Record) (sum float64) {
	for _, r := range records {
		sum += r.Sum()
	}
	return sum
}
