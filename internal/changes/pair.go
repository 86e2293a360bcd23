package changes

import (
	"cmp"
	"slices"

	"github.com/pgogate/pgogate/internal/snapshot"
	"github.com/pgogate/pgogate/internal/symbol"
)

// A Pair is a hot function of the golden's profile, and what it has become.
type Pair struct {
	Was snapshot.Row
	Now *snapshot.Row // nil if it is gone or cold

	cold bool // its own record is known to be cold, so no other function can stand for it
	lost bool
}

// rehashed reports whether the function's control flow has changed.
func (f *Pair) rehashed() bool { return f.Now != nil && f.Was.Hash != f.Now.Hash }

// edited reports whether its control flow or its name has changed. In C++ the name holds the types.
func (f *Pair) edited() bool { return f.rehashed() || f.Now != nil && f.Was.Key != f.Now.Key }

// SameCount is how far a function's counts may fall while training does the same work, as on other data of the same size.
const SameCount = 0.05

// KeptCount reports whether the function, which is not cold, is trained as much as before.
func (f *Pair) KeptCount() bool { return f.Was.Count > 0 && f.Now.Count >= (1-SameCount)*f.Was.Count }

// Many small functions have the same hash, so one that takes another's place must also be
// about as hot: within these multiples of the old share.
const (
	leastRenamedShare = 0.5
	mostRenamedShare  = 4
)

// pair finds what each of the golden's functions has become. The surest pairs go first, so that a
// function which went cold cannot take the place of another with its name.
func (p *profile) pair() {
	p.paired = map[*snapshot.Row]*Pair{}
	for _, fn := range p.was {
		fn.Key = snapshot.Unnumbered(fn.Key)
		p.pairs = append(p.pairs, &Pair{Was: fn})
	}
	slices.SortStableFunc(p.pairs, func(a, b *Pair) int { return cmp.Compare(b.Was.Share, a.Was.Share) })

	byFile := func(fn *snapshot.Row) string { return fn.Key + " " + fn.File }
	byHash := func(fn *snapshot.Row) string { return fn.Key + " " + fn.Hash }
	p.pairBy(byFile, func(was, now *snapshot.Row) bool { return was.File != "" && stillWarm(was, now) })
	p.markCold(func(was *snapshot.Row, now snapshot.ColdFunc) bool { return was.File != "" && was.File == now.File })
	p.pairBy(byHash, func(was, now *snapshot.Row) bool { return snapshot.Distance(was, now) < snapshot.NearShare })
	p.pairBy(byHash, stillWarm)
	p.markCold(func(was *snapshot.Row, now snapshot.ColdFunc) bool { return was.Hash != "" && was.Hash == now.Hash })
	p.pairBy(func(fn *snapshot.Row) string { return fn.Key }, stillWarm)
	if !slices.ContainsFunc(p.pairs, p.wentCold) {
		return
	}

	// -funique-internal-linkage-names mangles the names of C's static functions.
	p.pairBy(func(fn *snapshot.Row) string { return symbol.BaseName(fn.Key) }, func(was, now *snapshot.Row) bool {
		return stillWarm(was, now) && (was.Key == symbol.BaseName(was.Key) || now.Key == symbol.BaseName(now.Key))
	})
	// A function whose name is gone may have been renamed.
	remains, scale := p.remains(), p.scale()
	p.pairBy(func(fn *snapshot.Row) string { return fn.Hash }, func(was, now *snapshot.Row) bool {
		ratio := now.Share / scale / was.Share
		return was.Hash != "" && remains[was.Key] == nil && ratio > leastRenamedShare && ratio < mostRenamedShare
	})
}

// stillWarm reports whether a function has not gone cold. Its share also falls when other
// code gains training, which leaves its count as it was.
func stillWarm(was, now *snapshot.Row) bool {
	return now.Corrupt || keptMostCounts(was, now.Count) || now.Share >= was.Share/snapshot.ColdFactor
}

func keptMostCounts(was *snapshot.Row, count float64) bool {
	return was.Count > 0 && count >= was.Count/snapshot.NearShare
}

// open returns the golden's functions for which another may still stand.
func (p *profile) open() []*Pair {
	return slices.DeleteFunc(slices.Clone(p.pairs), func(f *Pair) bool { return f.Now != nil || f.cold })
}

// pairBy pairs each of the golden's functions that is left with the unpaired function of
// the same identity that fits it and is nearest in share.
func (p *profile) pairBy(identity func(*snapshot.Row) string, fits func(was, now *snapshot.Row) bool) {
	open := p.open()
	if len(open) == 0 {
		return
	}
	free := map[string][]*snapshot.Row{}
	for i := range p.warm {
		if fn := &p.warm[i]; p.paired[fn] == nil {
			free[identity(fn)] = append(free[identity(fn)], fn)
		}
	}
	for _, f := range open {
		for _, fn := range free[identity(&f.Was)] {
			nearer := f.Now == nil || snapshot.Distance(&f.Was, fn) < snapshot.Distance(&f.Was, f.Now)
			if p.paired[fn] == nil && fits(&f.Was, fn) && nearer {
				f.Now = fn
			}
		}
		if f.Now != nil {
			p.paired[f.Now] = f
		}
	}
}

// markCold settles the functions that are left and still have a record of their own, which is then a cold one.
func (p *profile) markCold(isOwn func(was *snapshot.Row, now snapshot.ColdFunc) bool) {
	for _, f := range p.open() {
		if f.Was.Hash == "" && f.Was.File == "" {
			continue
		}
		for key, record := range p.unpaired {
			if isOwn(&f.Was, record) && key() == f.Was.Key {
				f.cold = true
				break
			}
		}
	}
}

// unpaired yields the profile's functions that stand for none of the golden's. A cold
// function's key is made only on request, since that is slow for a large Rust program.
func (p *profile) unpaired(yield func(key func() string, record snapshot.ColdFunc) bool) {
	var record snapshot.ColdFunc
	var known string
	key := func() string {
		if known != "" {
			return known
		}
		return symbol.Key(record.Symbol)
	}
	for i := range p.warm {
		fn := &p.warm[i]
		known, record = fn.Key, snapshot.ColdFunc{Symbol: fn.Symbol, Share: fn.Share, Count: fn.Count, Hash: fn.Hash, File: fn.File}
		if p.paired[fn] == nil && !yield(key, record) {
			return
		}
	}
	known = ""
	for _, record = range p.cold {
		if !yield(key, record) {
			return
		}
	}
}

// remains returns the unpaired functions by key.
func (p *profile) remains() map[string][]snapshot.ColdFunc {
	funcs := map[string][]snapshot.ColdFunc{}
	for key, record := range p.unpaired {
		k := key()
		funcs[k] = append(funcs[k], record)
	}
	return funcs
}

// scale returns the factor by which a typical surviving function's share has grown.
func (p *profile) scale() float64 {
	var ratios []float64
	for _, f := range p.pairs {
		if f.Now != nil && f.Now.Share > 0 && f.Was.Share > 0 && !p.rewritten(f) {
			ratios = append(ratios, f.Now.Share/f.Was.Share)
		}
	}
	return lowerMedian(ratios)
}
