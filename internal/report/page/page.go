// Package page lays out the HTML report: one file with its style, its script and its
// charts as inline SVG. The script only sorts tables, so the page reads without it, as
// it must where a CI server forbids scripts in artifacts.
package page

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/pgogate/pgogate/internal/report/chart"
	"github.com/pgogate/pgogate/internal/text"
)

// A Page is a run's report. Its text, and that of all its parts, is printable.
type Page struct {
	Audit                 bool // the programs are audited binaries
	Verdict, Label, Title string
	Tally                 string    // empty with one program
	Programs              []Program // worst first
}

// A Program is one result.
type Program struct {
	Name, Verdict, Label, Headline, Worst string
	Price                                 string
	Error                                 string
	Judged                                bool // there are baselines
	Inputs                                []Input
	Traits                                []Trait
	Binaries                              []Binary
	Causes, FurtherCauses                 []Callout
	Moved, Held, Others                   []Metric
	Advice, Command                       string
	FoldsAdvice                           bool
	Warnings, Notes                       []string
	Charts                                *chart.Data // may be nil
	// Source words a line of a file that the charts name.
	Source func(file string, line int) string
}

// An Input names the files of one kind.
type Input struct{ Kind, Files string }

// A Binary is a row of figures for one of a product's.
type Binary struct{ Name, Instructions, Share, Change, Built string }

// A Trait is one line of how a binary was built.
type Trait struct{ Name, Value string }

// A Callout is a likely reason for a regression, or a finding of an audit.
type Callout struct{ Label, Summary, NextStep string }

// A Metric is a row of figures.
type Metric struct {
	Name, Meaning, Status, Label   string
	Baseline, Now, Change, Allowed string
	Spent                          float64 // of its allowance: 0 at the baseline and 1 at the bound
	Blame                          []BlameRow
	Unfolded                       bool // Blame shows from the start
}

// A BlameRow words a function that is to blame.
type BlameRow struct{ Function, Source, Detail string }

var (
	//go:embed *.html
	templates embed.FS
	//go:embed page.css
	style string
	//go:embed page.js
	script string
)

var layout = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"style":  func() template.CSS { return template.CSS(style) },
		"script": func() template.JS { return template.JS(script) },
		"hash":   func() string { sum := sha256.Sum256([]byte(script)); return base64.StdEncoding.EncodeToString(sum[:]) },

		"printable": text.Printable, "percent": text.Percent, "grouped": grouped, "base": base,
		"deref": func(n *float64) float64 { return *n },
		"gauge": newGauge, "scatter": newScatter, "histogram": newHistogram, "heatMap": newHeatMap,
	}).ParseFS(templates, "*.html"))
})

// The page keeps within 5 MB. Programs have charts until it holds chartBytes, and a
// section while that fits in sectionBytes. The table of programs lists at most tableRows.
const (
	chartBytes   = 1 << 20
	sectionBytes = 3 << 20
	tableRows    = 1000
)

// Write writes the page.
func (p Page) Write(w io.Writer) error {
	view := struct {
		Page
		Sections []template.HTML
		Unlisted int
		Lead     *Program // the failure that a page of several starts with
	}{Page: p, Unlisted: max(0, len(p.Programs)-tableRows)}
	view.Programs = p.Programs[:len(p.Programs)-view.Unlisted]
	if i := slices.IndexFunc(p.Programs, func(program Program) bool { return len(program.Causes) > 0 }); i >= 0 && len(p.Programs) > 1 {
		view.Lead = &p.Programs[i]
	}
	size := 0
	for _, program := range view.Programs {
		section, err := program.section(size < chartBytes)
		if err == nil && size+len(section) > sectionBytes {
			section, err = program.section(false)
		}
		if err != nil {
			return err
		}
		size += len(section)
		if size > sectionBytes {
			break
		}
		view.Sections = append(view.Sections, section)
	}
	return layout().ExecuteTemplate(w, "page", view)
}

func (p Program) section(withCharts bool) (template.HTML, error) {
	if !withCharts && p.Charts != nil {
		p.Charts, p.Notes = nil, append(slices.Clip(p.Notes), "left out the charts to keep this page small")
	}
	var b strings.Builder
	err := layout().ExecuteTemplate(&b, "program", p)
	return template.HTML(b.String()), err
}

// grouped writes a count with its thousands marked.
func grouped(n uint64) string {
	digits := strconv.FormatUint(n, 10)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// base returns a source line without its folders.
func base(source string) string { return source[strings.LastIndexByte(source, '/')+1:] }

// A px is a length in a drawing. A tenth of a unit is finer than a screen shows.
type px float64

func (p px) String() string { return strings.TrimSuffix(fmt.Sprintf("%.1f", float64(p)), ".0") }
