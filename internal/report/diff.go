package report

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/pgogate/pgogate/internal/diff"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/snapshot"
	"github.com/pgogate/pgogate/internal/symbol"
	"github.com/pgogate/pgogate/internal/text"
)

// A DiffFormat writes the comparison of two builds. Like a [Format], it does not check each write.
type DiffFormat func(w io.Writer, r *diff.Result) error

var diffFormats = formatTable[DiffFormat]{
	{"text", diffText},
	{"json", diffJSON},
	{"markdown", diffMarkdown},
	{"html", diffHTML},
	{"bench", diffBench},
}

// DiffNames lists the formats of a comparison.
func DiffNames() []string { return diffFormats.names() }

// LookupDiff finds one of them by name.
func LookupDiff(name string) (DiffFormat, error) { return diffFormats.lookup(name) }

// The words of a comparison, which its formats share. They are not escaped.

var costLabels = map[string]string{
	metric.Instructions: "instructions", metric.TakenBranches: "taken branches",
	metric.Jumps: "conditional jumps", metric.TakenJumps: "taken conditional jumps",
	metric.HotLines: "hot cache lines",
}

// diffHeadline sums up the totals, as in "executes 9% fewer instructions and takes 30% fewer branches".
// Its subject is the new build.
func diffHeadline(r *diff.Result) string {
	if r.Totals == nil {
		return goHeadline(r.Go)
	}
	var parts []string
	for _, b := range r.Breakdowns {
		currency, _ := snapshot.CurrencyOf(b.Metric)
		var amount string
		switch {
		case b.New == b.Old:
			amount = "as many"
		case b.Old == 0:
			amount = text.Count(b.New) + " more"
		case b.New > b.Old:
			amount = percentOf(b.New/b.Old-1) + " more"
		default:
			amount = percentOf(1-b.New/b.Old) + " fewer"
		}
		noun := currency.Noun
		if currency.Metric == metric.TakenJumps { // which follows all conditional jumps
			noun = "of them"
		}
		parts = append(parts, currency.Verb+" "+amount+" "+noun)
	}
	return text.List(parts)
}

// percentOf is text.Percent for a change, which may be all of the old value or more.
func percentOf(share float64) string {
	if share >= 1 {
		return fmt.Sprintf("%.0f%%", 100*share)
	}
	return text.Percent(share)
}

func signedCount(change float64) string  { return text.Signed(change, text.Count) }
func signedPercent(share float64) string { return text.Signed(share, percentOf) }

// totalCells words a total: its label, both values, the change, and that as a share of the old value.
func totalCells(t diff.Total) []string {
	share := ""
	if t.Old > 0 {
		share = signedPercent(t.New/t.Old - 1)
	}
	return []string{costLabels[t.Metric], text.Count(t.Old), text.Count(t.New), signedCount(t.New - t.Old), share}
}

// A funcRow is a row of a breakdown's table: a function, or all those that are not listed.
type funcRow struct {
	diff.FuncChange
	name   string
	others int // how many functions it stands for; 0 for a single one
}

func (f funcRow) label() string {
	if f.others > 0 {
		return text.Plural(f.others, "other function")
	}
	return f.name
}

// shortNames names the functions that a breakdown shows, by their symbols.
func shortNames(b diff.Breakdown) map[string]string {
	var symbols []string
	for _, f := range slices.Concat(b.Falls, b.Rises, b.Receivers) {
		symbols = slices.Concat(symbols, []string{f.Symbol}, f.From[:min(len(f.From), mostSources)])
	}
	names := map[string]string{}
	for i, name := range symbol.Distinct(symbols) {
		names[symbols[i]] = name
	}
	names[""] = diff.FuncChange{}.Name()
	return names
}

// figures words the row's old and new cost, the cost that moved, and the change that is left.
func (f funcRow) figures() (was, is, moved, change string) {
	if f.Moved != 0 {
		moved = signedCount(f.Moved)
	}
	return text.Count(f.Old), text.Count(f.New), moved, signedCount(f.Change())
}

