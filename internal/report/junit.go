package report

import (
	"crypto/sha256"
	"encoding/xml"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/pgogate/pgogate/internal/api"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/text"
)

type junitCounts struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Errors   int `xml:"errors,attr"`
	Skipped  int `xml:"skipped,attr"`
}

func (n *junitCounts) add(c junitCase) {
	n.Tests++
	switch {
	case c.Failure != nil:
		n.Failures++
	case c.Error != nil:
		n.Errors++
	case c.Skipped != nil:
		n.Skipped++
	}
}

type junitReport struct {
	XMLName xml.Name `xml:"testsuites"`
	Name    string   `xml:"name,attr"`
	junitCounts
	Suites []junitSuite `xml:"testsuite"`

	spent int // bytes of text in the cases so far
	fault *api.Result
}

type junitSuite struct {
	Name string `xml:"name,attr"`
	junitCounts
	Cases []junitCase `xml:"testcase"`
}

type junitCase struct {
	Class   string        `xml:"classname,attr"`
	Name    string        `xml:"name,attr"`
	Time    int           `xml:"time,attr"` // always 0, so that a run's bytes repeat
	Failure *junitOutcome `xml:"failure"`
	Error   *junitOutcome `xml:"error"`
	Skipped *junitOutcome `xml:"skipped"`
	Output  string        `xml:"system-out,omitempty"`
}

// Jenkins shows an outcome's message, and GitLab its body.
type junitOutcome struct {
	Message string `xml:"message,attr"`
	Body    string `xml:",chardata"`
}

// JUnit writes results as JUnit XML: a suite for each golden, with a case for its
// inputs and one for each metric. Names hold no figures, so they stay from run to run.
func JUnit(w io.Writer, results []*api.Result) error {
	report := junitReport{Name: "pgogate", fault: faultOf(results)}
	for _, r := range ranked(results) {
		suite := junitSuite{Name: suiteName(r), Cases: report.casesOf(r)}
		// Jenkins splits a class at its last dot, and GitLab drops a case whose name it has seen.
		class := "pgogate." + notInClass.ReplaceAllString(suite.Name, "_")
		for i, c := range suite.Cases {
			suite.Cases[i].Class, suite.Cases[i].Name = class, suite.Name+": "+c.Name
			suite.add(c)
			report.add(c)
		}
		report.Suites = append(report.Suites, suite)
	}
	encoded, err := xml.MarshalIndent(report, "", "  ")
	if err != nil {
		return err
	}
	fmt.Fprintf(w, "%s%s\n", xml.Header, encoded)
	return nil
}

var notInClass = regexp.MustCompile(`[^\w/-]+`)

// suiteName is short, since every case repeats it, and distinct even when it is cut.
func suiteName(r *api.Result) string {
	const most = 100
	whole := text.Printable(subject(r))
	if len(whole) <= most {
		return whole
	}
	sum := sha256.Sum256([]byte(whole))
	return fmt.Sprintf("%s~%x", clip(whole, most), sum[:4])
}

func (j *junitReport) casesOf(r *api.Result) []junitCase {
	if r.Err != nil {
		why := message(r.Err.Error())
		return []junitCase{{Name: "inputs", Error: &junitOutcome{j.afford(why, headline(r)), j.afford(why, headline(r))}}}
	}
	var said strings.Builder
	if r.Price != "" {
		fmt.Fprintln(&said, message(r.Price))
	}
	warnings, _ := Notes(r)
	for _, warning := range warnings {
		fmt.Fprintf(&said, "warning: %s\n", message(warning))
	}
	cases := []junitCase{{Name: "inputs", Output: j.afford(said.String(), "")}}
	if isAudit(r) {
		return append(cases, auditCase(r))
	}
	advice := adviceAmong(r, j.fault)
	for _, m := range r.Metrics {
		c := junitCase{Name: label(m)}
		switch {
		case m.Status.Failed() && j.spent > junitBudget: // spares wording what would be dropped
			c.Failure = &junitOutcome{change(m), change(m)}
		case m.Status.Failed():
			c.Failure = &junitOutcome{change(m), j.afford(Failure(r, m)+"\n"+advice, change(m))}
		case m.Status == api.Unavailable:
			c.Skipped = &junitOutcome{Message: j.afford(message(m.Reason), "cannot be measured")}
		case r.Verdict == api.Measured:
			c.Output = now(m)
		default:
			c.Output = fmt.Sprintf("%s: %s, baseline %s", m.Status, now(m), metric.Format(m.Baseline))
		}
		cases = append(cases, c)
	}
	return cases
}

// auditCase is one case, so that its name stays whatever is found.
func auditCase(r *api.Result) junitCase {
	var body strings.Builder
	Audit(&body, r)
	if r.Verdict == api.Regression {
		return junitCase{Name: "audit", Failure: &junitOutcome{message(r.Audit.Findings[0].Summary), body.String()}}
	}
	return junitCase{Name: "audit", Output: body.String()}
}

// GitLab reads no file of 30 MB, and escaping can make text five times as long.
const junitBudget = 3 << 20

// afford returns the full text while the report has room for it, and then the brief one.
func (j *junitReport) afford(full, brief string) string {
	j.spent += len(full)
	if j.spent > junitBudget {
		return brief
	}
	return full
}
