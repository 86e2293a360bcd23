package flow

import (
	"cmp"
	"math"
	"math/bits"
	"slices"

	"github.com/pgogate/pgogate/internal/binary/cfg"
	"github.com/pgogate/pgogate/internal/branch"
	"github.com/pgogate/pgogate/internal/metric"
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

// RunShare returns the share of the branches into the binary that a run follows. Where pgogate
// added up the stacks itself, every branch that can have a run has one, however deep they are.
func (s *Seams) RunShare() float64 {
	if s.FromStacks || s.Runs >= s.Landings {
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

// A seamTable is a hash table in which near addresses lie near each other. Records come
// clustered by address, so it waits for memory far less often than a map does.
type seamTable struct {
	seams []seam
	slots []int32 // positions in seams, counted from 1
}

// newSeamTable returns a table with room for so many addresses.
func newSeamTable(addresses int) *seamTable {
	return &seamTable{make([]seam, 0, addresses), make([]int32, 1<<bits.Len(uint(addresses+addresses/2)))}
}

// slot returns the slot of an address, or the empty one that is to be it.
func (t *seamTable) slot(addr uint64) *int32 {
	const (
		stretch = 256                // bytes of code whose seams stay together
		spacing = 8                  // branches are seldom closer
		golden  = 0x9e3779b97f4a7c15 // 2^64 divided by the golden ratio, which spreads the stretches apart
	)
	for i := (addr/stretch*golden)>>32 + addr%stretch/spacing; ; i++ {
		slot := &t.slots[i&uint64(len(t.slots)-1)]
		if *slot == 0 || t.seams[*slot-1].addr == addr {
			return slot
		}
	}
}

func (t *seamTable) addRuns(addr, count uint64) {
	slot := t.slot(addr)
	if *slot == 0 {
		t.seams = append(t.seams, seam{addr: addr})
		*slot = int32(len(t.seams))
	}
	t.seams[*slot-1].runs += count
}

// addBranches comes after all runs are in, since branches matter only where there are runs.
func (t *seamTable) addBranches(addr, count uint64) {
	if slot := t.slot(addr); *slot != 0 {
		t.seams[*slot-1].branches += count
	}
}

// excess returns where runs outnumber branches.
func (t *seamTable) excess() (found []Excess) {
	for _, s := range t.seams {
		if s.runs <= s.branches {
			continue
		}
		if over := float64(s.runs-s.branches) - math.Sqrt(float64(s.runs)); over > 0 {
			found = append(found, Excess{s.addr, over})
		}
	}
	return found
}

// A seamFinder goes through a profile's records.
type seamFinder struct {
	Seams
	code    *cfg.Program
	records []branch.Record
}

func findSeams(code *cfg.Program, records []branch.Record) Seams {
	f := seamFinder{Seams{FromStacks: branch.FromStacks(records)}, code, records}
	f.addStarts()
	f.addEnds()
	slices.SortFunc(f.Excess, func(a, b Excess) int { return cmp.Or(cmp.Compare(a.Addr, b.Addr), cmp.Compare(a.Runs, b.Runs)) })
	return f.Seams
}

// isOwn reports whether one of a record's addresses lies in the binary, and counts.
func (f *seamFinder) isOwn(r *branch.Record, end branch.Ends, addr uint64) bool {
	return r.InStack&branch.Repeated == 0 && r.Foreign&end == 0 && addr != 0 && f.code.Contains(addr)
}

// addStarts looks at where runs start.
func (f *seamFinder) addStarts() {
	someLackBranch := false
	for i := range f.records {
		r := &f.records[i]
		if !f.isOwn(r, branch.To, r.To) {
			continue
		}
		if r.HasBranch() {
			f.Landings += float64(r.Count)
		}
		if r.HasRun() {
			f.Runs += float64(r.Count)
			someLackBranch = someLackBranch || r.From == branch.None
		}
	}
	if !someLackBranch {
		return
	}
	table := newSeamTable(len(f.records))
	for i := range f.records {
		r := &f.records[i]
		// An f or r record says itself how its run was entered.
		if r.HasRun() && r.From != branch.FromOutside && r.From != branch.FromReturn && f.isOwn(r, branch.To, r.To) {
			table.addRuns(r.To, r.Count)
		}
	}
	for i := range f.records {
		if r := &f.records[i]; r.HasBranch() && f.isOwn(r, branch.To, r.To) {
			table.addBranches(r.To, r.Count)
		}
	}
	f.Excess = append(f.Excess, table.excess()...)
}

// addEnds looks at where runs end.
func (f *seamFinder) addEnds() {
	table := newSeamTable(len(f.records))
	for i := range f.records {
		if r := &f.records[i]; r.HasRun() && f.isOwn(r, branch.To, r.To) && f.isOwn(r, branch.End, r.End) {
			table.addRuns(r.End, r.Count)
		}
	}
	for i := range f.records {
		if r := &f.records[i]; r.HasBranch() && f.isOwn(r, branch.From, r.From) {
			table.addBranches(r.From, r.Count)
		}
	}
	f.Excess = append(f.Excess, table.excess()...)
}
