package trial

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pgogate/pgogate/internal/workload"
)

func trialReading(ctx context.Context, t *testing.T, stdin *os.File) *Trial {
	t.Cleanup(func() { _ = stdin.Close() })
	return &Trial{Options: Options{Stdin: stdin, Progress: func(string) {}}, Runner: &workload.Runner{Dir: t.TempDir(), Interrupted: ctx}}
}

func TestEveryRunReadsAFileFromWherePgogateFoundIt(t *testing.T) {
	path := filepath.Join(t.TempDir(), "input")
	require.NoError(t, os.WriteFile(path, []byte("read already, and the rest"), 0o600))
	stdin, err := os.Open(path)
	require.NoError(t, err)
	_, err = stdin.Seek(int64(len("read already, ")), io.SeekStart)
	require.NoError(t, err)

	trial := trialReading(t.Context(), t, stdin)
	trial.input, err = trial.keepInput()
	require.NoError(t, err)
	for range 2 {
		cmd, err := trial.command(t.Context(), "program")
		require.NoError(t, err)
		read, err := io.ReadAll(cmd.Stdin)
		require.NoError(t, err)
		assert.Equal(t, "and the rest", string(read))
	}
}

func TestASignalEndsTheWaitForAPipe(t *testing.T) {
	stdin, writer, err := os.Pipe()
	require.NoError(t, err)
	defer func() { _ = writer.Close() }()
	ctx, interrupt := context.WithCancel(t.Context())
	interrupt()
	_, err = trialReading(ctx, t, stdin).keepInput()
	assert.ErrorContains(t, err, "interrupted by a signal")
}
