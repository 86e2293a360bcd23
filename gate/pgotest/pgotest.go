// Package pgotest gates a Go program's own profile-guided optimisation, in one line:
//
//	func TestPGO(t *testing.T) { pgotest.Check(t, ".") }
//
// The test fails when too much of default.pgo no longer matches the source, when the build
// does not use it, or when a new profile misses work that the old one had.
//
// # Mending the profile
//
// An edit can move or rename the calls that the profile speaks of. PGOGATE_UPDATE=follow
// rewrites default.pgo so that it follows the edit, and leaves the golden as it is.
//
// # Updating the golden
//
// PGOGATE_UPDATE=1 creates the golden, and later accepts changes. So does -update, in a
// package whose tests declare that flag. PGOGATE_UPDATE=improved accepts only improvements,
// PGOGATE_UPDATE=noise widens slacks to cover a run that differs by chance, and
// PGOGATE_UPDATE=findings also accepts a build with a new serious finding. No update
// accepts a build that does not use the profile.
//
// PGOGATE_UPDATE=aging creates a golden that lets the profile age: it fails only once a tenth of
// the hot calls no longer match, where the usual one fails at a fiftieth.
//
// # Which pgogate runs
//
// Importing this package runs nothing, registers no flag, and changes no version in your
// go.mod. That is because it is a module with no requirements, which leaves the work to the
// pgogate command. It runs the program that the variable PGOGATE names. Without that, it
// builds the command apart from your module: from the version that equals its own or, if it
// comes from a checkout, from that checkout.
package pgotest

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// Check builds the main package in the folder dir, and holds it and the default.pgo there
// against the pgo.golden there. The build flags, such as "-tags=netgo", go to go build.
//
// It builds for Linux, on any system. The architecture is that of GOARCH if that is set, and
// otherwise the golden's or, for a new golden, the one that the profile was recorded on.
//
// In GitHub Actions it also writes annotations and the step's summary, unless
// PGOGATE_PUBLISH is 0.
func Check(t *testing.T, dir string, buildFlags ...string) {
	t.Helper()
	temp := t.TempDir()
	g := gate{
		test:    t.Name(),
		temp:    temp,
		golden:  filepath.Join(dir, "pgo.golden"),
		profile: filepath.Join(dir, "default.pgo"),
		binary:  filepath.Join(temp, "program"),
	}
	notice(g.profile)
	watchGolden(g.golden)
	if _, err := os.Stat(g.profile); err != nil {
		t.Fatalf("%s: no such file; record a CPU profile of the program, and put it in its main package's folder", printable(g.profile))
	}
	update := requestedUpdate()
	_, err := os.Lstat(g.golden)
	isNew := errors.Is(err, fs.ErrNotExist)
	switch {
	case isNew && update != updateAll && update != updateFindings && update != updateAging:
		t.Fatalf("%s: no such golden; to create it, run:\n  %s\nOr, to let the profile age until a tenth of its hot calls no longer match:\n  %s",
			printable(g.golden), updateCommand(g.test, updateAll), updateCommand(g.test, updateAging))
	case !isNew && update == updateAging:
		t.Fatalf("%s: the golden exists, and keeps its policy; to have one for an aging profile, delete it first", printable(g.golden))
	}

	if g.command, err = findCommand(temp); err != nil {
		t.Fatal(err)
	}
	// The build can take a minute, and the compiler says little about a profile that it cannot read, such as a pointer of Git LFS.
	if _, err := g.run("measure", "--profdata", g.profile); err != nil {
		t.Fatal(err)
	}
	if update == updateFollow {
		g.follow(t)
		update = updateNothing
	}
	if err := buildProgram(dir, architecture(g.golden, g.profile), buildFlags, g.binary); err != nil {
		t.Fatal(err)
	}
	g.judge(t, isNew, update)
}

// judge holds the build against the golden, or creates that.
func (g gate) judge(t *testing.T, isNew bool, u update) {
	t.Helper()
	findings, err := g.audit()
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range findings {
		if f.leavesNothingToGate() {
			t.Fatalf("%s\nNo golden accepts such a build. Where it is meant, as for a debugger, skip this test.", f)
		}
	}
	if isNew {
		g.create(t, u, findings)
	} else {
		g.check(t, u)
	}
}

// An update says which changes are written to the golden. All but the last two are values of the command's --update.
type update string

const (
	updateNothing  update = "false"
	updateAll      update = "all"
	updateImproved update = "improved"
	updateNoise    update = "noise"
	updateFindings update = "findings"
	updateAging    update = "aging"
	updateFollow   update = "follow"
)

// requestedUpdate looks the update flag up while the test runs. Defining it here would
// clash with the test's own.
func requestedUpdate() update {
	switch variable := update(os.Getenv("PGOGATE_UPDATE")); variable {
	case updateImproved, updateNoise, updateFindings, updateAging, updateFollow:
		return variable
	case "1", "true":
		return updateAll
	}
	if f := flag.Lookup("update"); f != nil && f.Value.String() == "true" {
		return updateAll
	}
	return updateNothing
}

// updateCommand returns the shell command that runs a test again with an update. For several
// packages, go test shows nothing of a test that passes unless it has -v.
func updateCommand(test string, u update) string {
	value := string(u)
	if u == updateAll {
		value = "1"
	}
	function, _, _ := strings.Cut(test, "/")
	return fmt.Sprintf("PGOGATE_UPDATE=%s go test ./... -run '^%s$' -v", value, regexp.QuoteMeta(function))
}
