package golang

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	"github.com/pgogate/pgogate/internal/binary/gobin"
	"github.com/pgogate/pgogate/internal/counts"
	"github.com/pgogate/pgogate/internal/snapshot"
	"github.com/pgogate/pgogate/internal/symbol"
)

// A rowSet holds the figures of functions, or of calls, by key.
type rowSet map[string]*snapshot.Row

func (s rowSet) of(name string) *snapshot.Row {
	key := symbol.GoProfileKey(name)
	if s[key] == nil {
		s[key] = &snapshot.Row{Key: key, Symbol: name}
	}
	return s[key]
}

// ofCall returns the row for all calls from one function to another. It has no symbol, so that it
// stays in a golden which ignores one of them.
func (s rowSet) ofCall(call counts.Call) *snapshot.Row {
	key := callKey(call)
	if s[key] == nil {
		s[key] = &snapshot.Row{Key: key}
	}
	return s[key]
}

func callKey(call counts.Call) string {
	return symbol.GoProfileKey(call.Caller) + " -> " + symbol.GoProfileKey(call.Callee)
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
		row.Share = max(row.Share, row.Sampled, row.Missed)
		rows = append(rows, *row)
	}
	slices.SortFunc(rows, func(a, b snapshot.Row) int { return cmp.Or(cmp.Compare(b.Share, a.Share), cmp.Compare(a.Key, b.Key)) })
	return rows
}

// decisions returns a digest of what the compiler made of all of a function's calls, in their order
// and without their lines. While that stays, the function has lost nothing to an edit.
func (m *matcher) decisions(name string) string {
	source := m.source(name)
	if source == nil {
		return ""
	}
	hash := sha256.New()
	for _, site := range slices.SortedFunc(maps.Keys(source.Sites), func(a, b gobin.Site) int {
		return cmp.Or(cmp.Compare(a.Offset, b.Offset), cmp.Compare(a.Callee, b.Callee), cmp.Compare(a.Kind, b.Kind))
	}) {
		fmt.Fprintln(hash, site.Callee, site.Kind)
	}
	return fmt.Sprintf("%.4x", hash.Sum(nil))
}