// funcRows returns up to so many of the largest falls and of the largest rises, those that go
// the total's way first. A last row holds the rest, so that the rows add up to the total.
func funcRows(b diff.Breakdown, most int) (rows []funcRow) {
	groups := [][]diff.FuncChange{b.Rises, b.Falls}
	if b.New < b.Old {
		slices.Reverse(groups)
	}
	names := shortNames(b)
	rest := funcRow{FuncChange: diff.FuncChange{Old: b.Old, New: b.New}, others: len(b.Funcs)}
	for _, group := range groups {
		for _, f := range group[:min(len(group), most)] {
			rows = append(rows, funcRow{FuncChange: f, name: names[f.Symbol]})
			rest.Old -= f.Old
			rest.New -= f.New
			rest.Moved -= f.Moved
			rest.others--
		}
	}
	if rows != nil && rest.others > 0 {
		rows = append(rows, rest)
	}
	return rows
}

func anyMoved(rows []funcRow) bool {
	return slices.ContainsFunc(rows, func(f funcRow) bool { return f.Moved != 0 })
}

func breakdownTitle(b diff.Breakdown) string {
	return capitalise(costLabels[b.Metric]) + " by function"
}

// noChange stands in for a table without rows.
func noChange(b diff.Breakdown) string {
	return fmt.Sprintf("No function's %s changed by %g%% of the total or more.", costLabels[b.Metric], 100*diff.LeastListed)
}

// movesTitle leads in the moves, which are listed only for the first breakdown.
func movesTitle(b diff.Breakdown) string {
	return capitalise(costLabels[b.Metric]) + " that only moved, by inlining or renaming, and count as no change"
}

// mostSources keeps a sentence on a move of C functions to a line or two.
const mostSources = 3

// moves words where cost moved, for up to so many receivers. The format's own quote sets each name.
func moves(b diff.Breakdown, most int, quote func(string) string) (sentences []string) {
	names := shortNames(b)
	for _, f := range b.Receivers[:min(len(b.Receivers), most)] {
		var sources []string
		for _, from := range f.From[:min(len(f.From), mostSources)] {
			sources = append(sources, quote(names[from]))
		}
		if more := len(f.From) - len(sources); more > 0 {
			sources = append(sources, fmt.Sprint(more, " more"))
		}
		sentence := fmt.Sprintf("%s to %s from %s", text.Count(f.Moved), quote(names[f.Symbol]), text.List(sources))
		if f.Guessed {
			sentence += " (probably)"
		}
		sentences = append(sentences, sentence)
	}
	return sentences
}

// timeSentences says what the timed runs show or, without any, that counts are not time.
func timeSentences(r *diff.Result) []string {
	if r.Totals == nil {
		return []string{"Nothing was run. To compare the cost too, add -- and the programs' arguments."}
	}
	t := r.Timing
	if t == nil {
		return []string{"Counts are not time. To learn which build is faster, add --time."}
	}
	var verdict string
	switch {
	case t.WithinNoise():
		verdict = "The difference in time is within the noise."
	case t.Change < 0:
		verdict = fmt.Sprintf("The new build takes %s less time.", percentOf(-t.Change))
	default:
		verdict = fmt.Sprintf("The new build takes %s more time.", percentOf(t.Change))
	}
	return []string{
		verdict,
		fmt.Sprintf("Over %d pairs of runs the median change is %s, with a %s confidence interval of %s to %s.",
			len(t.Old), signedPercent(t.Change), percentOf(t.Confidence), signedPercent(t.Low), signedPercent(t.High)),
		fmt.Sprintf("The median run took %s in the old build, and %s in the new.", duration(t.OldMedian), duration(t.NewMedian)),
	}
}

// duration words a time to three digits, as in "12.5 ms".
func duration(seconds float64) string {
	switch {
	case seconds >= 100:
		return fmt.Sprintf("%.0f s", seconds)
	case math.Round(seconds*1000) >= 1000:
		return strconv.FormatFloat(seconds, 'g', 3, 64) + " s"
	}
	return strconv.FormatFloat(seconds*1000, 'g', 3, 64) + " ms"
}

const factsTitle = "How the builds differ"

// factSentences words the facts that differ, or says that none does.
func factSentences(r *diff.Result) (sentences []string) {
	for _, fact := range r.Facts {
		sentences = append(sentences, fact.Summary)
	}
	if sentences == nil {
		return []string{"The binaries record no difference in how they were built."}
	}
	return sentences
}

// capitalise is for the report's own words, which are ASCII.
func capitalise(s string) string { return strings.ToUpper(s[:1]) + s[1:] }
