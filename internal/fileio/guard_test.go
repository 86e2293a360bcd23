package fileio

import (
	"bytes"
	"debug/dwarf"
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
	assert.ErrorIs(t, Guard(read), errShrank)
	assert.ErrorIs(t, Guard(func() error { return parallel.Do(read, read, read) }), errShrank)
	assert.ErrorIs(t, Guard(func() error { return CatchPanic(read) }), errShrank)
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

func TestAParsersPanicBecomesAnError(t *testing.T) {
	var data *dwarf.Data
	assert.EqualError(t, CatchPanic(func() error {
		_, err := data.LineReader(nil)
		return err
	}), "runtime error: invalid memory address or nil pointer dereference")
}

func TestAPanicOfOurOwnIsCalledABug(t *testing.T) {
	var missing *File
	assert.ErrorContains(t, CatchPanic(func() error { return Errorf(missing.Path, "never made") }), "a bug in pgogate, at guard_test.go:")
}
