package use

import (
	"maps"
	"math"
	"path"
	"slices"

	"github.com/pgogate/pgogate/internal/counts"
	"github.com/pgogate/pgogate/internal/measure/build"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/snapshot"
	"github.com/pgogate/pgogate/internal/symbol"
)

// A body is a function's code, and what is being found out about it.
type body struct {
	snapshot.Body
	funcs    []int         // in the binary
	profiled *profiledFunc // nil if the profile has no record of it, or there is no profile
}

func (s *study) newBody(funcs []int, share float64) *body {
	b := &body{funcs: funcs, profiled: s.profiledAs(funcs[0])}
	b.Body = snapshot.Body{Symbol: s.Binary.Funcs[funcs[0]].Name, Source: s.sourceOf(funcs[0]), Share: share}
	if b.profiled != nil {
		b.Symbol, b.Path = b.profiled.name, b.profiled.path
	}
	return b
}

// weighBodies returns the functions that are at all hot, by the best measure that the inputs give.
func (s *study) weighBodies(sources map[string]snapshot.Source) ([]*body, snapshot.Basis) {
	switch {
	case s.profiled != nil:
		return s.profiledBodies(), snapshot.ProfileCounts
	case s.Trace != nil:
		return s.bodiesOf(s.tracedShares()), snapshot.ExecutedJumps
	}
	shares := s.calledShares()
	return append(s.bodiesOf(shares), s.rareBodies(shares, sources)...), snapshot.TrainingCalls
}

// rareBodies returns the functions that were hardly called, since one call can still hold the hottest loop.
// Telling them from what inlining leaves takes all of the DWARF. So they are passed over
// if their files have counts, and all functions without one are not even hot together.
func (s *study) rareBodies(shares map[int]float64, sources map[string]snapshot.Source) (bodies []*body) {
	var together float64
	for _, fn := range slices.Sorted(maps.Keys(shares)) {
		together += shares[fn]
	}
	for fn, share := range shares {
		rare := share > 0 && share < snapshot.WarmShare
		if !rare || together < snapshot.HotShare && sources[s.sourceOf(fn)].Counted {
			continue
		}
		if s.countsAreExact() && s.neverInlined(fn, symbol.Profiled(s.Binary.Funcs[fn].Name)) {
			bodies = append(bodies, s.newBody([]int{fn}, share))
		}
	}
	return bodies
}

// readExactness reports whether most entry counts equal the calls that were made, which samples never give.
func (s *study) readExactness() bool {
	const fewestFuncs = 3 // below which they may agree by chance
	calls, _ := s.calls()
	var called, equal int
	for fn, made := range calls {
		if entries, _ := s.Run.EntryCount(fn); entries > 0 {
			called++
			if math.Abs(made-float64(entries)) <= rounding*float64(entries) {
				equal++
			}
		}
	}
	return called >= fewestFuncs && 2*equal > called
}

// profiledBodies returns the functions that are hot in the profile, and with no share
// those others that the trace or their callers show to be hot.
func (s *study) profiledBodies() (bodies []*body) {
	for _, p := range s.profiled {
		if p.ownShare >= snapshot.WarmShare && p.funcs != nil && !p.folded {
			bodies = append(bodies, s.newBody(p.funcs, p.ownShare))
		}
	}
	shares := s.tracedShares()
	if s.Trace == nil {
		shares = s.calledShares()
	}
	for _, b := range s.bodiesOf(shares) {
		if b.profiled == nil || b.profiled.ownShare < snapshot.WarmShare {
			b.Share = 0
			bodies = append(bodies, b)
		}
	}
	return bodies
}

func (s *study) bodiesOf(shares map[int]float64) (bodies []*body) {
	for fn, share := range shares {
		if share >= snapshot.WarmShare {
			bodies = append(bodies, s.newBody([]int{fn}, share))
		}
	}
	return bodies
}

func (s *study) tracedShares() map[int]float64 {
	var total float64
	for _, j := range s.Trace {
		total += float64(j.Executed)
	}
	shares := map[int]float64{}
	for _, j := range s.Trace {
		root := s.Binary.Funcs[s.Binary.FuncAt(j.Addr)].Root
		shares[int(root)] += float64(j.Executed) / total
	}
	return shares
}

// calledShares weighs the functions without an entry count by the calls that training made to them.
func (s *study) calledShares() map[int]float64 {
	calls, total := s.calls()
	shares := map[int]float64{}
	for fn, count := range calls {
		if s.Run.Uncounted(fn) {
			shares[fn] = metric.Ratio(count, total)
		}
	}
	return shares
}

