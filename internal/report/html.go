package report

import (
	"io"
	"slices"
	"strings"

	"github.com/pgogate/pgogate/internal/api"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/report/chart"
	"github.com/pgogate/pgogate/internal/report/page"
	"github.com/pgogate/pgogate/internal/text"
)

// Charts holds what the page plots for each result. One that it lacks gets only its tables.
type Charts map[*api.Result]*chart.Data

// HTML writes results as one page that loads nothing else. The worst come first.
func (charts Charts) HTML(w io.Writer, results []*api.Result) error {
	p := page.Page{Audit: slices.ContainsFunc(results, isAudit), Verdict: string(Verdict(results)), Label: verdictLabels[Verdict(results)], Title: title(results)}
	if len(results) > 1 {
		p.Tally = tally(results)
	}
	repo, fault := FindRepository(), faultOf(results)
	for _, r := range ranked(results) {
		p.Programs = append(p.Programs, repo.program(r, fault, charts[r]))
	}
	return p.Write(w)
}

func (repo Repository) program(r, fault *api.Result, charts *chart.Data) page.Program {
	p := page.Program{
		Name: name(subject(r)), Verdict: string(r.Verdict), Label: verdictLabels[r.Verdict], Headline: headline(r), Worst: worst(r),
		Price:  message(r.Price),
		Judged: r.Verdict != api.Measured, Charts: charts, Source: repo.pageSource,
	}
	if r.Err != nil {
		p.Error = message(r.Err.Error())
		return p
	}
	for _, in := range []page.Input{
		{Kind: "command", Files: name(commandOf(r))},
		{Kind: "binary", Files: name(r.Inputs.Binary)},
		{Kind: "trace", Files: name(text.List(r.Inputs.Traces))},
		{Kind: "profile", Files: name(text.List(r.Inputs.Profiles))},
		{Kind: "profdata", Files: name(text.List(r.Inputs.Profdata))},
	} {
		if in.Files != "" {
			p.Inputs = append(p.Inputs, in)
		}
	}
	for _, t := range traits(r) {
		p.Traits = append(p.Traits, page.Trait{Name: t.name, Value: message(t.value)})
	}
	if len(r.Binaries) > 1 {
		for _, b := range binaryRows(r) {
			p.Binaries = append(p.Binaries, page.Binary{Name: name(b.name), Instructions: b.instructions, Share: b.share, Change: b.change, Built: b.built})
		}
	}
	first, further := splitCallouts(r)
	p.Causes, p.FurtherCauses = pageCallouts(first), pageCallouts(further)
	p.FoldsAdvice = hidesUpdate(r)
	advice, command := nextStep(r, fault)
	p.Advice, p.Command = message(advice), message(command)
	warnings, notes := Notes(r)
	for _, s := range warnings {
		p.Warnings = append(p.Warnings, message(s))
	}
	for _, s := range append(notes, unknowns(r)...) {
		p.Notes = append(p.Notes, message(s))
	}
	failed := failures(r)
	for _, m := range r.Metrics {
		if m.Status == api.Unavailable {
			continue
		}
		row := repo.pageMetric(m)
		row.Unfolded = len(m.Blame) == 1 || m.Status.Failed() && label(m) == label(failed[0])
		switch {
		case moved(m):
			p.Moved = append(p.Moved, row)
		case m.Allowed != nil:
			p.Held = append(p.Held, row)
		default:
			p.Others = append(p.Others, row)
		}
	}
	return p
}

func commandOf(r *api.Result) string {
	if r.Inputs.Command == nil {
		return ""
	}
	return text.Shell(r.Inputs.Command.Args...)
}

func pageCallouts(callouts []callout) (list []page.Callout) {
	for _, c := range callouts {
		list = append(list, page.Callout{Label: c.label, Summary: message(c.Summary), NextStep: message(c.NextStep)})
	}
	return list
}

func (repo Repository) pageMetric(m api.Metric) page.Metric {
	row := page.Metric{
		Name: label(m), Meaning: m.Meaning, Status: string(m.Status), Label: strings.ReplaceAll(string(m.Status), "-", " "),
		Baseline: metric.Format(m.Baseline), Now: now(m), Change: delta(m), Allowed: allowance(m),
	}
	if m.Allowed != nil {
		row.Spent = spent(m)
	}
	names := blamed(m)
	for i, c := range m.Blame {
		row.Blame = append(row.Blame, page.BlameRow{Function: name(names[i]), Source: repo.pageSource(c.File, c.Line), Detail: name(c.Detail)})
	}
	return row
}

// pageSource words a source line, by its path in the repository if it has one.
func (repo Repository) pageSource(file string, line int) string {
	if inside, ok := repo.source(file); ok {
		file = inside
	}
	return name(location(file, line))
}
