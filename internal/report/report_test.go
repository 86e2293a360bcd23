package report_test

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/pgogate/pgogate/internal/api"
	"github.com/pgogate/pgogate/internal/fixturetest"
	"github.com/pgogate/pgogate/internal/report"
	"github.com/pgogate/pgogate/internal/report/chart"
)

// charts holds those of all results that the tests make.
var charts = report.Charts{}

func write(t require.TestingT, format string, results ...*api.Result) string {
	f, err := report.Lookup(format)
	require.NoError(t, err)
	if format == "html" {
		f = charts.HTML
	}
	var b bytes.Buffer
	require.NoError(t, f(&b, results))
	return b.String()
}

// regression returns a result that holds s wherever users' text can stand.
func regression(s string, failures int) *api.Result {
	r := &api.Result{
		Golden: s, Inputs: api.Inputs{Binary: s, Traces: []string{s}}, Verdict: api.Regression,
		Causes: []api.Cause{{ID: "stale-profile", Summary: s, NextStep: s}}, Warnings: []string{s}, Accept: s,
		Metrics: []api.Metric{{Name: "flow.call_gap", Status: api.Unavailable, Reason: s}},
	}
	allowed := 2.0
	for i := range failures {
		r.Metrics = append(r.Metrics, api.Metric{
			Name: fmt.Sprint("accuracy.m", i), Status: api.Regressed, HigherIsWorse: true, Meaning: "a meaning", Line: i + 1,
			Baseline: 1, Allowed: &allowed, Slack: "1", Value: float64(3 + i),
			Blame: []api.Culprit{{Function: s, Symbol: s, File: s, Line: 7, Detail: s}},
		})
	}
	return r
}

// everywhere is regression with charts, beside an error.
func everywhere(s string) []*api.Result {
	r, place := regression(s, 1), chart.Place{Function: s, File: s, Line: 7}
	charts[r] = &chart.Data{
		Predictions: &chart.Predictions{
			Points: []chart.Point{{Share: 1, Blame: 1, Jumps: 1, Function: s}},
			Funcs:  []chart.FuncErrors{{Place: place}}, Jumps: []chart.Jump{{Place: place}},
		},
		Gaps: []chart.Gap{{Place: place}},
		Heat: &chart.Heat{Step: 64, Cells: []chart.Cell{{Share: 1, Function: s}}},
	}
	return []*api.Result{r, {Golden: s, Verdict: api.Error, Err: errors.New(s)}}
}

// markdownToHTML renders as GitHub does before it filters tags, with GitHub's own program.
func markdownToHTML(t require.TestingT, markdown string) string {
	render := exec.Command("cmark-gfm", "--unsafe", "-e", "table", "-e", "strikethrough", "-e", "autolink", "-e", "tasklist")
	render.Stdin = strings.NewReader(markdown)
	page, err := render.Output()
	require.NoError(t, err)
	return string(page)
}

func canRenderMarkdown() bool {
	_, err := exec.LookPath("cmark-gfm")
	return err == nil
}

var (
	tag        = regexp.MustCompile(`</?[[:alpha:]!][^\s>]*|\s[\w-]+="`)
	quotedText = regexp.MustCompile(`="[^"]*"|>[^<]*`)
	annotation = regexp.MustCompile(`^::(error|warning|notice) (file=[^,:]+,(line=\d+,)?)?title=[^,:]+::`)
	command    = regexp.MustCompile(`(?m)^\s*::|##\[`)
)

// skeleton returns markup's tags and attributes without their text.
func skeleton(markup string) []string {
	return tag.FindAllString(quotedText.ReplaceAllStringFunc(markup, func(s string) string {
		if s[0] == '=' {
			return `=""`
		}
		return ">"
	}), -1)
}

// assertHarmless checks that s changes the structure of no format.
func assertHarmless(t require.TestingT, s string) {
	hostile, plain := everywhere(s), everywhere("plain")
	for _, format := range []string{"text", "json", "markdown", "junit", "github", "html"} {
		got, want := write(t, format, hostile...), write(t, format, plain...)
		assert.True(t, utf8.ValidString(got), format)
		assert.Equal(t, -1, strings.IndexFunc(got, func(r rune) bool { return r != '\n' && (unicode.IsControl(r) || unicode.Is(unicode.Cf, r)) }), format)
		assert.Equal(t, strings.Count(want, "\n"), strings.Count(got, "\n"), format)
		switch format {
		case "github":
			for line := range strings.Lines(got) {
				assert.Regexp(t, annotation, line)
				assert.NotContains(t, line, "##[")
			}
			assert.Equal(t, strings.Count(want, "%0A"), strings.Count(got, "%0A"), "line breaks in messages")
			continue
		case "json":
			var report struct{ Results []struct{ Golden string } }
			require.NoError(t, json.Unmarshal([]byte(got), &report))
			assert.Equal(t, string([]rune(s)), report.Results[0].Golden)
		case "junit":
			require.NoError(t, xml.Unmarshal([]byte(got), new(struct{})))
			assert.Equal(t, skeleton(want), skeleton(got))
		case "html":
			assert.Equal(t, skeleton(want), skeleton(got))
		case "markdown":
			if canRenderMarkdown() {
				assert.Equal(t, skeleton(markdownToHTML(t, want)), skeleton(markdownToHTML(t, got)), got)
			}
		}
		assert.NotRegexp(t, command, got, format)
	}
}

