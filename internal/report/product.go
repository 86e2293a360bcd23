package report

import (
	"cmp"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pgogate/pgogate/internal/api"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/text"
)

// Product writes what a new golden of a command judges and leaves out, and what more it could, as plain text.
func Product(w io.Writer, r *api.Result) {
	fmt.Fprintf(w, "%s\n\n", message(r.Price))
	binariesTable(w, r)
	var lines string
	if len(r.LeftOut) > 0 {
		lines = fmt.Sprintf("Left out, as not the project's: %s.\n", message(leftOut(r)))
	}
	if slices.ContainsFunc(r.Binaries, func(b api.Binary) bool { return strings.HasPrefix(b.Compiler, "Go") }) {
		lines += "Left out, as its work differs from run to run: Go's runtime.\n"
	}
	if more := couldAdd(r); more != "" {
		lines += message(more) + "\n"
	}
	if lines != "" {
		fmt.Fprint(w, "\n", lines)
	}
}

// leftOut words the files that were not judged. One that is a library of the system needs no folder.
func leftOut(r *api.Result) string {
	var names []string
	for _, file := range r.LeftOut {
		if strings.HasPrefix(file, "/usr/lib") || strings.HasPrefix(file, "/lib") {
			file = path.Base(file)
		}
		names = append(names, file)
	}
	return text.List(names)
}

// couldAdd says in a line what further inputs would give. It is empty if the run had them all.
func couldAdd(r *api.Result) string {
	var more []string
	if len(r.Inputs.Profdata) == 0 {
		more = append(more, "--profdata would catch lost training and name a stale profile")
	}
	couldHaveProbabilities := func(b api.Binary) bool {
		return !b.Probabilities && !b.Bolt && (strings.Contains(b.Compiler, "clang") || strings.Contains(b.Compiler, "rustc"))
	}
	if slices.ContainsFunc(r.Binaries, couldHaveProbabilities) {
		more = append(more, "the flags for probabilities (docs/recipes.md) would gate branch accuracy and name the code that lost its profile")
	}
	if more == nil {
		return ""
	}
	return "Optional: " + strings.Join(more, "; ") + "."
}

// A binaryRow words one binary of a product.
type binaryRow struct{ name, instructions, share, change, built string }

// mostBinaries is as many rows as a reader looks through. A suite of tests may run hundreds, which JSON and the golden list.
const mostBinaries = 20

// binaryRows returns a product's binaries, the busiest first.
func binaryRows(r *api.Result) (rows []binaryRow) {
	var total float64
	for _, b := range r.Binaries {
		total += b.Instructions
	}
	busiestFirst := func(a, b api.Binary) int { return cmp.Compare(b.Instructions, a.Instructions) }
	for _, b := range slices.SortedStableFunc(slices.Values(r.Binaries), busiestFirst) {
		file := cmp.Or(b.File, filepath.Join(filepath.Dir(r.Golden), b.Path)) // the golden alone knows one that did not run
		row := binaryRow{file, text.Count(b.Instructions), text.Percent(metric.Ratio(b.Instructions, total)), "", builtWith(b)}
		switch {
		case r.Verdict == api.Measured:
		case !b.Ran:
			row.change = "no longer runs"
		case b.Baseline == 0:
			row.change = "new"
		default:
			row.change = text.Change(b.Instructions/b.Baseline - 1)
		}
		rows = append(rows, row)
	}
	if more := len(rows) - mostBinaries; more > 1 {
		rows = append(rows[:mostBinaries], binaryRow{name: fmt.Sprint("and ", more, " more")})
	}
	return rows
}

func builtWith(b api.Binary) string {
	var words []string
	switch {
	case b.PGO == nil:
	case *b.PGO:
		words = append(words, "PGO")
	default:
		words = append(words, "no PGO")
	}
	if b.Bolt {
		words = append(words, "BOLT")
	}
	return strings.Join(words, ", ")
}

func binariesTable(w io.Writer, r *api.Result) {
	rows := [][]string{{"binary", "instructions", "share", "change", ""}}
	for _, b := range binaryRows(r) {
		rows = append(rows, []string{name(b.name), b.instructions, b.share, b.change, b.built})
	}
	if r.Verdict == api.Measured {
		for i := range rows {
			rows[i] = slices.Delete(rows[i], 3, 4)
		}
	}
	Table(w, "  ", rows)
}

// worthExplaining returns failed metrics without a binary's cost if the whole run's failed too, since that explains it.
func worthExplaining(failed []api.Metric) []api.Metric {
	ofTheWhole := map[string]bool{}
	for _, m := range failed {
		ofTheWhole[m.Name] = ofTheWhole[m.Name] || m.Binary == ""
	}
	return slices.DeleteFunc(failed, func(m api.Metric) bool { return m.Binary != "" && ofTheWhole[m.Name] })
}

// label names a metric, and the binary that it is of.
func label(m api.Metric) string {
	if m.Binary == "" {
		return m.Name
	}
	return m.Name + " of " + name(m.Binary)
}
