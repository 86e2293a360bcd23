// Package gcc holds GCC's profile against a binary. It finds the functions that the binary lacks,
// and sees whether the hot ones were placed as hot. That placement is all that shows the profile's
// use: the recorded flags have -fprofile-use even if the compiler found no file.
package gcc

import (
	"cmp"
	"slices"

	"github.com/pgogate/pgogate/internal/binary/elfbin"
	"github.com/pgogate/pgogate/internal/load/objects"
	"github.com/pgogate/pgogate/internal/measure/build"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/snapshot"
	"github.com/pgogate/pgogate/internal/symbol"
	"github.com/pgogate/pgogate/internal/text"
)

// leastPlaceable is the share of all counts that must lie in functions with code of their
// own for their placement to mean something. The rest was inlined.
const leastPlaceable = 0.01

// Report returns the gcc family's readings, and the evidence behind them.
func Report(p *objects.Set) (report snapshot.Report, evidence snapshot.GCCProfile) {
	report.Warnings = p.Disagreements()
	if p.Binary == nil {
		report.Lack("no binary is given; add a binary line to the golden, or pass --binary", metric.GCCMissingShare, metric.GCCHotPlacedShare)
		return report, evidence
	}
	hot, ordered := p.Binary.HotText()
	j := judge{hot: hot, reorders: build.ReordersAt(p.Binary)}
	for _, o := range p.Objects {
		for _, fn := range o.Records {
			j.total += fn.Count
		}
	}
	var placed float64
	var absent []snapshot.Suspect
	for _, o := range p.Objects {
		object := j.object(o)
		if !p.Described {
			object.Missing = nil
		}
		if !ordered {
			object.Placed, object.Unplaced = 0, nil
		}
		if object.Share > 0 {
			evidence.Objects = append(evidence.Objects, object)
		}
		absent = append(append(absent, object.Missing...), object.Displaced...)
		placed += object.Placed
	}
	unplaced := snapshot.Weigh(j.unplaced)
	slices.SortStableFunc(evidence.Objects, func(a, b snapshot.GCCObject) int { return cmp.Compare(b.Share, a.Share) })

	switch err := p.Binary.DWARFError(); {
	case err != nil:
		report.Lack(err.Error(), metric.GCCMissingShare)
	case !p.Described:
		report.Lack("without symbols and full DWARF, an inlined function cannot be told from a missing one; "+
			"build with -g and without -gsplit-dwarf, or pass --debug-file", metric.GCCMissingShare)
	default:
		report.Add(metric.GCCMissingShare, min(1, snapshot.Weigh(absent)), worst(absent)...)
	}
	switch {
	case p.Binary.Stripped():
		report.Lack("the binary is stripped; pass --debug-file", metric.GCCHotPlacedShare)
	case !ordered:
		report.Lack("the order of the code does not show what GCC took for hot; link with GNU ld or gold, or give lld "+
			"-z keep-text-section-prefix, and measure before BOLT", metric.GCCHotPlacedShare)
	case placed+unplaced < j.unordered:
		report.Lack("with these flags GCC sets no hot code apart; compile with -O2, or add -freorder-functions", metric.GCCHotPlacedShare)
	case placed+unplaced < leastPlaceable && snapshot.Weigh(absent) < leastPlaceable:
		report.Lack("next to all counts lie in main, or in functions that were inlined everywhere", metric.GCCHotPlacedShare)
	default:
		report.Add(metric.GCCHotPlacedShare, metric.Ratio(placed, placed+unplaced), worst(j.unplaced)...)
	}
	return report, evidence
}

// MarkFaulty notes in the functions' rows which of them did not get their counts, so that a golden remembers that.
func MarkFaulty(rows []snapshot.Row, evidence snapshot.GCCProfile) {
	missing, unapplied := map[string]bool{}, map[string]bool{}
	for _, o := range evidence.Objects {
		for _, c := range slices.Concat(o.Missing, o.Displaced) {
			missing[c.Symbol] = true
		}
		for _, c := range o.Unplaced {
			unapplied[c.Symbol] = true
		}
	}
	for i := range rows {
		rows[i].Missing = metric.FlagOf(missing[rows[i].Symbol])
		rows[i].Unapplied = metric.FlagOf(unapplied[rows[i].Symbol])
	}
}

func worst(culprits []snapshot.Suspect) []snapshot.Suspect {
	return snapshot.Worst(len(culprits), func(i int) float64 { return culprits[i].Weight }, func(i int) snapshot.Suspect { return culprits[i] })
}

// A judge weighs the functions of one object after another.
type judge struct {
	hot      elfbin.Range
	reorders func(addr uint64) bool
	total    float64
	// unordered is the share in functions that were compiled with flags under which none is placed as hot.
	unordered float64
	// unplaced gathers the functions whose code does not lie among the hot.
	unplaced []snapshot.Suspect
}

func (j *judge) object(o *objects.Object) snapshot.GCCObject {
	result := snapshot.GCCObject{Path: o.Path, TrainedAs: o.TrainedAs}
	if o.Unit != nil {
		result.Source, result.Folder = o.Unit.Source, o.Unit.Folder
	}
	if location, mangled := o.Location(); mangled {
		result.TrainedAs, result.Mangled = location, true
	}
	funcs := slices.DeleteFunc(slices.Clone(o.Records), func(fn *objects.Record) bool { return fn.Count == 0 })
	slices.SortStableFunc(funcs, func(a, b *objects.Record) int { return cmp.Compare(b.Count, a.Count) })
	for _, fn := range funcs {
		share := fn.Count / j.total
		result.Share += share
		switch fn.State {
		case objects.Missing:
			result.Missing = append(result.Missing, j.culprit(o, fn, describeMissing(o, fn)))
			continue
		case objects.Unmatched:
			result.Unmatched += share
			continue
		case objects.Displaced:
			result.Displaced = append(result.Displaced, j.culprit(o, fn, "its counts are filed under another object's path"))
			if j.isHot(fn.Def) {
				result.DisplacedHot += share
			} else if fn.Def.Code != nil && j.hot.End > j.hot.Start {
				result.DisplacedPlain += share
			}
		}
		switch {
		case fn.Def == nil || len(fn.Def.Code) == 0 || elfbin.IsStartUp(fn.Def.Symbol):
		case j.isHot(fn.Def):
			result.Placed += share
		case !j.reorders(fn.Def.Code[0]):
			j.unordered += share
		default:
			culprit := j.culprit(o, fn, "not placed as hot")
			j.unplaced = append(j.unplaced, culprit)
			if fn.Def.MustBeHot() {
				result.Unplaced = append(result.Unplaced, culprit)
			}
		}
	}
	return result
}

func (j *judge) isHot(def *objects.Definition) bool {
	return slices.ContainsFunc(def.Code, j.hot.Contains)
}

func (j *judge) culprit(o *objects.Object, fn *objects.Record, fault string) snapshot.Suspect {
	c := snapshot.Suspect{Symbol: o.Name(fn), Weight: fn.Count / j.total}
	c.Detail = text.Percent(c.Weight) + " of all counts; " + fault
	if fn.Def != nil {
		c.File, c.Line = fn.Def.File, fn.Def.Line
	}
	return c
}

func describeMissing(o *objects.Object, fn *objects.Record) string {
	switch {
	case fn.Def != nil:
		return "the function on its line is now " + symbol.Display(fn.Def.Name())
	case o.Unit == nil:
		return "the binary has nothing of " + o.Path
	}
	return "no function of " + o.Unit.Source + " has its name"
}
