package load_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/load"
)

func TestReadingAnEmptyProfileIsAnError(t *testing.T) {
	f, err := fileio.FromBytes("default.pgo", nil)
	require.NoError(t, err)
	defer f.Close()
	_, err = load.Profdata(f)
	assert.ErrorContains(t, err, "default.pgo: found an empty file")
}
