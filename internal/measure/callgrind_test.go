package measure_test

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pgogate/pgogate/internal/api"
	"github.com/pgogate/pgogate/internal/fixturetest"
	"github.com/pgogate/pgogate/internal/format/callgrind"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/snapshot"
	"github.com/pgogate/pgogate/internal/tracer"
)

// costsByFunc leaves out the calls, since callgrind's records do not keep where indirect ones went.
func costsByFunc(t *testing.T, binary, trace string) map[string]snapshot.Costs {
	a, done := meter(t, api.Inputs{Binary: binary, Traces: []string{trace}})
	defer done()
	measured, err := a.Snapshot([]metric.Family{metric.Cost}, nil)
	require.NoError(t, err)
	costs := map[string]snapshot.Costs{}
	for _, row := range measured.Funcs[metric.Cost] {
		row.Calls = 0
		costs[row.Key] = row.Costs
	}
	return costs
}

func TestCallgrindCountsARepeatOnceAsTheTracerDoes(t *testing.T) {
	for _, tool := range []string{"gcc", "valgrind"} {
		if _, err := exec.LookPath(tool); err != nil || !tracer.Available() {
			t.Skip("needs the tracer, and ", tool)
		}
	}
	program := filepath.Join(t.TempDir(), "repeats")
	for _, command := range []*exec.Cmd{
		exec.Command("gcc", "-O2", "testdata/repeats.c", "-o", program),
		exec.Command("sh", "-c", callgrind.Command(program+".callgrind", program)),
	} {
		out, err := command.CombinedOutput()
		require.NoError(t, err, "%s", out)
	}
	traced, err := tracer.Run(exec.Command(program), tracer.Options{Prefix: program})
	require.NoError(t, err)

	got := costsByFunc(t, program, program+".callgrind")
	assert.Equal(t, snapshot.Costs{Instructions: 2000, TakenBranches: 1000}, got["at_start"])
	assert.Equal(t, costsByFunc(t, program, traced.Traces[0].Preagg), got)
}

func TestCallgrindCountsACallOfTheNextInstructionAsNoBranch(t *testing.T) {
	binary := fixturetest.Path(t, "pack-32")
	got := costsByFunc(t, binary, "../../testscript/testdata/callgrind/pack-32.gz")
	delete(got, "_init") // The fixture's trace has only what lies in .text.
	delete(got, "_fini")
	assert.Equal(t, costsByFunc(t, binary, binary+".preagg"), got)
}
