// Package fixturetest gives this module's tests the files in fixtures/data where they lie, with no copy.
// The package comment of [github.com/pgogate/pgogate/fixtures] lists them.
package fixturetest

import (
	"os"
	"path/filepath"
	"testing"
)

// A test starts in its package's directory. Noting it now lets tests change directory, and, unlike runtime.Caller,
// works under -trimpath.
var startDir, errStartDir = os.Getwd()

// Path returns the absolute path of a fixture, which the caller must not change. It fails the test if there is none.
func Path(t testing.TB, name string) string {
	t.Helper()
	path := filepath.Join(moduleRoot(t), "fixtures", "data", name)
	if _, err := os.Stat(path); err != nil {
		t.Fatalf("no fixture is named %q: %v", name, err)
	}
	return path
}

// Bytes returns a fixture's content, which the caller may change. It fails the test if there is no such fixture.
func Bytes(t testing.TB, name string) []byte {
	t.Helper()
	content, err := os.ReadFile(Path(t, name))
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func moduleRoot(t testing.TB) string {
	t.Helper()
	if errStartDir != nil {
		t.Fatal(errStartDir)
	}
	for dir := startDir; ; dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
		if dir == filepath.Dir(dir) {
			t.Fatalf("no go.mod at or above %s: run the test from its package's directory", startDir)
		}
	}
}
