package profile

import (
	"cmp"
	"maps"
	"slices"

	"github.com/pgogate/pgogate/internal/binary/cfg"
	"github.com/pgogate/pgogate/internal/branch"
	"github.com/pgogate/pgogate/internal/isa"
	"github.com/pgogate/pgogate/internal/parallel"
)

// Values of Place.Func for an address that is no decoded instruction.
const (
	outside  = -1 - iota // in another object
	setAside             // in a function that does not decode
	nowhere              // in this binary, but no instruction starts there
)

// Attach decodes the functions that the records touch, and sorts the records into
// those that fit the code and those that do not.
func Attach(code *cfg.Program, records Records) *Profile {
	// Even a few records are worth sharing out, since each may need a function decoded.
	const leastParts, largestPart = 8, 8192
	chunk := min(len(records.Traces)/leastParts+1, largestPart)
	// A record gives at most one branch and one run, so each part fills its own stretch of the
	// whole, and merging only closes the gaps. Runs across functions give more, and come last.
	branches := make([]Branch, len(records.Traces))
	runs := make([]Run, len(records.Traces))
	parts := make([]attacher, len(records.Traces)/chunk+1)
	parallel.For(len(parts), func(i int) {
		start, end := i*chunk, min((i+1)*chunk, len(records.Traces))
		parts[i] = newAttacher(code, records.Form, branches[start:start:end], runs[start:start:end])
		for k := start; k < end; k++ {
			parts[i].trace(&records.Traces[k])
		}
	})
	all := newAttacher(code, records.Form, branches[:0], runs[:0])
	for _, s := range records.Samples {
		all.sample(s)
	}
	for _, loss := range records.Stale {
		all.Misfit += float64(loss.Count)
		all.misfits.add(loss)
	}
	for i := range parts {
		all.merge(&parts[i])
	}
	for i := range parts {
		all.Branches = append(all.Branches, parts[i].branchesAcross...)
		all.Runs = append(all.Runs, parts[i].runsAcross...)
	}
	all.Misfits = all.misfits.sorted()
	all.Undecodable = all.undecodable.sorted()
	return &all.Profile
}

type attacher struct {
	Profile
	misfits, undecodable losses
	branchesAcross       []Branch
	runsAcross           []Run
	latest               point // the last target; records come clustered by theirs
}

func newAttacher(code *cfg.Program, form Form, branches []Branch, runs []Run) attacher {
	return attacher{Profile: Profile{Code: code, Form: form, Branches: branches, Runs: runs}, misfits: losses{}, undecodable: losses{}}
}

func (a *attacher) merge(part *attacher) {
	a.Branches = append(a.Branches, part.Branches...)
	a.Runs = append(a.Runs, part.Runs...)
	a.Tally = Tally{a.Fit + part.Fit, a.Misfit + part.Misfit, a.SetAside + part.SetAside, a.Landed + part.Landed, a.Ran + part.Ran}
	for _, loss := range part.misfits {
		a.misfits.add(loss)
	}
	for _, loss := range part.undecodable {
		a.undecodable.add(loss)
	}
}

// A point is an address and the instruction there, if any.
type point struct {
	Place
	addr uint64
	fn   *cfg.Func
}

func (p point) inst() cfg.Inst { return p.fn.Insts[p.Inst] }

// locateNear is locate for an address that mostly lies in the same function as another point.
func (a *attacher) locateNear(near point, addr uint64, foreign bool) point {
	if near.fn != nil && near.Inside() && !foreign {
		if inst := near.fn.Find(addr); inst >= 0 {
			return point{Place{near.Func, int32(inst)}, addr, near.fn}
		}
	}
	return a.locate(addr, foreign)
}

func (a *attacher) locate(addr uint64, foreign bool) point {
	p := point{Place: Place{Func: outside}, addr: addr}
	if foreign {
		return p
	}
	i := a.Code.FuncAt(addr)
	if i < 0 {
		if a.Code.Contains(addr) && addr != 0 { // 0 is how some tools write "elsewhere"
			p.Func = nowhere
		}
		return p
	}
	p.fn = a.Code.Func(i)
	switch inst := p.fn.Find(addr); {
	case p.fn.Err != nil:
		p.Func = setAside
	case inst < 0:
		p.Func = nowhere
	default:
		p.Place = Place{int32(i), int32(inst)}
	}
	return p
}

// judge tallies a count that starts at p, and reports whether to keep its record.
func (a *attacher) judge(fits bool, p point, count uint64) bool {
	loss := Loss{Symbol: "(outside any function)", Addr: p.addr, Count: count}
	if p.fn != nil {
		loss.Symbol = p.fn.Name
	}
	switch {
	case p.Func == setAside:
		a.SetAside += float64(count)
		a.undecodable.add(loss)
		return false
	case fits:
		a.Fit += float64(count)
	default:
		a.Misfit += float64(count)
		a.misfits.add(loss)
	}
	return fits
}

func (a *attacher) sample(s branch.Sample) {
	if at := a.locate(s.Addr, false); at.Func != outside && a.judge(at.Inside(), at, s.Count) {
		a.Samples = append(a.Samples, Sample{at.Place, s.Count})
	}
}

