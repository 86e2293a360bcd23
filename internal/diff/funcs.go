package diff

import (
	"cmp"
	"math"
	"slices"

	"github.com/pgogate/pgogate/internal/measure/product"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/shift"
	"github.com/pgogate/pgogate/internal/snapshot"
	"github.com/pgogate/pgogate/internal/symbol"
)

// A Breakdown divides one total among the functions.
type Breakdown struct {
	Total
	// Funcs holds every function with a cost in either build, the largest rise first and
	// the largest fall last. Their Old and New add up to the total's.
	Funcs []FuncChange
	// Falls and Rises hold those of Funcs whose change is worth showing, and Receivers
	// those that took over a cost worth showing. Each has the largest first, and at most [MostListed].
	Falls, Rises, Receivers []FuncChange
}

const (
	// MostListed is as many rows as a reader looks through. It also bounds the work of finding source lines.
	MostListed = 20
	// LeastListed is the share of the total from which a change is worth showing. It is that of a hot function.
	LeastListed = snapshot.HotShare
)

// A FuncChange is one function's cost in both builds.
type FuncChange struct {
	// Symbol is the new build's, if that ran the function. It is empty in the one row
	// that stands for all the functions that cannot be paired by name.
	Symbol   string
	Old, New float64
	// Moved is the cost that it took over by inlining or renaming. It is negative for cost that it handed on.
	Moved float64
	// From holds the symbols that it took cost over from, the largest part first. Guessed says that
	// for one of them no DWARF shows the move.
	From    []string
	Guessed bool
	// File and Line locate its costliest code. Only Falls and Rises have them, and only with DWARF.
	File string
	Line int
}

// Change returns by how much the function's cost rose, beyond what only moved.
func (f FuncChange) Change() float64 { return f.New - f.Old - f.Moved }

// A pairing holds the rows of both builds, parted into those that a name can pair and the rest.
type pairing struct {
	was, is                  *side
	oldRows, newRows         []snapshot.Row
	oldUnpaired, newUnpaired []snapshot.Row
}

func pair(was, is *side) *pairing {
	p := &pairing{was: was, is: is}
	p.oldRows, p.oldUnpaired = was.rowsToPair(is)
	p.newRows, p.newUnpaired = is.rowsToPair(was)
	return p
}

// rowsToPair sets aside the functions without a symbol, since one address means nothing in
// another build. If the other build is stripped, it may hold a function that it does not name,
// which must not look as if it had vanished. So that is set aside too.
func (s *side) rowsToPair(other *side) (rows, unpaired []snapshot.Row) {
	stripped := other.lacksNames()
	namedInOther := map[string]bool{}
	if stripped {
		for _, part := range other.parts {
			for i := range part.Code.Funcs {
				namedInOther[part.Code.Key(i)] = true
			}
		}
	}
	for _, row := range s.snapshot.Funcs[metric.Cost] {
		if row.Unnamed || stripped && !namedInOther[row.Key] {
			unpaired = append(unpaired, row)
		} else {
			rows = append(rows, row)
		}
	}
	return rows, unpaired
}

func (p *pairing) breakdown(currency snapshot.Currency, total Total) Breakdown {
	shifted := shift.BetweenBinaries(p.oldRows, p.newRows, currency, p.was.snapshot.Binary.Graph, p.is.snapshot.Binary.Graph)
	symbols := map[string]string{}
	for _, f := range shifted {
		symbols[f.Key] = cmp.Or(f.Is.Symbol, f.Was.Symbol)
	}
	b := Breakdown{Total: total}
	rowsOf := map[string]*shift.FuncShift{}
	for _, f := range shifted {
		fn := FuncChange{Symbol: symbols[f.Key], Old: f.Old, New: f.New, Moved: f.Moved, Guessed: f.Guessed}
		for _, key := range f.From {
			fn.From = append(fn.From, symbols[key])
		}
		b.Funcs = append(b.Funcs, fn)
		rowsOf[fn.Symbol] = f
	}
	b.Funcs = append(b.Funcs, FuncChange{Old: sum(p.oldUnpaired, currency), New: sum(p.newUnpaired, currency)})
	b.Funcs = slices.DeleteFunc(b.Funcs, func(f FuncChange) bool { return f.Old == 0 && f.New == 0 })
	slices.SortStableFunc(b.Funcs, func(a, b FuncChange) int { return cmp.Compare(b.Change(), a.Change()) })

	b.Falls = b.largest(func(f FuncChange) float64 { return -f.Change() })
	b.Rises = b.largest(FuncChange.Change)
	b.Receivers = b.largest(func(f FuncChange) float64 { return f.Moved })
	for _, listed := range [][]FuncChange{b.Falls, b.Rises} {
		for i, f := range listed {
			if rows := rowsOf[f.Symbol]; rows != nil {
				listed[i].File, listed[i].Line = p.locate(rows)
			}
		}
	}
	return b
}

func sum(rows []snapshot.Row, currency snapshot.Currency) (total float64) {
	for i := range rows {
		total += *currency.Of(&rows[i])
	}
	return total
}

// largest returns the functions that are worth showing by some amount, the largest first.
func (b Breakdown) largest(amount func(FuncChange) float64) (funcs []FuncChange) {
	least := math.Ceil(LeastListed * max(b.Old, b.New, 1))
	for _, f := range b.Funcs {
		if amount(f) >= least {
			funcs = append(funcs, f)
		}
	}
	slices.SortStableFunc(funcs, func(a, b FuncChange) int { return cmp.Compare(amount(b), amount(a)) })
	return funcs[:min(len(funcs), MostListed)]
}

// locate finds a function's costliest line in the new build, or else in the old one.
func (p *pairing) locate(f *shift.FuncShift) (file string, line int) {
	if addr := f.Is.Spots.Executed; addr != 0 {
		file, line = product.Line(p.is.parts, addr)
	}
	if addr := f.Was.Spots.Executed; file == "" && addr != 0 {
		file, line = product.Line(p.was.parts, addr)
	}
	return file, line
}

// Name returns a function's name for people.
func (f FuncChange) Name() string {
	if f.Symbol == "" {
		return "(unnamed functions)"
	}
	return symbol.Whole(f.Symbol)
}
