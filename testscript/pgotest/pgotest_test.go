// Package pgotest_test uses gate/pgotest as a user does. That is a module of its own, whose tests
// may need nothing but the standard library.
package pgotest_test

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	rootModule = "github.com/pgogate/pgogate"
	module     = rootModule + "/gate/pgotest"
)

// A team has the program tally, and beside it a module with the test that the manual shows.
type team struct {
	*testing.T
	dir string
	env []string // for each go command
}

// checkout returns this checkout. Only subprocesses read its source, so it also looks at each
// file, or else go test would reuse a result after a change.
func checkout(t *testing.T) team {
	if _, err := exec.LookPath("go"); err != nil {
		t.Skip("needs the go command")
	}
	root, err := filepath.Abs("../..")
	require.NoError(t, err)
	for _, folder := range []string{"go.mod", "cmd", "gate", "golden", "internal"} {
		require.NoError(t, filepath.Walk(filepath.Join(root, folder), func(_ string, _ fs.FileInfo, err error) error { return err }))
	}
	return team{T: t, dir: root}
}

// newTeam returns a team that has pgotest from this checkout.
func newTeam(t *testing.T) team {
	if testing.Short() {
		t.Skip("compiles Go's runtime with a profile")
	}
	m, ours := team{T: t, dir: t.TempDir()}, checkout(t)
	require.NoError(t, os.CopyFS(m.dir, os.DirFS("../testdata/tally")))
	example := regexp.MustCompile("(?s)```go\n(package main\n.*?)```").FindStringSubmatch(ours.read("docs/go-pgo.md"))
	require.NotNil(t, example)
	// -trimpath lets the build share its cache with the scenarios'.
	m.write("pgo/pgo_test.go", strings.NewReplacer("package main", "package pgo", `"."`, `"..", "-trimpath"`).Replace(example[1]))
	m.write("pgo/flag_test.go", "package pgo\n\nimport \"flag\"\n\nvar _ = flag.Bool(\"update\", false, \"\")\n")
	m.write("pgo/go.mod", fmt.Sprintf("module example.com/pgo\ngo 1.23\nrequire %[1]s v0.0.0\nreplace %[1]s => %[2]q\n", module, filepath.Join(ours.dir, "gate", "pgotest")))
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
	require.NoError(m, os.WriteFile(path, []byte(content), 0o600)) // a file that is there keeps its mode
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
	return m.goCommand("pgo", append([]string{"test", "-vet=off"}, args...), pass, env...)
}

// goCommand runs go in one of the team's folders.
func (m team) goCommand(folder string, args []string, pass bool, env ...string) string {
	m.Helper()
	return m.program(folder, "go", args, pass, env...)
}

func (m team) program(folder, name string, args []string, pass bool, env ...string) string {
	m.Helper()
	cmd := exec.Command(name, args...)
	cmd.Dir = filepath.Join(m.dir, folder)
	cmd.Env = slices.Concat(cmd.Environ(), []string{"PGOGATE=", "PGOGATE_UPDATE=", "GITHUB_ACTIONS=", "GOWORK=off", "CGO_ENABLED=0"}, m.env, env)
	output, err := cmd.CombinedOutput()
	require.Equal(m, pass, err == nil, "%s", output)
	return string(output)
}

// withCommand has the team name a pgogate of its own, which spares linking one for each run.
func (m team) withCommand() team {
	command := filepath.Join(m.dir, "pgogate.exe")
	checkout(m.T).goCommand(".", []string{"build", "-o", command, "./cmd/pgogate"}, true)
	m.env = append(m.env, "PGOGATE="+command)
	return m
}

// moveHotCalls makes the profile stale.
func (m team) moveHotCalls() {
	m.write("index/index.go", strings.Replace(m.read("index/index.go"), "var best", "\n\n\nvar best", 1))
}

// go test ./... does not enter another module.
func TestItsOwnTests(t *testing.T) {
	assert.Regexp(t, `^ok\s+`+module, checkout(t).goCommand("gate/pgotest", []string{"test", "."}, true))
}

