package gcc

import (
	"cmp"
	"slices"

	"github.com/pgogate/pgogate/internal/binary/elfbin"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/symbol"
	"github.com/pgogate/pgogate/internal/text"
)

// leastPlaceable is the share of all counts that must lie in functions with code of their
// own for their placement to mean something. The rest was inlined.
const leastPlaceable = 0.01

// Report returns the gcc family's readings, and the evidence behind them.
func (p *Profile) Report() (report metric.Report, evidence metric.GCCProfile) {
	report.Warnings = p.disagreements()
	if p.binary == nil {
		report.Lack("no binary is given; add a binary line to the golden, or pass --binary", metric.GCCMissingShare, metric.GCCHotPlacedShare)
		return report, evidence
	}
	hot, ordered := p.binary.HotText()
	j := judge{hot: hot}
	for _, o := range p.objects {
		for _, fn := range o.funcs {
			j.total += fn.count
		}
	}
	var placed float64
	var absent []metric.Culprit
	for _, o := range p.objects {
		object := j.object(o)
		if !p.described {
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
	unplaced := metric.Weigh(j.unplaced)
	slices.SortStableFunc(evidence.Objects, func(a, b metric.GCCObject) int { return cmp.Compare(b.Share, a.Share) })

	switch err := p.binary.DWARFError(); {
	case err != nil:
		report.Lack(err.Error(), metric.GCCMissingShare)
	case !p.described:
		report.Lack("without symbols and full DWARF, an inlined function cannot be told from a missing one; "+
			"build with -g and without -gsplit-dwarf, or pass --debug-file", metric.GCCMissingShare)
	default:
		report.Add(metric.GCCMissingShare, min(1, metric.Weigh(absent)), worst(absent)...)
	}
	switch {
	case p.binary.Stripped():
		report.Lack("the binary is stripped; pass --debug-file", metric.GCCHotPlacedShare)
	case !ordered:
		report.Lack("the order of the code does not show what GCC took for hot; link with GNU ld or gold, or give lld "+
			"-z keep-text-section-prefix, and measure before BOLT", metric.GCCHotPlacedShare)
	case placed+unplaced < leastPlaceable && metric.Weigh(absent) < leastPlaceable:
		report.Lack("next to all counts lie in main, or in functions that were inlined everywhere", metric.GCCHotPlacedShare)
	default:
		report.Add(metric.GCCHotPlacedShare, metric.Ratio(placed, placed+unplaced), worst(j.unplaced)...)
	}
	return report, evidence
}

// MarkFaulty notes in the functions' rows which of them did not get their counts, so that a golden remembers that.
func MarkFaulty(rows []metric.Func, evidence metric.GCCProfile) {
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

func worst(culprits []metric.Culprit) []metric.Culprit {
	return metric.Worst(len(culprits), func(i int) float64 { return culprits[i].Weight }, func(i int) metric.Culprit { return culprits[i] })
}

// A judge weighs the functions of one object after another.
type judge struct {
	hot   elfbin.Range
	total float64
	// unplaced gathers the functions whose code does not lie among the hot.
	unplaced []metric.Culprit
}

func (j *judge) object(o *object) metric.GCCObject {
	result := metric.GCCObject{Path: o.Path, TrainedAs: o.path}
	if o.unit != nil {
		result.Source, result.Folder = o.unit.source, o.unit.folder
	}
	if location, mangled := o.Location(); mangled {
		result.TrainedAs, result.Mangled = location, true
	}
	funcs := slices.DeleteFunc(slices.Clone(o.funcs), func(fn *function) bool { return fn.count == 0 })
	slices.SortStableFunc(funcs, func(a, b *function) int { return cmp.Compare(b.count, a.count) })
	for _, fn := range funcs {
		share := fn.count / j.total
		result.Share += share
		switch fn.state {
		case missing:
			result.Missing = append(result.Missing, j.culprit(o, fn, o.describeMissing(fn)))
			continue
		case displaced:
			result.Displaced = append(result.Displaced, j.culprit(o, fn, "its counts are filed under another object's path"))
		}
		switch {
		case fn.def == nil || len(fn.def.code) == 0 || elfbin.IsStartUp(fn.def.symbol):
		case j.isHot(fn.def):
			result.Placed += share
		default:
			culprit := j.culprit(o, fn, "not placed as hot")
			j.unplaced = append(j.unplaced, culprit)
			if fn.def.mustBeHot() {
				result.Unplaced = append(result.Unplaced, culprit)
			}
		}
	}
	return result
}

func (j *judge) isHot(def *definition) bool {
	return slices.ContainsFunc(def.code, func(addr uint64) bool { return j.hot.Start <= addr && addr < j.hot.End })
}

func (j *judge) culprit(o *object, fn *function, fault string) metric.Culprit {
	c := metric.Culprit{Symbol: o.name(fn), Weight: fn.count / j.total}
	c.Detail = text.Percent(c.Weight) + " of all counts; " + fault
	if fn.def != nil {
		c.File, c.Line = fn.def.file, fn.def.line
	}
	return c
}

func (o *object) describeMissing(fn *function) string {
	switch {
	case fn.def != nil:
		return "the function on its line is now " + symbol.Display(fn.def.name())
	case o.unit == nil:
		return "the binary has nothing of " + o.Path
	}
	return "no function of " + o.unit.source + " has its name"
}
