package gatetest

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"os/exec"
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
	"github.com/pgogate/pgogate/internal/text"
	"github.com/pgogate/pgogate/internal/tracer"
	"github.com/pgogate/pgogate/internal/workload"
)

// An Option adjusts [Check] or [Audit].
type Option func(*settings)

type settings struct {
	gate.Options
	skipMissing bool
	audit       gate.AuditOptions
}

func settingsOf(options []Option) (s settings) {
	for _, option := range options {
		option(&s)
	}
	return s
}

// SkipMissing skips a golden whose inputs have not been built, as on a laptop.
// In CI a missing input still fails.
func SkipMissing() Option { return func(s *settings) { s.skipMissing = true } }

// WithInputs replaces those of the golden's inputs that in sets, such as a trace
// that the test has just recorded. With them, an update creates a golden that is missing.
func WithInputs(in gate.Inputs) Option {
	return func(s *settings) {
		in.Command = cmp.Or(in.Command, s.Override.Command)
		s.Override = in
	}
}

// WithCommand traces a command that has not been started, and judges all of the project's binaries
// that it runs, as "pgogate check GOLDEN -- COMMAND" does. An update creates a golden that is missing.
// Where the tracer does not work, as on macOS, the test is skipped, except in CI.
func WithCommand(cmd *exec.Cmd) Option { return func(s *settings) { s.Override.Command = cmd } }

// Check fails the test if a metric got worse than the golden file at path allows, or
// if it cannot be judged. A folder stands for every *.golden below it, each a subtest.
//
// In GitHub Actions it also writes annotations and the step's summary, unless
// PGOGATE_PUBLISH is 0.
func Check(t *testing.T, path string, options ...Option) {
	t.Helper()
	settingsOf(options).run(t, path)
}

// run fails the test if a metric got worse than the goldens at path allow.
func (s settings) run(t *testing.T, path string) {
	t.Helper()
	s.Accept = acceptance()
	watch(path)
	watchInputs(s.Override)
	if s.Override.Command != nil && !canTrace() && !inCI() {
		t.Skip(tracer.ErrUnavailable)
	}

	if s.createIfMissing(t, path) {
		return
	}
	files, _, err := fileio.Find(path, golden.Extension)
	// A command is meant for one golden, and only a check of the whole folder can tell which.
	if err != nil || len(files) == 0 || files[0] == path || s.Override.Command != nil {
		results := s.check(t, path)
		publish(t, results)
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
	publish(t, results)
}

// check checks the goldens at path, and words the way to accept a change for go test.
func (s settings) check(t *testing.T, path string) []*gate.Result {
	results := gate.CheckAll([]string{path}, s.Options)
	for _, r := range results {
		watchBinaries(r)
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

func (s settings) report(t *testing.T, r *gate.Result) {
	t.Helper()
	if s.skips(r) {
		t.Skip(text.Printable(r.Err.Error()))
	}
	if r.Err != nil {
		fail(t, r.Err)
		return
	}
	for _, m := range r.Metrics {
		t.Run(strings.TrimPrefix(m.Binary+"/"+m.Name, "/"), func(t *testing.T) {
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
		warn(t, warnings...)
	}
	// The verdict also fails the parent, so that -run cannot filter a regression away.
	if advice := report.Advice(r); r.Verdict == gate.Regression {
		t.Errorf("%s got worse in %s\n%s", text.Plural(len(r.Failures()), "metric"), text.Printable(r.Golden), advice)
	} else if advice != "" {
		t.Log(advice)
	}
}

// fail reports an error, with the last words of a command that failed.
func fail(t *testing.T, err error) {
	t.Helper()
	if failure, ok := errors.AsType[*workload.Failure](err); ok {
		for _, line := range failure.Output {
			t.Log("output: " + text.Printable(line))
		}
		warn(t, failure.Warnings...)
	}
	t.Error(text.Printable(err.Error()))
}

// skips reports whether the golden is there, an input is not, and that is allowed.
func (s settings) skips(r *gate.Result) bool {
	_, noGolden := os.Stat(r.Golden)
	return s.skipMissing && errors.Is(r.Err, fs.ErrNotExist) && noGolden == nil && !inCI()
}

// inCI reports whether the test runs in a CI service.
func inCI() bool {
	return slices.ContainsFunc([]string{"CI", "GITHUB_ACTIONS", "GITLAB_CI", "JENKINS_URL", "TEAMCITY_VERSION", "TF_BUILD"}, func(name string) bool {
		value := os.Getenv(name)
		return value != "" && value != "false" && value != "0"
	})
}
