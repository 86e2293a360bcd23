package actions_test

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pgogate/pgogate/fixtures"
	"github.com/pgogate/pgogate/gate"
	"github.com/pgogate/pgogate/internal/api"
	"github.com/pgogate/pgogate/internal/report/actions"
	"github.com/pgogate/pgogate/internal/tracer"
)

func read(t *testing.T, path string) string {
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(content)
}

// job makes the test a step of its own, and returns the file of its summary.
func job(t *testing.T) string {
	summary := filepath.Join(t.TempDir(), "summary")
	t.Setenv("GITHUB_ACTIONS", "true")
	t.Setenv("GITHUB_STEP_SUMMARY", summary)
	t.Setenv(actions.Switch, "")
	return summary
}

func TestSummaryNeverOutgrowsItsLimit(t *testing.T) {
	summary, theirs := job(t), strings.Repeat("x", 1<<20-50_000)
	require.NoError(t, os.WriteFile(summary, []byte(theirs), 0o666))
	results := []*api.Result{{Golden: "a.golden", Verdict: api.Error, Err: errors.New(strings.Repeat("long ", 1000))}}

	var err error
	for i := 0; err == nil && i < 1000; i++ {
		err = actions.Publish(io.Discard, results)
	}
	assert.ErrorContains(t, err, "summary is full")
	assert.LessOrEqual(t, len(read(t, summary)), 1<<20)
	assert.True(t, strings.HasPrefix(read(t, summary), theirs+"\n\n## "))
}

// runAction runs the composite action's script in dir, as a runner would.
func runAction(t *testing.T, dir, goldens, arguments string) (status int, outputs map[string]string, log string) {
	action, err := filepath.Abs("../../../.github/actions/check")
	require.NoError(t, err)
	temp := t.TempDir()
	script := exec.CommandContext(t.Context(), "bash", "-s")
	script.Dir, script.Stdin = dir, strings.NewReader(read(t, filepath.Join(action, "check.sh"))) // read here, for go test's cache
	script.Env = append(os.Environ(), "GOLDENS="+goldens, "ARGUMENTS="+arguments, "GOOS=plan9",
		"GITHUB_ACTION_PATH="+action, "GITHUB_WORKSPACE="+dir, "RUNNER_TEMP="+temp, "GITHUB_OUTPUT="+filepath.Join(temp, "output"))
	printed, _ := script.CombinedOutput()
	outputs = map[string]string{}
	for line := range strings.Lines(read(t, filepath.Join(temp, "output"))) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		outputs[name] = value
	}
	return script.ProcessState.ExitCode(), outputs, string(printed)
}

func TestActionScript(t *testing.T) {
	if _, err := exec.LookPath("bash"); err != nil || runtime.GOOS == "windows" {
		t.Skip("needs bash")
	}
	const folder = "my $(goldens) *"
	dir := t.TempDir()
	require.NoError(t, fixtures.Unpack(filepath.Join(dir, folder), "pack.golden", "pack", "pack.pin"))
	require.NoError(t, fixtures.Unpack(dir, "pack-stale", "pack-stale.pin"))

	for verdict, c := range map[string]struct {
		goldens, arguments string
		status             int
		log, summary       string
	}{
		"pass":       {folder + "\r\n\n", "", 0, "PASS", "optimisation held"},
		"regression": {folder, "--binary=pack-stale\n  --trace=pack-stale.pin\n", 1, "\n::error file=" + folder + "/pack.golden,line=8,", "find_match"},
		"error":      {folder + "\n--update", "", 2, "\n::error ", "--update: no such file"},
	} {
		t.Run(verdict, func(t *testing.T) {
			summary := job(t)
			status, outputs, log := runAction(t, dir, c.goldens, c.arguments)
			assert.Equal(t, c.status, status)
			assert.Equal(t, verdict, outputs["verdict"])
			assert.Contains(t, log, c.log)
			assert.Contains(t, read(t, summary), c.summary)
			assert.Contains(t, read(t, outputs["report"]), `<header class="`+verdict+`">`)
			for _, file := range []string{"report.md", "report.json", "junit.xml", "goldens/" + folder + "/pack.golden"} {
				assert.FileExists(t, filepath.Join(outputs["folder"], file))
			}
		})
	}
	t.Run("nothing checked", func(t *testing.T) {
		job(t)
		status, outputs, _ := runAction(t, dir, folder, "--help")
		assert.Equal(t, 2, status)
		assert.Equal(t, map[string]string{"verdict": "error"}, outputs)
	})
}

