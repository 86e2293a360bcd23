package compare

import (
	"fmt"
	"slices"
	"sync"

	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/symbol"
	"github.com/pgogate/pgogate/internal/text"
)

// mostMoved is the most hot functions that one edit is believed to have moved into others.
const mostMoved = 5

// branchless is the hash that IR instrumentation gives every function of one block.
const branchless = "a4d0ad3efffffff"

// A loss is a hot function of the golden that training no longer runs.
type loss struct {
	metric.Func
	of   *countedFunc
	gone bool            // the profdata has no record of its name
	left metric.ColdFunc // what it has of it otherwise
	twin bool            // another hot function has its key
}

// rehashed reports whether the profdata has the function with another control flow, and no longer with the old.
func (l loss) rehashed() bool { return !l.gone && l.left.Hash != l.Hash && !l.twin }

// findLosses returns the hot functions that are gone or cold, hottest first. Those that an
// edit accounts for are not lost.
func (c *comparison) findLosses(p *countedFuncs, remains map[string]metric.ColdFunc) []loss {
	keys := map[string]int{}
	for _, f := range p.hot {
		keys[f.was.Key]++
	}
	var losses []loss
	for _, f := range p.hot {
		if c.isUnaccounted(f) {
			left, recorded := remains[f.was.Key]
			losses = append(losses, loss{Func: f.was, of: f, gone: !recorded, left: left, twin: keys[f.was.Key] > 1})
		}
	}
	anyEdit := slices.ContainsFunc(p.hot, (*countedFunc).edited) || slices.ContainsFunc(losses, loss.rehashed)
	inBinary := sync.OnceValue(c.keysInBinary)
	losses = slices.DeleteFunc(losses, func(l loss) bool {
		if anyEdit && c.leftTheTrace(l.Key) {
			p.retired[l.Key] = true
			return true
		}
		// The code is gone from the binary as well, or has no count since it is inlined before instrumentation.
		removed := l.gone && c.now.Binary.Given && !c.now.Binary.Stripped && !inBinary()[l.Key]
		inlined := l.Hash == branchless && (removed || l.left.Inlined) && p.othersHeld()
		// What is left of it still runs, as a wrapper or without its loop.
		shrunk := l.rehashed() && l.left.Share > 0
		return removed && anyEdit || inlined || shrunk
	})
	if len(losses) <= mostMoved {
		edited, fresh := p.gains(losses)
		losses = slices.DeleteFunc(losses, func(l loss) bool {
			return l.movedTo(&edited) || (l.gone || l.rehashed()) && l.movedTo(&fresh)
		})
	}
	for _, l := range losses {
		l.of.lost = true
	}
	return losses
}

// leftTheTrace reports whether a function was hot in the golden's trace, and is cold in this one.
func (c *comparison) leftTheTrace(key string) bool {
	return slices.ContainsFunc(c.traced, func(f tracedFunc) bool {
		return f.was.Key == key && f.now.Share < f.was.Share/metric.ColdFactor
	})
}

// othersHeld reports whether every unedited function that is still hot has kept its counts.
func (p *countedFuncs) othersHeld() bool {
	return !slices.ContainsFunc(p.hot, func(f *countedFunc) bool { return f.now != nil && !f.rehashed() && !f.keptCount() })
}

// movedTo reports whether gain can account for the loss, and if so uses it up.
// Half is enough, since an inlined function no longer counts its calls.
func (l loss) movedTo(gain *float64) bool {
	if *gain < l.Share/2 {
		return false
	}
	*gain = max(0, *gain-l.Share)
	return true
}

// gains returns, in the golden's shares, where the counts of an inlined or rewritten
// function would show: the growth of hot functions that were edited or share a name
// with a lost one, and that of functions which were not hot.
func (p *countedFuncs) gains(losses []loss) (edited, fresh float64) {
	scale := p.scale()
	for i := range p.warm {
		share := p.warm[i].Share / scale
		f := p.paired[&p.warm[i]]
		if f == nil {
			if share > clearlyHot {
				fresh += share - metric.HotShare
			}
			continue
		}
		sharesName := slices.ContainsFunc(losses, func(l loss) bool { return l.Key == f.was.Key })
		if f.was.Hash != f.now.Hash || sharesName {
			edited += max(0, share-f.was.Share)
		}
	}
	return edited, fresh
}

func shareOf(losses []loss) (share float64) {
	for _, l := range losses {
		share += l.Share
	}
	return share
}

func namesOf(losses []loss) string { return symbol.List(losses, func(l loss) string { return l.Key }) }

func blameLosses(losses []loss) []metric.Culprit {
	return metric.Worst(len(losses), func(i int) float64 { return losses[i].Share }, func(i int) metric.Culprit {
		return metric.Culprit{Symbol: losses[i].Key, Detail: losses[i].describe()}
	})
}

func (l loss) describe() string {
	had := "had " + text.Percent(l.Share) + " of all counts"
	switch {
	case l.gone:
		return "gone from the profile; " + had
	case l.left.Share == 0:
		return "never ran; " + had
	}
	return fmt.Sprintf("went cold; %s, and has %.2g%%", had, 100*l.left.Share)
}

// explainedByLoss returns the metrics that lost functions account for: the one that measures
// the loss, the number of functions that ran, and the others only if the loss is more than
// the golden allows. A smaller one may be chance, and is no evidence for them.
func (c *comparison) explainedByLoss(lostShare string, others ...string) []string {
	r, _ := c.base.rule(lostShare)
	if lost := c.now.Readings[lostShare]; r.movement(lost.Value) != worse && r.judge(lost).Status != OverLimit {
		others = nil
	}
	return append(others, lostShare, metric.FunctionsRun)
}

func (c *comparison) lossCause() *Cause {
	losses := c.counted.losses
	if len(losses) == 0 {
		return nil
	}
	gone := slices.DeleteFunc(slices.Clone(losses), func(l loss) bool { return !l.gone })
	cold := slices.DeleteFunc(slices.Clone(losses), func(l loss) bool { return l.gone })
	switch {
	case !slices.ContainsFunc(losses, func(l loss) bool { return l.Hash != branchless }):
		return &Cause{
			ID: "branchless-lost", explains: []string{metric.LostShare},
			Summary:  fmt.Sprintf("Only code without branches lost its counts: %s. Such code leaves no trace when it is inlined before instrumentation.", namesOf(losses)),
			NextStep: "If it was made inline, accept the change. If not, check that training still runs it.",
		}
	case shareOf(cold) > shareOf(gone):
		return &Cause{
			ID: "training-lost", fault: true,
			explains: c.explainedByLoss(metric.LostShare, metric.TotalCount, metric.TrainingFall, metric.ResizedShare, string(metric.Accuracy)),
			Summary: fmt.Sprintf("Part of the training was lost: it no longer runs %s. The program still has that code, which had %s of the golden's counts.",
				namesOf(cold), text.Percent(shareOf(cold))),
			NextStep: "Check that every training test still runs and passes, and that every raw profile is merged.",
		}
	}
	return &Cause{
		ID: "functions-gone", explains: c.explainedByLoss(metric.LostShare, metric.TotalCount, metric.TrainingFall),
		Summary: fmt.Sprintf("The profile has no record of %s, and nothing has taken over the counts.", namesOf(gone)),
		NextStep: "If that code was removed, accept the change. If not, check that it is still built with instrumentation, " +
			"that training still runs it, and that every raw profile is merged.",
	}
}
