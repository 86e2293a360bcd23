// Package docs_test holds the manual to the product: it runs the examples, and
// compares the generated parts. Rewrite those with go test ./docs -update.
package docs_test

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pgogate/pgogate/gate/gatetest"
	"github.com/pgogate/pgogate/golden"
	"github.com/pgogate/pgogate/internal/cli"
	"github.com/pgogate/pgogate/internal/measure"
	"github.com/pgogate/pgogate/internal/metric"
)

var update = flag.Bool("update", false, "rewrite the generated parts")

func read(t *testing.T, path string) string {
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(content)
}

func requireCurrent(t *testing.T, path, want string) {
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(want), 0o644))
	}
	require.Equal(t, want, read(t, path), "if the change is intended, run go test ./docs -update")
}

func pages(t *testing.T) []string {
	paths, err := filepath.Glob("*.md")
	require.NoError(t, err)
	return append(paths, "../README.md", "../CONTRIBUTING.md")
}

// blocks returns the code blocks in a language, which is a pattern.
func blocks(page, language string) (found []string) {
	for _, m := range regexp.MustCompile("(?ms)^```("+language+")\n(.*?)^```$").FindAllStringSubmatch(page, -1) {
		found = append(found, m[2])
	}
	return found
}

func pgogate(args ...string) (output string, status int) {
	var out bytes.Buffer
	status = cli.Run(args, &out, &out)
	return out.String(), status
}

func TestMetricReference(t *testing.T) {
	table := "| metric | needs | worse | slack | aging | meaning |\n|---|---|---|---|---|---|\n"
	for _, def := range metric.Catalogue {
		aging := def.Aging.String()
		if def.Aging == metric.Unlimited {
			aging = "watch"
		} else if def.Aging.Value == 0 {
			aging = ""
		}
		name, meaning := "`"+def.Name+"`", def.Meaning
		if def.Signal {
			name = "**" + name + "**"
		}
		// One pair of cutoffs stands for all.
		if cutoff := regexp.MustCompile(`_\d{6}$`).FindString(def.Name); cutoff == "_800000" {
			meaning += "; likewise at seven more cutoffs, up to `_999999`"
		} else if cutoff != "" {
			continue
		}
		needs := strings.Join(measure.Needs(metric.FamilyOf(def.Name)), ", ")
		table += fmt.Sprintf("|%s|%s|%s|%s|%s|%s|\n", name, needs, def.Worse, def.DefaultSlack(), aging, meaning)
	}
	generated := regexp.MustCompile(`(?s)<!-- catalogue -->.*<!-- end -->`)
	page := read(t, "metrics.md")
	require.Regexp(t, generated, page)
	requireCurrent(t, "metrics.md", generated.ReplaceAllLiteralString(page, "<!-- catalogue -->\n"+table+"<!-- end -->"))
}

// A console block runs in the demo's folder, and must print what it shows. A line
// of "..." stands for any lines.
func TestConsoleExamples(t *testing.T) {
	for _, path := range pages(t) {
		for i, block := range blocks(read(t, path), "console") {
			t.Run(fmt.Sprint(filepath.Base(path), "/", i), func(t *testing.T) {
				t.Setenv("GITHUB_ACTIONS", "")
				t.Chdir(t.TempDir())
				demo, status := pgogate("demo", ".")
				require.Zero(t, status, demo)
				for _, example := range strings.Split("\n"+block, "\n$ pgogate ")[1:] {
					command, shown, _ := strings.Cut(example, "\n")
					if (strings.HasPrefix(command, "trace") || strings.Contains(command, " -- ")) && strings.Contains(demo, "needs x86-64 Linux") {
						t.Skip("needs the tracer")
					}
					pattern := regexp.MustCompile(`(?m)^ *\\\.\\\.\\\.$`).ReplaceAllLiteralString(regexp.QuoteMeta(strings.TrimRight(shown, "\n")), "(?s:.*)")
					output, _ := pgogate(strings.Fields(command)...)
					assert.Regexp(t, "(?m)^"+pattern+"$", output, command)
				}
			})
		}
	}
}

