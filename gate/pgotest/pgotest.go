// Package pgotest gates a Go program's own profile-guided optimisation, in one line:
//
//	func TestPGO(t *testing.T) { pgotest.Check(t, ".") }
//
// The test fails when too much of default.pgo no longer matches the source, when the build
// does not use it, or when a new profile misses work that the old one had.
//
// PGOGATE_UPDATE=1 creates the golden, and later accepts changes. So does -update, in a
// package whose tests declare that flag.
//
// Importing this package runs nothing and registers no flag. It is apart from gatetest
// because that needs testscript, whose requirements could raise the versions of modules in
// the very program that is measured.
package pgotest

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/pgogate/pgogate/gate"
	"github.com/pgogate/pgogate/internal/harness"
	"github.com/pgogate/pgogate/internal/text"
)

// The files in a main package's folder.
const (
	profileName = "default.pgo"
	goldenName  = "pgo.golden"
)

// Check builds the main package in the folder dir, and holds it and the default.pgo there
// against the pgo.golden there. The build flags, such as "-tags=netgo", go to go build.
//
// It builds for Linux, on any system. The architecture is that of GOARCH if that is set, and
// otherwise the golden's or, for a new golden, the one that the profile was recorded on.
func Check(t *testing.T, dir string, buildFlags ...string) {
	t.Helper()
	profile, golden := filepath.Join(dir, profileName), filepath.Join(dir, goldenName)
	harness.Notice(profile)
	if _, err := os.Stat(profile); err != nil {
		t.Fatalf("%s: no such file; record a CPU profile of the program, and put it in its main package's folder", text.Printable(profile))
	}
	b := builder{dir: dir, arch: architecture(golden, profile), flags: buildFlags}
	binary := filepath.Join(t.TempDir(), "program")
	if err := b.build(t.Context(), binary); err != nil {
		t.Fatal(err)
	}
	settings := harness.Settings{Options: gate.Options{Override: gate.Inputs{Binary: binary, Profdata: []string{profile}}}}
	settings.Check(t, golden)
}
