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

// A meeting is a number of runs, or of branches, at an address.
type meeting struct{ addr, count uint64 }

func addUp(meetings []meeting) []meeting {
	return radix.Merge(meetings, func(m meeting) uint64 { return m.addr }, func(sum *meeting, m meeting) { sum.count += m.count })
}

// excessOf returns where runs outnumber branches. It overwrites both lists.
func excessOf(runs, branches []meeting) (found []Excess) {
	branches = addUp(branches)
	for _, m := range addUp(runs) {
		for len(branches) > 0 && branches[0].addr < m.addr {
			branches = branches[1:]
		}
		over := float64(m.count) - math.Sqrt(float64(m.count))
		if len(branches) > 0 && branches[0].addr == m.addr {
			over -= float64(branches[0].count)
		}
		if over > 0 {
			found = append(found, Excess{m.addr, over})
		}
	}
	return found
}

func findSeams(code *cfg.Program, records []branch.Record) Seams {
	s := Seams{FromStacks: branch.FromStacks(records)}
	isOwn := func(r *branch.Record, end branch.Ends, addr uint64) bool {
		return r.InStack&branch.Repeated == 0 && r.Foreign&end == 0 && addr != 0 && code.Contains(addr)
	}
	runs := make([]meeting, 0, len(records))
	branches := make([]meeting, 0, len(records))

	// Where runs start.
	someLackBranch := false
	for i := range records {
		r := &records[i]
		if !isOwn(r, branch.To, r.To) {
			continue
		}
		if r.HasBranch() {
			s.Landings += float64(r.Count)
			branches = append(branches, meeting{r.To, r.Count})
		}
		if r.HasRun() {
			s.Runs += float64(r.Count)
			// An f or r record says itself how its run was entered.
			if r.From != branch.FromOutside && r.From != branch.FromReturn {
				runs = append(runs, meeting{r.To, r.Count})
				someLackBranch = someLackBranch || !r.HasBranch()
			}
		}
	}
	if someLackBranch {
		s.Excess = excessOf(runs, branches)
	}

	// Where runs end.
	runs = runs[:0]
	branches = branches[:0]
	for i := range records {
		r := &records[i]
		if r.HasBranch() && isOwn(r, branch.From, r.From) {
			branches = append(branches, meeting{r.From, r.Count})
		}
		if r.HasRun() && isOwn(r, branch.To, r.To) && isOwn(r, branch.End, r.End) {
			runs = append(runs, meeting{r.End, r.Count})
		}
	}
	s.Excess = append(s.Excess, excessOf(runs, branches)...)
	slices.SortFunc(s.Excess, func(a, b Excess) int { return cmp.Or(cmp.Compare(a.Addr, b.Addr), cmp.Compare(a.Runs, b.Runs)) })
	return s
}
