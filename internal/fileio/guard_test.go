package fileio

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pgogate/pgogate/internal/parallel"
)

func TestFileThatShrinksWhileMapped(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("other systems do not fault, or do not map")
	}
	path := filepath.Join(t.TempDir(), "binary")
	require.NoError(t, os.WriteFile(path, make([]byte, 4*headSize), 0o600))
	f, err := Open(path)
	require.NoError(t, err)
	defer f.Close()
	data, err := f.Bytes()
	require.NoError(t, err)

	require.NoError(t, os.Truncate(path, 0))
	read := func() error {
		return fmt.Errorf("read the file, and found a 1 at %d", bytes.IndexByte(data, 1))
	}
	assert.ErrorContains(t, Guard(read), path+": the file shrank or vanished while it was read")
	assert.ErrorContains(t, Guard(func() error { return parallel.Do(read) }), path+": the file shrank")
}

func TestGuardHidesNoBug(t *testing.T) {
	var missing *File
	assert.Panics(t, func() {
		_ = Guard(func() error { return Errorf(missing.Path, "never made") })
	})
	assert.PanicsWithValue(t, "boom", func() {
		_ = Guard(func() error { panic("boom") })
	})
}
