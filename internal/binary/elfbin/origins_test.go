package elfbin_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pgogate/pgogate/internal/binary/elfbin"
	"github.com/pgogate/pgogate/internal/fixturetest"
)

func TestOriginsNameInlinedFunctions(t *testing.T) {
	f, err := elfbin.Open(fixturetest.Path(t, "pack"), "")
	require.NoError(t, err)
	defer f.Close()
	named := func(name string) int {
		return slices.IndexFunc(f.Funcs, func(fn elfbin.FuncExtent) bool { return fn.Name == name })
	}

	origin := f.Origins()[f.OriginAt(f.Funcs[named("main")].Addr)]
	assert.Equal(t, "fixtures/src/pack.c", origin.Name)
	assert.True(t, origin.Complete)
	assert.Contains(t, origin.Funcs, "below")
	assert.Equal(t, -1, named("below"), "it has no symbol")
	assert.NotContains(t, origin.Funcs, "printf", "it is only declared")
	assert.Equal(t, -1, f.OriginAt(f.Entry))
}
