package gatetest

import (
	"cmp"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/pgogate/pgogate/fixtures"
	"github.com/pgogate/pgogate/gate"
	"github.com/pgogate/pgogate/internal/metric"
)

type command = func(ts *testscript.TestScript, negated bool, args []string)

var commands = map[string]command{
	"pgogate":   pgogate,
	"fixture":   plain("fixture NAME...", 1, fixture),
	"regresses": plain("regresses METRIC[,METRIC...] GOLDEN [FLAGS...]", 2, regresses),
	"refuses":   plain("refuses ARGS...", 0, func(ts *testscript.TestScript, args []string) { expect(ts, statusError, args) }),
	"exits":     plain("exits STATUS ARGS...", 1, exits),
	"metric":    plain("metric NAME OP NUMBER INPUT-FLAGS...", 4, assertMetric),
}

const (
	statusPass = iota
	statusRegression
	statusError
)

// plain makes a command that takes at least so many arguments, and no negation,
// under which any mistake would pass.
func plain(usage string, least int, run func(*testscript.TestScript, []string)) command {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if negated || len(args) < least {
			ts.Fatalf("usage: %s (without !)", usage)
		}
		run(ts, args)
	}
}

func fixture(ts *testscript.TestScript, names []string) {
	ts.Stdout() // clears the previous command's output
	ts.Check(fixtures.Unpack(ts.MkAbs("."), names...))
}

func pgogate(ts *testscript.TestScript, negated bool, args []string) {
	if negated {
		expect(ts, statusRegression, args)
		return
	}
	scenarioOf(ts).update(ts, args)
	expect(ts, statusPass, args)
}

func exits(ts *testscript.TestScript, args []string) {
	status, err := strconv.Atoi(args[0])
	ts.Check(err)
	expect(ts, status, args[1:])
}

// expect runs pgogate, and fails the script unless it exits with want.
func expect(ts *testscript.TestScript, want int, args []string) {
	for _, arg := range args {
		if _, value, ok := strings.Cut(arg, "="); ok && strings.HasPrefix(arg, "-") {
			arg = value
		}
		if _, err := os.Stat(ts.MkAbs(arg)); err == nil {
			watch(ts.MkAbs(arg))
		}
	}
	if want == statusRegression {
		scenarioOf(ts).protect(goldensOf(ts, args))
	}
	program, err := programUnderTest()
	ts.Check(err)
	got := statusPass
	err = ts.Exec(program[0], slices.Concat(program[1:], args)...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	// Go's runtime also exits with 2.
	if stderr := ts.ReadFile("stderr"); got == statusError && strings.Contains(stderr, "\ngoroutine ") {
		ts.Fatalf("pgogate crashed")
	}
	if got != want {
		meanings := map[int]string{statusPass: " (a pass)", statusRegression: " (a regression)", statusError: " (an error)"}
		ts.Fatalf("pgogate exited with %d%s, want %d%s", got, meanings[got], want, meanings[want])
	}
}

// programVariable names another pgogate for scenarios to run, as in "qemu-aarch64 /opt/pgogate".
const programVariable = "PGOGATE_PROGRAM"

// programUnderTest returns the words that start pgogate.
func programUnderTest() ([]string, error) {
	if words := strings.Fields(os.Getenv(programVariable)); len(words) > 0 {
		return words, nil
	}
	self, err := os.Executable()
	return []string{self, childFlag}, err
}

// A jsonReport is what the commands read of pgogate's JSON.
type jsonReport struct {
	Metrics map[string]float64
	Results []gate.Result
}

// expectReport is expect for check and measure, and also returns their report.
func expectReport(ts *testscript.TestScript, want int, args []string) (r jsonReport) {
	dir, err := os.MkdirTemp("", "gatetest")
	ts.Check(err)
	defer func() { _ = os.RemoveAll(dir) }()
	file := filepath.Join(dir, "report.json")
	expect(ts, want, slices.Insert(args, 1, "--output", "json="+file))
	ts.Check(json.Unmarshal([]byte(ts.ReadFile(file)), &r))
	return r
}

func regresses(ts *testscript.TestScript, args []string) {
	args, names := append([]string{"check"}, args[1:]...), args[0]
	scenarioOf(ts).protect(goldensOf(ts, args))
	var failed []string
	for _, r := range expectReport(ts, statusRegression, args).Results {
		for _, m := range r.Failures() {
			failed = append(failed, m.Name)
		}
	}
	for name := range strings.SplitSeq(names, ",") {
		if !slices.Contains(failed, name) {
			ts.Fatalf("%s did not regress; these did: %s", name, strings.Join(failed, ", "))
		}
	}
}

// comparisons holds the outcomes of cmp.Compare that satisfy each operator.
var comparisons = map[string][]int{"==": {0}, "!=": {-1, 1}, "<": {-1}, "<=": {-1, 0}, ">": {1}, ">=": {0, 1}}

func assertMetric(ts *testscript.TestScript, args []string) {
	name, op := args[0], args[1]
	want, err := strconv.ParseFloat(args[2], 64)
	if err != nil || comparisons[op] == nil {
		ts.Fatalf("found %s %s, want ==, !=, <, <=, > or >= and a number", op, args[2])
	}
	got, ok := expectReport(ts, statusPass, append([]string{"measure"}, args[3:]...)).Metrics[name]
	if !ok {
		ts.Fatalf("these inputs give no metric %s", name)
	}
	if !slices.Contains(comparisons[op], cmp.Compare(metric.Round(got), want)) {
		ts.Fatalf("%s is %s, want %s %s", name, metric.Format(got), op, args[2])
	}
}
