package report

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/pgogate/pgogate/internal/api"
	"github.com/pgogate/pgogate/internal/diff"
	"github.com/pgogate/pgogate/internal/metric"
)

// Go's benchmark text, as go.dev/design/14313-benchmark-format defines it:
//
//	Unit instructions/op assume=exact better=lower
//	BenchmarkCost/golden=server.golden 1 48211903 instructions/op
//
// An operation is one run. There are no configuration lines, since benchstat
// would keep results apart by them, and what they could say changes between commits.

// Bench writes a line with the costs of each result that has any. Other metrics are left out:
// they describe a profile, and a history service would take their movement for performance.
func Bench(w io.Writer, results []*api.Result) error {
	b := benchWriter{w: w, declared: map[string]bool{}}
	repo := FindRepository()
	for _, r := range results {
		if len(r.Costs) > 0 {
			b.costs(repo.benchKey(r), r.Costs)
		}
	}
	return nil
}

// benchKey names a result so that the name lasts from one commit and one machine to the next:
// by its golden's path in the repository, or else by its binary's file name.
func (repo Repository) benchKey(r *api.Result) string {
	if r.Golden == "" {
		return "binary=" + benchValue(filepath.Base(r.Inputs.Binary))
	}
	path, inside := repo.golden(r)
	if !inside {
		path = filepath.ToSlash(filepath.Clean(r.Golden))
	}
	return "golden=" + benchValue(path)
}

// benchValue spells a path as one part of a benchmark's name, and no two paths alike. A slash would
// start another part, and becomes a colon. Any other byte that a reader might act on is escaped as in a URL.
func benchValue(path string) string {
	return unsafeInBench.ReplaceAllStringFunc(path, func(match string) string {
		switch {
		case match == "/":
			return ":"
		case match[0] == '-':
			return "%2D" + match[1:]
		}
		var escaped strings.Builder
		for _, b := range []byte(match) {
			fmt.Fprintf(&escaped, "%%%02X", b)
		}
		return escaped.String()
	})
}

// unsafeInBench also matches an ending such as that of "pack-32", which would be taken for the number of cores.
var unsafeInBench = regexp.MustCompile(`[^\w.-]|-\d*$`)

// diffBench names the builds old and new, for `benchstat -col /build`.
func diffBench(w io.Writer, r *diff.Result) error {
	if r.Totals == nil {
		return errors.New("benchmark text holds the cost of a run, and nothing was run; add -- and the programs' arguments")
	}
	var was, is []api.Cost
	for _, total := range r.Totals {
		was = append(was, api.Cost{Name: total.Metric, Value: total.Old})
		is = append(is, api.Cost{Name: total.Metric, Value: total.New})
	}
	b := benchWriter{w: w, declared: map[string]bool{}}
	b.costs("build=old", was)
	b.costs("build=new", is)
	if r.Timing != nil {
		const nanoseconds = 1e9
		for pair := range r.Timing.Old {
			fmt.Fprintf(w, "BenchmarkTime/build=old 1 %.0f ns/op\n", r.Timing.Old[pair]*nanoseconds)
			fmt.Fprintf(w, "BenchmarkTime/build=new 1 %.0f ns/op\n", r.Timing.New[pair]*nanoseconds)
		}
	}
	return nil
}

// A benchWriter declares each unit before its first use.
type benchWriter struct {
	w        io.Writer
	declared map[string]bool
}

func (b benchWriter) costs(key string, costs []api.Cost) {
	fields := []string{"BenchmarkCost/" + key, "1"}
	for _, cost := range costs {
		unit := strings.ReplaceAll(strings.TrimPrefix(cost.Name, string(metric.Cost)+"."), "_", "-") + "/op"
		if !b.declared[unit] {
			b.declared[unit] = true
			// Without assume=exact, benchstat would want several runs before it shows a change.
			fmt.Fprintf(b.w, "Unit %s assume=exact better=lower\n", unit)
		}
		fields = append(fields, strconv.FormatFloat(cost.Value, 'f', -1, 64), unit)
	}
	fmt.Fprintln(b.w, strings.Join(fields, " "))
}
