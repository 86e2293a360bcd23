package gatetest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/pgogate/pgogate/gate"
	"github.com/pgogate/pgogate/internal/text"
	"github.com/pgogate/pgogate/internal/tracer"
)

// Trace runs a command that has not been started, as "pgogate trace --binary" would,
// and returns the binary and its trace for [WithInputs]:
//
//	run := gatetest.Trace(t, "build/server", exec.Command("build/server", "--benchmark"))
//	gatetest.Check(t, "testdata/server.golden", gatetest.WithInputs(run))
//
// The trace is the exact .preagg file, and the .pin file lies beside it until the test ends.
// A command that fails ends the test. Where the tracer does not work, as on macOS, the
// test is skipped, except in CI.
func Trace(t *testing.T, binary string, cmd *exec.Cmd) gate.Inputs {
	t.Helper()
	notice(binary)
	notice(cmd.Path)
	result, err := tracer.Run(cmd, tracer.Options{Binaries: []string{binary}, Prefix: filepath.Join(t.TempDir(), filepath.Base(binary))})
	if errors.Is(err, tracer.ErrUnavailable) && !inCI() {
		t.Skip(text.Printable(err.Error()))
	}
	if err != nil {
		t.Fatal(text.Printable(err.Error()))
	}
	warn(t, result.Warnings...)
	if result.Status != 0 {
		t.Fatalf("%s exited with %d, want 0", text.Printable(text.Shell(cmd.Args...)), result.Status)
	}
	return gate.Inputs{Binary: binary, Traces: []string{result.Traces[0].Preagg}}
}

var canTrace = sync.OnceValue(tracer.Available)

// withTraceCondition adds [trace] to a testscript's conditions, which may be nil.
func withTraceCondition(others func(string) (bool, error)) func(string) (bool, error) {
	return func(name string) (bool, error) {
		switch {
		case name == "trace":
			return os.Getenv(programVariable) == "" && canTrace(), nil
		case others != nil:
			return others(name)
		}
		return false, fmt.Errorf("unknown condition %q", name)
	}
}
