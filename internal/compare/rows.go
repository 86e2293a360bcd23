package compare

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/pgogate/pgogate/internal/metric"
)

// A function at the edge of being hot must not come and go from a golden. So it gets a row
// only from clearlyHot, unless all rows are written anew, and keeps it down to stillListed.
const (
	clearlyHot  = 2 * metric.HotShare
	stillListed = metric.HotShare / 2
)

// A rewrite says which of a golden's rows an update writes anew.
type rewrite int

const (
	rewriteAll rewrite = iota
	rewriteChanged
	rewriteImproved // and none is added or removed
)

// updatedRows returns a family's hot functions as an update leaves them.
func (c *comparison) updatedRows(family metric.Family, which rewrite) []metric.Func {
	if _, needed := c.base.rule(metric.FlowLostShare); family == metric.Flow && !needed {
		return nil
	}
	rows := byKey(c.base.Funcs[family])
	candidates := c.candidateRows(family)
	if which != rewriteImproved {
		warm := byKey(candidates)
		maps.DeleteFunc(rows, func(key string, _ metric.Func) bool { return warm[key].Key == "" })
	}
	for _, now := range candidates {
		was, listed := rows[now.Key]
		var write bool
		switch which {
		case rewriteAll:
			write = listed || now.IsHot()
		case rewriteChanged:
			write = listed && (c.rowChanged(was, now) || drifted(was, now)) || !listed && now.Share >= clearlyHot
		case rewriteImproved:
			write = listed && c.rowMovement(was, now) == better
		}
		if write {
			rows[now.Key] = now
		}
	}
	return slices.SortedFunc(maps.Values(rows), func(a, b metric.Func) int { return cmp.Compare(a.Key, b.Key) })
}

// candidateRows returns the functions that may have a row. Those that share a key, such as
// the instances of a generic function in Rust, get "key", "key@2" and so on.
func (c *comparison) candidateRows(family metric.Family) []metric.Func {
	var rows []metric.Func
	for _, fn := range c.now.Funcs[family] {
		if fn.Share >= stillListed && !fn.Faint && !c.base.Ignore.matches(fn.Symbol) {
			rows = append(rows, fn)
		}
	}
	// Numbered by hash, they keep their rows when one overtakes another.
	slices.SortStableFunc(rows, func(a, b metric.Func) int { return cmp.Compare(a.Hash, b.Hash) })
	seen := map[string]int{}
	for i, row := range rows {
		seen[row.Key]++
		if seen[row.Key] > 1 {
			rows[i].Key = fmt.Sprintf("%s@%d", row.Key, seen[row.Key])
		}
	}
	return rows
}

// unnumbered returns a row's key without the number that candidateRows may have added.
func unnumbered(key string) string {
	if rest, ok := strings.CutSuffix(strings.TrimRight(key, "0123456789"), "@"); ok {
		return rest
	}
	return key
}

// rowsOutdated reports whether a function that is clearly hot, in the golden or now, has come, gone or changed.
func (c *comparison) rowsOutdated(family metric.Family) bool {
	rows, candidates := byKey(c.base.Funcs[family]), byKey(c.candidateRows(family))
	for key, now := range candidates {
		was, listed := rows[key]
		if max(was.Share, now.Share) >= clearlyHot && (!listed || c.rowChanged(was, now)) {
			return true
		}
	}
	for key, was := range rows {
		if _, stays := candidates[key]; !stays && was.Share >= clearlyHot {
			return true
		}
	}
	return false
}

func (c *comparison) rowChanged(was, now metric.Func) bool {
	return c.rowMovement(was, now) != within || was.Hash != now.Hash || distance(&was, &now) > nearShare ||
		was.Missing != now.Missing || was.Unapplied != now.Unapplied
}

// drifted reports whether a row's size or count is out of date. That is no reason for an
// update, but one that is made anyway must not leave it for later changes to add to.
func drifted(was, now metric.Func) bool {
	return was.Size != now.Size || math.Abs(now.Count-was.Count) > sameCount*was.Count
}

// rowMovement follows the two columns that are judged. The others only serve to blame.
func (c *comparison) rowMovement(was, now metric.Func) movement {
	switch change := now.Unprofiled - was.Unprofiled; {
	case change > mostly:
		return worse
	case change < -mostly:
		return better
	}
	limit, _ := c.base.rule(metric.WorstFunctionRise)
	return limit.movement(metric.Round(now.Error) - was.Error)
}
