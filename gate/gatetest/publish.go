package gatetest

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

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
