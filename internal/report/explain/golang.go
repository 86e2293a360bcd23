package explain

import (
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/pgogate/pgogate/internal/binary/gobin"
	"github.com/pgogate/pgogate/internal/counts"
	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/load"
	"github.com/pgogate/pgogate/internal/measure/golang"
	"github.com/pgogate/pgogate/internal/report"
	"github.com/pgogate/pgogate/internal/symbol"
	"github.com/pgogate/pgogate/internal/text"
)

// A GoFunc is a function of a Go profile, with its calls.
type GoFunc struct {
	name  string
	calls []golang.Fate
}

// OfGo explains a function of a Go profile by the binary.
func OfGo(loaded *load.Loaded, name string) (*GoFunc, error) {
	name, err := findInGoProfile(loaded.Inputs.Profdata[0], loaded.Profdata.Places, name)
	if err != nil {
		return nil, err
	}
	return &GoFunc{name, golang.Fates(loaded.Profdata, loaded.Go, name)}, nil
}

// findInGoProfile takes a whole name, or its end from a slash or a dot on. Type arguments may be left out.
func findInGoProfile(file string, places map[string]counts.Place, name string) (string, error) {
	if _, ok := places[name]; ok {
		return name, nil
	}
	start, cut := strings.CutSuffix(name, "…")
	found := slices.DeleteFunc(slices.Sorted(maps.Keys(places)), func(whole string) bool {
		endsIn := func(s string) bool {
			return s == name || strings.HasSuffix(s, "/"+name) || strings.HasSuffix(s, "."+name)
		}
		return !endsIn(whole) && !endsIn(symbol.WithoutTypeArguments(whole)) && (!cut || !strings.HasPrefix(whole, start))
	})
	switch len(found) {
	case 0:
		return "", fileio.Errorf(file, "found no function named %s", fileio.Quote(name)).
			Hint("give the name that it had when the profile was recorded; `pgogate summary` lists the hottest")
	case 1:
		return found[0], nil
	}
	return "", fileio.Errorf(file, "found %d functions named %s", len(found), fileio.Quote(name)).Hint("give the full name of one: %s", text.List(found))
}

var kindNames = map[gobin.Kind]string{gobin.Inlined: "inlined", gobin.Direct: "direct call", gobin.Indirect: "indirect call"}

func fate(call golang.Fate) string {
	if call.Kind == 0 {
		return "NO MATCH"
	}
	return kindNames[call.Kind]
}

// Text lists the hot calls from the function and to it, or with all set every call.
func (f *GoFunc) Text(w io.Writer, all bool) {
	fmt.Fprintln(w, text.Printable(f.name))
	for _, outgoing := range []bool{true, false} {
		rows := [][]string{{"share", map[bool]string{true: "calls", false: "called by"}[outgoing], "at", "in the binary"}}
		for _, call := range f.calls {
			other := call.Caller
			if outgoing {
				other = call.Callee
			}
			if (call.Caller == f.name) == outgoing && (all || call.Hot) {
				at := fmt.Sprintf("%s:%d", path.Base(call.Place.File), call.Place.Line)
				rows = append(rows, []string{text.Percent(call.Share), text.Printable(symbol.Display(other)), text.Printable(at),
					text.Printable(strings.TrimSuffix(fate(call)+": "+call.Miss, ": "))})
			}
		}
		if len(rows) > 1 {
			fmt.Fprintln(w)
			report.Table(w, "  ", rows)
		}
	}
	if !slices.ContainsFunc(f.calls, func(call golang.Fate) bool { return all || call.Hot }) {
		fmt.Fprintln(w, "\n  The profile has no hot call from it or to it.")
	}
}

// Dot draws the same calls for Graphviz.
func (f *GoFunc) Dot(w io.Writer, all bool) {
	fmt.Fprintln(w, "digraph calls {\n  node [shape=box];")
	for _, call := range f.calls {
		colour := "black"
		if call.Kind == 0 {
			colour = "red"
		}
		if all || call.Hot {
			fmt.Fprintf(w, "  %s -> %s [label=%s, color=%s];\n", quote(text.Printable(call.Caller)), quote(text.Printable(call.Callee)), quote(text.Percent(call.Share)+", "+fate(call)), colour)
		}
	}
	fmt.Fprintln(w, "}")
}
