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
	d.fault = faultOf(results)
	// The lead is the worst result. An error would hide a failure, so the worst of those leads too.
	leads := results[:min(1, len(results))]
	if i := slices.IndexFunc(results, func(r *api.Result) bool { return r.Verdict == api.Regression }); i > 0 {
		leads = []*api.Result{results[0], results[i]}
	}
	if len(results) == 1 {
		if !d.addAll(slices.Concat(d.lead(results[0]), d.details(results[0])), 1) {
			return d.String()
		}
	} else if !d.several(results, leads) {
		return d.String()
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
	repo  Repository
	most  int
	fault *api.Result // see faultOf
}

func (d *document) add(part string) bool {
	if d.Len()+len(part) > d.most {
		return false
	}
	d.WriteString(part)
	return true
}

// addAll adds parts while they fit, and then says that so many goldens are not whole.
func (d *document) addAll(parts []string, left int) bool {
	for _, part := range parts {
		if !d.add(part) {
			fmt.Fprintf(d, "_This report is at its size limit. The log has the rest, on %s._\n\n", text.Plural(left, "golden"))
			return false
		}
	}
	return true
}

// several adds the leads, the table of all results, and then folded, each result that has more to say.
func (d *document) several(results, leads []*api.Result) bool {
	leads = slices.DeleteFunc(slices.Clone(leads), uneventful)
	for _, r := range leads {
		if !d.addAll(d.lead(r), len(results)) {
			return false
		}
	}
	d.programs(results)
	results = slices.DeleteFunc(slices.Clone(results), uneventful)
	for i, r := range results {
		parts := d.details(r)
		if !slices.Contains(leads, r) {
			parts = append(d.lead(r), parts...)
		}
		summary := "<code>" + inert(name(subject(r))) + "</code>: " + headline(r)
		if !d.addAll([]string{folded(summary, parts...)}, len(results)-i) {
			return false
		}
	}
	return true
}

// folded returns blocks that show only once their summary is clicked. It is empty if they are.
func folded(summary string, blocks ...string) string {
	body := strings.Join(blocks, "")
	if body == "" {
		return ""
	}
	return "<details><summary>" + summary + "</summary>\n\n" + body + "</details>\n\n"
}

// programs adds the table of programs, which leaves half of the room for the details.
func (d *document) programs(results []*api.Result) {
	heading := "| | Golden | Result | Worst |"
	if isAudit(results[0]) {
		heading = "| | Binary | Result | Build |"
	}
	if !d.add(tally(results) + ".\n\n" + heading + "\n|---|---|---|---|\n") {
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

// lead returns what a reviewer reads first: a result's verdict, its price, its likeliest cause and
// the next step. Each block makes sense without those after it.
func (d *document) lead(r *api.Result) []string {
	parts := []string{fmt.Sprintf("### %s: %s\n\n", d.golden(r), headline(r))}
	if r.Err != nil {
		return []string{parts[0] + fenced(message(r.Err.Error()))}
	}
	if r.Price != "" {
		parts = append(parts, prose(r.Price)+"\n\n")
	}
	first, _ := splitCallouts(r)
	parts = slices.Concat(parts, []string{traitsTable(r)}, quotes(first))
	if advice, command := nextStep(r, d.fault); advice != "" && !hidesUpdate(r) {
		parts = append(parts, prose(advice)+"\n\n"+fenced(message(command)))
	}
	return parts
}

func quotes(callouts []callout) (blocks []string) {
	for _, c := range callouts {
		blocks = append(blocks, fmt.Sprintf("> **%s:** %s\n>\n> **Next step:** %s\n\n", c.label, prose(c.Summary), prose(c.NextStep)))
	}
	return blocks
}

// details returns the blocks that follow the lead. What moved is open, and the rest is folded.
func (d *document) details(r *api.Result) (parts []string) {
	if r.Err != nil {
		return nil
	}
	for _, sentence := range unknowns(r) {
		parts = append(parts, prose(sentence)+"\n\n")
	}
	var changed, held, watched []api.Metric
	for _, m := range r.Metrics {
		switch {
		case moved(m):
			changed = append(changed, m)
		case m.Allowed != nil:
			held = append(held, m)
		case m.Status != api.Unavailable:
			watched = append(watched, m)
		}
	}
	_, further := splitCallouts(r)
	parts = append(parts, folded(text.Plural(len(further), "further cause"), quotes(further)...), binariesInMarkdown(r), gatedTable(changed))
	warnings, notes := Notes(r)
	for _, warning := range warnings {
		parts = append(parts, "**Warning:** "+prose(warning)+"\n\n")
	}
	var blame []string
	for _, m := range worthExplaining(failures(r)) {
		blame = append(blame, d.failure(r, m))
	}
	parts = append(parts, folded("What got worse, and where", blame...), folded(text.Plural(len(held), "metric")+" that held", gatedTable(held)), watchedTable(r, watched))
	if advice, command := nextStep(r, d.fault); hidesUpdate(r) {
		parts = append(parts, folded("If this is intended", prose(advice)+"\n\n"+fenced(message(command))))
	}
	for _, note := range notes {
		parts = append(parts, "**Note:** "+prose(note)+"\n\n")
	}
	return parts
}

func binariesInMarkdown(r *api.Result) string {
	if len(r.Binaries) < 2 {
		return ""
	}
	table := []string{"| Binary | Instructions | Share | Change | |\n|---|--:|--:|--:|---|\n"}
	for _, b := range binaryRows(r) {
		table = append(table, row(code(b.name), b.instructions, prose(b.share), prose(b.change), b.built))
	}
	return folded(fmt.Sprint(len(r.Binaries), " binaries"), append(table, "\n")...)
}

// metricCell names a metric, and the binary that it is of.
func metricCell(m api.Metric) string {
	if m.Binary == "" {
		return code(m.Name)
	}
	return code(m.Name) + " of " + code(m.Binary)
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
		b.WriteString(row(metricCell(m), metric.Format(m.Baseline), now(m), delta(m), allowance(m), statusCells[m.Status]))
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
			b.WriteString(row(metricCell(m), now(m), prose(m.Meaning)))
		}
		b.WriteString("\n")
	default:
		b.WriteString("| Metric | Baseline | Now | Change |\n|---|--:|--:|--:|\n")
		for _, m := range metrics {
			b.WriteString(row(metricCell(m), metric.Format(m.Baseline), now(m), delta(m)))
		}
		return folded(text.Plural(len(metrics), "watched metric"), b.String(), "\n")
	}
	return b.String()
}

func (d *document) failure(r *api.Result, m api.Metric) string {
	var b strings.Builder
	fmt.Fprintf(&b, "**%s** (%s)%s (%s).\n\n", prose(label(m)), prose(m.Meaning), strings.TrimPrefix(change(m), label(m)), d.goldenLine(r, m.Line))
	names := blamed(m)
	for i, c := range m.Blame {
		fmt.Fprintf(&b, "%d. %s", i+1, code(names[i]))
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
