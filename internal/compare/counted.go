package compare

import (
	"cmp"
	"slices"

	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/symbol"
)

// A countedFunc is a hot function of the golden's profdata, and what it has become.
type countedFunc struct {
	was  metric.Func
	now  *metric.Func // nil if it is gone or cold
	lost bool
}

// rehashed reports whether the function's control flow has changed.
func (f *countedFunc) rehashed() bool { return f.now != nil && f.was.Hash != f.now.Hash }

// edited reports whether its control flow or its name has changed. In C++ the name holds the types.
func (f *countedFunc) edited() bool { return f.rehashed() || f.now != nil && f.was.Key != f.now.Key }

// countedFuncs pairs the golden's hot functions with those of this profdata.
type countedFuncs struct {
	hot    []*countedFunc // hottest first
	warm   []metric.Func  // this profdata's, hottest first
	paired map[*metric.Func]*countedFunc
	losses []loss
	// retired holds the keys of the functions that an edit took out of use: neither training nor the trace runs them.
	retired map[string]bool
}

// Many small functions have the same hash, so one that takes another's place must also be
// about as hot: within these multiples of the old share.
const (
	leastRenamedShare = 0.5
	mostRenamedShare  = 4
	// nearShare is the factor within which two shares are taken for the same function's.
	nearShare = 2
)

func (c *comparison) pairCounted() countedFuncs {
	p := countedFuncs{warm: c.now.Funcs[metric.Match], paired: map[*metric.Func]*countedFunc{}, retired: map[string]bool{}}
	if _, measured := c.reading(metric.LostShare); !measured {
		return p
	}
	for _, fn := range c.base.Funcs[metric.Match] {
		fn.Key = unnumbered(fn.Key)
		p.hot = append(p.hot, &countedFunc{was: fn})
	}
	slices.SortStableFunc(p.hot, func(a, b *countedFunc) int { return cmp.Compare(b.was.Share, a.was.Share) })

	// The surest pairs go first, so that a lost function cannot take the place of another with its name.
	keyAndHash := func(fn *metric.Func) string { return fn.Key + " " + fn.Hash }
	p.pairBy(keyAndHash, func(was, now *metric.Func) bool { return distance(was, now) < nearShare })
	p.pairBy(keyAndHash, stillWarm)
	p.pairBy(func(fn *metric.Func) string { return fn.Key }, stillWarm)
	// -funique-internal-linkage-names mangles the names of C's static functions.
	if slices.ContainsFunc(p.hot, c.isUnaccounted) {
		p.pairBy(func(fn *metric.Func) string { return symbol.BaseName(fn.Key) }, func(was, now *metric.Func) bool {
			return stillWarm(was, now) && (was.Key == symbol.BaseName(was.Key) || now.Key == symbol.BaseName(now.Key))
		})
	}
	if !slices.ContainsFunc(p.hot, c.isUnaccounted) {
		return p
	}

	remains := p.unpaired(c.now.Profdata.Cold)
	scale := p.scale()
	p.pairBy(func(fn *metric.Func) string { return fn.Hash }, func(was, now *metric.Func) bool {
		_, nameRemains := remains[was.Key]
		ratio := now.Share / scale / was.Share
		return was.Hash != "" && !nameRemains && ratio > leastRenamedShare && ratio < mostRenamedShare
	})
	p.losses = c.findLosses(&p, remains)
	return p
}

// isUnaccounted reports whether a function of the binary was hot, and nothing has been found to stand for it.
func (c *comparison) isUnaccounted(f *countedFunc) bool {
	return f.now == nil && f.was.IsHot() && f.was.Missing == 0 && !c.base.Ignore.matches(f.was.Key)
}

// stillWarm reports whether a function has not gone cold. Its share also falls when other
// code gains training, which leaves its count as it was.
func stillWarm(was, now *metric.Func) bool {
	keptCount := was.Count > 0 && now.Count >= was.Count/nearShare
	return now.Corrupt || keptCount || now.Share >= was.Share/metric.ColdFactor
}

func distance(was, now *metric.Func) float64 {
	return max(was.Share, now.Share) / min(was.Share, now.Share)
}

// pairBy pairs each of the golden's functions that is left with the unpaired function of
// the same identity that fits it and is nearest in share.
func (p *countedFuncs) pairBy(identity func(*metric.Func) string, fits func(was, now *metric.Func) bool) {
	if !slices.ContainsFunc(p.hot, func(f *countedFunc) bool { return f.now == nil }) {
		return
	}
	free := map[string][]*metric.Func{}
	for i := range p.warm {
		fn := &p.warm[i]
		if p.paired[fn] == nil {
			free[identity(fn)] = append(free[identity(fn)], fn)
		}
	}
	for _, f := range p.hot {
		if f.now != nil {
			continue
		}
		for _, fn := range free[identity(&f.was)] {
			nearer := f.now == nil || distance(&f.was, fn) < distance(&f.was, f.now)
			if p.paired[fn] == nil && fits(&f.was, fn) && nearer {
				f.now = fn
			}
		}
		if f.now != nil {
			p.paired[f.now] = f
		}
	}
}

// unpaired returns, by key, the hottest function that is not paired.
func (p *countedFuncs) unpaired(cold []metric.ColdFunc) map[string]metric.ColdFunc {
	funcs := map[string]metric.ColdFunc{}
	keep := func(key string, fn metric.ColdFunc) {
		if other, seen := funcs[key]; !seen || fn.Share > other.Share {
			funcs[key] = fn
		}
	}
	for _, fn := range cold {
		keep(symbol.Key(fn.Symbol), fn)
	}
	for i := range p.warm {
		if fn := &p.warm[i]; p.paired[fn] == nil {
			keep(fn.Key, metric.ColdFunc{Symbol: fn.Symbol, Share: fn.Share, Hash: fn.Hash})
		}
	}
	return funcs
}

// scale returns the factor by which a typical surviving function's share has grown.
func (p *countedFuncs) scale() float64 {
	var ratios []float64
	for _, f := range p.hot {
		if f.now != nil && f.now.Share > 0 && f.was.Share > 0 {
			ratios = append(ratios, f.now.Share/f.was.Share)
		}
	}
	return typical(ratios)
}
