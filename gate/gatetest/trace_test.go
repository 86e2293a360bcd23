package gatetest_test

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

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
