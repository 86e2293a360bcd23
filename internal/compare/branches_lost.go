package compare

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/symbol"
	"github.com/pgogate/pgogate/internal/text"
)

// findBranchLosses returns, hottest first, the golden's hot functions that the binary still has
// and the branch profile hardly does. Those whose work turns up in changed code are not lost.
func (c *comparison) findBranchLosses() []loss {
	if _, measured := c.reading(metric.FlowLostShare); !measured {
		return nil
	}
	now := byKey(c.now.Funcs[metric.Flow])
	var cold []loss
	for _, was := range c.base.Funcs[metric.Flow] {
		left := now[was.Key].Share
		// A shorter recording misses by chance what it has too few samples for.
		expected := was.Share * c.now.Profile.Samples
		if was.IsHot() && left < was.Share/metric.ColdFactor && expected >= metric.FewSamples && !c.base.Ignore.matches(was.Key) {
			cold = append(cold, loss{Func: was, left: metric.ColdFunc{Share: left}})
		}
	}
	if len(cold) == 0 {
		return nil
	}
	slices.SortStableFunc(cold, func(a, b loss) int { return cmp.Compare(b.Share, a.Share) })

	// A function that the binary lacks was renamed, inlined or removed, which is no fault of the profile.
	inBinary := c.keysInBinary()
	isGone := func(l loss) bool { return !inBinary[l.Key] && l.left.Share == 0 }
	gain := c.branchGain(now, slices.ContainsFunc(cold, isGone))
	for _, l := range cold {
		if isGone(l) {
			gain -= l.Share
		}
	}
	cold = slices.DeleteFunc(cold, isGone)
	return slices.DeleteFunc(cold, func(l loss) bool { return l.movedTo(&gain) })
}

// branchGain returns, in the golden's shares, where the work of an inlined function would show: the growth
// of hot functions whose size has changed and, if any code has, that of functions which were not hot.
func (c *comparison) branchGain(now map[string]metric.Func, someAreGone bool) float64 {
	listed := byKey(c.base.Funcs[metric.Flow])
	var ratios []float64
	var resized []metric.Func
	for _, was := range c.base.Funcs[metric.Flow] {
		switch is := now[was.Key]; {
		case is.Share < was.Share/metric.ColdFactor:
		case is.Size == was.Size:
			ratios = append(ratios, is.Share/was.Share)
		default:
			resized = append(resized, is)
		}
	}
	if len(resized) == 0 && !someAreGone {
		return 0
	}
	scale := typical(ratios)
	var gain float64
	for _, is := range resized {
		gain += max(0, is.Share/scale-listed[is.Key].Share)
	}
	// The golden does not list what was too cool, or had too few samples.
	samplesThen := c.now.Profile.Samples * metric.Ratio(c.base.Facts.ProfileCount, c.now.Facts.ProfileCount)
	mostUnlisted := max(clearlyHot, metric.Ratio(metric.FewSamples, samplesThen))
	for _, is := range c.now.Funcs[metric.Flow] {
		if _, ok := listed[is.Key]; !ok {
			gain += max(0, is.Share/scale-mostUnlisted)
		}
	}
	return gain
}

func (c *comparison) branchLossCause() *Cause {
	// Counts that are there and do not fit are stale, not lost. Nor does a damaged profile show what ran.
	losses := slices.DeleteFunc(slices.Clone(c.branchLosses), func(l loss) bool {
		return slices.ContainsFunc(c.now.Profile.Misfits, func(name string) bool { return symbol.Key(name) == l.Key })
	})
	if len(losses) == 0 || !c.worse(metric.FlowLostShare) || c.worse(metric.Excess) {
		return nil
	}
	return &Cause{
		ID: "training-lost", fault: true, explains: profileFamilies,
		Summary: fmt.Sprintf("Part of the workload is not in the profile: it no longer runs %s. The binary still has that code, which had %s of the golden's counts.",
			namesOf(losses), text.Percent(shareOf(losses))),
		NextStep: "Check that every workload still runs and is recorded, that no recording overwrites another, and that all are merged.",
	}
}
