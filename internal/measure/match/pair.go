package match

import (
	"cmp"
	"maps"
	"slices"

	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/symbol"
)

// coldFactor is how many times a function's share must fall for it to have gone
// cold. Another seed or size of input seldom moves one by a factor of 10.
const coldFactor = 20

// A veteran is a hot function of the golden.
type veteran struct {
	key, hash string
	share     float64
	now       *function // what it has become; nil if it is lost
}

// A pairing matches the golden's hot functions with the profile's.
type pairing struct {
	veterans []*veteran // hottest first
	// warm are the functions that could be a veteran which has not gone cold, hottest
	// first, and cold are the rest. Only the warm ones have keys, which are slow to make.
	warm, cold []*function
	keys       map[*function]string
	paired     map[*function]*veteran
}

func pair(rows map[string]metric.Row, funcs []*function) *pairing {
	p := &pairing{keys: map[*function]string{}, paired: map[*function]*veteran{}}
	for _, key := range slices.Sorted(maps.Keys(rows)) {
		p.veterans = append(p.veterans, &veteran{key: unnumbered(key), hash: rows[key].Hash, share: rows[key].Share})
	}
	slices.SortStableFunc(p.veterans, func(a, b *veteran) int { return cmp.Compare(b.share, a.share) })
	for _, fn := range funcs {
		if fn.corrupt || fn.share >= hotShare/2/coldFactor {
			p.warm, p.keys[fn] = append(p.warm, fn), symbol.Key(fn.name)
		} else {
			p.cold = append(p.cold, fn)
		}
	}
	// The surest pairs go first, so that a lost function cannot take a namesake's place.
	unedited := func(key, hash string) string { return key + " " + hash }
	p.by(unedited, func(v *veteran, fn *function) bool { return distance(v, fn) < 2 })
	p.by(unedited, stillWarm)
	p.by(func(key, _ string) string { return key }, stillWarm)
	return p
}

func stillWarm(v *veteran, fn *function) bool { return fn.corrupt || fn.share >= v.share/coldFactor }

// by pairs each veteran that is left with the unpaired function of the same
// identity that fits it and is nearest in share.
func (p *pairing) by(identity func(key, hash string) string, fits func(*veteran, *function) bool) {
	free := map[string][]*function{}
	for _, fn := range p.warm {
		id := identity(p.keys[fn], fn.hash)
		free[id] = append(free[id], fn)
	}
	for _, v := range p.veterans {
		if v.now != nil {
			continue
		}
		for _, fn := range free[identity(v.key, v.hash)] {
			if p.paired[fn] == nil && fits(v, fn) && (v.now == nil || distance(v, fn) < distance(v, v.now)) {
				v.now = fn
			}
		}
		if v.now != nil {
			p.paired[v.now] = v
		}
	}
}

func distance(v *veteran, fn *function) float64 {
	return max(v.share, fn.share) / min(v.share, fn.share)
}

// namesakes returns, by key, the hottest function that no veteran is paired with.
func (p *pairing) namesakes() map[string]*function {
	byKey := map[string]*function{}
	for _, fn := range slices.Backward(slices.Concat(p.warm, p.cold)) {
		if p.paired[fn] == nil {
			byKey[symbol.Key(fn.name)] = fn
		}
	}
	return byKey
}

// scale returns the factor by which a typical surviving function's share has grown.
func (p *pairing) scale() float64 {
	var ratios []float64
	for _, v := range p.veterans {
		if v.now != nil && v.now.share > 0 && v.share > 0 {
			ratios = append(ratios, v.now.share/v.share)
		}
	}
	if len(ratios) == 0 {
		return 1
	}
	slices.Sort(ratios)
	return ratios[(len(ratios)-1)/2]
}
