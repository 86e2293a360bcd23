package report

import (
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pgogate/pgogate/internal/diff"
	"github.com/pgogate/pgogate/internal/text"
)

// diffText writes a comparison for a terminal or a log. Warnings are not part of it: they belong on standard error.
func diffText(w io.Writer, r *diff.Result) error {
	fmt.Fprintf(w, "Against %s, %s %s.\n", name(r.Old), name(r.New), diffHeadline(r))
	for _, note := range r.Notes {
		fmt.Fprintf(w, "Note: %s\n", message(note))
	}
	totals := [][]string{{"", "old", "new", "change", ""}}
	for _, total := range r.Totals {
		totals = append(totals, totalCells(total))
	}
	if r.Totals != nil {
		fmt.Fprintln(w)
		Table(w, "  ", alignRight(totals, 1, 2, 3, 4))
	}

	for i, b := range r.Breakdowns {
		breakdownText(w, b)
		if i == 0 {
			listText(w, movesTitle(b), moves(b, text.Listed, shortName))
		}
	}
	for _, list := range goLists(r, mostGoItems, shortName) {
		listText(w, list.title, list.items)
	}
	listText(w, factsTitle, factSentences(r))
	fmt.Fprintf(w, "\n%s\n", strings.Join(timeSentences(r), "\n"))
	return nil
}

// breakdownText puts the names last, so that a long one does not push the figures apart.
func breakdownText(w io.Writer, b diff.Breakdown) {
	rows := funcRows(b, text.Listed)
	if rows == nil {
		fmt.Fprintf(w, "\n%s\n", noChange(b))
		return
	}
	table := [][]string{{"change", "old", "new", "moved", "function"}}
	for _, f := range rows {
		was, is, moved, change := f.figures()
		label := shortName(f.label())
		if f.File != "" {
			label += " (" + name(location(path.Base(f.File), f.Line)) + ")"
		}
		table = append(table, []string{change, was, is, moved, label})
	}
	table = alignRight(table, 0, 1, 2, 3)
	if !anyMoved(rows) {
		const moved = 3
		for i := range table {
			table[i] = slices.Delete(table[i], moved, moved+1)
		}
	}
	fmt.Fprintf(w, "\n%s:\n", breakdownTitle(b))
	Table(w, "  ", table)
}

// shortName keeps the long names of C++ and Rust from wrapping every row. The other formats have them in full.
func shortName(s string) string {
	const most = 70
	return printable(s, most)
}

func listText(w io.Writer, title string, items []string) {
	if len(items) > 0 {
		fmt.Fprintf(w, "\n%s:\n", title)
	}
	for _, item := range items {
		fmt.Fprintf(w, "  %s\n", message(item))
	}
}

// alignRight pads the cells of some columns on the left, as befits figures, and returns the rows.
func alignRight(rows [][]string, columns ...int) [][]string {
	for _, column := range columns {
		width := 0
		for _, row := range rows {
			width = max(width, utf8.RuneCountInString(row[column]))
		}
		for _, row := range rows {
			row[column] = fmt.Sprintf("%*s", width, row[column])
		}
	}
	return rows
}
