// Package report writes the gate's results in each output format. A result's text
// comes from users' files, so every format escapes it in its own way.
package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/pgogate/pgogate/internal/api"
	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/text"
)

// A Format writes results. It does not check each write: give it a writer that
// keeps its first error, such as a bufio.Writer.
type Format func(w io.Writer, results []*api.Result) error

var formats = formatTable[Format]{
	{"text", Text},
	{"json", JSON},
	{"markdown", Markdown},
	{"junit", JUnit},
	{"github", Annotations},
	{"html", Charts{}.HTML},
	{"golden", Golden},
	{"bench", Bench},
}

// Names lists the formats, for help and completion.
func Names() []string { return formats.names() }

// Lookup finds a format by name.
func Lookup(name string) (Format, error) { return formats.lookup(name) }

// A formatTable names the formats of one kind of report.
type formatTable[F Format | DiffFormat] []struct {
	name   string
	format F
}

func (t formatTable[F]) names() (names []string) {
	for _, f := range t {
		names = append(names, f.name)
	}
	return names
}

func (t formatTable[F]) lookup(name string) (F, error) {
	i := slices.Index(t.names(), name)
	if i < 0 {
		return nil, fmt.Errorf("the format is %s, want one of %s", fileio.Quote(name), strings.Join(t.names(), ", "))
	}
	return t[i].format, nil
}

var worstFirst = []api.Verdict{api.Error, api.Regression, api.Pass, api.Measured}

// Verdict returns the worst of the results' verdicts.
func Verdict(results []*api.Result) api.Verdict {
	for _, v := range worstFirst {
		if slices.ContainsFunc(results, func(r *api.Result) bool { return r.Verdict == v }) {
			return v
		}
	}
	return api.Measured
}

// ranked returns the results with the worst verdicts first, so that a format with a size limit
// drops what matters least. Of several failures, the one that knows most of the cause leads.
func ranked(results []*api.Result) []*api.Result {
	knows := func(r *api.Result) float64 {
		return 2*metric.FlagOf(len(r.Causes) > 0) + metric.FlagOf(r.PipelineFault)
	}
	return slices.SortedStableFunc(slices.Values(results), func(a, b *api.Result) int {
		return cmp.Or(cmp.Compare(slices.Index(worstFirst, a.Verdict), slices.Index(worstFirst, b.Verdict)), cmp.Compare(knows(b), knows(a)))
	})
}

// The most bytes that a report spends on a name or path, and on a message.
const (
	nameBytes    = 240
	messageBytes = 2000
)

func name(s string) string    { return printable(s, nameBytes) }
func message(s string) string { return printable(s, messageBytes) }

// printable clips twice: first to spare the work, and again because escapes add bytes.
func printable(s string, most int) string { return clip(text.Printable(clip(s, most)), most) }

// clip shortens s to at most so many bytes. It takes them from the middle, since a
// path ends in its file's name and an error in its remedy.
func clip(s string, most int) string {
	if len(s) <= most {
		return s
	}
	half := (most - len("…")) / 2
	return strings.ToValidUTF8(s[:half]+"…"+s[len(s)-half:], "")
}
