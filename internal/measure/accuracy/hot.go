package accuracy

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/text"
)

// hotShare is the share of executed jumps from which a function is hot. Below it,
// a function's own error is too noisy to judge.
const hotShare = 0.001

func (c comparison) share(fn *Func) float64 { return metric.Ratio(fn.Executed, c.Executed) }

func (c comparison) table() *metric.Table {
	t := &metric.Table{Floor: hotShare, Drift: c.drift}
	for _, fn := range c.Funcs {
		if c.share(fn) < hotShare/2 || c.before.Ignores(fn.Symbol) {
			continue
		}
		row := metric.Row{Key: fn.Key, Share: c.share(fn), Values: map[string]float64{}}
		for _, l := range []lens{errorLens, mismatchLens, takenLens, unprofiledLens} {
			row.Values[l.column] = l.ratio(fn)
		}
		t.Rows = append(t.Rows, row)
	}
	return t
}

// drift follows the two columns that are judged. The others only serve to blame.
func (c comparison) drift(old, now metric.Row) int {
	moved := func(l lens, noise float64) int {
		change := metric.Round(now.Values[l.column]) - old.Values[l.column]
		return cmp.Compare(change, min(max(change, -noise), noise))
	}
	return cmp.Or(moved(unprofiledLens, 0.5), moved(errorLens, c.riseSlack()))
}

// riseSlack returns how far a function's own error may rise.
func (c comparison) riseSlack() float64 {
	if slack, ok := c.before.Slacks[metric.WorstFunctionRise]; ok {
		return slack
	}
	def, _ := metric.Lookup(metric.WorstFunctionRise)
	return def.Slack.Value
}

// newlyUnprofiled returns the hot functions that have lost their entry count, hottest first.
func (c comparison) newlyUnprofiled() []*Func {
	var lost []*Func
	for _, fn := range c.Funcs {
		if c.lostEntryCount(fn) && c.share(fn) >= hotShare && !c.before.Ignores(fn.Symbol) {
			lost = append(lost, fn)
		}
	}
	return hottestFirst(lost)
}

func (c comparison) lostEntryCount(fn *Func) bool {
	old, ok := c.rows[fn.Key]
	return ok && unprofiledLens.ratio(fn)-old.Values[unprofiledLens.column] > 0.5
}

func hottestFirst(funcs []*Func) []*Func {
	slices.SortStableFunc(funcs, func(a, b *Func) int { return cmp.Compare(b.Executed, a.Executed) })
	return funcs
}

// rises returns the functions, hot then and now, whose own error rose, worst first.
//
// Inlining moves jumps between functions without making any worse. So a function
// that grew may have taken on the error of those that vanished, and one that shrank
// may have kept its error while its other jumps went to a new function.
func (c comparison) rises() []metric.Culprit {
	vanishedError, appearedShare := c.moves()
	var culprits []metric.Culprit
	for _, fn := range c.Funcs {
		old, share := c.rows[fn.Key], c.share(fn)
		if old.Share < hotShare || share < hotShare || c.before.Ignores(fn.Symbol) {
			continue
		}
		was, now := old.Values[errorLens.column], metric.Round(fn.MeanError())
		explained := (was*old.Share + min(vanishedError, share-old.Share)) / share
		if share < old.Share {
			explained = was * min(old.Share, share+appearedShare) / share
		}
		culprits = append(culprits, metric.Culprit{
			Symbol: fn.Symbol, Addr: errorLens.worst(fn), Weight: metric.Round(now - max(was, explained)),
			Detail: fmt.Sprintf("error %.4f → %.4f, in %s of executed jumps", was, now, text.Percent(share)),
		})
	}
	return metric.Ranked(culprits)
}

// moves returns the part of the golden's total error that lay in functions which
// have since lost most of their jumps, and the share of the hot functions that are new.
func (c comparison) moves() (vanishedError, appearedShare float64) {
	shares := make(map[string]float64, len(c.Funcs))
	for _, fn := range c.Funcs {
		if shares[fn.Key] = c.share(fn); c.rows[fn.Key].Share == 0 && c.share(fn) >= 2*hotShare && !c.before.Ignores(fn.Symbol) {
			appearedShare += c.share(fn)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(c.rows)) {
		if old := c.rows[key]; shares[key] < old.Share/2 {
			vanishedError += (old.Share - shares[key]) * old.Values[errorLens.column]
		}
	}
	return vanishedError, appearedShare
}
