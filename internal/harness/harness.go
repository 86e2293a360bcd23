// Package harness runs the gate in a Go test. It is what gatetest and pgotest share, and
// it leaves out testscript, so that pgotest brings none of the modules which that needs.
package harness

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pgogate/pgogate/gate"
	"github.com/pgogate/pgogate/golden"
	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/report"
	"github.com/pgogate/pgogate/internal/report/actions"
	"github.com/pgogate/pgogate/internal/text"
)

// Settings adjust a check.
type Settings struct {
	gate.Options
	SkipMissing bool
}

// Check fails the test if a metric got worse than the goldens at path allow.
func (s Settings) Check(t *testing.T, path string) {
	t.Helper()
	s.Accept = Acceptance()
	Watch(path)
	WatchInputs(s.Override)

	if s.createIfMissing(t, path) {
		return
	}
	files, _, err := fileio.Find(path, golden.Extension)
	if err != nil || len(files) == 0 || files[0] == path {
		results := s.check(t, path)
		Publish(t, results)
		for _, r := range results {
			s.report(t, r)
		}
		return
	}

	// Each golden is checked within its subtest, so one that -run leaves out is not updated either.
	var results []*gate.Result
	for _, file := range files {
		name, _ := filepath.Rel(path, file)
		t.Run(filepath.ToSlash(name), func(t *testing.T) {
			t.Helper()
			result := s.check(t, file)[0]
			results = append(results, result)
			s.report(t, result)
		})
	}
	// A filter that names no golden, such as a metric's name, must not pass a regression unseen.
	if len(results) == 0 {
		s.Accept = gate.AcceptNothing
		results = s.check(t, path)
		for _, r := range results {
			if !s.skips(r) {
				s.report(t, r)
			}
		}
	}
	Publish(t, results)
}

// check checks the goldens at path, and words the way to accept a change for go test.
func (s Settings) check(t *testing.T, path string) []*gate.Result {
	results := gate.CheckAll([]string{path}, s.Options)
	for _, r := range results {
		if r.Accept != "" {
			r.Accept = updateCommand(t, strings.Contains(r.Accept, " --update=findings"))
		}
	}
	return results
}

func updateCommand(t *testing.T, withFindings bool) string {
	variable := "PGOGATE_UPDATE=1 "
	if withFindings {
		variable = "PGOGATE_UPDATE=findings "
	}
	test, _, _ := strings.Cut(t.Name(), "/")
	return variable + text.Shell("go", "test", "./...", "-run", "^"+regexp.QuoteMeta(test)+"$")
}

func (s Settings) report(t *testing.T, r *gate.Result) {
	t.Helper()
	if s.skips(r) {
		t.Skip(text.Printable(r.Err.Error()))
	}
	if r.Err != nil {
		t.Error(text.Printable(r.Err.Error()))
		return
	}
	for _, m := range r.Metrics {
		t.Run(m.Name, func(t *testing.T) {
			t.Helper()
			switch {
			case m.Status.Failed():
				t.Error("\n" + report.Failure(r, m))
			case m.Status == gate.Unavailable:
				t.Skip(text.Printable(m.Reason))
			default:
				t.Logf("%s: %s, baseline %s", m.Status, metric.Format(m.Value), metric.Format(m.Baseline))
			}
		})
	}
	warnings, _ := report.Notes(r)
	// A filter on metrics hides their subtests, and must not hide an update too.
	if r.Written {
		announce(t, "updated "+r.Golden, warnings)
	} else {
		Warn(t, warnings...)
	}
	// The verdict also fails the parent, so that -run cannot filter a regression away.
	if advice := report.Advice(r); r.Verdict == gate.Regression {
		t.Errorf("%s got worse in %s\n%s", text.Plural(len(r.Failures()), "metric"), text.Printable(r.Golden), advice)
	} else if advice != "" {
		t.Log(advice)
	}
}

// Warn writes warnings to the test's log.
func Warn(t *testing.T, warnings ...string) {
	t.Helper()
	for _, warning := range warnings {
		t.Log("warning: " + text.Printable(warning))
	}
}

// announce says that a golden was written, and what was accepted with it. Without -v, the
// log of a test that passes is not shown, so then it goes to standard output.
func announce(t *testing.T, written string, warnings []string) {
	t.Helper()
	if testing.Verbose() {
		t.Log(text.Printable(written))
		Warn(t, warnings...)
		return
	}
	lines := []string{text.Printable(written)}
	for _, warning := range warnings {
		lines = append(lines, "warning: "+text.Printable(warning))
	}
	fmt.Println(strings.Join(lines, "\n")) // at once, since other tests may be writing
}

// skips reports whether the golden is there, an input is not, and that is allowed.
func (s Settings) skips(r *gate.Result) bool {
	_, noGolden := os.Stat(r.Golden)
	return s.SkipMissing && errors.Is(r.Err, fs.ErrNotExist) && noGolden == nil && !InCI()
}

// InCI reports whether the test runs in a CI service.
func InCI() bool {
	return slices.ContainsFunc([]string{"CI", "GITHUB_ACTIONS", "GITLAB_CI", "JENKINS_URL", "TEAMCITY_VERSION", "TF_BUILD"}, func(name string) bool {
		value := os.Getenv(name)
		return value != "" && value != "false" && value != "0"
	})
}

// Acceptance looks the update flag up while the test runs. Defining it here would
// clash with the test's own.
func Acceptance() gate.Acceptance {
	switch f, variable := flag.Lookup("update"), os.Getenv("PGOGATE_UPDATE"); {
	case variable == "improved":
		return gate.AcceptImprovements
	case variable == "noise":
		return gate.AcceptNoise
	case variable == "findings":
		return gate.AcceptFindings
	case variable == "1" || variable == "true" || f != nil && f.Value.String() == "true":
		return gate.AcceptAll
	}
	return gate.AcceptNothing
}

// Publish shows the results of one Check on the page of a GitHub Actions job.
func Publish(t *testing.T, results []*gate.Result) {
	t.Helper()
	var annotations bytes.Buffer
	if err := actions.Publish(&annotations, results); err != nil {
		Warn(t, err.Error())
	}
	// A command must start its line, so it cannot go through the test's log. Another
	// test may have left a line open, or be writing now.
	if annotations.Len() > 0 {
		fmt.Print("\n" + annotations.String())
	}
}
