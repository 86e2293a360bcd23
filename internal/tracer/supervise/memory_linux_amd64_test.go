package supervise

import (
	"bytes"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pgogate/pgogate/internal/tracer/rewrite"
)

func TestALargeCacheIsItsFileWhateverItsPages(t *testing.T) {
	plan := &rewrite.Plan{TextSize: 2*hugePage + rewrite.PageSize, CopySize: 5 * hugePage}
	c, err := newSharedCache("program", plan)
	require.NoError(t, err)
	defer c.close()

	assert.Zero(t, uintptr(unsafe.Pointer(&c.memory[0]))%hugePage)
	assert.Equal(t, int(plan.TextSize+plan.CopySize), bytes.Count(c.memory, []byte{0}))
	for _, at := range []int{0, hugePage - 1, hugePage, int(plan.TextSize), len(c.memory) - 1} {
		c.memory[at] = 0xcc
		var stored [1]byte
		_, err := c.file.ReadAt(stored[:], int64(at))
		require.NoError(t, err)
		assert.Equal(t, byte(0xcc), stored[0], "at %#x", at)
	}
}