func TestATeamsFirstGate(t *testing.T) {
	m := newTeam(t).withCommand()
	assert.Regexp(t, `pgo.golden: no such golden; to create it, run:\s+PGOGATE_UPDATE=1 go test ./... -run '\^TestPGO\$' -v`, m.test(false))
	assert.Regexp(t, `(?m)^created .*pgo.golden$`, m.goTest(nil, true, "PGOGATE_UPDATE=1"), "it shows without -v")
	golden := m.read("pgo.golden")
	assert.Regexp(t, `(?m)^profdata +default.pgo$`, golden)
	assert.NotRegexp(t, `(?m)^binary`, golden, "the temporary path is left out")
	assert.Contains(t, golden, "fact architecture x86")

	assert.Contains(t, m.test(true), "--- PASS: TestPGO/go.matched_share")
	require.Contains(t, m.test(true), "(cached)", "the cache must be in play for what follows to prove anything")

	// The test imports nothing of the program, which even lies outside its module.
	m.moveHotCalls()
	failure := m.test(false)
	assert.Contains(t, failure, "moved down by 3 lines")
	assert.Contains(t, failure, "--- FAIL: TestPGO/go.matched_share")
	assert.Contains(t, failure, `PGOGATE_UPDATE=findings go test ./... -run '^TestPGO$'`)
	assert.NotContains(t, failure, "pgogate check")
	m.goTest([]string{"-run", "TestPGO/no_metric"}, false)
	m.test(false, "PGOGATE_UPDATE=improved")
	assert.Contains(t, m.test(false, "PGOGATE_UPDATE=1"), "not updated, since this build has a new fault")
	assert.Equal(t, golden, m.read("pgo.golden"))
	assert.Regexp(t, `(?m)^updated .*pgo.golden\nwarning: `, m.goTest(nil, true, "PGOGATE_UPDATE=findings"))
	m.test(true)

	// A golden that is made from a stale profile says so, once.
	require.NoError(t, os.Remove(filepath.Join(m.dir, "pgo.golden")))
	assert.Contains(t, m.test(false, "PGOGATE_UPDATE=1"), "from a faulty build")
	m.test(true)

	m.write("pgo.golden", "pgogate golden v1\nno such line\n")
	assert.Contains(t, m.test(false), "pgo.golden:2: ")

	m.write("main.go", "package main\n\nfunc main() { missing() }\n")
	assert.Regexp(t, `cannot build .. for linux/amd64: .*\s+.*\s+.*undefined: missing`, m.test(false))
	m.write("default.pgo", "version https://git-lfs.github.com/spec/v1\noid sha256:01\nsize 38508\n")
	assert.Regexp(t, `Git LFS.*\n--- FAIL`, m.test(false), "nothing is built")
	require.NoError(t, os.Remove(filepath.Join(m.dir, "default.pgo")))
	assert.Contains(t, m.test(false), "default.pgo: no such file; record a CPU profile")
}

func TestATeamMendsItsProfile(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("needs git")
	}
	m := newTeam(t).withCommand()
	assert.Contains(t, m.test(false), "PGOGATE_UPDATE=aging")
	m.test(true, "PGOGATE_UPDATE=aging")
	golden := m.read("pgo.golden")
	assert.Regexp(t, `(?m)^go.matched_share +1 +watch +0.9$`, golden)
	assert.Contains(t, m.test(false, "PGOGATE_UPDATE=aging"), "delete it first")
	drafts, _ := filepath.Glob(filepath.Join(m.dir, "pgo.golden.*"))
	assert.Empty(t, drafts)

	for _, args := range []string{"init -q", "add go.mod main.go default.pgo index stem", "-c user.name=a -c user.email=a@example.com commit -qm first"} {
		m.program(".", "git", strings.Fields(args), true)
	}
	m.moveHotCalls()
	assert.Contains(t, m.test(false), "Run `PGOGATE_UPDATE=follow go test ./... -run '^TestPGO$' -v`")
	assert.Contains(t, m.test(true, "PGOGATE_UPDATE=follow"), "its calls are on other lines")
	m.test(true)

	refusal := m.test(false, "PGOGATE_UPDATE=findings", "GOFLAGS=-pgo=off")
	assert.Contains(t, refusal, "not applied")
	assert.NotContains(t, refusal, "PGOGATE_UPDATE")
	assert.Equal(t, golden, m.read("pgo.golden"))
}

func TestTheCacheSeesEveryInput(t *testing.T) {
	m := newTeam(t).withCommand()
	m.goTest([]string{".", "-update"}, true)
	m.test(true)
	for _, name := range []string{"default.pgo", "pgo.golden", "go.mod", "stem/stem.go", "pgogate.exe"} {
		require.Contains(t, m.test(true), "(cached)")
		m.write(name, m.read(name))
		assert.NotContains(t, m.test(true), "(cached)", name)
	}
}

func TestInGitHubActions(t *testing.T) {
	m := newTeam(t).withCommand()
	m.write("summary.md", "")
	m.env = append(m.env, "GITHUB_ACTIONS=true", "PGOGATE_PUBLISH=", "GITHUB_WORKSPACE="+m.dir, "GITHUB_STEP_SUMMARY="+filepath.Join(m.dir, "summary.md"))
	m.test(true, "PGOGATE_UPDATE=1")
	m.moveHotCalls()
	assert.NotContains(t, m.test(false, "PGOGATE_PUBLISH=0"), "::error")
	assert.Empty(t, m.read("summary.md"))

	const remedy = `PGOGATE_UPDATE=findings go test ./... -run '^TestPGO$'`
	log := m.test(false)
	assert.Regexp(t, `(?m)^::error file=pgo.golden,line=\d+,.*`+regexp.QuoteMeta(remedy), log)
	assert.Regexp(t, `(?m)^::warning file=index/index.go,`, log)
	summary := m.read("summary.md")
	assert.Equal(t, 1, strings.Count(summary, "Profile-guided optimisation got worse"))
	assert.Contains(t, summary, remedy)
	assert.NotContains(t, log+summary, "pgogate check")
}

// The team's settings are for its own program, and would each break a build of pgogate.
func TestItBuildsTheCheckout(t *testing.T) {
	m := newTeam(t)
	m.goCommand("pgo", []string{"mod", "vendor"}, true)
	m.goCommand(".", []string{"mod", "vendor"}, true)
	assert.Contains(t, m.test(true, "PGOGATE_UPDATE=1", "GOFLAGS=-mod=vendor -buildvcs=false"), "created ")

	m.write("go.work", "go 1.23\nuse .\nuse ./pgo\n")
	assert.Contains(t, m.test(true, "GOWORK="+filepath.Join(m.dir, "go.work")), "--- PASS: TestPGO/go.matched_share")
}
