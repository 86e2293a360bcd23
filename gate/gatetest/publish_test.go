package gatetest_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pgogate/pgogate/fixtures"
	"github.com/pgogate/pgogate/gate"
	"github.com/pgogate/pgogate/gate/gatetest"
)

// inJob runs the calling test again as a process of its own, in a GitHub Actions job
// with fixtures and a scenario. There it calls body, and ends the test.
func inJob(t *testing.T, body func(), flags ...string) (log, summary string) {
	const variable = "GATETEST_IN_JOB"
	if os.Getenv(variable) != "" {
		body()
		t.SkipNow()
	}
	dir := t.TempDir()
	require.NoError(t, fixtures.Unpack(dir, "pack.golden", "pack", "pack.pin", "pack-stale", "pack-stale.pin"))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "a.txtar"), []byte("refuses check gone.golden\n"), 0o666))
	self, err := os.Executable()
	require.NoError(t, err)
	child := exec.CommandContext(t.Context(), self, append(flags, "-test.run=^"+t.Name()+"$")...)
	child.Dir = dir
	child.Env = append(os.Environ(), variable+"=1", "PGOGATE_PUBLISH=", "PGOGATE_UPDATE=",
		"GITHUB_ACTIONS=true", "GITHUB_WORKSPACE="+dir, "GITHUB_STEP_SUMMARY="+filepath.Join(dir, "summary"))
	printed, _ := child.CombinedOutput()
	written, _ := os.ReadFile(filepath.Join(dir, "summary"))
	return string(printed), string(written)
}

var workflowCommand = regexp.MustCompile(`(?m)^[ \t]*::.*`)

func TestCheckPublishesOnce(t *testing.T) {
	for _, verbose := range []string{"-test.v=false", "-test.v=true"} {
		log, summary := inJob(t, func() {
			fmt.Print("an open line")
			gatetest.Check(t, ".", gatetest.WithInputs(gate.Inputs{Binary: "pack-stale", Traces: []string{"pack-stale.pin"}}))
		}, verbose)
		assert.Equal(t, 3, strings.Count(log, "\n::error file=pack.golden,line="), "%q", log)
		assert.Equal(t, 1, strings.Count(summary, "Profile-guided optimisation got worse"))
		assert.Contains(t, summary, "PGOGATE_UPDATE=findings go test")
	}
}

func TestScenariosDoNotPublishToAnInheritedJob(t *testing.T) {
	log, summary := inJob(t, func() {
		params := testscript.Params{Dir: ".", Setup: func(env *testscript.Env) error {
			env.Vars = append(os.Environ(), env.Vars...)
			return nil
		}}
		gatetest.Setup(&params)
		testscript.Run(t, params)
	}, "-test.v")
	assert.Contains(t, log, "gone.golden: no such file")
	assert.Empty(t, workflowCommand.FindAllString(log, -1))
	assert.Empty(t, summary)
}

func TestScenarioLogsHoldNoCommands(t *testing.T) {
	log, _ := inJob(t, func() {
		require.NoError(t, os.WriteFile("a.txtar", []byte("refuses check gone.golden --format github\n"), 0o666))
		gatetest.Scripts(t, ".")
	}, "-test.v")
	assert.Contains(t, log, `\x3a:error `)
	assert.Empty(t, workflowCommand.FindAllString(log, -1))
}
