package fixturetest_test

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pgogate/pgogate/fixtures"
	"github.com/pgogate/pgogate/internal/fixturetest"
)

func TestFindsFixturesFromAnyDirectory(t *testing.T) {
	t.Chdir(t.TempDir())
	want, err := fs.ReadFile(fixtures.FS, "pack.pin")
	require.NoError(t, err)

	assert.True(t, filepath.IsAbs(fixturetest.Path(t, "pack.pin")))
	assert.Equal(t, want, fixturetest.Bytes(t, "pack.pin"))
}

// failureRecorder notes a fatal message where a real test would stop.
type failureRecorder struct {
	testing.TB
	message string
}

func (r *failureRecorder) Fatalf(format string, args ...any) {
	r.message = fmt.Sprintf(format, args...)
}

func TestMissingFixtureFailsTheTest(t *testing.T) {
	recorder := &failureRecorder{TB: t}
	fixturetest.Path(recorder, "missing")
	assert.Contains(t, recorder.message, `no fixture is named "missing"`)
}
