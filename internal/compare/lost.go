package compare

import (
	"fmt"
	"slices"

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
	gone bool    // the profdata has no record of its name
	left float64 // the share that it still has
}

// findLosses returns the hot functions that are gone or cold, hottest first. Those whose
// counts turn up in other functions are not lost.
func (c *comparison) findLosses(p *countedFuncs, remains map[string]float64) []loss {
	var losses []loss
	for _, f := range p.hot {
		if c.isUnaccounted(f) {
			left, recorded := remains[f.was.Key]
			losses = append(losses, loss{Func: f.was, gone: !recorded, left: left})
		}
	}
	if len(losses) > mostMoved {
		return losses
	}
	edited, fresh := p.gains(losses)
	return slices.DeleteFunc(losses, func(l loss) bool { return l.movedTo(&edited) || l.gone && l.movedTo(&fresh) })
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

func (c *comparison) lostShare() float64 { return shareOf(c.counted.losses) }

func shareOf(losses []loss) (share float64) {
	for _, l := range losses {
		share += l.Share
	}
	return share
}

func namesOf(losses []loss) string { return symbol.List(losses, func(l loss) string { return l.Key }) }

func (c *comparison) blameLosses() []metric.Culprit {
	losses := c.counted.losses
	return metric.Worst(len(losses), func(i int) float64 { return losses[i].Share }, func(i int) metric.Culprit {
		return metric.Culprit{Symbol: losses[i].Key, Detail: losses[i].describe()}
	})
}

func (l loss) describe() string {
	had := "had " + text.Percent(l.Share) + " of all counts"
	switch {
	case l.gone:
		return "gone from the profile; " + had
	case l.left == 0:
		return "never ran; " + had
	}
	return fmt.Sprintf("went cold; %s, and has %.2g%%", had, 100*l.left)
}

func (c *comparison) lossCause() *Cause {
	losses := c.counted.losses
	if len(losses) == 0 {
		return nil
	}
	gone := slices.DeleteFunc(slices.Clone(losses), func(l loss) bool { return !l.gone })
	cold := slices.DeleteFunc(slices.Clone(losses), func(l loss) bool { return l.gone })
	explains := []string{metric.LostShare, metric.FunctionsRun, metric.TotalCount}
	switch {
	case !slices.ContainsFunc(losses, func(l loss) bool { return l.Hash != branchless }):
		return &Cause{
			ID: "branchless-lost", explains: []string{metric.LostShare},
			Summary:  fmt.Sprintf("Only code without branches lost its counts: %s. Such code leaves no trace when it is inlined before instrumentation.", namesOf(losses)),
			NextStep: "If it was made inline, accept the change. If not, check that training still runs it.",
		}
	case shareOf(cold) > shareOf(gone):
		return &Cause{
			ID: "training-lost", explains: explains,
			Summary: fmt.Sprintf("Part of the training was lost: it no longer runs %s. The program still has that code, which had %s of the golden's counts.",
				namesOf(cold), text.Percent(shareOf(cold))),
			NextStep: "Check that every training test still runs and passes, and that every raw profile is merged.",
		}
	}
	return &Cause{
		ID: "functions-gone", explains: explains,
		Summary: fmt.Sprintf("The profile has no record of %s, and nothing has taken over the counts.", namesOf(gone)),
		NextStep: "If that code was removed, accept the change. If not, check that it is still built with instrumentation, " +
			"that training still runs it, and that every raw profile is merged.",
	}
}
