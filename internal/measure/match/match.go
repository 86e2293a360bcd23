// Package match lists a profile's functions, so that they can be followed from build to
// build, and finds those that the compiler had no function for.
package match

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"slices"
	"strconv"
	"strings"

	"github.com/pgogate/pgogate/internal/binary/elfbin"
	"github.com/pgogate/pgogate/internal/counts"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/snapshot"
	"github.com/pgogate/pgogate/internal/symbol"
)

// fewSamples is a number of samples that another run could miss by chance.
const fewSamples = 30

// A function is all that a profile holds under one name and hash.
type function struct {
	key      string // set only where it does not follow from the name
	name     string // in the binary's spelling, where the profile has only a hash of it
	hash     string // empty in a sample profile
	file     string // set only where static functions share a name
	count    float64
	share    float64
	branches bool // it has more than one counter
	corrupt  bool // then it has no count
	missing  bool // from the binary
}

// Report returns the match family's readings, and the evidence behind them. The binary may
// be nil. The readings that depend on a golden are 0.
func Report(p *counts.Profile, binary *elfbin.File, use snapshot.Use) (snapshot.Report, snapshot.Profdata) {
	var (
		report   snapshot.Report
		evidence snapshot.Profdata
		inv      inventory
	)
	funcs := functions(p)
	if binary == nil {
		report.Lack(noBinary, metric.MissingShare)
	} else {
		inv = takeInventory(binary)
		if p.HashedNames {
			inv.unhash(funcs)
		}
		evidence.Missing, evidence.Unmatched = inv.reportMissing(&report, funcs, p.Level, binary, use)
	}

	unapplied := unappliedNames(use)
	evidence.Hosts = map[string][]string{}
	for _, fn := range funcs {
		_, name := symbol.SplitPath(fn.name)
		if fn.share < snapshot.WarmShare && !fn.corrupt {
			cold := snapshot.ColdFunc{Symbol: cmp.Or(fn.key, fn.name), Share: fn.share, Count: fn.count, Hash: fn.hash, File: fn.file, Inlined: inv.hostsOf(name) != nil}
			evidence.Cold = append(evidence.Cold, cold)
			continue
		}
		row := snapshot.Row{
			Key:       cmp.Or(fn.key, symbol.Key(fn.name)),
			Symbol:    fn.name,
			Share:     fn.share,
			Hash:      fn.hash,
			File:      fn.file,
			Corrupt:   fn.corrupt,
			Faint:     p.Level == counts.Samples && fn.count <= fewSamples,
			Missing:   metric.FlagOf(fn.missing),
			Unapplied: metric.FlagOf(unapplied[name]),
		}
		if p.Level != counts.Samples {
			row.Count = fn.count
			row.Size = inv.sizeOf(name)
		}
		report.Funcs = append(report.Funcs, row)
		evidence.Hosts[row.Key] = append(evidence.Hosts[row.Key], inv.hostsOf(name)...)
	}
	addComparisons(&report, p.Level, binary != nil)
	addUnapplied(&report, use)
	return report, evidence
}

const noBinary = "no binary is given; add a binary line to the golden, or pass --binary"

// addComparisons adds the metrics that hold the hot functions against a golden's.
func addComparisons(report *snapshot.Report, level counts.Level, hasBinary bool) {
	report.Add(metric.LostShare, 0)
	if level == counts.Samples {
		report.Lack("a sample profile does not say which functions were edited", metric.TrainingFall, metric.ResizedShare)
		return
	}
	report.Add(metric.TrainingFall, 0)
	if !hasBinary {
		report.Lack(noBinary, metric.ResizedShare)
		return
	}
	report.Add(metric.ResizedShare, 0)
}

// unappliedNames returns the functions that were compiled without the counts that the profile has for them.
func unappliedNames(use snapshot.Use) map[string]bool {
	names := map[string]bool{}
	for _, b := range use.Bodies {
		if b.State == snapshot.Discarded || b.State == snapshot.Unmapped {
			names[b.Symbol] = true
		}
	}
	for _, misfit := range slices.Concat(use.Shifted, use.Rehashed) {
		names[misfit.Symbol] = true
	}
	return names
}

func addUnapplied(report *snapshot.Report, use snapshot.Use) {
	if use.Basis != snapshot.ProfileCounts && !use.SamplesChecked {
		report.Lack("it takes a binary with symbols and entry counts; build it as for the golden", metric.UnappliedShare)
		return
	}
	report.Add(metric.UnappliedShare, 0) // the sum of the rows, less those that a golden ignores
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
		fn.branches = fn.branches || len(r.Counts) > 1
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
	tellTwinsApart(funcs)
	slices.SortFunc(funcs, func(a, b *function) int {
		if a.count != b.count {
			return cmp.Compare(b.count, a.count)
		}
		return cmp.Or(strings.Compare(a.name, b.name), strings.Compare(a.hash, b.hash))
	})
	return funcs
}

// tellTwinsApart sets the file of static functions that share a name. It is a checksum of the
// path, which may be long and belong to one machine. Rust's names differ by their hashes.
func tellTwinsApart(funcs []*function) {
	firstPath := map[string]string{}
	shared := map[string]bool{}
	for _, fn := range funcs {
		if path, name := symbol.SplitPath(fn.name); path != "" {
			firstPath[name] = cmp.Or(firstPath[name], path)
			shared[name] = shared[name] || firstPath[name] != path
		}
	}
	for _, fn := range funcs {
		if path, name := symbol.SplitPath(fn.name); path != "" && shared[name] && symbol.LanguageOf(name) != symbol.Rust {
			fn.file = fmt.Sprintf("%08x", crc32.ChecksumIEEE([]byte(path)))
		}
	}
}

// ControlFlow returns what stands for the control flow of all of a profile's functions.
func ControlFlow(p *counts.Profile) snapshot.ControlFlow {
	var sum snapshot.ControlFlowSum
	for i := range p.Records {
		if r := &p.Records[i]; !r.Sampled && p.Level != counts.GoCPU {
			sum.Add(string(r.Name), strconv.FormatUint(r.Hash, 16))
		}
	}
	return sum.ControlFlow()
}
