// Package shift tells cost that is new from cost that only moved between functions.
//
// When a function is inlined, its callers execute its instructions. When it is renamed, another
// name does. A plain difference of two builds would blame those receivers, and praise the function
// that vanished. [Between] takes such moves out, and leaves what each function really gained or lost.
package shift

import (
	"cmp"
	"math"
	"slices"

	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/symbol"
)

// A Func is one function's cost in two builds.
type Func struct {
	Key string
	// Was and Is are its rows. A side that lacks it has the zero row.
	Was, Is  metric.Func
	Old, New float64
	// Moved is the cost that it took over from other functions. It is negative for cost that it handed on.
	Moved float64
	// From holds the keys of the functions that it took cost over from.
	From []string
}

// Change returns what the function gained, beyond the cost that only moved.
// The changes of all functions add up to the change in the sum.
func (f *Func) Change() float64 { return f.New - f.Old - f.Moved }

// Vanished reports whether next to nothing is left of the function's cost.
func (f *Func) Vanished() bool { return f.New < f.Old/metric.ColdFactor }

// Appeared reports whether the function had next to none of its cost before.
func (f *Func) Appeared() bool { return f.Old < f.New/metric.ColdFactor }

// Between pairs the rows of two builds by key, and finds the cost that moved. The graph is
// the new build's, and may be nil. The result has the largest gain first, and the largest loss last.
func Between(was, is []metric.Func, currency metric.Currency, graph metric.CallGraph) []*Func {
	l := ledger{byKey: map[string]*Func{}}
	for _, row := range was {
		f := l.entry(row.Key)
		f.Was, f.Old = row, *currency.Of(&row)
	}
	for _, row := range is {
		f := l.entry(row.Key)
		f.Is, f.New = row, *currency.Of(&row)
	}

	// Moves that the binary bears out come first, so that a guess cannot take their place.
	movers := l.movers()
	if graph != nil {
		for _, f := range movers {
			l.followCalls(f, graph)
		}
	}
	for _, f := range movers {
		if f.Vanished() && f.Moved == 0 {
			move(f, bestFit(f, movers))
		}
	}
	slices.SortFunc(l.funcs, func(a, b *Func) int { return cmp.Or(cmp.Compare(b.Change(), a.Change()), cmp.Compare(a.Key, b.Key)) })
	return l.funcs
}

type ledger struct {
	funcs []*Func
	byKey map[string]*Func
}

func (l *ledger) entry(key string) *Func {
	if l.byKey[key] == nil {
		l.byKey[key] = &Func{Key: key}
		l.funcs = append(l.funcs, l.byKey[key])
	}
	return l.byKey[key]
}

// movers returns the functions whose cost changed by enough to matter, the largest change first.
// That is half of what makes a function hot, so there are at most some thousands.
func (l *ledger) movers() []*Func {
	var oldSum, newSum float64
	for _, f := range l.funcs {
		oldSum += f.Old
		newSum += f.New
	}
	least := metric.HotShare / 2 * max(oldSum, newSum)
	movers := slices.DeleteFunc(slices.Clone(l.funcs), func(f *Func) bool { return math.Abs(f.Change()) <= least })
	slices.SortFunc(movers, func(a, b *Func) int {
		return cmp.Or(cmp.Compare(math.Abs(b.Change()), math.Abs(a.Change())), cmp.Compare(a.Key, b.Key))
	})
	return movers
}

// followCalls moves the cost of a function that got cheaper to those that it is inlined into.
// To one that appeared it moves the cost that its callers lost, who had it inlined before.
func (l *ledger) followCalls(f *Func, graph metric.CallGraph) {
	switch {
	case f.Change() < 0:
		hosts := l.find(graph.Hosts(f.Key))
		slices.SortStableFunc(hosts, func(a, b *Func) int { return cmp.Compare(b.Change(), a.Change()) })
		for _, host := range hosts {
			move(f, host)
		}
	case f.Appeared():
		for _, caller := range l.find(graph.Callers(f.Key)) {
			move(caller, f)
		}
	}
}

func (l *ledger) find(symbols []string) (funcs []*Func) {
	for _, name := range symbols {
		if f := l.byKey[symbol.Key(name)]; f != nil {
			funcs = append(funcs, f)
		}
	}
	return funcs
}

// bestFit returns the function whose gain is nearest to what a vanished one lost, or nil. That
// finds a new name, and the host of an inlined function where there is no DWARF. A gain of under
// half of the loss is no such receiver: inlining saves a call, and seldom most of the work.
func bestFit(vanished *Func, candidates []*Func) (best *Func) {
	loss := -vanished.Change()
	distance := func(f *Func) float64 { return math.Abs(math.Log(f.Change() / loss)) }
	for _, f := range candidates {
		if loss > 0 && f.Change() >= loss/2 && (best == nil || distance(f) < distance(best)) {
			best = f
		}
	}
	return best
}

// move books as much of one function's loss as the other has gained. The receiver may be nil.
func move(from, to *Func) {
	if to == nil {
		return
	}
	if amount := min(-from.Change(), to.Change()); amount > 0 {
		from.Moved -= amount
		to.Moved += amount
		to.From = append(to.From, from.Key)
	}
}