func TestActionTakesACommand(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, fixtures.Unpack(dir, "app", "libpack.so", "libpack-nopgo.so"))
	workload := exec.Command(filepath.Join(dir, "app"), "text", "3")
	if _, err := exec.LookPath("bash"); err != nil || !tracer.Available() || exec.Command(workload.Path, "text", "3").Run() != nil {
		t.Skip("needs bash, the tracer and glibc")
	}
	_, err := gate.Init(filepath.Join(dir, "app.golden"), gate.Inputs{Command: workload, Binaries: []string{dir}}, gate.Strict)
	require.NoError(t, err)
	require.NoError(t, os.Rename(filepath.Join(dir, "libpack-nopgo.so"), filepath.Join(dir, "libpack.so")))

	summary := job(t)
	t.Setenv("COMMAND", "./app text 3 | cat >/dev/null\n")
	status, outputs, log := runAction(t, dir, ".", "")
	assert.Equal(t, 1, status, log)
	assert.Equal(t, "regression", outputs["verdict"])
	assert.Contains(t, read(t, summary), "In libpack.so, the profile was not applied")
}

// plan runs the action's first step with a go command that says it has this version, or with none.
func plan(t *testing.T, version string) string {
	action, err := filepath.Abs("../../../.github/actions/check")
	require.NoError(t, err)
	temp := t.TempDir()
	for _, tool := range []string{"find", "cksum", "sort", "dirname"} {
		path, err := exec.LookPath(tool)
		require.NoError(t, err)
		require.NoError(t, os.Symlink(path, filepath.Join(temp, tool)))
	}
	if version != "" {
		require.NoError(t, os.WriteFile(filepath.Join(temp, "go"), []byte("#!/bin/sh\necho go version "+version+" linux/amd64\n"), 0o700))
	}
	script := exec.CommandContext(t.Context(), "bash", "-s", "plan")
	script.Stdin = strings.NewReader(read(t, filepath.Join(action, "build.sh"))) // read here, for go test's cache
	output := filepath.Join(temp, "output")
	script.Env = []string{"PATH=" + temp, "GITHUB_ACTION_PATH=" + action, "RUNNER_TEMP=" + temp, "GITHUB_OUTPUT=" + output, "RUNNER_OS=Linux", "RUNNER_ARCH=X64"}
	printed, err := script.CombinedOutput()
	require.NoError(t, err, "%s", printed)
	return read(t, output)
}

func TestActionSetsGoUpOnlyIfItMust(t *testing.T) {
	if _, err := exec.LookPath("bash"); err != nil || runtime.GOOS == "windows" {
		t.Skip("needs bash")
	}
	for version, needed := range map[string]bool{"": true, "go1.19.13": true, "go1.21.0": false, "go1.26.8": false} {
		outputs := plan(t, version)
		assert.Regexp(t, `^key=pgogate-Linux-X64-\d+-\d+\n`, outputs)
		assert.Equal(t, needed, strings.Contains(outputs, "needs-go=true"), version)
		assert.Equal(t, version != "", strings.Contains(outputs, "own-go="), version)
	}
}

func TestActionNamesOthersByCommit(t *testing.T) {
	uses := regexp.MustCompile(`uses: *(\S+)`).FindAllStringSubmatch(read(t, "../../../.github/actions/check/action.yml"), -1)
	require.NotEmpty(t, uses)
	for _, m := range uses {
		assert.Regexp(t, `@[0-9a-f]{40}$`, m[1])
	}
}
