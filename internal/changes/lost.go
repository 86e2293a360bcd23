package changes

import (
	"cmp"
	"slices"

	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/snapshot"
	"github.com/pgogate/pgogate/internal/symbol"
)

// A Loss is a hot function of the golden that went cold, for no reason that an edit gives.
type Loss struct {
	snapshot.Row
	// Left is what the profile has of it now. Its Symbol is empty if there is no record of the name.
	Left snapshot.ColdFunc

	pair *Pair
}

// Gone reports whether the profile has no record of the function.
func (l Loss) Gone() bool { return l.Left.Symbol == "" }

// Drowned reports whether the function is trained as much as before, and is cold only beside what grew.
func (l Loss) Drowned() bool { return keptMostCounts(&l.Row, l.Left.Count) }

// Branchless reports whether the function is one block. IR instrumentation gives all those the same hash.
func (l Loss) Branchless() bool { return l.Hash == "a4d0ad3efffffff" }

// Losses holds the hottest first.
type Losses []Loss

// Where returns the losses to keep, in the same order.
func (list Losses) Where(keep func(Loss) bool) Losses {
	return slices.DeleteFunc(slices.Clone(list), func(l Loss) bool { return !keep(l) })
}

// Share returns the part of the golden's profile that the functions had.
func (list Losses) Share() (share float64) {
	for _, l := range list {
		share += l.Share
	}
	return share
}

// Names words the first few of the functions.
func (list Losses) Names() string { return symbol.List(list, func(l Loss) string { return l.Key }) }

// wentCold reports whether a function of this binary was hot, beyond chance, and nothing stands for it now.
func (p *profile) wentCold(f *Pair) bool {
	wasHot := f.Was.IsHot() && f.Was.Share >= p.leastShare
	return f.Now == nil && wasHot && f.Was.Missing == 0 && !p.Base.Ignore.Matches(f.Was.Key)
}

// losses returns the functions that went cold, less those that an edit accounts for. It may have
// removed the code, stopped calling it, or moved its work into other functions.
func (p *profile) losses() Losses {
	if !slices.ContainsFunc(p.pairs, p.wentCold) {
		return nil
	}
	var cold Losses
	remains := p.remains()
	for _, f := range p.pairs {
		if p.wentCold(f) {
			cold = append(cold, Loss{f.Was, ownRecord(f.Was, remains[f.Was.Key]), f})
		}
	}
	if p.othersGrew() {
		cold = slices.DeleteFunc(cold, Loss.Drowned)
	}
	moves := p.newMoves(cold)
	hotEdit := slices.ContainsFunc(p.pairs, (*Pair).edited) || slices.ContainsFunc(cold, p.rehashed)
	cold = slices.DeleteFunc(cold, func(l Loss) bool {
		if p.wasRemoved(l, hotEdit) {
			moves.explain(l) // its work may have gone somewhere, and cannot stand for another's too
			return true
		}
		// What is left of it still runs, as a wrapper or without its loop.
		return p.rehashed(l) && l.Left.Share > 0
	})
	if p.family == metric.Match && (hotEdit || p.checksumsDiffer()) {
		cold = p.withoutRetired(cold)
	}
	// One edit is not believed to move more than a few hot functions into others.
	const mostMoved = 5
	if len(cold) <= mostMoved {
		cold = slices.DeleteFunc(cold, moves.explain)
	}
	for _, l := range cold {
		l.pair.lost = true
	}
	return cold
}

// othersGrew reports whether a function that kept its counts may look cold only because another
// program in the same profile is trained for longer. Whether that harms the code, its cost shows.
func (p *profile) othersGrew() bool {
	var foreign float64
	for _, fn := range p.Now.Profdata.Missing {
		if fn.Foreign {
			foreign += fn.Share
		}
	}
	return p.family == metric.Match && (len(p.Now.Parts) > 1 || foreign > snapshot.Mostly)
}

// ownRecord picks, among the records with a function's key, the one that is most likely its own.
func ownRecord(was snapshot.Row, records []snapshot.ColdFunc) snapshot.ColdFunc {
	if len(records) == 0 {
		return snapshot.ColdFunc{}
	}
	return slices.MaxFunc(records, func(a, b snapshot.ColdFunc) int {
		return cmp.Or(
			cmp.Compare(metric.FlagOf(a.File == was.File), metric.FlagOf(b.File == was.File)),
			cmp.Compare(metric.FlagOf(a.Hash == was.Hash), metric.FlagOf(b.Hash == was.Hash)),
			cmp.Compare(a.Share, b.Share),
		)
	})
}

// rehashed reports whether the profile has a cold function with other control flow, and no longer
// with the old. If another hot function shares its key, the record may be that one's.
func (p *profile) rehashed(l Loss) bool {
	isTwin := func(f *Pair) bool { return f != l.pair && f.Was.Key == l.Key }
	return !l.Gone() && l.Left.Hash != l.Hash && !slices.ContainsFunc(p.pairs, isTwin)
}

