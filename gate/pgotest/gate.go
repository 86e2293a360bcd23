package pgotest

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"
)

// A gate is one call of Check.
type gate struct {
	test    string // its name
	temp    string // a folder that lasts until the test ends
	command string // pgogate

	golden, profile, binary string
}

// follow makes the profile follow the source.
func (g gate) follow(t *testing.T) {
	t.Helper()
	followed, err := g.run("follow", "--", g.profile)
	if err != nil {
		t.Fatalf("%v\nFollow takes --from on the command line, as in: go run %s follow %s --from REV", err, commandPackage, printable(g.profile))
	}
	announce(t, strings.TrimSpace(followed.text), followed.warnings)
}

// A finding is something that an audit finds wrong with a build.
type finding struct {
	ID, Summary string
	NextStep    string `json:"next_step"`
	Serious     bool
}

func (f finding) String() string { return printable(f.Summary + " " + f.NextStep) }

// leavesNothingToGate reports whether the build makes no use of the profile. A golden that accepted
// that would pass for ever, with a warning that go test does not show.
func (f finding) leavesNothingToGate() bool { return f.ID == "not-applied" || f.ID == "inlining-off" }

// audit returns the build's serious findings.
func (g gate) audit() (serious []finding, err error) {
	reportPath := filepath.Join(g.temp, "audit.json")
	if _, err := g.run("audit", "--binary", g.binary, "--profdata", g.profile, "--output", "json="+reportPath); err != nil {
		return nil, err
	}
	r, err := readResult(reportPath)
	for _, f := range r.Audit.Findings {
		if f.Serious {
			serious = append(serious, f)
		}
	}
	return serious, err
}

// create writes the first golden, of a build with some serious findings or none.
func (g gate) create(t *testing.T, u update, findings []finding) {
	t.Helper()
	policy := "strict"
	if u == updateAging {
		policy = "aging"
	}
	// The draft lies beside the golden, since it names the profile by a relative path.
	draft := fmt.Sprintf("%s.%d.tmp", g.golden, time.Now().UnixNano())
	defer func() { _ = os.Remove(draft) }()
	created, err := g.run("init", "--policy", policy, "--binary", g.binary, "--profdata", g.profile, "--", draft)
	if err == nil {
		err = finish(draft, g.golden)
	}
	if err != nil {
		t.Error(err)
		return
	}
	announce(t, "created "+printable(g.golden), created.warnings)

	// Nobody reads the log of a test that passes, and this golden would pass the fault for ever.
	for _, f := range findings {
		t.Errorf("created %s from a faulty build. Mend that and update it, or commit it to gate what is left.\n%s", printable(g.golden), reword(f.String(), g.test))
	}
}

var binaryLine = regexp.MustCompile(`(?m)^binary .*\n`)

// finish takes the binary out of a draft, since that file does not outlast the test. Only then does
// the draft become the golden, so that is whole or not there.
func finish(draft, golden string) error {
	content, err := os.ReadFile(draft)
	if err != nil {
		return err
	}
	f, err := os.Create(draft)
	if err != nil {
		return err
	}
	_, err = f.Write(binaryLine.ReplaceAll(content, nil))
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	return os.Rename(draft, golden)
}

// check judges the build by the golden, with a subtest for each metric.
func (g gate) check(t *testing.T, u update) {
	t.Helper()
	reportPath := filepath.Join(g.temp, "report.json")
	checked, err := g.runAndPublish("check", "--update="+string(u), "--binary", g.binary, "--profdata", g.profile,
		"--output", "json="+reportPath, "--", g.golden)
	var r result
	if err == nil {
		r, err = readResult(reportPath)
	}
	if err != nil {
		warn(t, checked.warnings...)
		t.Error(err)
		return
	}

	for _, m := range r.Metrics {
		t.Run(m.Name, m.report)
	}
	if r.Written {
		announce(t, "updated "+printable(g.golden), checked.warnings)
	} else {
		warn(t, checked.warnings...)
	}
	// The verdict also fails the parent, so that -run cannot filter a regression away.
	if checked.failed {
		t.Error("\n" + checked.text)
	} else if r.Accept != "" {
		t.Log("\n" + checked.text)
	}
}

// A result is the part of the command's JSON report that a test needs.
type result struct {
	Metrics []metric `json:"findings"`
	Accept  string   `json:"accept"` // empty if an update would accept nothing
	Written bool     `json:"written"`
	Audit   struct{ Findings []finding }
}

func readResult(path string) (result, error) {
	var report struct{ Results []result }
	content, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(content, &report)
	}
	if err == nil && len(report.Results) != 1 {
		err = errors.New("it does not hold one result")
	}
	if err != nil {
		return result{}, fmt.Errorf("cannot read pgogate's report: %w; if %s is set, check that it names pgogate", err, commandVariable)
	}
	return report.Results[0], nil
}

type metric struct {
	Name, Status, Reason string
	Value, Baseline      float64
}

// report is the metric's subtest.
func (m metric) report(t *testing.T) {
	t.Helper()
	figures := fmt.Sprintf("%s: %s, baseline %s", m.Status, formatValue(m.Value), formatValue(m.Baseline))
	switch m.Status {
	case "regressed", "over-limit":
		t.Error(figures)
	case "unavailable":
		t.Skip(printable(m.Reason))
	default:
		t.Log(figures)
	}
}

// formatValue writes a value as a golden does, to six decimals at most.
func formatValue(value float64) string {
	return strconv.FormatFloat(math.Round(value*1e6)/1e6, 'f', -1, 64)
}

func warn(t *testing.T, warnings ...string) {
	t.Helper()
	for _, warning := range warnings {
		t.Log("warning: " + warning)
	}
}

// announce says that the golden was written, and what was accepted with it. Without -v, the
// log of a test that passes is not shown, so then it goes to standard output.
func announce(t *testing.T, written string, warnings []string) {
	t.Helper()
	if testing.Verbose() {
		t.Log(written)
		warn(t, warnings...)
		return
	}
	for _, warning := range warnings {
		written += "\nwarning: " + warning
	}
	fmt.Println(written) // at once, since other tests may be writing
}
