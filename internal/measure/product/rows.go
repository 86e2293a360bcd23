package product

import (
	"cmp"
	"slices"

	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/snapshot"
)

// combineRows gives the product one family's rows of all binaries, the hottest first. A function that
// several binaries have, as they do when a static library is linked into each, gets one row. That
// is the hottest copy's, to which add adds the figures of each other copy.
func (c *combiner) combineRows(family metric.Family, weights []float64, add func(sum, more *snapshot.Row)) {
	type copyOf struct {
		*snapshot.Row
		part  int
		share float64
	}
	var copies []copyOf
	for part, p := range c.parts {
		for i := range p.Funcs[family] {
			row := &p.Funcs[family][i]
			copies = append(copies, copyOf{row, part, row.Share * weights[part]})
		}
	}
	if copies == nil {
		return
	}
	slices.SortStableFunc(copies, func(a, b copyOf) int { return cmp.Compare(b.share, a.share) })

	type identity struct{ name, hash string }
	firsts := make(map[identity]int, len(copies))
	rows := make([]snapshot.Row, 0, len(copies))
	for _, fn := range copies {
		row := *fn.Row
		row.Share = fn.share
		id := identity{row.Key, ""}
		if family == metric.Match { // whose rows are the profile's records, of which several may have one key
			id = identity{row.Symbol, row.Hash}
		}
		if first, seen := firsts[id]; seen {
			add(&rows[first], &row)
			rows[first].Share += row.Share
			continue
		}
		for _, addr := range []*uint64{&row.Spots.Error, &row.Spots.Mismatched, &row.Spots.Taken, &row.Spots.Executed} {
			*addr = snapshot.InProduct(fn.part, *addr)
		}
		firsts[id] = len(rows)
		rows = append(rows, row)
	}
	c.whole.Funcs[family] = rows
}

func addCosts(sum, more *snapshot.Row) {
	for _, currency := range snapshot.Currencies {
		*currency.Of(sum) += *currency.Of(more)
	}
	sum.Calls += more.Calls
}

func addAccuracy(sum, more *snapshot.Row) {
	mean := func(a, weightA, b, weightB float64) float64 {
		return metric.Ratio(a*weightA+b*weightB, weightA+weightB)
	}
	scored, moreScored := sum.Share*sum.Scored, more.Share*more.Scored
	sum.Error = mean(sum.Error, scored, more.Error, moreScored)
	sum.Mismatched = mean(sum.Mismatched, scored, more.Mismatched, moreScored)
	sum.Taken = mean(sum.Taken, sum.Share, more.Taken, more.Share)
	sum.Unprofiled = mean(sum.Unprofiled, sum.Share, more.Unprofiled, more.Share)
	sum.Scored = mean(sum.Scored, sum.Share, more.Scored, more.Share)
	sum.Untrained += more.Untrained
	sum.Size += more.Size
}

// addCounts leaves the count alone, since both rows are of one record.
func addCounts(sum, more *snapshot.Row) {
	sum.Size += more.Size
	sum.Missing = min(sum.Missing, more.Missing)
	sum.Unapplied = max(sum.Unapplied, more.Unapplied)
}