// classify sets the state of each body.
func (s *study) classify(bodies []*body, sources map[string]snapshot.Source) {
	var discarded []*body
	uncounted := map[int]*body{}
	for _, b := range bodies {
		b.State = s.stateOf(b, sources)
		if b.State == snapshot.Discarded || b.State == snapshot.Unrecorded {
			discarded = append(discarded, b)
		}
		// Without a profile, a function that has no count may just as well never have run. And
		// one without an address map, such as prebuilt code, shows nothing about its counts.
		if b.State == snapshot.Uncounted && b.profiled != nil && b.Share > 0 && s.Run.Uncounted(b.funcs[0]) {
			uncounted[b.funcs[0]] = b
		}
	}

	// A caller without counts takes none from the functions that it inlines. So those that it
	// still calls have lost theirs too, unless DWARF shows that others may have taken them.
	for i := 0; i < len(discarded); i++ {
		for _, callee := range s.Run.Callees(discarded[i].funcs[0]) {
			if b := uncounted[callee]; b != nil && b.State == snapshot.Uncounted && !s.inlined()[b.Symbol] {
				b.State = snapshot.Discarded
				discarded = append(discarded, b)
			}
		}
	}
	// Likewise where nothing in a whole file has a count.
	for _, b := range bodies {
		source, known := sources[b.Source]
		suspect := b.State == snapshot.Uncounted && b.Share > 0 && known && !source.Counted
		if suspect && slices.ContainsFunc(discarded, func(d *body) bool { return d.Source == b.Source }) && !s.needsNoRecord(b.funcs[0]) {
			b.State = snapshot.Discarded
		}
	}
}

func (s *study) stateOf(b *body, sources map[string]snapshot.Source) snapshot.State {
	count, mapped := s.entryCount(b.funcs)
	switch {
	case count > 0:
		return snapshot.Counted
	case !mapped && s.lacksFlags(b, sources):
		return snapshot.Unmapped
	case !mapped || !s.Run.Uncounted(b.funcs[0]):
		return snapshot.Uncounted
	case b.profiled != nil:
		return s.stateByProfile(b)
	}
	calls, _ := s.calls()
	made, called := calls[b.funcs[0]]
	switch {
	case made > 0 && (s.needsNoRecord(b.funcs[0]) || s.profiled == nil && s.mayBeSpent(b)):
	case made > 0 && s.profiled == nil:
		return snapshot.Discarded
	case made > 0 && s.Profdata.Level != counts.Samples: // a sample profile leaves out what it never saw
		return snapshot.Unrecorded
	case called && made == 0:
		return snapshot.Untrained
	}
	return snapshot.Uncounted
}

// stateByProfile returns the state of a function that the profile has a record of, and that has an entry count of 0.
func (s *study) stateByProfile(b *body) snapshot.State {
	p := b.profiled
	switch {
	case p.share == 0:
		return snapshot.Untrained
	case p.ownShare == 0 || p.folded:
		return snapshot.Uncounted
	case p.name == "main":
		return snapshot.Discarded
	}
	// An inlined copy can leave no trace in DWARF: if it has no branches, or is small enough
	// to be merged with that of another instance of its template.
	const neverMerged = 128 // bytes
	fn := b.funcs[0]
	hasBranches := slices.ContainsFunc(p.records, func(r *counts.Record) bool { return len(r.Counts) > 1 })
	if hasBranches && s.neverInlined(fn, p.name) && (s.Binary.Funcs[fn].Size >= neverMerged || s.callsOf(fn) > 0) {
		return snapshot.Discarded
	}
	if s.Profdata.Level != counts.Samples && s.callsOf(fn) >= leastCalled*s.likelyCalls(p) && !s.mayBeSpent(b) {
		return snapshot.Discarded
	}
	return snapshot.Uncounted
}

// mayBeSpent reports whether inlining may have used up a function's entry count although many
// calls remain. The inliner takes the calls of each copy off that count, and where it unrolls a
// recursion it takes the same calls off more than once.
func (s *study) mayBeSpent(b *body) bool {
	fn := b.funcs[0]
	return s.Run.Recursive(fn) && !s.neverInlined(fn, symbol.Profiled(s.Binary.Funcs[fn].Name))
}

// callsOf returns how often training called a function directly. The first use decodes all code that has counts.
func (s *study) callsOf(fn int) float64 {
	made, _ := s.calls()
	return made[fn]
}

// leastCalled is how large a part of a function's counts the calls that remain must be. The
// inliner only estimates what it takes from an entry count, and can take all of it while a few calls remain.
const leastCalled = 0.5

// likelyCalls stands in for the number of a function's calls, which its counters hold only
// together with its control flow. It is the smallest count above 0. For a function that is
// known to be inlined it is the median, since then a wrong guess is no longer harmless.
func (s *study) likelyCalls(p *profiledFunc) float64 {
	var ran []uint64
	for _, r := range p.records {
		ran = append(ran, r.Counts...)
	}
	ran = slices.DeleteFunc(ran, func(n uint64) bool { return n == 0 })
	slices.Sort(ran)
	if s.inlined()[p.name] {
		return float64(ran[len(ran)/2])
	}
	return float64(ran[0])
}

// lacksFlags reports whether a function without an address map is the program's own code,
// in a file that has none at all. A prebuilt library's copy of an inline function is not,
// and a sample profile has counts for prebuilt code too.
func (s *study) lacksFlags(b *body, sources map[string]snapshot.Source) bool {
	p := b.profiled
	if _, mapped := sources[b.Source]; mapped || p == nil || p.weak || p.share == 0 || s.Profdata.Level == counts.Samples {
		return false
	}
	unit := s.Binary.OriginAt(s.Binary.Funcs[b.funcs[0]].Addr)
	if unit >= 0 && build.ProfileFlag(s.units[unit].Flags) != "" {
		return false
	}
	return !p.isStatic() || b.Source == "" && !s.inlined()[p.name] || path.Base(p.path) == path.Base(b.Source)
}