// wasRemoved reports whether the function has no counts because it has no code of its own to count.
func (p *profile) wasRemoved(l Loss, hotEdit bool) bool {
	if p.family != metric.Match {
		return l.Left.Share == 0 && p.removed(l.Key)
	}
	// Code that is inlined before instrumentation gets no counters. So does code that has lost its
	// instrumentation, which is a fault. Inlining shows in the host's hash, unless the code has no branch.
	inlined := l.Left.Inlined || l.Gone() && p.removed(l.Key) && p.isInlined(l.Key)
	if inlined && l.Branchless() {
		return !slices.ContainsFunc(p.pairs, func(f *Pair) bool { return f.Now != nil && !f.rehashed() && !f.KeptCount() })
	}
	return l.Gone() && p.removed(l.Key) && (hotEdit || !inlined)
}

func (p *profile) isInlined(key string) bool {
	return p.Now.Binary.Graph != nil && len(p.Now.Binary.Graph.Hosts(key)) > 0
}

// withoutRetired leaves out the functions that an edit took out of use, as a new fast path does.
// The traced run must have no use for such a function either. Beyond that, it takes one piece of
// evidence: the golden's run did use it, or one of its callers was edited or is itself out of use.
func (p *profile) withoutRetired(cold Losses) Losses {
	traced := map[string]TracedFunc{}
	for _, f := range p.Traced {
		traced[cmp.Or(f.Was.Key, f.Now.Key)] = f
	}
	leftTheRun := func(key string) bool {
		return traced[key].Now.Share < traced[key].Was.Share/snapshot.ColdFactor
	}
	droppedCall := func(caller string) bool {
		key := symbol.Key(caller)
		return p.retired[key] || leftTheRun(key) || p.editedAndTrained(caller, key)
	}
	isRetired := func(l Loss) bool {
		unused := !traced[l.Key].Listed() && traced[l.Key].Now.Share < l.Share/snapshot.ColdFactor
		if !l.Drowned() && (leftTheRun(l.Key) || unused && slices.ContainsFunc(p.callersOf(l.Key), droppedCall)) {
			p.retired[l.Key] = true
		}
		return p.retired[l.Key]
	}
	for before := -1; len(cold) != before; {
		before = len(cold)
		cold = slices.DeleteFunc(cold, isRetired)
	}
	return cold
}

// callersOf returns the symbols of the functions that call one, or have it inlined.
func (p *profile) callersOf(key string) []string {
	graph := p.Now.Binary.Graph
	if graph == nil {
		return nil
	}
	return slices.Concat(graph.Callers(key), graph.Hosts(key))
}

// editedAndTrained reports whether a function has other control flow than for the golden, and training still runs it.
func (p *profile) editedAndTrained(name, key string) bool {
	if i := slices.IndexFunc(p.pairs, func(f *Pair) bool { return f.Was.Key == key }); i >= 0 {
		return p.pairs[i].rehashed()
	}
	if !p.Base.Facts.ControlFlow.MayDifferIn(p.Now.Facts.ControlFlow, name) {
		return false
	}
	for keyOf, record := range p.unpaired {
		if record.Count > 0 && keyOf() == key {
			return true
		}
	}
	return false
}

// moves holds, in the golden's shares, the counts that have turned up where the work of an
// inlined or rewritten function would show.
type moves struct {
	*profile
	// inRewritten is the growth of hot functions whose code changed, and inNew that of functions which were not hot.
	inRewritten, inNew float64
	// codeChanged says that a branch profile shows some change of the code. It cannot say in which cold function.
	codeChanged bool
}

func (p *profile) newMoves(cold Losses) *moves {
	m := &moves{profile: p}
	if p.family == metric.Flow {
		m.codeChanged = slices.ContainsFunc(p.pairs, p.rewritten) || slices.ContainsFunc(cold, func(l Loss) bool { return p.removed(l.Key) })
	}
	// The golden does not list what was too cool, or had too few samples.
	mostUnlisted := snapshot.ClearlyHot
	if p.family == metric.Flow {
		mostUnlisted = max(mostUnlisted, p.leastShare*metric.Ratio(p.Now.Facts.ProfileCount, p.Base.Facts.ProfileCount))
	}
	scale := p.scale()
	for i := range p.warm {
		share := p.warm[i].Share / scale
		switch f := p.paired[&p.warm[i]]; {
		case f == nil:
			m.inNew += max(0, share-mostUnlisted)
		case p.rewritten(f) || slices.ContainsFunc(cold, func(l Loss) bool { return l.Key == f.Was.Key && l.Gone() }):
			m.inRewritten += max(0, share-f.Was.Share)
		}
	}
	return m
}

// explain reports whether what has turned up can be a cold function's work, and if so uses it up.
// Half is enough, since an inlined function no longer counts its calls. Other training also makes
// new functions hot, so those count only where the cold function itself may have been rewritten.
func (m *moves) explain(l Loss) bool {
	take := func(gain *float64) bool {
		enough := *gain >= l.Share/2
		if enough {
			*gain = max(0, *gain-l.Share)
		}
		return enough
	}
	mayBeRewritten := m.codeChanged || m.family == metric.Match && (l.Gone() || m.rehashed(l))
	return !l.Drowned() && (take(&m.inRewritten) || mayBeRewritten && take(&m.inNew))
}
