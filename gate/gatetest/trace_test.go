package gatetest_test

import (
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pgogate/pgogate/fixtures"
	"github.com/pgogate/pgogate/gate"
	"github.com/pgogate/pgogate/gate/gatetest"
	"github.com/pgogate/pgogate/internal/fixturetest"
	"github.com/pgogate/pgogate/internal/tracer"
)

func TestTraceFeedsCheck(t *testing.T) {
	pack := fixturetest.Path(t, "pack")
	if !tracer.Available() || exec.Command(pack, "text", "3").Run() != nil {
		t.Skip("needs the tracer, and glibc")
	}
	run := gatetest.Trace(t, pack, exec.Command(pack, "text", "3"))
	gatetest.Check(t, fixturetest.Path(t, "pack.golden"), gatetest.WithInputs(run))

	// The trace is this run's: on other data the golden does not hold.
	run = gatetest.Trace(t, pack, exec.Command(pack, "binary", "3"))
	result, err := gate.Check(fixturetest.Path(t, "pack.golden"), gate.Options{Override: run})
	require.NoError(t, err)
	assert.Equal(t, gate.Regression, result.Verdict)
}

func TestWithCommandCreatesAndChecksAProductsGolden(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, fixtures.Unpack(".", "app", "libpack.so", "libpack-nopgo.so"))
	if !tracer.Available() || exec.Command("./app", "text", "3").Run() != nil {
		t.Skip("needs the tracer, and glibc")
	}
	workload := exec.Command("./app", "text", "3")
	t.Setenv("PGOGATE_UPDATE", "1")
	gatetest.Check(t, "app.golden", gatetest.WithCommand(workload))
	t.Setenv("PGOGATE_UPDATE", "")
	gatetest.Check(t, "app.golden", gatetest.WithCommand(workload))

	require.NoError(t, os.Rename("libpack-nopgo.so", "libpack.so"))
	result, err := gate.Check("app.golden", gate.Options{Override: gate.Inputs{Command: workload}})
	require.NoError(t, err)
	assert.Equal(t, gate.Regression, result.Verdict)
	require.Len(t, result.Binaries, 2)
	assert.Equal(t, "libpack.so", result.Binaries[1].Path)
	assert.Greater(t, result.Binaries[1].Instructions, result.Binaries[1].Baseline)
	assert.Equal(t, result.Binaries[0].Instructions, result.Binaries[0].Baseline)
}
