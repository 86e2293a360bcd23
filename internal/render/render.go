// Package render writes the gate's results in each output format. A result's text
// comes from users' files, so every format escapes it in its own way.
package render

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/pgogate/pgogate/gate"
	"github.com/pgogate/pgogate/internal/input"
)

// A Format writes results. It does not check each write: give it a writer that
// keeps its first error, such as a bufio.Writer.
type Format func(w io.Writer, results []*gate.Result) error

var formats = []struct {
	name   string
	format Format
}{
	{"text", Text},
	{"json", JSON},
}

// Names lists the formats, for help and completion.
func Names() (names []string) {
	for _, f := range formats {
		names = append(names, f.name)
	}
	return names
}

// Lookup finds a format by name.
func Lookup(name string) (Format, error) {
	i := slices.Index(Names(), name)
	if i < 0 {
		return nil, fmt.Errorf("the format is %s, want one of %s", input.Quote(name), strings.Join(Names(), ", "))
	}
	return formats[i].format, nil
}

// Verdict returns the worst of the results' verdicts.
func Verdict(results []*gate.Result) gate.Verdict {
	for _, v := range []gate.Verdict{gate.Error, gate.Regression, gate.Pass} {
		if slices.ContainsFunc(results, func(r *gate.Result) bool { return r.Verdict == v }) {
			return v
		}
	}
	return gate.Measured
}
