package report

import (
	"io"

	"github.com/pgogate/pgogate/internal/diff"
	"github.com/pgogate/pgogate/internal/report/page"
)

// diffHTML writes a comparison as one page that loads nothing else.
func diffHTML(w io.Writer, r *diff.Result) error {
	p := page.Diff{
		Old: name(r.Old), New: name(r.New), Headline: diffHeadline(r),
		Time:     timeSentences(r),
		Warnings: messages(r.Warnings), Notes: messages(r.Notes),
	}
	for _, total := range r.Totals {
		cells := totalCells(total)
		p.Totals = append(p.Totals, page.Pair{Name: cells[0], Figures: cells[1:], Old: total.Old, New: total.New})
	}
	repo := FindRepository()
	for i, b := range r.Breakdowns {
		section := page.Breakdown{Title: breakdownTitle(b), NoRows: noChange(b)}
		for _, f := range funcRows(b, diff.MostListed) {
			was, is, moved, change := f.figures()
			section.Rows = append(section.Rows, page.Pair{
				Name: name(f.label()), Source: repo.pageSource(f.File, f.Line), Figures: []string{was, is, moved, change},
				Old: f.Old, New: f.New, Moved: f.Moved, Rest: f.others > 0,
			})
		}
		if i == 0 {
			section.MovesTitle, section.Moves = movesTitle(b), moves(b, diff.MostListed, name)
		}
		p.Breakdowns = append(p.Breakdowns, section)
	}
	for _, list := range goLists(r, diff.MostListed, name) {
		p.Lists = append(p.Lists, page.List{Title: list.title, Items: list.items})
	}
	p.Lists = append(p.Lists, page.List{Title: factsTitle, Items: messages(factSentences(r))})
	return p.Write(w)
}

func messages(raw []string) (safe []string) {
	for _, s := range raw {
		safe = append(safe, message(s))
	}
	return safe
}
