package report

import (
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/pgogate/pgogate/internal/api"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/text"
)

// MarkdownBytes is the most that Markdown writes. It fits a comment or a check run on GitHub.
const MarkdownBytes = 65_000

// Markdown writes results as GitHub-flavoured Markdown, for a reader who does not know pgogate.
func Markdown(w io.Writer, results []*api.Result) error {
	fmt.Fprint(w, MarkdownWithin(results, MarkdownBytes))
	return nil
}

// MarkdownWithin is Markdown of at most so many bytes. The worst results come first,
// and a last line counts what had no room. It is empty if not even the verdict fits.
func MarkdownWithin(results []*api.Result, most int) string {
	const closing = 200 // for the lines that count what is left out
	d := &document{repo: FindRepository(), most: most - closing}
	if !d.add(fmt.Sprintf("## %s %s\n\n", verdictIcons[Verdict(results)], title(results))) {
		return ""
	}
	results = ranked(results)
	if len(results) > 1 {
		d.programs(results)
		results = slices.DeleteFunc(results, uneventful)
	}
	for i, r := range results {
		for _, part := range d.parts(r) {
			if !d.add(part) {
				fmt.Fprintf(d, "_This report is at its size limit. The log has the rest, on %s._\n\n", text.Plural(len(results)-i, "golden"))
				return d.String()
			}
		}
	}
	if Verdict(results) == api.Regression && !slices.ContainsFunc(results, isAudit) {
		d.add(footnote)
	}
	return d.String()
}

const footnote = "<sub>pgogate measures how well a build's profile describes a real run, and holds the figures against the baselines " +
	"in a checked-in golden file. A build that fails here still works, but may be slower.</sub>\n\n"

var (
	verdictIcons = map[api.Verdict]string{api.Pass: "✅", api.Regression: "❌", api.Error: "⚠️", api.Measured: "📏"}
	statusCells  = map[api.Status]string{
		api.Held: "✅ ok", api.Improved: "🎉 improved", api.Excused: "⚠️ excused", api.Updated: "📝 updated",
		api.Regressed: "❌ **regressed**", api.OverLimit: "❌ **over its limit**",
	}
)

// A document is Markdown that grows by whole parts while they fit.
type document struct {
	strings.Builder
	repo Repository
	most int
}

func (d *document) add(part string) bool {
	if d.Len()+len(part) > d.most {
		return false
	}
	d.WriteString(part)
	return true
}

// programs adds the table of programs, which leaves half of the room for the details.
func (d *document) programs(results []*api.Result) {
	if !d.add(tally(results) + ".\n\n| | Golden | Result | Worst |\n|---|---|---|---|\n") {
		return
	}
	for i, r := range results {
		line := row(verdictIcons[r.Verdict], d.golden(r), headline(r), prose(worst(r)))
		if d.Len()+len(line) > d.most/2 {
			d.WriteString(row("", fmt.Sprintf("and %d more", len(results)-i), "", ""))
			break
		}
		d.WriteString(line)
	}
	d.WriteString("\n")
}

// parts returns a result's blocks, each of which makes sense without those after it.
func (d *document) parts(r *api.Result) []string {
	parts := []string{fmt.Sprintf("### %s: %s\n\n", d.golden(r), headline(r))}
	if r.Err != nil {
		return []string{parts[0] + fenced(message(r.Err.Error()))}
	}
	if r.Price != "" {
		parts = append(parts, prose(r.Price)+"\n\n")
	}
	parts = append(parts, traitsTable(r))
	for _, c := range callouts(r) {
		parts = append(parts, fmt.Sprintf("> **%s:** %s\n>\n> **Next step:** %s\n\n", c.label, prose(c.Summary), prose(c.NextStep)))
	}
	for _, sentence := range unknowns(r) {
		parts = append(parts, prose(sentence)+"\n\n")
	}
	gated := slices.DeleteFunc(slices.Clone(r.Metrics), func(m api.Metric) bool { return m.Allowed == nil })
	others := slices.DeleteFunc(slices.Clone(r.Metrics), func(m api.Metric) bool { return m.Allowed != nil || m.Status == api.Unavailable })
	parts = append(parts, gatedTable(gated))
	for _, m := range failures(r) {
		parts = append(parts, d.failure(r, m))
	}
	if advice, command := nextStep(r); advice != "" {
		parts = append(parts, prose(advice)+"\n\n"+fenced(message(command)))
	}
	warnings, notes := Notes(r)
	for _, warning := range warnings {
		parts = append(parts, "**Warning:** "+prose(warning)+"\n\n")
	}
	parts = append(parts, watchedTable(r, others))
	for _, note := range notes {
		parts = append(parts, "**Note:** "+prose(note)+"\n\n")
	}
	return parts
}

