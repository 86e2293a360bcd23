package compare

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/symbol"
	"github.com/pgogate/pgogate/internal/text"
)

// newGoProfile reports whether the compiler reads other calls than it did for the golden.
// Which of them can be inlined then differs by chance, by as much as a fault would.
func (c *comparison) newGoProfile() bool {
	return changed(c.base.Facts.GoProfile, c.now.Facts.GoProfile)
}

// goMatchedShare leaves out the misses of the functions that the golden ignores.
func (c *comparison) goMatchedShare() float64 {
	share := c.now.Readings[metric.GoMatchedShare].Value
	for _, miss := range c.now.Go.Misses {
		if c.base.Ignore.matches(miss.Symbol) {
			share += miss.Weight
		}
	}
	return min(1, share)
}

// goMissed returns the share of the hot calls' weight that does not match, even in ignored functions.
func (c *comparison) goMissed() float64 {
	return metric.Round(metric.Weigh(metric.ByFunction(c.now.Go.Misses)))
}

// goMissedMoved reports whether the golden's figure for that is out of date. The matched share
// does not show it if the functions are ignored, or if its slack is wide.
func (c *comparison) goMissedMoved() bool {
	_, needed := c.base.rule(metric.GoInlinedShare)
	_, measured := c.reading(metric.GoInlinedShare)
	matched, _ := metric.Lookup(metric.GoMatchedShare)
	return needed && measured && math.Abs(c.goMissed()-c.base.Facts.GoMissed) > matched.Slack.Value
}

func (c *comparison) goExcuses() map[string]string {
	inlined, _ := c.base.rule(metric.GoInlinedShare)
	fall := inlined.Baseline - c.now.Readings[metric.GoInlinedShare].Value
	// Calls that no longer match are not inlined either. Those that the golden's build
	// missed too are in the baseline already, and excuse nothing.
	missedBefore := max(c.base.Facts.GoMissed, 1-c.base.value(metric.GoMatchedShare))
	unmatched := c.goMissed() - missedBefore
	switch {
	case c.newGoProfile():
		return map[string]string{metric.GoInlinedShare: "the profile is not the golden's, so it is not judged until the golden is updated"}
	case c.base.Gates(metric.GoMatchedShare) && unmatched > 0 && inlined.allows(fall-unmatched):
		return map[string]string{metric.GoInlinedShare: "only by the calls that no longer match"}
	}
	return nil
}

func (c *comparison) goWarnings() []string {
	// One that got worse has its excuse.
	if !c.newGoProfile() || !c.base.Gates(metric.GoInlinedShare) || c.worse(metric.GoInlinedShare) {
		return nil
	}
	return []string{"the profile is not the golden's, so " + metric.GoInlinedShare + " is not judged until the golden is updated"}
}

// knownMisses returns the keys of the functions that had most of their misses in the golden too,
// or that have too few for it to have listed them.
func (c *comparison) knownMisses() map[string]bool {
	before := byKey(c.base.Funcs[metric.Go])
	known := map[string]bool{}
	for _, fn := range c.now.Funcs[metric.Go] {
		known[fn.Key] = fn.Missed > 0 && (before[fn.Key].Missed > fn.Missed/2 || fn.Missed < clearlyHot)
	}
	return known
}

// blameMisses ranks functions by what they have lost since the golden.
func (c *comparison) blameMisses() []metric.Culprit {
	before := byKey(c.base.Funcs[metric.Go])
	culprits := metric.ByFunction(c.now.Go.Misses)
	return metric.Worst(len(culprits), func(i int) float64 {
		if c.base.Ignore.matches(culprits[i].Symbol) {
			return 0
		}
		return metric.Round(culprits[i].Weight) - before[symbol.GoProfileKey(culprits[i].Symbol)].Missed
	}, func(i int) metric.Culprit {
		culprit := culprits[i]
		culprit.Detail = text.Percent(culprit.Weight) + " of the hot calls; " + culprit.Detail
		return culprit
	})
}

