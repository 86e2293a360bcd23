package flow

import (
	"cmp"
	"math"
	"slices"

	"github.com/pgogate/pgogate/internal/branch"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/program/cfg"
	"github.com/pgogate/pgogate/internal/radix"
)

// Seams says how a profile's straight runs meet its branches.
//
// Each run in a stack lies between two branches that were recorded with it. So however the
// stacks were sampled, no address starts more runs than branches land there, or ends more
// than leave. That holds for the raw addresses, whether they fit the code or not.
type Seams struct {
	// Runs and Landings sum the runs that start in the binary, and the branches that land in it.
	Runs, Landings float64
	// Excess holds, in address order, where runs outnumber their branches.
	Excess []Excess
	// FromStacks says that pgogate added the records up itself, so that no tool can have lost any.
	FromStacks bool
}

// An Excess is a number of runs that lack a branch at an address, less the root of all runs there.
type Excess struct {
	Addr uint64
	Runs float64
}

// RunShare returns the share of the branches into the binary that a run follows.
func (s *Seams) RunShare() float64 {
	if s.Runs >= s.Landings {
		return 1
	}
	return s.Runs / s.Landings
}

// ExcessShare returns the excess as a share of all runs. A run can lack a branch at both ends.
func (s *Seams) ExcessShare() float64 {
	var sum float64
	for _, e := range s.Excess {
		sum += e.Runs
	}
	return min(1, metric.Ratio(sum, s.Runs))
}

// A seam counts the runs and the branches that meet at an address.
type seam struct{ addr, runs, branches uint64 }

// excessOf returns where runs outnumber branches. It overwrites the seams.
func excessOf(seams []seam) (found []Excess) {
	sums := radix.Merge(seams, func(s seam) uint64 { return s.addr }, func(sum *seam, s seam) {
		sum.runs += s.runs
		sum.branches += s.branches
	})
	for _, s := range sums {
		runs := float64(s.runs)
		if over := runs - float64(s.branches) - math.Sqrt(runs); over > 0 {
			found = append(found, Excess{s.addr, over})
		}
	}
	return found
}

func findSeams(code *cfg.Program, records []branch.Record) Seams {
	s := Seams{FromStacks: branch.FromStacks(records)}
	isOwn := func(r *branch.Record, end branch.Ends, addr uint64) bool {
		return r.InStack&branch.Repeated == 0 && r.Foreign&end == 0 && addr != 0 && code.Contains(addr)
	}
	seams := make([]seam, 0, 2*len(records))

	// Where runs start.
	someLackBranch := false
	for i := range records {
		r := &records[i]
		if !isOwn(r, branch.To, r.To) {
			continue
		}
		start := seam{addr: r.To}
		if r.HasBranch() {
			s.Landings += float64(r.Count)
			start.branches = r.Count
		}
		if r.HasRun() {
			s.Runs += float64(r.Count)
			// An f or r record says itself how its run was entered.
			if r.From != branch.FromOutside && r.From != branch.FromReturn {
				start.runs = r.Count
			}
		}
		someLackBranch = someLackBranch || start.runs > start.branches
		seams = append(seams, start)
	}
	if someLackBranch {
		s.Excess = excessOf(seams)
	}

	// Where runs end.
	seams = seams[:0]
	for i := range records {
		r := &records[i]
		if r.HasBranch() && isOwn(r, branch.From, r.From) {
			seams = append(seams, seam{addr: r.From, branches: r.Count})
		}
		if r.HasRun() && isOwn(r, branch.To, r.To) && isOwn(r, branch.End, r.End) {
			seams = append(seams, seam{addr: r.End, runs: r.Count})
		}
	}
	s.Excess = append(s.Excess, excessOf(seams)...)
	slices.SortFunc(s.Excess, func(a, b Excess) int { return cmp.Or(cmp.Compare(a.Addr, b.Addr), cmp.Compare(a.Runs, b.Runs)) })
	return s
}
