// Package match lists a profile's functions, so that they can be followed from build to
// build, and finds those that the compiler had no function for.
package match

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/pgogate/pgogate/internal/counts"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/program/elfbin"
	"github.com/pgogate/pgogate/internal/symbol"
)

// fewSamples is a number of samples that another run could miss by chance.
const fewSamples = 30

// A function is all that a profile holds under one name and hash.
type function struct {
	name    string
	hash    string // empty in a sample profile
	count   float64
	share   float64
	corrupt bool // then it has no count
}

// Report returns the match family's readings, and the evidence behind them. The binary may be nil.
func Report(p *counts.Profile, binary *elfbin.File) (metric.Report, metric.Profdata) {
	var (
		report   metric.Report
		evidence metric.Profdata
	)
	funcs := functions(p)
	for _, fn := range funcs {
		if fn.share < metric.WarmShare && !fn.corrupt {
			evidence.Cold = append(evidence.Cold, metric.ColdFunc{Symbol: fn.name, Share: fn.share})
			continue
		}
		report.Funcs = append(report.Funcs, metric.Func{
			Key:     symbol.Key(fn.name),
			Symbol:  fn.name,
			Share:   fn.share,
			Hash:    fn.hash,
			Corrupt: fn.corrupt,
			Faint:   p.Level == counts.Samples && fn.count <= fewSamples,
		})
	}
	report.Add(metric.LostShare, 0)
	report.Reading(metric.LostShare).Noisy = !slices.ContainsFunc(report.Funcs, metric.Func.IsHot)

	switch {
	case binary == nil:
		report.Lack("no binary is given; add a binary line to the golden, or pass --binary", metric.MissingShare)
	case p.HashedNames:
		report.Lack("the profile has hashes in place of names; write it without --use-md5", metric.MissingShare)
	default:
		evidence.Missing = reportMissing(&report, funcs, p.Level, binary)
	}
	return report, evidence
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
			funcs = append(funcs, fn)
			if r.Sampled {
				sampled[fn.name] = fn
			} else {
				fn.hash = strconv.FormatUint(r.Hash, 16)
			}
		}
		if r.Impossible() > 0 {
			fn.corrupt = true
		} else if !r.Marked() {
			for _, n := range r.Counts {
				fn.count += float64(n)
				total += float64(n)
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
