package pgotest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

// An outcome is what one run of pgogate said. pgogate has made its text safe to print.
type outcome struct {
	failed      bool   // it found a regression, or an audit failed
	text        string // its report
	warnings    []string
	annotations string // lines for GitHub's runner
}

// run runs pgogate, and keeps it from publishing to a GitHub Actions job.
func (g gate) run(args ...string) (outcome, error) {
	return g.runWith("PGOGATE_PUBLISH=0", args)
}

// runAndPublish runs pgogate, and passes on what that has for a GitHub Actions job. The summary
// goes through a file of its own, so that its remedy can be reworded too.
func (g gate) runAndPublish(args ...string) (outcome, error) {
	draft := filepath.Join(g.temp, "summary.md")
	o, err := g.runWith(summaryVariable+"="+draft, args)
	// An annotation must start its line, so it cannot go through the test's log. Another
	// test may have left a line open, or be writing now.
	if o.annotations != "" {
		fmt.Print("\n" + o.annotations)
	}
	summary, _ := os.ReadFile(draft) // there is none outside a job
	if path := os.Getenv(summaryVariable); path != "" && len(summary) > 0 {
		if err := appendSummary(path, reword(string(summary), g.test)); err != nil {
			o.warnings = append(o.warnings, "cannot publish to GitHub: "+printable(err.Error()))
		}
	}
	return o, err
}

// runWith runs pgogate with one more variable. A regression is an outcome, and not an error.
func (g gate) runWith(variable string, args []string) (outcome, error) {
	var stdout, stderr strings.Builder
	cmd := exec.Command(g.command, args...)
	cmd.Env = append(cmd.Environ(), variable)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	err := cmd.Run()

	o := outcome{text: reword(stdout.String(), g.test)}
	var complaints []string
	for _, line := range strings.Split(reword(stderr.String(), g.test), "\n") {
		switch {
		case line == "", strings.HasPrefix(line, "pgogate: note: "): // a skipped subtest says the same
		case strings.HasPrefix(line, "::"):
			o.annotations += line + "\n"
		case strings.HasPrefix(line, "pgogate: warning: "):
			o.warnings = append(o.warnings, strings.TrimPrefix(line, "pgogate: warning: "))
		default:
			complaints = append(complaints, printable(line))
		}
	}

	const statusRegression = 1
	switch {
	case err == nil:
		return o, nil
	case cmd.ProcessState.ExitCode() == statusRegression && o.text != "":
		o.failed = true
		return o, nil
	case len(complaints) > 0:
		return o, errors.New(strings.Join(complaints, "\n"))
	}
	return o, fmt.Errorf("%s: %w; if %s is set, check that it names pgogate", printable(g.command), err, commandVariable)
}

// These match arguments as pgogate quotes them for a shell. The profile's is matched up to its
// name, since a sentence or an escaped line break may follow it with no blank between.
const (
	anyArgument     = `(?:'[^'\n]*'|\\'|[^\s'])+`
	profileArgument = `(?:[^\s']*?default\.pgo|'.*?default\.pgo')`
)

// remedy matches the commands that pgogate suggests for an update: the short one in its
// advice, and the whole one with this package's inputs. It captures the kind of update.
var remedy = regexp.MustCompile(`pgogate check --update(?:=(\w+))?|` +
	`pgogate check ` + anyArgument + ` --update(?:=(\w+))? --binary ` + anyArgument + ` --profdata ` + profileArgument)

var followRemedy = regexp.MustCompile(`pgogate follow ` + profileArgument)

// reword replaces each remedy with the go test command that does the same. pgogate's own would
// not work, since the user may not have that program, and the binary is gone when the test ends.
func reword(text, test string) string {
	text = followRemedy.ReplaceAllLiteralString(text, updateCommand(test, updateFollow))
	return remedy.ReplaceAllStringFunc(text, func(command string) string {
		match := remedy.FindStringSubmatch(command)
		if kind := match[1] + match[2]; kind != "" {
			return updateCommand(test, update(kind))
		}
		return updateCommand(test, updateAll)
	})
}

const (
	summaryVariable = "GITHUB_STEP_SUMMARY"
	// summaryBytes is the size of a step's summary above which GitHub shows none of it.
	summaryBytes = 1 << 20
)

func appendSummary(path, summary string) (err error) {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.Close()) }()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	// The packages of one go test append at the same time, and each sees the same room.
	// So each takes only a part of it, and in one write.
	const writers = 8
	if int64(len(summary)) > (summaryBytes-info.Size())/writers {
		return errors.New("the step's summary is full; run this test in a step of its own")
	}
	if info.Size() > 0 {
		summary = "\n\n" + summary // what is there may not end its line
	}
	_, err = f.WriteString(summary)
	return err
}

// printable returns s as one line that a terminal or a CI runner only shows. Control
// characters become escapes, and so does whatever would start a workflow command.
func printable(s string) string {
	var b strings.Builder
	for _, r := range s {
		if unicode.IsGraphic(r) {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	s = strings.ReplaceAll(b.String(), "##[", `##\x5b`)
	if strings.HasPrefix(strings.TrimSpace(s), "::") {
		s = strings.Replace(s, ":", `\x3a`, 1)
	}
	return s
}
