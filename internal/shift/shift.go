// Package shift tells cost that is new from cost that only moved between functions.
//
// When a function is inlined, its callers execute its instructions. When it is renamed, another
// name does. A plain difference of two builds would blame those receivers, and praise the function
// that vanished. [Between] takes such moves out, and leaves what each function really gained or lost.
package shift

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/pgogate/pgogate/internal/snapshot"
)

// A FuncShift is one function's cost in two builds.
type FuncShift struct {
	Key string
	// Was and Is are its rows. A side that lacks it has the zero row.
	Was, Is  snapshot.Row
	Old, New float64
	// Moved is the cost that it took over from other functions. It is negative for cost that it handed on.
	Moved float64
	// From holds the keys of the functions that it took cost over from, the largest part first.
	From []string
	// Guessed says that for one of those no DWARF shows the move: only the calls or the amounts fit.
	Guessed bool

	taken map[string]float64 // how much came from each key
}

// Change returns what the function gained, beyond the cost that only moved.
// The changes of all functions add up to the change in the sum.
func (f *FuncShift) Change() float64 { return f.New - f.Old - f.Moved }

// Vanished reports whether next to nothing is left of the function's cost.
func (f *FuncShift) Vanished() bool { return f.New < f.Old/snapshot.ColdFactor }

// Appeared reports whether the function had next to none of its cost before.
func (f *FuncShift) Appeared() bool { return f.Old < f.New/snapshot.ColdFactor }

// Between pairs the rows of two builds by key, and finds the cost that moved. The graph is
// the new build's, and may be nil. The result has the largest gain first, and the largest loss last.
func Between(was, is []snapshot.Row, currency snapshot.Currency, graph snapshot.CallGraph) []*FuncShift {
	l := newLedger(was, is, currency)
	movers := l.movers()
	// Moves that the binary bears out come first, so that a guess cannot take their place.
	if graph != nil && len(movers) > 0 {
		settle(l.inlinedNow(graph))
		settle(l.fromCallers(movers, graph))
	}
	for _, f := range movers {
		if f.Vanished() && f.Moved == 0 {
			guess(f, bestFit(f, movers))
		}
	}
	return l.close()
}

// BetweenBinaries is [Between] for a caller that has the graphs of both builds. The old one shows
// what used to be inlined, and who called a function that has gone. So less is left to guess.
func BetweenBinaries(was, is []snapshot.Row, currency snapshot.Currency, oldGraph, newGraph snapshot.CallGraph) []*FuncShift {
	l := newLedger(was, is, currency)
	movers := l.movers()
	if len(movers) == 0 {
		return l.close()
	}
	inlined, outlined := l.inlinedNow(newGraph), l.inlinedBefore(oldGraph, newGraph)
	settle(slices.Concat(inlined, outlined))
	for _, f := range movers {
		if f.Is.Key == "" && f.Moved == 0 {
			guess(f, bestFit(f, newNames(f, movers, oldGraph, newGraph)))
		}
	}
	// A build that shows no inlining at all has no DWARF. Then only the calls hint at it.
	if !l.showsInlining(newGraph) {
		settle(l.toCallers(movers, oldGraph))
	}
	if !l.showsInlining(oldGraph) {
		settle(l.fromCallers(movers, newGraph))
	}
	return l.close()
}

// A ledger holds the functions of both builds.
type ledger struct {
	funcs []*FuncShift
	byKey map[string]*FuncShift
}

func newLedger(was, is []snapshot.Row, currency snapshot.Currency) *ledger {
	l := &ledger{byKey: map[string]*FuncShift{}}
	for i := range was {
		f := l.entry(was[i].Key)
		f.Was, f.Old = was[i], *currency.Of(&was[i])
	}
	for i := range is {
		f := l.entry(is[i].Key)
		f.Is, f.New = is[i], *currency.Of(&is[i])
	}
	return l
}

func (l *ledger) entry(key string) *FuncShift {
	if l.byKey[key] == nil {
		l.byKey[key] = &FuncShift{Key: key}
		l.funcs = append(l.funcs, l.byKey[key])
	}
	return l.byKey[key]
}

// movers returns the functions whose cost changed by enough to matter, the largest change first.
// That is half of what makes a function hot, so there are at most some thousands.
func (l *ledger) movers() []*FuncShift {
	var oldSum, newSum float64
	for _, f := range l.funcs {
		oldSum += f.Old
		newSum += f.New
	}
	least := snapshot.HotShare / 2 * max(oldSum, newSum)
	movers := slices.DeleteFunc(slices.Clone(l.funcs), func(f *FuncShift) bool { return math.Abs(f.Change()) <= least })
	slices.SortFunc(movers, func(a, b *FuncShift) int {
		return cmp.Or(cmp.Compare(math.Abs(b.Change()), math.Abs(a.Change())), cmp.Compare(a.Key, b.Key))
	})
	return movers
}

// close returns the functions in their final order, each with its sources.
func (l *ledger) close() []*FuncShift {
	for _, f := range l.funcs {
		f.From = slices.SortedFunc(maps.Keys(f.taken), func(a, b string) int {
			return cmp.Or(cmp.Compare(f.taken[b], f.taken[a]), cmp.Compare(a, b))
		})
	}
	slices.SortFunc(l.funcs, func(a, b *FuncShift) int {
		return cmp.Or(cmp.Compare(b.Change(), a.Change()), cmp.Compare(a.Key, b.Key))
	})
	return l.funcs
}
