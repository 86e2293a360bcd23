package render

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/pgogate/pgogate/gate"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/text"
)

var verdictLabels = map[gate.Verdict]string{gate.Pass: "PASS", gate.Regression: "FAIL", gate.Error: "ERROR"}

// Text writes results for a terminal or a log. Errors and warnings are not part of
// it: they belong on standard error.
func Text(w io.Writer, results []*gate.Result) error {
	for i, r := range results {
		if i > 0 {
			fmt.Fprintln(w)
		}
		if r.Verdict == gate.Measured {
			values(w, r)
			continue
		}
		fmt.Fprintf(w, "%s  %s: %s\n", verdictLabels[r.Verdict], text.Printable(r.Golden), headline(r))
		if r.Verdict == gate.Error {
			continue
		}
		comparison(w, r)
		for _, m := range r.Failures() {
			fmt.Fprintf(w, "\n%s", Failure(r, m))
		}
		if advice := Advice(r); advice != "" {
			fmt.Fprintf(w, "\n%s", advice)
		}
	}
	return nil
}

// Table writes rows as aligned columns. Cells must be printable.
func Table(w io.Writer, indent string, rows [][]string) {
	var b strings.Builder
	tw := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		fmt.Fprintln(tw, strings.Join(row, "\t"))
	}
	_ = tw.Flush() // into memory
	for line := range strings.Lines(b.String()) {
		fmt.Fprintln(w, indent+strings.TrimRight(line, " \n"))
	}
}

func values(w io.Writer, r *gate.Result) {
	var rows [][]string
	for _, m := range r.Metrics {
		if m.Status != gate.Unavailable {
			rows = append(rows, []string{m.Name, metric.Format(m.Value)})
		}
	}
	Table(w, "", rows)
}

func comparison(w io.Writer, r *gate.Result) {
	rows := [][]string{{"metric", "baseline", "now", "allowed", ""}}
	for _, m := range r.Metrics {
		now, status := metric.Format(m.Value), string(m.Status)
		if m.Status == gate.Unavailable {
			now = "n/a"
		} else if m.Status.Failed() {
			status = strings.ToUpper(status)
		}
		rows = append(rows, []string{m.Name, metric.Format(m.Baseline), now, allowance(m), status})
	}
	fmt.Fprintln(w)
	Table(w, "  ", rows)
}

// Failure explains one failed metric as plain text.
func Failure(r *gate.Result, m gate.Metric) string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s:%d: %s\n  (%s)\n", text.Printable(r.Golden), m.Line, change(m), m.Meaning)
	for i, c := range m.Blame {
		fmt.Fprintf(&b, "  %d. %s", i+1, text.Printable(c.Function))
		if c.File != "" {
			fmt.Fprintf(&b, "  %s:%d", text.Printable(c.File), c.Line)
		}
		fmt.Fprintf(&b, "\n     %s\n", text.Printable(c.Detail))
	}
	return b.String()
}

// Advice gives a result's likely causes, and the way to accept it, as plain text.
func Advice(r *gate.Result) string {
	var b strings.Builder
	for _, c := range r.Causes {
		fmt.Fprintf(&b, "Likely cause: %s\nNext step: %s\n\n", text.Printable(c.Summary), text.Printable(c.NextStep))
	}
	if advice, command := nextStep(r); command != "" {
		fmt.Fprintf(&b, "%s\n  %s\n", advice, text.Printable(command))
	} else if advice != "" {
		fmt.Fprintln(&b, text.Printable(advice))
	}
	return b.String()
}
