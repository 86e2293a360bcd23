package compare

import (
	"cmp"
	"slices"

	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/symbol"
)

// A countedFunc is a hot function of the golden's profdata, and what it has become.
type countedFunc struct {
	was metric.Func
	now *metric.Func // nil if it is gone or cold
}

// countedFuncs pairs the golden's hot functions with those of this profdata.
type countedFuncs struct {
	hot    []*countedFunc // hottest first
	warm   []metric.Func  // this profdata's, hottest first
	paired map[*metric.Func]*countedFunc
	losses []loss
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
	p := countedFuncs{warm: c.now.Funcs[metric.Match], paired: map[*metric.Func]*countedFunc{}}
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
	if !slices.ContainsFunc(p.hot, c.isUnaccounted) {
		return p
	}

	remains := p.unpairedShares(c.now.Profdata.Cold)
	scale := p.scale()
	p.pairBy(func(fn *metric.Func) string { return fn.Hash }, func(was, now *metric.Func) bool {
		_, nameRemains := remains[was.Key]
		ratio := now.Share / scale / was.Share
		return was.Hash != "" && !nameRemains && ratio > leastRenamedShare && ratio < mostRenamedShare
	})
	p.losses = c.findLosses(&p, remains)
	return p
}

// isUnaccounted reports whether a function was hot, and nothing has been found to stand for it.
func (c *comparison) isUnaccounted(f *countedFunc) bool {
	return f.now == nil && f.was.IsHot() && !c.base.Ignore.matches(f.was.Key)
}

func stillWarm(was, now *metric.Func) bool {
	return now.Corrupt || now.Share >= was.Share/metric.ColdFactor
}

func distance(was, now *metric.Func) float64 {
	return max(was.Share, now.Share) / min(was.Share, now.Share)
}

// pairBy pairs each of the golden's functions that is left with the unpaired function of
// the same identity that fits it and is nearest in share.
func (p *countedFuncs) pairBy(identity func(*metric.Func) string, fits func(was, now *metric.Func) bool) {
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

// unpairedShares returns, by key, the share of the hottest function that is not paired.
func (p *countedFuncs) unpairedShares(cold []metric.ColdFunc) map[string]float64 {
	shares := map[string]float64{}
	for _, fn := range cold {
		key := symbol.Key(fn.Symbol)
		shares[key] = max(shares[key], fn.Share)
	}
	for i := range p.warm {
		if fn := &p.warm[i]; p.paired[fn] == nil {
			shares[fn.Key] = max(shares[fn.Key], fn.Share)
		}
	}
	return shares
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
