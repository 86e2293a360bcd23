package diagnose

import (
	"fmt"
	"slices"

	"github.com/pgogate/pgogate/internal/changes"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/snapshot"
	"github.com/pgogate/pgogate/internal/symbol"
	"github.com/pgogate/pgogate/internal/text"
)

// blameLosses names the hot functions that went cold in one family of profile.
func (q *inquiry) blameLosses(family metric.Family) []snapshot.Suspect {
	losses := q.Losses[family]
	return snapshot.Worst(len(losses), func(i int) float64 { return losses[i].Share }, func(i int) snapshot.Suspect {
		l := losses[i]
		detail := "had " + text.Percent(l.Share) + " of all counts"
		switch {
		case family == metric.Go:
			detail = fmt.Sprintf("had %s of the samples, and has %s", text.Percent(l.Share), text.Percent(l.Left.Share))
		case family == metric.Match && l.Gone():
			detail = "gone from the profile; " + detail
		case l.Left.Share == 0:
			detail = "never ran; " + detail
		case l.Drowned():
			detail = fmt.Sprintf("kept its counts; %s, and has %.2g%%", detail, 100*l.Left.Share)
		default:
			detail = fmt.Sprintf("went cold; %s, and has %.2g%%", detail, 100*l.Left.Share)
		}
		return snapshot.Suspect{Symbol: l.Key, Detail: detail}
	})
}

func (q *inquiry) blameFalls() []snapshot.Suspect {
	funcs := slices.DeleteFunc(slices.Clone(q.Source.Unedited), (*changes.Pair).KeptCount)
	fall := func(i int) float64 { return funcs[i].Was.Count - funcs[i].Now.Count }
	return snapshot.Worst(len(funcs), fall, func(i int) snapshot.Suspect {
		return snapshot.Suspect{Symbol: funcs[i].Now.Symbol, Detail: fmt.Sprintf("counts %.0f → %.0f", funcs[i].Was.Count, funcs[i].Now.Count)}
	})
}

func (q *inquiry) blameResized() []snapshot.Suspect {
	funcs, _ := q.Resized()
	return snapshot.Worst(len(funcs), func(i int) float64 { return funcs[i].Was.Share }, func(i int) snapshot.Suspect {
		return snapshot.Suspect{Symbol: funcs[i].Now.Symbol, Detail: fmt.Sprintf("%.0f → %.0f bytes", funcs[i].Was.Size, funcs[i].Now.Size)}
	})
}

// A shortfall is a function whose counts did not reach the binary.
type shortfall struct {
	symbol string
	share  float64
	fault  string
}

func (q *inquiry) blameMissing() []snapshot.Suspect {
	var list []shortfall
	for _, fn := range q.Missing() {
		fault := "not in the binary"
		if fn.NearMiss != snapshot.NothingLike {
			fault = "the binary has it with " + string(fn.NearMiss)
		}
		if !fn.Foreign {
			list = append(list, shortfall{fn.Symbol, fn.Share, fault})
		}
	}
	return q.blameShortfalls(list)
}

func (q *inquiry) blameUnapplied() []snapshot.Suspect {
	var list []shortfall
	for _, fn := range q.Unapplied() {
		list = append(list, shortfall{fn.Symbol, fn.Share, "compiled without them"})
	}
	return q.blameShortfalls(list)
}

// blameShortfalls puts the functions that are new since the golden before the drift that it had already.
func (q *inquiry) blameShortfalls(list []shortfall) []snapshot.Suspect {
	known := q.KnownFaulty()
	isDrift := func(s shortfall) bool { return len(known) > 0 && known[symbol.Key(s.symbol)] }
	// A share is at most 1, so adding 1 puts a new function before every old one.
	weight := func(i int) float64 { return list[i].share + metric.FlagOf(!isDrift(list[i])) }
	return snapshot.Worst(len(list), weight, func(i int) snapshot.Suspect {
		detail := text.Percent(list[i].share) + " of all counts; " + list[i].fault
		if isDrift(list[i]) {
			detail += "; already so in the golden"
		}
		return snapshot.Suspect{Symbol: list[i].symbol, Detail: detail}
	})
}

// blameUnnamed gives the records that the binary can no longer name the names that they have in the golden.
func (q *inquiry) blameUnnamed() []snapshot.Suspect {
	before := map[string]string{}
	for _, f := range q.Counted {
		if f.Now != nil {
			before[f.Now.Symbol] = f.Was.Key
		}
	}
	culprits := slices.Clone(q.Now.Readings[metric.GCCMissingShare].Blame)
	for i := range culprits {
		if name, listed := before[culprits[i].Symbol]; listed {
			culprits[i].Symbol = name
		}
	}
	return culprits
}

// blameMisses ranks functions by what they have lost since the golden.
func (q *inquiry) blameMisses() []snapshot.Suspect {
	before := changes.ByKey(q.Base.Funcs[metric.Go])
	culprits := snapshot.ByFunction(q.GoMisses())
	return snapshot.Worst(len(culprits), func(i int) float64 {
		if q.Base.Ignore.Matches(culprits[i].Symbol) {
			return 0
		}
		return metric.Round(culprits[i].Weight) - before[symbol.GoProfileKey(culprits[i].Symbol)].Missed
	}, func(i int) snapshot.Suspect {
		culprit := culprits[i]
		culprit.Detail = text.Percent(culprit.Weight) + " of the hot calls; " + culprit.Detail
		return culprit
	})
}

// blameNotInlined names the hot calls that were inlined for the golden, and no longer are.
func (q *inquiry) blameNotInlined() []snapshot.Suspect {
	calls := q.GoCalls()
	return snapshot.Worst(len(calls), func(i int) float64 { return metric.Round(calls[i].Lost) }, func(i int) snapshot.Suspect {
		culprit := q.Now.Go.NotInlined[calls[i].Now.Key]
		culprit.Detail = text.Percent(calls[i].Lost) + " of the golden's hot calls; " + culprit.Detail
		return culprit
	})
}
