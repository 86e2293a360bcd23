package supervise

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pgogate/pgogate/internal/tracer/rewrite"
)

func TestACacheIsItsFile(t *testing.T) {
	plan := &rewrite.Plan{TextSize: 3 * rewrite.PageSize, CopySize: 5 << 20}
	c, err := newSharedCache("program", plan)
	require.NoError(t, err)
	defer c.close()

	assert.Equal(t, int(plan.TextSize+plan.CopySize), bytes.Count(c.memory, []byte{0}))
	for _, at := range []int{0, int(plan.TextSize), len(c.memory) - 1} {
		c.memory[at] = 0xcc
		var stored [1]byte
		_, err := c.file.ReadAt(stored[:], int64(at))
		require.NoError(t, err)
		assert.Equal(t, byte(0xcc), stored[0], "at %#x", at)
	}
}
