package format_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/format"
)

func TestFilesOfSamplesAndOfBranchesDoNotAddUp(t *testing.T) {
	const samples, branches = "S 1000 3\n", "B 1000 1010 5 0\n"
	for name, c := range map[string]struct {
		first, second string
		own           uint64 // 0 if the second file is refused
	}{
		"samples":               {samples, samples, 6},
		"branches":              {branches, branches, 10},
		"both within each file": {samples + branches, samples + branches, 16},
		"samples first":         {samples, branches, 0},
		"branches first":        {branches, samples, 0},
	} {
		var sum format.Branches
		add := func(content string) error {
			f, err := fileio.FromBytes("p", []byte(content))
			require.NoError(t, err)
			return sum.Add(f, nil)
		}
		require.NoError(t, add(c.first), name)
		err := add(c.second)
		if c.own == 0 {
			require.ErrorContains(t, err, "p: found both branches and plain samples", name)
			continue
		}
		require.NoError(t, err, name)
		assert.Equal(t, c.own, sum.Addressed.Own, name)
	}
}
