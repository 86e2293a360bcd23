package compare

import (
	"slices"

	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/symbol"
	"github.com/pgogate/pgogate/internal/text"
)

// ownMissing returns the functions with counts that the binary lacks. In a profile that
// several binaries share, one that the golden's binary had is not another's.
func (c *comparison) ownMissing() []metric.MissingFunc {
	funcs := slices.Clone(c.now.Profdata.Missing)
	rows := byKey(c.base.Funcs[metric.Match])
	for i, fn := range funcs {
		if !fn.Foreign || fn.Share < metric.WarmShare {
			continue
		}
		if row, listed := rows[symbol.Key(fn.Symbol)]; listed && row.Missing == 0 {
			funcs[i].Foreign = false
		}
	}
	return funcs
}

// missing returns the missing functions that the golden does not ignore.
func (c *comparison) missing() []metric.MissingFunc {
	return slices.DeleteFunc(slices.Clone(c.now.Profdata.Missing), func(fn metric.MissingFunc) bool {
		return !fn.Foreign && c.base.Ignore.matches(fn.Symbol)
	})
}

// unapplied returns the functions that were compiled without their counts, less those that are ignored.
func (c *comparison) unapplied() []metric.Func {
	return slices.DeleteFunc(slices.Clone(c.now.Funcs[metric.Match]), func(fn metric.Func) bool {
		return fn.Unapplied == 0 || c.base.Ignore.matches(fn.Symbol)
	})
}

func (c *comparison) unappliedShare() (share float64) {
	for _, fn := range c.unapplied() {
		share += fn.Share
	}
	return share
}

// A shortfall is a function whose counts did not reach the binary.
type shortfall struct {
	symbol string
	share  float64
	fault  string
}

func (c *comparison) blameMissing() []metric.Culprit {
	var list []shortfall
	for _, fn := range c.missing() {
		fault := "not in the binary"
		if fn.NearMiss != metric.NothingLike {
			fault = "the binary has it with " + string(fn.NearMiss)
		}
		if !fn.Foreign {
			list = append(list, shortfall{fn.Symbol, fn.Share, fault})
		}
	}
	return c.blameShortfalls(list)
}

func (c *comparison) blameUnapplied() []metric.Culprit {
	var list []shortfall
	for _, fn := range c.unapplied() {
		list = append(list, shortfall{fn.Symbol, fn.Share, "compiled without them"})
	}
	return c.blameShortfalls(list)
}

// blameShortfalls puts the functions that are new since the golden before the drift that it had already.
func (c *comparison) blameShortfalls(list []shortfall) []metric.Culprit {
	known := c.knownFaulty()
	isDrift := func(s shortfall) bool { return len(known) > 0 && known[symbol.Key(s.symbol)] }
	// A share is at most 1, so adding 1 puts a new function before every old one.
	weight := func(i int) float64 { return list[i].share + metric.FlagOf(!isDrift(list[i])) }
	return metric.Worst(len(list), weight, func(i int) metric.Culprit {
		detail := text.Percent(list[i].share) + " of all counts; " + list[i].fault
		if isDrift(list[i]) {
			detail += "; already so in the golden"
		}
		return metric.Culprit{Symbol: list[i].symbol, Detail: detail}
	})
}
