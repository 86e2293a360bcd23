package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/pgogate/pgogate/internal/api"
	"github.com/pgogate/pgogate/internal/text"
)

// The words of an audit, which all formats share. They are not escaped.

func isAudit(r *api.Result) bool { return r.Audit != nil }

func auditTitle(verdict api.Verdict) string {
	switch verdict {
	case api.Regression:
		return "The audit of profile-guided optimisation found a fault"
	case api.Error:
		return "The audit of profile-guided optimisation could not judge a binary"
	}
	return "The audit of profile-guided optimisation found no fault"
}

func auditHeadline(r *api.Result) string {
	a := r.Audit
	minor := len(slices.DeleteFunc(slices.Clone(a.Findings), func(f api.Finding) bool { return f.Serious }))
	switch serious := len(a.Findings) - minor; {
	case r.Err != nil && a.Build == nil:
		return "could not be judged"
	case serious > 0:
		return text.Plural(len(a.Findings), "finding")
	case r.Err != nil:
		return "not known whether it had a profile"
	case minor > 0:
		return text.Plural(minor, "minor finding")
	}
	return "no finding"
}

// auditRow words a binary for the table of several: how it was built, and the IDs of its findings.
func auditRow(a *api.AuditReport) string {
	if a.Build == nil {
		return ""
	}
	var words []string
	if a.Build.Compiler != "" {
		words = append(words, a.Build.Compiler)
	}
	if a.Build.PGO != nil && *a.Build.PGO {
		words = append(words, "PGO yes")
	}
	if a.Build.Bolt {
		words = append(words, "BOLT")
	}
	for _, f := range a.Findings {
		if !slices.Contains(words, f.ID) {
			words = append(words, f.ID)
		}
	}
	return message(strings.Join(words, ", "))
}

// A trait is one line of how a binary was built.
type trait struct{ name, value string }

func traits(r *api.Result) []trait {
	if r.Audit == nil || r.Audit.Build == nil {
		return nil
	}
	b := r.Audit.Build
	yesOrNo := map[bool]string{true: "yes", false: "no"}
	pgo := "not known"
	if b.PGO != nil {
		pgo = yesOrNo[*b.PGO] + ": " + b.PGOEvidence
	}
	instrumented := "no"
	if len(b.Instrumented) > 0 {
		instrumented = "yes, by " + text.List(b.Instrumented)
	}
	list := []trait{
		{"compiler", strings.TrimSpace(cmp.Or(b.Compiler, "not known") + " " + b.OptLevel)},
		{"PGO", pgo},
		{"BOLT", yesOrNo[b.Bolt]},
		{"instrumented", instrumented},
		{"stripped", yesOrNo[b.Stripped]},
	}
	if b.MatchedShare != nil {
		list = append(list, trait{"matched", text.Percent(*b.MatchedShare) + " of the profile's hot calls"})
	}
	if t := r.Audit.Training; t != nil {
		missed := fmt.Sprintf("of the run's %s, %s had no profile and %s were taken for cold", t.Basis, text.Percent(t.UnprofiledShare), text.Percent(t.ColdShare))
		list = append(list, trait{"training", missed})
	}
	return list
}

// A callout is a cause or a finding, with the words that lead it in.
type callout struct {
	label string
	api.Cause
}

func callouts(r *api.Result) (list []callout) {
	for _, c := range r.Causes {
		list = append(list, callout{"Likely cause", c})
	}
	if r.Audit == nil {
		return list
	}
	for _, f := range r.Audit.Findings {
		list = append(list, findingCallout(f))
	}
	return list
}

func findingCallout(f api.Finding) callout {
	if f.Serious {
		return callout{"Finding", f.Cause}
	}
	return callout{"Minor finding", f.Cause}
}

// String returns the callout as two printable lines.
func (c callout) String() string {
	return fmt.Sprintf("%s: %s\nNext step: %s\n", c.label, message(c.Summary), message(c.NextStep))
}

// unknowns words what an audit could not tell.
func unknowns(r *api.Result) (sentences []string) {
	if r.Audit == nil || r.Err != nil { // which says the same
		return nil
	}
	for _, unknown := range r.Audit.Unknown {
		sentences = append(sentences, "Could not tell "+unknown+".")
	}
	return sentences
}

// Audit writes the body of an audit as plain text.
func Audit(w io.Writer, r *api.Result) {
	var rows [][]string
	for _, t := range traits(r) {
		rows = append(rows, []string{t.name, message(t.value)})
	}
	if rows != nil {
		fmt.Fprintln(w)
		Table(w, "  ", rows)
	}
	for _, c := range callouts(r) {
		fmt.Fprintf(w, "\n%s", c)
	}
	for i, sentence := range unknowns(r) {
		if i == 0 {
			fmt.Fprintln(w)
		}
		fmt.Fprintln(w, message(sentence))
	}
}
