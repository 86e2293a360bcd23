package match

import (
	"fmt"
	"slices"

	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/text"
)

// handful is the most hot functions that one edit is believed to have moved into others.
const handful = 5

// branchless is the hash that IR instrumentation gives every function of one block.
const branchless = "a4d0ad3efffffff"

// A loss is a veteran without a successor.
type loss struct {
	*veteran
	remains *function // what the profile still has under its name; nil for nothing
}

func reportLost(report *metric.Report, funcs []*function, before metric.Baseline) {
	losses := pair(before.Rows["match"], funcs).losses(before)
	var all, cold, gone []metric.Culprit
	for _, l := range losses {
		c := l.culprit()
		if all = append(all, c); l.remains != nil {
			cold = append(cold, c)
		} else {
			gone = append(gone, c)
		}
	}
	report.Add(metric.LostShare, weight(all), func() []metric.Culprit { return all })
	report.Reading(metric.LostShare).Watch = !slices.ContainsFunc(report.Table.Rows, func(r metric.Row) bool { return r.Share >= hotShare })

	explains := []string{metric.LostShare, metric.FunctionsRun, metric.TotalCount}
	switch {
	case len(losses) > 0 && !slices.ContainsFunc(losses, func(l loss) bool { return l.hash != branchless }):
		report.Causes = append(report.Causes, metric.Cause{
			ID: "branchless-lost", Explains: []string{metric.LostShare},
			Summary:  fmt.Sprintf("Only code without branches lost its counts: %s. Such code leaves no trace when it is inlined before instrumentation.", names(all)),
			NextStep: "If it was made inline, accept the change. If not, check that training still runs it.",
		})
	case weight(cold) > weight(gone):
		report.Causes = append(report.Causes, metric.Cause{
			ID: "training-lost", Explains: explains,
			Summary: fmt.Sprintf("Part of the training was lost: it no longer runs %s. The program still has that code, which had %s of the golden's counts.",
				names(cold), text.Percent(weight(cold))),
			NextStep: "Check that every training test still runs and passes, and that every raw profile is merged.",
		})
	case len(gone) > 0:
		report.Causes = append(report.Causes, metric.Cause{
			ID: "functions-gone", Explains: explains,
			Summary: fmt.Sprintf("The profile has no record of %s, and nothing has taken over the counts.", names(gone)),
			NextStep: "If that code was removed, accept the change. If not, check that it is still built with instrumentation, " +
				"that training still runs it, and that every raw profile is merged.",
		})
	}
}

func (l loss) culprit() metric.Culprit {
	c := metric.Culprit{Symbol: l.key, Weight: l.share}
	switch had := "had " + text.Percent(l.share) + " of all counts"; {
	case l.remains == nil:
		c.Detail = "gone from the profile; " + had
	case l.remains.count == 0:
		c.Detail = "never ran; " + had
	default:
		c.Detail = fmt.Sprintf("went cold; %s, and has %.2g%%", had, 100*l.remains.share)
	}
	return c
}

// losses returns the hot functions that are gone or cold, hottest first. Those that
// were renamed, or whose counts turn up in other functions, are not lost.
func (p *pairing) losses(before metric.Baseline) []loss {
	settled := func(v *veteran) bool { return v.now != nil || v.share < hotShare || before.Ignores(v.key) }
	if !slices.ContainsFunc(p.veterans, func(v *veteran) bool { return !settled(v) }) {
		return nil
	}
	// Many small functions have the same hash, so a renamed one must also be about
	// as hot as it was, and its old name must be gone.
	namesakes, scale := p.namesakes(), p.scale()
	p.by(func(_, hash string) string { return hash }, func(v *veteran, fn *function) bool {
		ratio := fn.share / scale / v.share
		return v.hash != "" && namesakes[v.key] == nil && ratio > 1.0/2 && ratio < 4
	})
	var losses []loss
	for _, v := range p.veterans {
		if !settled(v) {
			losses = append(losses, loss{v, namesakes[v.key]})
		}
	}
	if len(losses) > handful {
		return losses
	}
	edited, fresh := p.gains(losses)
	return slices.DeleteFunc(losses, func(l loss) bool { return l.movedTo(&edited) || l.remains == nil && l.movedTo(&fresh) })
}

// movedTo reports whether gain can account for the loss, and if so uses it up.
// Half is enough, since an inlined function no longer counts its calls.
func (l loss) movedTo(gain *float64) bool {
	if *gain < l.share/2 {
		return false
	}
	*gain = max(0, *gain-l.share)
	return true
}

// gains returns, in the golden's shares, where the counts of an inlined or rewritten
// function would show: the growth of hot functions that were edited or are
// namesakes of a lost one, and that of functions which were not hot.
func (p *pairing) gains(losses []loss) (edited, fresh float64) {
	scale := p.scale()
	for _, fn := range p.warm {
		share := fn.share / scale
		switch v := p.paired[fn]; {
		case v == nil && share > 2*hotShare:
			fresh += share - hotShare
		case v != nil && (v.hash != fn.hash || slices.ContainsFunc(losses, func(l loss) bool { return l.key == v.key })):
			edited += max(0, share-v.share)
		}
	}
	return edited, fresh
}
