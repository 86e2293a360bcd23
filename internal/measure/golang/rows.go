package golang

import (
	"cmp"
	"slices"

	"github.com/pgogate/pgogate/internal/counts"
	"github.com/pgogate/pgogate/internal/snapshot"
	"github.com/pgogate/pgogate/internal/symbol"
)

// A rowSet holds the functions' figures by key.
type rowSet map[string]*snapshot.Row

func (s rowSet) of(name string) *snapshot.Row {
	key := symbol.GoProfileKey(name)
	if s[key] == nil {
		s[key] = &snapshot.Row{Key: key, Symbol: name}
	}
	return s[key]
}

// addSamples gives each function its share of the samples, and returns their number.
func (s rowSet) addSamples(p *counts.Profile) (total float64) {
	for _, r := range p.Records {
		samples := r.Sum()
		s.of(string(r.Name)).Sampled += samples
		total += samples
	}
	for _, row := range s {
		row.Sampled /= total
	}
	return total
}

// sorted returns the rows, the largest share first.
func (s rowSet) sorted() (rows []snapshot.Row) {
	for _, row := range s {
		row.Share = max(row.Sampled, row.Inlined, row.Missed)
		rows = append(rows, *row)
	}
	slices.SortFunc(rows, func(a, b snapshot.Row) int { return cmp.Or(cmp.Compare(b.Share, a.Share), cmp.Compare(a.Key, b.Key)) })
	return rows
}
