package report

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/pgogate/pgogate/internal/api"
	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/text"
)

// GitHub shows ten annotations of each level for a step, and cuts a message at 4,096 characters.
const (
	annotationsPerLevel = 10
	annotationBytes     = 4000
)

// An annotation is a message on a line of the repository. Its text is printable, but
// for the line breaks in body.
type annotation struct {
	file        string // empty for none
	line        int    // 0 for the whole file
	title, body string
}

// Annotations writes GitHub's workflow commands: an error on the golden's line of each
// failed metric, a warning on each source line that is to blame, and a notice for what a run
// that passed cost. The worst come first, and a notice counts any beyond the limits.
func Annotations(w io.Writer, results []*api.Result) error {
	return annotations(w, results, func(r *api.Result) bool { return r.Accept != "" || r.Price != "" })
}

// QuietAnnotations is Annotations for a job that has a summary too. A pass gets a notice only if
// an update would accept something, so that most pull requests show no annotation at all.
func QuietAnnotations(w io.Writer, results []*api.Result) error {
	return annotations(w, results, func(r *api.Result) bool { return r.Accept != "" })
}

func annotations(w io.Writer, results []*api.Result, deservesNotice func(*api.Result) bool) error {
	repo := FindRepository()
	fault := faultOf(results)
	var errs, warnings, notices [][]annotation // by result
	for _, r := range ranked(results) {
		a := repo.annotator(r, fault)
		errs = append(errs, a.errors())
		warnings = append(warnings, append(a.blamed(), a.warnings()...))
		if r.Verdict == api.Pass && deservesNotice(r) {
			notices = append(notices, []annotation{a.onGolden(0, headline(r), a.advice)})
		}
	}
	left := annotate(w, "error", errs, annotationsPerLevel) +
		annotate(w, "warning", warnings, annotationsPerLevel) +
		annotate(w, "notice", notices, annotationsPerLevel-1)
	if left > 0 {
		annotation{title: "more findings", body: fmt.Sprintf("GitHub's limits leave out %s. The log has them all.", text.Plural(left, "annotation"))}.write(w, "notice")
	}
	return nil
}

// annotate writes at most so many annotations, and returns how many it left out. It
// takes them from each result in turn, so that one result cannot hide the others.
func annotate(w io.Writer, level string, byResult [][]annotation, most int) (left int) {
	for turn := 0; len(byResult) > 0; turn++ {
		byResult = slices.DeleteFunc(byResult, func(list []annotation) bool { return len(list) <= turn })
		for _, list := range byResult {
			if most == 0 {
				left++
				continue
			}
			list[turn].write(w, level)
			most--
		}
	}
	return left
}

var (
	messageEscaper  = strings.NewReplacer("%", "%25", "\n", "%0A")
	propertyEscaper = strings.NewReplacer("%", "%25", ":", "%3A", ",", "%2C")
)

func (a annotation) write(w io.Writer, level string) {
	var place string
	if a.file != "" {
		place = "file=" + propertyEscaper.Replace(message(a.file)) + ","
		if a.line > 0 {
			place += fmt.Sprintf("line=%d,", a.line)
		}
	}
	fmt.Fprintf(w, "::%s %stitle=%s::%s\n", level, place, propertyEscaper.Replace(clip("pgogate: "+a.title, nameBytes)),
		messageEscaper.Replace(clip(strings.TrimSpace(a.body), annotationBytes)))
}

// An annotator makes one result's annotations.
type annotator struct {
	*api.Result
	repo   Repository
	advice string
	// file is the golden's path in the repository. If it has none, suffix names it in titles.
	file, suffix string
}

func (repo Repository) annotator(r, fault *api.Result) annotator {
	a := annotator{Result: r, repo: repo, advice: adviceAmong(r, fault)}
	if file, ok := repo.golden(r); ok {
		a.file = file
	} else {
		a.suffix = " (" + name(subject(r)) + ")"
	}
	return a
}

func (r annotator) onGolden(line int, title, body string) annotation {
	return annotation{r.file, line, title + r.suffix, body}
}

func (r annotator) errors() (list []annotation) {
	if r.Err != nil {
		line := 0
		var e *fileio.Error
		if errors.As(r.Err, &e) && e.Path == r.Golden {
			line = e.Line
		}
		return []annotation{r.onGolden(line, headline(r.Result), message(r.Err.Error()))}
	}
	for _, m := range failures(r.Result) {
		list = append(list, r.onGolden(m.Line, label(m)+" got worse", Failure(r.Result, m)+"\n"+r.advice))
	}
	return append(list, r.findings(true)...)
}

// findings annotates an audit's serious findings, or its minor ones.
func (r annotator) findings(serious bool) (list []annotation) {
	if r.Audit == nil {
		return nil
	}
	for _, f := range r.Audit.Findings {
		if f.Serious == serious {
			list = append(list, r.onGolden(0, f.ID, findingCallout(f).String()))
		}
	}
	return list
}

// blamed annotates each source line that is to blame once, with every metric that
// blames it. The first culprits of all metrics come before the second.
func (r annotator) blamed() (list []annotation) {
	type charge struct {
		api.Culprit
		metric string
		rank   int
	}
	var charges []charge
	for _, m := range failures(r.Result) {
		names := blamed(m)
		for rank, c := range m.Blame {
			c.Function = names[rank]
			charges = append(charges, charge{c, label(m), rank})
		}
	}
	slices.SortStableFunc(charges, func(a, b charge) int { return cmp.Compare(a.rank, b.rank) })
	for _, c := range charges {
		file, ok := r.repo.source(c.File)
		if !ok {
			continue
		}
		i := slices.IndexFunc(list, func(a annotation) bool { return a.file == file && a.line == c.Line })
		if i < 0 {
			i = len(list)
			list = append(list, annotation{
				file, c.Line, name(c.Function) + " is to blame",
				fmt.Sprintf("Profile-guided optimisation got worse here than %s allows.\n", name(r.Golden)),
			})
		}
		list[i].body += fmt.Sprintf("%s: %s\n", c.metric, message(c.Detail))
	}
	for i := range list {
		list[i].body += "\n" + r.advice
	}
	return list
}

func (r annotator) warnings() (list []annotation) {
	list = r.findings(false)
	warnings, _ := Notes(r.Result)
	for _, warning := range warnings {
		list = append(list, r.onGolden(0, "warning", message(warning)))
	}
	return list
}
