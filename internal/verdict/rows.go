package verdict

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/pgogate/pgogate/internal/baseline"
	"github.com/pgogate/pgogate/internal/changes"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/snapshot"
)

// A function at the edge of being hot must not come and go from a golden. So it gets a row only
// once it is clearly hot, unless all rows are written anew, and keeps it down to stillListed.
const stillListed = snapshot.HotShare / 2

// A rewrite says which of a golden's rows an update writes anew.
type rewrite int

const (
	rewriteAll rewrite = iota
	rewriteChanged
	rewriteImproved // and none is added or removed
)

// updatedRows returns a family's hot functions as an update leaves them.
func updatedRows(s *changes.Set, family metric.Family, which rewrite) []snapshot.Row {
	rows := changes.ByKey(s.Base.Funcs[family])
	candidates := candidateRows(s, family)
	if which != rewriteImproved {
		warm := changes.ByKey(candidates)
		maps.DeleteFunc(rows, func(key string, _ snapshot.Row) bool { return warm[key].Key == "" })
	}
	for _, now := range candidates {
		was, listed := rows[now.Key]
		var write bool
		switch which {
		case rewriteAll:
			write = listed || now.IsHot()
		case rewriteChanged:
			write = listed && (rowChanged(s, was, now) || drifted(was, now)) || !listed && now.Share >= snapshot.ClearlyHot
		case rewriteImproved:
			write = listed && rowMovement(s, was, now) == baseline.Better
		}
		if write {
			rows[now.Key] = now
		}
	}
	return slices.SortedFunc(maps.Values(rows), func(a, b snapshot.Row) int { return cmp.Compare(a.Key, b.Key) })
}

// candidateRows returns the functions that may have a row. Those that share a key, such as
// the instances of a generic function in Rust, get "key", "key@2" and so on.
func candidateRows(s *changes.Set, family metric.Family) []snapshot.Row {
	var rows []snapshot.Row
	for _, fn := range s.Now.Funcs[family] {
		if fn.Share >= stillListed && !fn.Faint && !fn.Unnamed && !s.Base.Ignore.Matches(fn.Symbol) {
			rows = append(rows, fn)
		}
	}
	// Numbered by hash, they keep their rows when one overtakes another.
	slices.SortStableFunc(rows, func(a, b snapshot.Row) int { return cmp.Or(cmp.Compare(a.Hash, b.Hash), cmp.Compare(a.File, b.File)) })
	seen := map[string]int{}
	for i, row := range rows {
		seen[row.Key]++
		if seen[row.Key] > 1 {
			rows[i].Key = fmt.Sprintf("%s@%d", row.Key, seen[row.Key])
		}
	}
	return rows
}

// rowsOutdated reports whether a function that is clearly hot, in the golden or now, has come, gone or changed.
func rowsOutdated(s *changes.Set, family metric.Family) bool {
	rows, candidates := changes.ByKey(s.Base.Funcs[family]), changes.ByKey(candidateRows(s, family))
	for key, now := range candidates {
		was, listed := rows[key]
		if max(was.Share, now.Share) >= snapshot.ClearlyHot && (!listed || rowChanged(s, was, now)) {
			return true
		}
	}
	for key, was := range rows {
		if _, stays := candidates[key]; !stays && was.Share >= snapshot.ClearlyHot {
			return true
		}
	}
	return false
}

func rowChanged(s *changes.Set, was, now snapshot.Row) bool {
	return rowMovement(s, was, now) != baseline.Within || was.Hash != now.Hash || snapshot.Distance(&was, &now) > snapshot.NearShare ||
		was.Missing != now.Missing || was.Unapplied != now.Unapplied
}

// drifted reports whether a row's size or count is out of date. That is no reason for an
// update, but one that is made anyway must not leave it for later changes to add to.
func drifted(was, now snapshot.Row) bool {
	return was.Size != now.Size || math.Abs(now.Count-was.Count) > changes.SameCount*was.Count
}

// rowMovement follows the two columns that are judged. The others only serve to blame.
func rowMovement(s *changes.Set, was, now snapshot.Row) baseline.Movement {
	switch change := now.Unprofiled - was.Unprofiled; {
	case change > snapshot.Mostly:
		return baseline.Worse
	case change < -snapshot.Mostly:
		return baseline.Better
	}
	limit, _ := s.Base.Rule(metric.WorstFunctionRise)
	return limit.Movement(metric.Round(now.Error) - was.Error)
}
