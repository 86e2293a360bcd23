// Package match follows a profile's functions by name: from the golden to the
// profile, to find training that was lost, and from the profile to the binary, to
// find counts that the compiler had no function for.
package match

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pgogate/pgogate/internal/counts"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/program/elfbin"
	"github.com/pgogate/pgogate/internal/symbol"
)

const (
	// hotShare is the share of all counts from which a function is hot.
	hotShare = 0.001
	// fewSamples is a number of samples that another run could miss by chance.
	fewSamples = 30
)

// A function is all that a profile holds under one name and hash.
type function struct {
	name    string
	hash    string // empty in a sample profile
	count   float64
	share   float64
	corrupt bool // then it has no count
}

// Report returns the match family's readings. The binary may be nil.
func Report(p *counts.Profile, binary *elfbin.File, before metric.Baseline) metric.Report {
	funcs := functions(p)
	report := metric.Report{Table: table(funcs, p.Level, before)}
	reportLost(&report, funcs, before)
	switch {
	case binary == nil:
		report.Lack("no binary is given; add a binary line to the golden, or pass --binary", metric.MissingShare)
	case p.HashedNames:
		report.Lack("the profile has hashes in place of names; write it without --use-md5", metric.MissingShare)
	default:
		reportMissing(&report, funcs, p.Level, binary, before)
	}
	return report
}

// functions returns the profile's functions, hottest first. Samples count for the
// function whose lines they are on, wherever it was inlined, so that a change in
// inlining moves none.
func functions(p *counts.Profile) []*function {
	var (
		funcs   []*function
		sampled = map[string]*function{}
		total   float64
	)
	for i := range p.Records {
		r := &p.Records[i]
		fn := sampled[string(r.Name)]
		if fn == nil {
			fn = &function{name: string(r.Name)}
			if funcs = append(funcs, fn); r.Sampled {
				sampled[fn.name] = fn
			} else {
				fn.hash = strconv.FormatUint(r.Hash, 16)
			}
		}
		if r.Impossible() > 0 {
			fn.corrupt = true
		} else if !r.Marked() {
			for _, n := range r.Counts {
				fn.count, total = fn.count+float64(n), total+float64(n)
			}
		}
	}
	for _, fn := range funcs {
		fn.share = metric.Ratio(fn.count, total)
	}
	slices.SortFunc(funcs, func(a, b *function) int {
		if a.count != b.count {
			return cmp.Compare(b.count, a.count)
		}
		return cmp.Or(strings.Compare(a.name, b.name), strings.Compare(a.hash, b.hash))
	})
	return funcs
}

// table returns the rows for the golden. Functions that share a key, such as the
// instances of a generic function in Rust, get a row each: "key", "key@2" and so on.
func table(funcs []*function, level counts.Level, before metric.Baseline) *metric.Table {
	t := &metric.Table{Floor: hotShare}
	for _, fn := range funcs {
		if fn.share < hotShare/2 || level == counts.Samples && fn.count <= fewSamples {
			break
		}
		if !before.Ignores(fn.name) {
			t.Rows = append(t.Rows, metric.Row{Key: symbol.Key(fn.name), Share: fn.share, Hash: fn.hash})
		}
	}
	// Numbered by hash, they keep their rows when one overtakes another.
	slices.SortStableFunc(t.Rows, func(a, b metric.Row) int { return strings.Compare(a.Hash, b.Hash) })
	seen := map[string]int{}
	for i, row := range t.Rows {
		if seen[row.Key]++; seen[row.Key] > 1 {
			t.Rows[i].Key = fmt.Sprintf("%s@%d", row.Key, seen[row.Key])
		}
	}
	return t
}

// unnumbered returns a row's key without the number that table may have added.
func unnumbered(key string) string {
	if rest, ok := strings.CutSuffix(strings.TrimRight(key, "0123456789"), "@"); ok {
		return rest
	}
	return key
}

func names(culprits []metric.Culprit) string {
	return symbol.List(culprits, func(c metric.Culprit) string { return c.Symbol })
}

func weight(culprits []metric.Culprit) (sum float64) {
	for _, c := range culprits {
		sum += c.Weight
	}
	return sum
}
