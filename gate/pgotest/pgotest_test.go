package pgotest_test

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const module = "github.com/pgogate/pgogate"

// A team has the program tally, and beside it a module with the test that the manual shows.
type team struct {
	*testing.T
	dir string
}

func newTeam(t *testing.T) team {
	if _, err := exec.LookPath("go"); err != nil || testing.Short() {
		t.Skip("needs the go command, and compiles Go's runtime with a profile")
	}
	root, err := filepath.Abs("../..")
	require.NoError(t, err)
	m, ours := team{t, t.TempDir()}, team{t, root}
	require.NoError(t, os.CopyFS(m.dir, os.DirFS("../../testscript/testdata/tally")))
	example := regexp.MustCompile("(?s)```go\n(package main\n.*?)```").FindStringSubmatch(ours.read("docs/go-pgo.md"))
	require.NotNil(t, example)
	// -trimpath lets the build share its cache with the scenarios'.
	m.write("pgo/pgo_test.go", strings.NewReplacer("package main", "package pgo", `"."`, `"..", "-trimpath"`).Replace(example[1]))
	m.write("pgo/go.mod", strings.Replace(ours.read("go.mod"), module, "example.com/pgo", 1)+
		"require "+module+" v0.0.0\nreplace "+module+` => "`+filepath.ToSlash(root)+"\"\n")
	m.write("pgo/go.sum", ours.read("go.sum"))
	return m
}

func (m team) read(name string) string {
	content, err := os.ReadFile(filepath.Join(m.dir, name))
	require.NoError(m, err)
	return string(content)
}

func (m team) write(name, content string) {
	path := filepath.Join(m.dir, name)
	require.NoError(m, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(m, os.WriteFile(path, []byte(content), 0o600))
}

func (m team) test(pass bool, env ...string) string {
	m.Helper()
	return m.goTest([]string{"-v", "."}, pass, env...)
}

// goTest runs go test. It first dates new files back, since no result that rests on one is cached.
func (m team) goTest(args []string, pass bool, env ...string) string {
	m.Helper()
	old := time.Now().Add(-time.Hour)
	require.NoError(m, filepath.Walk(m.dir, func(path string, info fs.FileInfo, err error) error {
		if err != nil || time.Since(info.ModTime()) > 30*time.Minute {
			return err
		}
		return os.Chtimes(path, old, old)
	}))
	cmd := exec.Command("go", append([]string{"test", "-vet=off"}, args...)...)
	cmd.Dir = filepath.Join(m.dir, "pgo")
	cmd.Env = append(append(cmd.Environ(), "PGOGATE_UPDATE=", "GITHUB_ACTIONS=", "GOWORK=off", "CGO_ENABLED=0"), env...)
	output, err := cmd.CombinedOutput()
	require.Equal(m, pass, err == nil, "%s", output)
	return string(output)
}

func TestATeamsFirstGate(t *testing.T) {
	m := newTeam(t)
	assert.Regexp(t, `pgo.golden: no such golden; to create it, run:\s+PGOGATE_UPDATE=1 go test ./... -run '\^TestPGO\$' -v`, m.test(false))
	assert.Regexp(t, `(?m)^created .*pgo.golden$`, m.goTest(nil, true, "PGOGATE_UPDATE=1"), "it shows without -v")
	golden := m.read("pgo.golden")
	assert.Regexp(t, `(?m)^profdata +default.pgo$`, golden)
	assert.NotRegexp(t, `(?m)^binary`, golden, "the temporary path is left out")
	assert.Contains(t, golden, "fact architecture x86")

	assert.Contains(t, m.test(true), "--- PASS: TestPGO/go.matched_share")
	require.Contains(t, m.test(true), "(cached)", "the cache must be in play for what follows to prove anything")

	// The test imports nothing of the program, which even lies outside its module.
	m.write("index/index.go", strings.Replace(m.read("index/index.go"), "var best", "\n\n\nvar best", 1))
	assert.Contains(t, m.test(false), "moved down by 3 lines")
	assert.Equal(t, golden, m.read("pgo.golden"))
	assert.Regexp(t, `(?m)^updated .*pgo.golden\nwarning: `, m.goTest(nil, true, "PGOGATE_UPDATE=findings"))
	m.test(true)

	// A golden that is made from a stale profile says so, once.
	require.NoError(t, os.Remove(filepath.Join(m.dir, "pgo.golden")))
	assert.Contains(t, m.test(false, "PGOGATE_UPDATE=1"), "from a faulty build")
	m.test(true)

	m.write("main.go", "package main\n\nfunc main() { missing() }\n")
	assert.Regexp(t, `cannot build .. for linux/amd64: .*\s+.*\s+.*undefined: missing`, m.test(false))
	require.NoError(t, os.Remove(filepath.Join(m.dir, "default.pgo")))
	assert.Contains(t, m.test(false), "default.pgo: no such file; record a CPU profile")
}

// What a test imports ends up in its module's go.mod, with all that those modules require.
func TestItNeedsNoModuleWithManyRequirements(t *testing.T) {
	packages, err := exec.Command("go", "list", "-deps", ".").Output()
	require.NoError(t, err)
	require.Contains(t, string(packages), module+"/gate\n")
	assert.NotRegexp(t, `go-internal|x/tools|cobra|testify|rapid|/fixtures`, string(packages))
}