// blameNotInlined names the heaviest call in each of the functions into which less was inlined.
func (c *comparison) blameNotInlined() []metric.Culprit {
	before, now := byKey(c.base.Funcs[metric.Go]), byKey(c.now.Funcs[metric.Go])
	falls := map[string]float64{}
	var calls []metric.Culprit
	for _, call := range c.now.Go.NotInlined {
		key := symbol.GoProfileKey(call.Symbol)
		fall := before[key].Inlined - metric.Round(now[key].Inlined)
		// A call that outweighs the fall was not inlined before either.
		if _, named := falls[key]; !named && call.Weight < fall+metric.HotShare && fall > 0 {
			falls[key] = fall
			call.Weight = fall
			call.Detail = fmt.Sprintf("had %s of the hot calls inlined, and has %s; %s", text.Percent(before[key].Inlined), text.Percent(now[key].Inlined), call.Detail)
			calls = append(calls, call)
		}
	}
	return metric.Worst(len(calls), func(i int) float64 { return calls[i].Weight }, func(i int) metric.Culprit { return calls[i] })
}

// goLosses returns the functions that were hot in the golden's profile and are cold in this
// one, hottest first. One that the binary no longer has was renamed or removed, and is no loss.
func (c *comparison) goLosses() (losses []loss) {
	now := byKey(c.now.Funcs[metric.Go])
	samples := c.now.Go.Samples
	if before := c.base.value(metric.TotalCount); before > 0 {
		samples = min(samples, before)
	}
	for _, was := range c.base.Funcs[metric.Go] {
		left := now[was.Key].Sampled
		if was.Sampled*samples >= metric.FewGoSamples && left < was.Sampled/metric.ColdFactor && !c.base.Ignore.matches(was.Key) {
			was.Share = was.Sampled
			losses = append(losses, loss{Func: was, left: metric.ColdFunc{Share: left}})
		}
	}
	if losses != nil && c.now.Go.Functions != nil {
		inBinary := map[string]bool{}
		for _, name := range c.now.Go.Functions {
			inBinary[symbol.GoProfileKey(name)] = true
		}
		losses = slices.DeleteFunc(losses, func(l loss) bool { return !inBinary[l.Key] })
	}
	slices.SortStableFunc(losses, func(a, b loss) int { return cmp.Compare(b.Share, a.Share) })
	return losses
}

func (c *comparison) blameGoLosses() []metric.Culprit {
	losses := c.goLosses()
	return metric.Worst(len(losses), func(i int) float64 { return losses[i].Share }, func(i int) metric.Culprit {
		return metric.Culprit{Symbol: losses[i].Key, Detail: fmt.Sprintf("had %s of the samples, and has %s", text.Percent(losses[i].Share), text.Percent(losses[i].left.Share))}
	})
}

func (c *comparison) goLossCause() *Cause {
	losses := c.goLosses()
	if len(losses) == 0 {
		return nil
	}
	return &Cause{
		ID: "training-lost", explains: c.explainedByLoss(metric.GoLostShare, metric.TotalCount),
		Summary: fmt.Sprintf("The new profile is of other work: it no longer shows %s, which had %s of the golden's samples.",
			namesOf(losses), text.Percent(shareOf(losses))),
		NextStep: "Record under the program's usual load, or merge profiles of several moments with `go tool pprof -proto`.",
	}
}

// inliningCause applies when the profile and its calls are as they were, and less was made of them.
func (c *comparison) inliningCause() *Cause {
	if c.newGoProfile() || !c.held(metric.GoMatchedShare) {
		return nil
	}
	return &Cause{
		ID: "not-inlined", explains: []string{metric.GoInlinedShare},
		Summary: "The profile is the golden's and its calls still match, yet fewer of them were inlined.",
		NextStep: "Check that the build read this very file, and has no -gcflags=-l. If so, a hot callee has grown too large, " +
			"or gained a defer, a recover or a go:noinline: `go build -gcflags=-m=2` says which.",
	}
}