var hostileText = []string{
	"<script>alert(1)</script>", `"><img src=x onerror="y">`, "]]><!--", "a|b", `a\|b`, "`a", "```", "::error::x", "\n::error::x", "##[error]x",
	"%0A", "a,b:c", "=1+1", "\x1b[31m", "\u009b2J", "\u202e", "\xff", "\x00", "\r", "*a* _b_ ~~c~~ __d__", "[a](b)", "![a](b)", "&lt;",
	"https://example.com", "www.example.com", "a_www.example.com", "a@example.com", "# a", "- a", `\`, "{{.}}",
}

func TestUsersTextStaysText(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, s := range hostileText {
		t.Run(fmt.Sprintf("%q", s), func(t *testing.T) { assertHarmless(t, s) })
	}
	fixturetest.Property(t, func(t *rapid.T) {
		assertHarmless(t, strings.Join(rapid.SliceOfN(rapid.SampledFrom(hostileText), 2, 5).Draw(t, "pieces"), ""))
	})
}

func TestMarkdownShowsNamesUnchanged(t *testing.T) {
	if !canRenderMarkdown() {
		t.Skip("needs cmark-gfm")
	}
	for _, name := range []string{"operator|", "std::map<a, b*>::operator[]", "a`b", "__duk__x_", `a\|b`} {
		page := markdownToHTML(t, write(t, "markdown", regression(name, 1)))
		escaped := strings.NewReplacer("<", "&lt;", ">", "&gt;").Replace(name)
		assert.Contains(t, page, "<li><code>"+escaped+"</code>")
		assert.Contains(t, page, "<strong>Warning:</strong> "+escaped+"</p>")
	}
}

type junit struct {
	Failures int `xml:"failures,attr"`
	Errors   int `xml:"errors,attr"`
	Cases    []struct {
		Name string `xml:"name,attr"`
	} `xml:"testsuite>testcase"`
}

func TestTenThousandFindingsKeepTheLimits(t *testing.T) {
	for name, shape := range map[string]struct{ goldens, failures, length int }{
		"many goldens": {10_000, 1, 10},
		"long text":    {20, 500, 40_000},
	} {
		t.Run(name, func(t *testing.T) {
			results := []*api.Result{{Golden: "fine.golden", Verdict: api.Pass}}
			padding := strings.Repeat(`"`, shape.length/2)
			for i := range shape.goldens {
				results = append(results, regression(fmt.Sprint(padding, i, padding), shape.failures))
			}
			results = append(results, &api.Result{Golden: "broken.golden", Verdict: api.Error, Err: errors.New("the last error")})

			markdown := write(t, "markdown", results...)
			assert.LessOrEqual(t, len(markdown), 65_535)
			assert.Contains(t, markdown, "the last error")
			assert.Regexp(t, `size limit. The log has the rest, on \d+ goldens`, markdown)

			annotations := write(t, "github", results...)
			assert.Regexp(t, "^::error .*the last error\n", annotations)
			assert.Equal(t, 10, strings.Count(annotations, "::error "))
			assert.Equal(t, 10, strings.Count(annotations, "::warning "))
			assert.Contains(t, annotations, fmt.Sprintf("leave out %d annotations", 10_001+shape.goldens-20))
			for line := range strings.Lines(annotations) {
				assert.LessOrEqual(t, len(strings.ReplaceAll(annotation.ReplaceAllString(line, ""), "%0A", "\n")), 4096)
			}

			var report junit
			document := write(t, "junit", results...)
			assert.Less(t, len(document), 30_000_000)
			require.NoError(t, xml.Unmarshal([]byte(document), &report))
			assert.Equal(t, []int{10_000, 1}, []int{report.Failures, report.Errors})
			names := map[string]bool{}
			for _, c := range report.Cases {
				names[c.Name] = true
			}
			assert.Len(t, names, len(report.Cases), "GitLab drops cases of one name")

			page := write(t, "html", results...)
			assert.Less(t, len(page), 5_000_000)
			assert.Regexp(t, `And 9002 more|only the first \d+ have details`, page)
			assert.Contains(t, page, "the last error")
		})
	}
}

func TestMarkdownKeepsAnyLimit(t *testing.T) {
	results := append(everywhere("a"), regression("b", 5))
	for most := 0; most < 5000; most += 37 {
		assert.LessOrEqual(t, len(report.MarkdownWithin(results, most)), most)
	}
	assert.Contains(t, report.MarkdownWithin(results, 300), "could not be judged")
}

func TestEveryGoldenIsAnnotatedBeforeAnyTwice(t *testing.T) {
	lines := strings.Split(write(t, "github", regression("a", 20), regression("b", 1)), "\n")
	assert.Contains(t, lines[0], "accuracy.m19 got worse (a)")
	assert.Contains(t, lines[1], "accuracy.m0 got worse (b)")
	assert.Contains(t, lines[2], "accuracy.m18 got worse (a)")
}

func TestColorAddsOnlyColor(t *testing.T) {
	results := append(everywhere("a"), &api.Result{Golden: "b", Verdict: api.Pass})
	var colored strings.Builder
	require.NoError(t, report.TextStyle{Color: true}.Write(&colored, results))
	assert.Contains(t, colored.String(), "\x1b[1;31mREGRESSED\x1b[0m")
	assert.Equal(t, write(t, "text", results...), regexp.MustCompile("\x1b\\[[0-9;]+m").ReplaceAllString(colored.String(), ""))
}

func BenchmarkFormats(b *testing.B) {
	results := make([]*api.Result, 1000)
	for i := range results {
		results[i] = regression(fmt.Sprint("program", i), 10)
	}
	for _, name := range report.Names() {
		format, _ := report.Lookup(name)
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				require.NoError(b, format(io.Discard, results))
			}
		})
	}
}