// commands lists pgogate's commands, with the help of each.
func commands(t *testing.T) map[string]string {
	usage, _ := pgogate("--help")
	all := map[string]string{}
	for _, m := range regexp.MustCompile(`(?m)^  ([a-z]+)  +[A-Z]`).FindAllStringSubmatch(usage, -1) {
		if m[1] != "help" && m[1] != "completion" {
			all[m[1]], _ = pgogate(m[1], "--help")
		}
	}
	require.Contains(t, all, "check")
	return all
}

// Examples that need the reader's own files cannot run, but their commands and flags must exist.
func TestEveryCommandLineParses(t *testing.T) {
	var texts []string
	for name, help := range commands(t) {
		assert.Contains(t, help, "Examples:\n  pgogate ", name)
		_, examples, _ := strings.Cut(help, "Examples:")
		examples, _, _ = strings.Cut(examples, "\nFlags:")
		texts = append(texts, examples)
	}
	for _, path := range pages(t) {
		texts = append(texts, blocks(read(t, path), "sh|yaml|groovy")...)
	}
	lines := regexp.MustCompile(`(?m)(?:^\s*|run: |- |')pgogate ([a-z]+)([^|#'\n]*)`).FindAllStringSubmatch(strings.Join(texts, "\n"), -1)
	assert.Greater(t, len(lines), 40)
	for _, m := range lines {
		output, status := pgogate(slices.Concat([]string{m[1], "--help"}, strings.Fields(m[2]))...)
		assert.Zero(t, status, "%s: %s", m[0], output)
		assert.Contains(t, output, "Usage:\n  pgogate "+m[1], m[0])
	}
}

// The recipes for Go and GCC run as they stand.
func TestRecipesOfOtherCompilers(t *testing.T) {
	if testing.Short() || runtime.GOOS != "linux" {
		t.Skip("needs Linux, and a few seconds")
	}
	bin := t.TempDir()
	out, err := exec.Command("go", "build", "-o", bin, "../cmd/pgogate").CombinedOutput()
	require.NoError(t, err, "%s", out)
	for _, recipe := range []struct{ page, compiler, source, golden string }{
		{"go-pgo.md", "go", "../testscript/testdata/tally", "tally.golden"},
		{"gcc.md", "gcc", "../fixtures/src", "pack.golden"},
	} {
		t.Run(recipe.page, func(t *testing.T) {
			if _, err := exec.LookPath(recipe.compiler); err != nil {
				t.Skip("needs ", recipe.compiler)
			}
			script := exec.Command("sh", "-ec", strings.Join(blocks(read(t, recipe.page), "sh"), ""))
			script.Dir = t.TempDir()
			script.Env = append(script.Environ(), "GITHUB_ACTIONS=", "GOWORK=off", "CGO_ENABLED=0", "PATH="+bin+":"+os.Getenv("PATH"))
			require.NoError(t, os.CopyFS(script.Dir, os.DirFS(recipe.source)))
			out, err := script.CombinedOutput()
			require.NoError(t, err, "%s", out)
			assert.Contains(t, string(out), ": no finding")
			assert.Contains(t, string(out), "PASS  "+recipe.golden)
		})
	}
}

func TestScenarioExample(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "example.txtar"), []byte(blocks(read(t, "library.md"), "txtar")[0]), 0o600))
	gatetest.Scripts(t, dir)
}

func TestGoldenExample(t *testing.T) {
	file, err := golden.Parse("golden.md", []byte(blocks(read(t, "golden.md"), "golden")[0]))
	require.NoError(t, err)
	for _, rule := range file.Rules {
		_, known := metric.Lookup(rule.Metric)
		assert.True(t, known, rule.Metric)
	}
}

func TestLinks(t *testing.T) {
	for _, path := range pages(t) {
		for _, m := range regexp.MustCompile(`\]\(([^):#]+)(#[^)]*)?\)`).FindAllStringSubmatch(read(t, path), -1) {
			target := filepath.Join(filepath.Dir(path), m[1])
			require.FileExists(t, target, path)
			if m[2] != "" {
				heading := "(?mi)^#+ " + strings.ReplaceAll(m[2][1:], "-", "[ -]") + "$"
				assert.Regexp(t, heading, read(t, target), "%s links to %s", path, m[0])
			}
		}
		if filepath.Dir(path) == "." {
			assert.Contains(t, read(t, "../README.md"), "(docs/"+path+")", "the README lists every page")
		}
	}
}
