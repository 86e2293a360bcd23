package report

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/pgogate/pgogate/internal/api"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/text"
)

// Text writes results for a log. Errors and warnings are not part of it: they belong
// on standard error.
func Text(w io.Writer, results []*api.Result) error { return TextStyle{}.Write(w, results) }

// A TextStyle adjusts [Text].
type TextStyle struct {
	Color bool // for a terminal
	All   bool // show every metric
}

// ansi holds the terminal's code for each word that stands out.
var ansi = map[string]string{
	"PASS": "1;32", "FAIL": "1;31", "ERROR": "1;31",
	"ok": "32", "improved": "1;32", "updated": "36", "excused": "33", "REGRESSED": "1;31", "OVER-LIMIT": "1;31",
	"watched": "2", "unavailable": "2",
}

func (p TextStyle) paint(word string) string {
	if code, ok := ansi[word]; ok && p.Color {
		return "\x1b[" + code + "m" + word + "\x1b[0m"
	}
	return word
}

// Write is the [Format] of this style.
func (p TextStyle) Write(w io.Writer, results []*api.Result) error {
	if len(results) > 1 {
		p.programs(w, results)
	}
	fault := faultOf(results)
	for _, r := range ranked(results) {
		if len(results) > 1 && (isAudit(r) && uneventful(r) || !isAudit(r) && r.Verdict == api.Error) {
			continue // its row has said all that there is
		}
		if len(results) > 1 {
			fmt.Fprintln(w)
		}
		if r.Verdict == api.Measured {
			values(w, r)
			continue
		}
		switch {
		case isAudit(r):
			p.verdict(w, r)
			Audit(w, r)
		case r.Verdict == api.Error:
			p.verdict(w, r)
		default:
			p.Lead(w, r)
			p.details(w, r, fault)
		}
	}
	return nil
}

func (p TextStyle) verdict(w io.Writer, r *api.Result) {
	fmt.Fprintf(w, "%s  %s: %s\n", p.paint(verdictLabels[r.Verdict]), message(subject(r)), headline(r))
}

// Lead writes the start of a check's report: the verdict, the price and the causes.
func (p TextStyle) Lead(w io.Writer, r *api.Result) {
	p.verdict(w, r)
	if r.Price != "" {
		fmt.Fprintf(w, "      %s\n", message(r.Price))
	}
	for _, c := range callouts(r) {
		fmt.Fprintf(w, "\n%s", c)
	}
}

// details writes the rest: the figures, and last the way to accept them.
func (p TextStyle) details(w io.Writer, r, fault *api.Result) {
	if len(r.Binaries) > 1 {
		fmt.Fprintln(w)
		binariesTable(w, r)
	}
	p.comparison(w, r)
	for _, m := range worthExplaining(r.Failures()) {
		fmt.Fprintf(w, "\n%s", Failure(r, m))
	}
	if advice := acceptance(r, fault); advice != "" {
		fmt.Fprintf(w, "\n%s", advice)
	}
}

func (p TextStyle) programs(w io.Writer, results []*api.Result) {
	fmt.Fprintf(w, "%s\n\n", tally(results))
	var rows [][]string
	for _, r := range ranked(results) {
		// Every label has a code of the same length, so the columns stay aligned.
		rows = append(rows, []string{p.paint(verdictLabels[r.Verdict]), name(subject(r)), headline(r), worst(r)})
	}
	Table(w, "  ", rows)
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

func values(w io.Writer, r *api.Result) {
	var rows [][]string
	for _, m := range r.Metrics {
		if m.Status != api.Unavailable {
			rows = append(rows, []string{label(m), metric.Format(m.Value)})
		}
	}
	Table(w, "", rows)
}

// comparison writes the table of metrics. Those that held give way to any that did not, and a
// binary's own to the whole run's.
func (p TextStyle) comparison(w io.Writer, r *api.Result) {
	rows := [][]string{{"metric", "baseline", "now", "allowed", ""}}
	anyMoved := slices.ContainsFunc(r.Metrics, moved)
	folded := 0
	for _, m := range r.Metrics {
		switch {
		case p.All || moved(m) || m.Moved:
		case m.Allowed == nil:
			continue
		case anyMoved || m.Binary != "":
			folded++
			continue
		}
		status := string(m.Status)
		if m.Status.Failed() {
			status = strings.ToUpper(status)
		}
		rows = append(rows, []string{label(m), metric.Format(m.Baseline), now(m), allowance(m), p.paint(status)})
	}
	fmt.Fprintln(w)
	Table(w, "  ", rows)
	if folded > 0 {
		fmt.Fprintf(w, "  and %d more that held, which --all shows\n", folded)
	}
}

// Failure explains one failed metric as plain text.
func Failure(r *api.Result, m api.Metric) string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s:%d: %s\n  (%s)\n", message(r.Golden), m.Line, change(m), m.Meaning)
	if m.Reason != "" {
		fmt.Fprintf(&b, "  (%s)\n", message(m.Reason))
	}
	names := blamed(m)
	for i, c := range m.Blame {
		fmt.Fprintf(&b, "  %d. %s", i+1, name(names[i]))
		if c.File != "" {
			fmt.Fprintf(&b, "  %s:%d", name(c.File), c.Line)
		}
		fmt.Fprintf(&b, "\n     %s\n", message(c.Detail))
	}
	return b.String()
}

// Advice gives a result's price, its likely causes, and the way to accept it, as plain text.
func Advice(r *api.Result) string { return adviceAmong(r, nil) }

// adviceAmong is Advice for one result of a report that has that fault.
func adviceAmong(r, fault *api.Result) string {
	var b strings.Builder
	if r.Price != "" {
		fmt.Fprintf(&b, "%s\n\n", message(r.Price))
	}
	for _, c := range callouts(r) {
		fmt.Fprintf(&b, "%s\n", c)
	}
	return b.String() + acceptance(r, fault)
}

func acceptance(r, fault *api.Result) string {
	advice, command := nextStep(r, fault)
	switch {
	case command != "":
		return fmt.Sprintf("%s\n  %s\n", advice, text.Printable(command))
	case advice != "":
		return text.Printable(advice) + "\n"
	}
	return ""
}
