package build

import (
	"strings"
	"testing"

	"github.com/pgogate/pgogate/internal/snapshot"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pgogate/pgogate/internal/binary/elfbin"
	"github.com/pgogate/pgogate/internal/fixturetest"
	"github.com/pgogate/pgogate/internal/profile"
)

func open(t *testing.T, path string) *elfbin.File {
	binary, err := elfbin.Open(path, "")
	require.NoError(t, err)
	t.Cleanup(binary.Close)
	return binary
}

func TestBoltIsIdleIfMostJumpsRunInTheCodeThatItLeft(t *testing.T) {
	binary := open(t, fixturetest.Path(t, "pack-bolt"))
	left, moved := binary.Section(".bolt.org.text").Addr, binary.Section(".text").Addr
	boltIdle := func(binary *elfbin.File, trace profile.Jumps) string {
		var making snapshot.Making
		describeBolt(&making, binary, trace)
		return making.BoltIdle
	}
	for percentLeft, want := range map[uint64]string{
		0:  "",
		50: "",
		51: "51% of the executed jumps are in code that it left where it was, in func_1e00",
	} {
		trace := profile.Jumps{{Addr: left, Executed: percentLeft}, {Addr: moved, Executed: 100 - percentLeft}}
		assert.Equal(t, want, boltIdle(binary, trace), percentLeft)
	}
	assert.Empty(t, boltIdle(binary, nil), "without a trace")
}

func TestBoltIsIdleIfItsCommandCanMoveNothing(t *testing.T) {
	const noProfile = "its recorded command line names no profile"
	const noPass = "its recorded command line has none of --reorder-blocks, --reorder-functions and --split-functions"
	for command, want := range map[string]string{
		"":                                 "",
		"llvm-bolt app @options":           "",
		"llvm-bolt --function-order=f app": "",
		"llvm-bolt app -data app.fdata -split-functions":       "",
		"llvm-bolt data --reorder-blocks=ext-tsp":              noProfile,
		"llvm-bolt app --data=app.fdata":                       noPass,
		"llvm-bolt app --data=app.fdata --reorder-blocks=none": noPass,
	} {
		assert.Equal(t, want, idleCommand(strings.Fields(command)), command)
	}
}
