package gatetest

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/pgogate/pgogate/gate"
	"github.com/pgogate/pgogate/internal/report/actions"
	"github.com/pgogate/pgogate/internal/text"
)

// isolate keeps a scenario that was handed the real job's variables from publishing to it.
func isolate(env *testscript.Env) {
	if env.Getenv("GITHUB_ACTIONS") != "" {
		env.Setenv(actions.Switch, "0")
	}
}

// A scriptT runs scenarios. Their logs quote what commands printed, which the runner
// of a real job would obey however it is indented, so there it is defused.
type scriptT struct{ *testing.T }

func (t scriptT) Verbose() bool { return testing.Verbose() }

func (t scriptT) Run(name string, f func(testscript.T)) {
	t.T.Run(name, func(t *testing.T) { f(scriptT{t}) })
}

func (t scriptT) Log(args ...any) {
	t.Helper()
	lines := strings.Split(fmt.Sprint(args...), "\n")
	for i, line := range lines {
		if os.Getenv("GITHUB_ACTIONS") == "true" && (strings.Contains(line, "::") || strings.Contains(line, "##[")) {
			lines[i] = text.Printable(strings.TrimSpace(line))
		}
	}
	t.T.Log(strings.Join(lines, "\n"))
}

// publish shows the results of one Check on the page of a GitHub Actions job.
func publish(t *testing.T, results []*gate.Result) {
	t.Helper()
	var annotations bytes.Buffer
	if err := actions.Publish(&annotations, results); err != nil {
		warn(t, err.Error())
	}
	// A command must start its line, so it cannot go through the test's log. Another
	// test may have left a line open, or be writing now.
	if annotations.Len() > 0 {
		fmt.Print("\n" + annotations.String())
	}
}

// warn writes warnings to the test's log.
func warn(t *testing.T, warnings ...string) {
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
		warn(t, warnings...)
		return
	}
	lines := []string{text.Printable(written)}
	for _, warning := range warnings {
		lines = append(lines, "warning: "+text.Printable(warning))
	}
	fmt.Println(strings.Join(lines, "\n")) // at once, since other tests may be writing
}
