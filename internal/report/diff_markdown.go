package report

import (
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/pgogate/pgogate/internal/diff"
	"github.com/pgogate/pgogate/internal/text"
)

// diffMarkdown writes a comparison as GitHub-flavoured Markdown. It lists as few functions as the text does.
func diffMarkdown(w io.Writer, r *diff.Result) error {
	fmt.Fprintf(w, "## Against %s, %s %s\n\n", code(r.Old), code(r.New), diffHeadline(r))
	for _, warning := range r.Warnings {
		fmt.Fprintf(w, "**Warning:** %s\n\n", prose(warning))
	}
	for _, note := range r.Notes {
		fmt.Fprintf(w, "**Note:** %s\n\n", prose(note))
	}
	if r.Totals != nil {
		fmt.Fprint(w, "| | Old | New | Change | |\n|---|--:|--:|--:|--:|\n")
	}
	for _, total := range r.Totals {
		cells := totalCells(total)
		for i := range cells {
			cells[i] = prose(cells[i])
		}
		fmt.Fprint(w, row(cells...))
	}
	fmt.Fprintln(w)
	for _, sentence := range timeSentences(r) {
		fmt.Fprintln(w, prose(sentence))
	}

	repo := FindRepository()
	for i, b := range r.Breakdowns {
		repo.breakdownMarkdown(w, b)
		if moved := moves(b, text.Listed, code); i == 0 && moved != nil {
			fmt.Fprintf(w, "\n%s:\n\n", movesTitle(b))
			for _, sentence := range moved {
				fmt.Fprintf(w, "- %s\n", sentence)
			}
		}
	}
	for _, list := range goLists(r, mostGoItems, code) {
		fmt.Fprintf(w, "\n### %s\n\n- %s\n", list.title, strings.Join(list.items, "\n- "))
	}
	fmt.Fprintf(w, "\n### %s\n\n", factsTitle)
	for _, sentence := range factSentences(r) {
		fmt.Fprintf(w, "- %s\n", prose(sentence))
	}
	return nil
}

func (repo Repository) breakdownMarkdown(w io.Writer, b diff.Breakdown) {
	fmt.Fprintf(w, "\n### %s\n\n", breakdownTitle(b))
	rows := funcRows(b, text.Listed)
	if rows == nil {
		fmt.Fprintln(w, noChange(b))
		return
	}
	fmt.Fprint(w, "| Function | Source | Old | New | Moved | Change |\n|---|---|--:|--:|--:|--:|\n")
	for _, f := range rows {
		label, source := f.label(), ""
		if f.Symbol != "" {
			label = code(label)
		}
		if file, ok := repo.source(f.File); ok {
			source = linked(code(location(file, f.Line)), file, f.Line)
		} else if f.File != "" {
			source = code(location(path.Base(f.File), f.Line))
		}
		was, is, moved, change := f.figures()
		fmt.Fprint(w, row(label, source, was, is, moved, change))
	}
}