func traitsTable(r *api.Result) string {
	var b strings.Builder
	for _, t := range traits(r) {
		b.WriteString(row(t.name, prose(t.value)))
	}
	if b.Len() == 0 {
		return ""
	}
	return "| Build | |\n|---|---|\n" + b.String() + "\n"
}

func gatedTable(metrics []api.Metric) string {
	if len(metrics) == 0 {
		return ""
	}
	var b strings.Builder
	b.WriteString("| Metric | Baseline | Now | Change | Allowed | |\n|---|--:|--:|--:|--:|---|\n")
	for _, m := range metrics {
		b.WriteString(row(code(m.Name), metric.Format(m.Baseline), now(m), delta(m), allowance(m), statusCells[m.Status]))
	}
	return b.String() + "\n"
}

// watchedTable lists the metrics that cannot fail. Under a verdict it starts folded.
func watchedTable(r *api.Result, metrics []api.Metric) string {
	var b strings.Builder
	switch {
	case len(metrics) == 0:
	case r.Verdict == api.Measured:
		b.WriteString("| Metric | Value | Meaning |\n|---|--:|---|\n")
		for _, m := range metrics {
			b.WriteString(row(code(m.Name), now(m), prose(m.Meaning)))
		}
		b.WriteString("\n")
	default:
		fmt.Fprintf(&b, "<details><summary>%s</summary>\n\n| Metric | Baseline | Now | Change |\n|---|--:|--:|--:|\n", text.Plural(len(metrics), "watched metric"))
		for _, m := range metrics {
			b.WriteString(row(code(m.Name), metric.Format(m.Baseline), now(m), delta(m)))
		}
		b.WriteString("\n</details>\n\n")
	}
	return b.String()
}

func (d *document) failure(r *api.Result, m api.Metric) string {
	var b strings.Builder
	fmt.Fprintf(&b, "**%s** (%s)%s (%s).\n\n", m.Name, prose(m.Meaning), strings.TrimPrefix(change(m), m.Name), d.goldenLine(r, m.Line))
	for i, c := range m.Blame {
		fmt.Fprintf(&b, "%d. %s", i+1, code(c.Function))
		if file, ok := d.repo.source(c.File); ok {
			fmt.Fprintf(&b, " at %s", linked(code(location(file, c.Line)), file, c.Line))
		} else if c.File != "" {
			fmt.Fprintf(&b, " at %s", code(location(path.Base(c.File), c.Line)))
		}
		fmt.Fprintf(&b, ": %s\n", prose(c.Detail))
	}
	if len(m.Blame) > 0 {
		b.WriteString("\n")
	}
	return b.String()
}

// golden names a result's golden by its path in the repository, if it has one.
func (d *document) golden(r *api.Result) string {
	if file, ok := d.repo.golden(r); ok {
		return linked(code(file), file, 1)
	}
	return code(subject(r))
}

func (d *document) goldenLine(r *api.Result, line int) string {
	label := fmt.Sprint("line ", line)
	if file, ok := d.repo.golden(r); ok {
		return linked(label, file, line)
	}
	return label
}

func linked(label, file string, line int) string {
	if address := link(file, line); address != "" && len(address) < messageBytes {
		return "[" + label + "](" + address + ")"
	}
	return label
}
