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
)

// A gate is one call of Check.
type gate struct {
	test    string // its name
	temp    string // a folder that lasts until the test ends
	command string // pgogate

	golden, profile, binary string
}

// create writes the first golden.
func (g gate) create(t *testing.T) {
	t.Helper()
	created, err := g.run("init", "--binary", g.binary, "--profdata", g.profile, "--", g.golden)
	if err == nil {
		err = dropBinary(g.golden)
	}
	if err != nil {
		t.Error(err)
		return
	}
	announce(t, "created "+printable(g.golden), created.warnings)

	// Nobody reads the log of a test that passes, and this golden would pass the fault for ever.
	audit, err := g.run("audit", "--binary", g.binary, "--profdata", g.profile)
	if err != nil {
		warn(t, "the new golden's build was not audited: "+err.Error())
	} else if audit.failed {
		_, findings, _ := strings.Cut(audit.text, "\n") // the first line only names the temporary binary
		t.Errorf("created %s from a faulty build. Mend that and update it, or commit it to gate what is left.\n%s", printable(g.golden), findings)
	}
}

var binaryLine = regexp.MustCompile(`(?m)^binary .*\n`)

// dropBinary takes the binary out of a new golden, since that file does not outlast the test.
func dropBinary(golden string) error {
	content, err := os.ReadFile(golden)
	if err != nil {
		return err
	}
	return os.WriteFile(golden, binaryLine.ReplaceAll(content, nil), 0o666)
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
