package report_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pgogate/pgogate/internal/diff"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/report"
	"github.com/pgogate/pgogate/internal/snapshot"
)

func writeDiff(t *testing.T, format string, r *diff.Result) string {
	f, err := report.LookupDiff(format)
	require.NoError(t, err)
	var b bytes.Buffer
	require.NoError(t, f(&b, r))
	return b.String()
}

// comparison returns a result that holds s wherever users' text can stand.
func comparison(s string) *diff.Result {
	total := diff.Total{Metric: metric.Instructions, Old: 1000, New: 3500}
	funcs := []diff.FuncChange{{Symbol: s, Old: 1000, New: 3500, Moved: 500, From: []string{s}, File: "x" + s, Line: 7}}
	return &diff.Result{
		Old: s, New: s, Totals: []diff.Total{total},
		Breakdowns: []diff.Breakdown{{Total: total, Funcs: funcs, Rises: funcs, Receivers: funcs}},
		Facts:      []diff.Fact{{Fact: snapshot.FlagsFact, Old: s, New: s, Summary: "Flags: " + s}},
		Timing:     &diff.Timing{Old: []float64{0.5, 0.25}, New: []float64{2, 1}},
		Notes:      []string{s}, Warnings: []string{s},
	}
}

func TestUsersTextStaysTextInADiff(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, s := range hostileText {
		for _, format := range report.DiffNames() {
			t.Run(fmt.Sprintf("%s/%q", format, s), func(t *testing.T) {
				got, want := writeDiff(t, format, comparison(s)), writeDiff(t, format, comparison("plain"))
				assert.True(t, utf8.ValidString(got))
				assert.Equal(t, -1, strings.IndexFunc(got, func(r rune) bool { return r != '\n' && (unicode.IsControl(r) || unicode.Is(unicode.Cf, r)) }))
				assert.Equal(t, strings.Count(want, "\n"), strings.Count(got, "\n"))
				assert.NotRegexp(t, command, got)
				switch {
				case format == "json":
					assert.True(t, json.Valid([]byte(got)))
				case format == "html":
					assert.Equal(t, skeleton(want), skeleton(got))
				case format == "markdown" && canRenderMarkdown():
					assert.Equal(t, skeleton(markdownToHTML(t, want)), skeleton(markdownToHTML(t, got)), got)
				}
			})
		}
	}
}

func TestADiffOfLongNamesKeepsTheLimits(t *testing.T) {
	r := comparison(strings.Repeat(`<"`, 20_000))
	b := &r.Breakdowns[0]
	b.Funcs[0].From = slices.Repeat(b.Funcs[0].From, 1000)
	listed := slices.Repeat(b.Funcs, diff.MostListed)
	b.Funcs, b.Rises, b.Falls, b.Receivers = slices.Repeat(b.Funcs, 100_000), listed, listed, listed
	r.Breakdowns = append(r.Breakdowns, *b)
	assert.Less(t, len(writeDiff(t, "html", r)), 5_000_000)
	assert.Less(t, len(writeDiff(t, "markdown", r)), report.MarkdownBytes)
}

func TestTimeIsWordedByItsInterval(t *testing.T) {
	for want, timing := range map[string]diff.Timing{
		"The difference in time is within the noise.\nOver 2 pairs of runs the median change is −3%, with a 95% confidence interval of −8% to ±0%.\n" +
			"The median run took 12.3 ms in the old build, and 1 s in the new.\n": {Change: -0.03, Low: -0.08, OldMedian: 0.01234, NewMedian: 0.9999},
		"The new build takes 12% less time.\n":  {Change: -0.12, Low: -0.2, High: -0.01},
		"The new build takes 150% more time.\n": {Change: 1.5, Low: 1.2, High: 2},
	} {
		r := comparison("plain")
		timing.Old, timing.New, timing.Confidence = r.Timing.Old, r.Timing.New, 0.95
		r.Timing = &timing
		assert.Contains(t, writeDiff(t, "text", r), "\n"+want)
	}
}