func (a *attacher) trace(t *branch.Record) {
	if t.Count == 0 {
		return
	}
	to := a.locateNear(a.latest, t.To, t.Foreign&branch.To != 0)
	a.latest = to
	if t.HasBranch() {
		a.branch(a.locateNear(to, t.From, t.Foreign&branch.From != 0), to, t.Count)
	}
	if t.HasRun() && to.Func != outside {
		end := a.locateNear(to, t.End, t.Foreign&branch.End != 0)
		if a.judge(a.run(to, end, t.Count), to, t.Count) {
			a.Ran += float64(t.Count)
		}
	}
}

func (a *attacher) branch(from, to point, count uint64) {
	b := Branch{From: from.Place, To: to.Place, Count: count}
	judged := from
	leavesUndecodable := from.Func == setAside && to.Inside()
	if from.Func == outside || leavesUndecodable {
		judged = to
	}
	if from.Inside() {
		b.Kind = from.inst().Kind
	}
	if judged.Func == outside || !a.judge(a.canBranch(from, to), judged, count) {
		return
	}
	a.Branches = append(a.Branches, b)
	if to.Inside() {
		a.Landed += float64(count)
	}
}

// canBranch reports whether control can go from one point to the other. Nothing is
// known about an end outside, so that end always fits.
func (a *attacher) canBranch(from, to point) bool {
	if from.Func == nowhere || to.Func == nowhere {
		return false
	}
	if !from.Inside() {
		return true
	}
	switch kind := from.inst().Kind; {
	case !to.Inside():
		return a.canLeave(from)
	case kind.IsDirect():
		return from.fn.Target(int(from.Inst)) == to.addr
	case kind == isa.Return:
		followsCall := to.Inst > 0 && to.fn.Insts[to.Inst-1].Kind.IsCall()
		return followsCall || to.fn.IsLandingPad(to.addr) // on AArch64, the unwinder returns to one
	default:
		return kind.IsBranch()
	}
}

// canLeave reports whether a run can end at a point: at a branch, or at a system call that does not return.
func (a *attacher) canLeave(p point) bool {
	return p.inst().Kind.IsBranch() || a.Code.Arch.IsSyscall(p.fn.Bytes(int(p.Inst)))
}

// run records a straight run, if the code allows one.
func (a *attacher) run(start, end point, count uint64) bool {
	if !start.Inside() || !end.Inside() {
		return false
	}
	if a.Form == Traces && !a.canLeave(end) {
		return false
	}
	if start.Func != end.Func {
		return a.runAcross(start, end, count)
	}
	from := start.addr
	if a.Form == Edges && start.inst().Kind.IsCall() {
		from += uint64(start.inst().Len) // the edge stands for the return too
	}
	if !start.fn.Straight(from, end.addr) {
		return false
	}
	a.Runs = append(a.Runs, Run{start.Func, start.Inst, end.Inst, count})
	return true
}

// runAcross records a run that falls off the end of one function into the next,
// as hand-written code does.
func (a *attacher) runAcross(start, end point, count uint64) bool {
	const mostFuncs = 8
	if end.Func < start.Func || end.Func-start.Func >= mostFuncs {
		return false
	}
	var runs []Run
	for i, first := start.Func, start.Inst; i < end.Func; i, first = i+1, 0 {
		fn := a.Code.Func(int(i))
		if len(fn.Insts) == 0 || !fn.Straight(fn.Address(int(first)), fn.End()) || !a.fallsThrough(fn.End(), a.Code.Funcs[i+1].Addr) {
			return false
		}
		runs = append(runs, Run{i, first, int32(len(fn.Insts) - 1), count})
	}
	if !end.fn.Straight(end.fn.Addr, end.addr) {
		return false
	}
	for _, r := range runs {
		a.branchesAcross = append(a.branchesAcross, Branch{From: Place{r.Func, r.Last}, To: Place{Func: r.Func + 1}, Count: count})
	}
	a.runsAcross = append(append(a.runsAcross, runs...), Run{end.Func, 0, end.Inst, count})
	return true
}

// fallsThrough reports whether the padding between two functions can be run through.
func (a *attacher) fallsThrough(addr, end uint64) bool {
	const longestPadding = 64
	for addr < end && end-addr < longestPadding {
		in, ok := isa.Decode(a.Code.Arch, a.Code.From(addr))
		if !ok || in.Kind > isa.Nop {
			break
		}
		addr += uint64(in.Len)
	}
	return addr == end
}

// losses sums losses by symbol. Of the examples it keeps the lowest address, so
// that the records' order does not show.
type losses map[string]Loss

func (m losses) add(loss Loss) {
	if old, ok := m[loss.Symbol]; ok {
		loss.Count = max(old.Count, old.Count+loss.Count)
		loss.Addr = min(old.Addr, loss.Addr)
	}
	m[loss.Symbol] = loss
}

func (m losses) sorted() []Loss {
	return slices.SortedFunc(maps.Values(m), func(a, b Loss) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Symbol, b.Symbol))
	})
}
