package tracer_test

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pgogate/pgogate/internal/cli"
	"github.com/pgogate/pgogate/internal/elftest"
	"github.com/pgogate/pgogate/internal/tracer"
)

// These tests need pgogate in a process of its own, which the test binary stands in for.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "trace" {
		os.Exit(cli.Run(os.Args[1:], os.Stdout, os.Stderr))
	}
	m.Run()
}

func pgogateTrace(t *testing.T, command ...string) (cmd *exec.Cmd, trace string) {
	t.Helper()
	if !tracer.Available() {
		t.Skip(tracer.ErrUnavailable)
	}
	self, err := os.Executable()
	require.NoError(t, err)
	prefix := filepath.Join(t.TempDir(), "run")
	return exec.Command(self, append([]string{"trace", "-o", prefix, "--"}, command...)...), prefix + ".pin"
}

// startReady starts a command, and returns the rest of its output once it has said that it is ready.
func startReady(t *testing.T, cmd *exec.Cmd) io.Reader {
	t.Helper()
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	_, err = io.ReadFull(stdout, make([]byte, len("ready\n")))
	require.NoError(t, err)
	return stdout
}

func TestInterruptReachesTheProgramOnce(t *testing.T) {
	for name, sign := range map[string]int{"sent to pgogate": 1, "sent to the group, as by a terminal": -1} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			life := program(t, "life")
			cmd, trace := pgogateTrace(t, life, "interrupt")
			var stderr bytes.Buffer
			cmd.Stderr = &stderr
			cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
			startReady(t, cmd)
			require.NoError(t, syscall.Kill(sign*cmd.Process.Pid, syscall.SIGINT))
			require.NoError(t, cmd.Wait())
			assert.Contains(t, stderr.String(), "pgogate: warning: the run was interrupted by SIGINT")
			assertProbed(t, life, &tracer.Result{Traces: []tracer.Trace{{Pin: trace}}}, 4)
		})
	}
}

func TestTerminatedRunLeavesItsCounts(t *testing.T) {
	t.Parallel()
	life := program(t, "life")
	cmd, trace := pgogateTrace(t, life, "hang")
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	startReady(t, cmd)
	require.NoError(t, cmd.Process.Signal(syscall.SIGTERM))
	require.EqualError(t, cmd.Wait(), "exit status 143")
	assert.Equal(t, "pgogate: warning: the command was killed by SIGTERM; the counts cover the run up to then\n", stderr.String())
	assertProbed(t, life, &tracer.Result{Traces: []tracer.Trace{{Pin: trace}}}, 1000)
}

func TestProgramDiesWithPgogate(t *testing.T) {
	cmd, _ := pgogateTrace(t, program(t, "life"), "hang")
	stdout := startReady(t, cmd)
	require.NoError(t, cmd.Process.Kill())
	_, err := io.ReadAll(stdout) // ends only when the program, which would wait for ever, is gone
	require.NoError(t, err)
	assert.EqualError(t, cmd.Wait(), "signal: killed")
}

func TestForbiddenPtraceNamesCallgrind(t *testing.T) {
	t.Parallel()
	inner, trace := pgogateTrace(t, program(t, "tricks"))
	cmd := exec.Command(compileC(t, "kernel.c"), append([]string{"without_ptrace"}, inner.Args...)...)
	out, _ := cmd.CombinedOutput()
	assert.Equal(t, 125, cmd.ProcessState.ExitCode())
	assert.Regexp(t, `ptrace is forbidden.*instead: valgrind --tool=callgrind .*tricks\n`, string(out))
	assert.NoFileExists(t, trace)
}

// The test binary has no symbols, which this needs.
func TestIgnoredAndBlockedSignalsAreInherited(t *testing.T) {
	t.Parallel()
	launcher := compileC(t, "kernel.c")
	inner, _ := pgogateTrace(t, launcher, "heir")
	inner.Args[0] = filepath.Join(t.TempDir(), "pgogate")
	out, err := exec.Command("go", "build", "-o", inner.Args[0], "../../cmd/pgogate").CombinedOutput()
	require.NoError(t, err, "%s", out)
	runsNatively(t, exec.Command(launcher, "bequeath", launcher, "heir"))
	out, err = exec.Command(launcher, append([]string{"bequeath"}, inner.Args...)...).CombinedOutput()
	assert.NoError(t, err, "%s", out)
}

func TestChildGoesOnWhenPgogateIsKilled(t *testing.T) {
	t.Parallel()
	cmd, _ := pgogateTrace(t, compileC(t, "kernel.c"), "orphaned")
	stdout := startReady(t, cmd)
	require.NoError(t, cmd.Process.Kill())
	said, err := io.ReadAll(stdout)
	require.NoError(t, err)
	assert.Equal(t, "went on\n", string(said))
	assert.EqualError(t, cmd.Wait(), "signal: killed")
}

func TestProgramThatTheKernelCannotLoad(t *testing.T) {
	// Its segment's offset and address lie at different places in a page.
	path := filepath.Join(t.TempDir(), "unloadable")
	require.NoError(t, os.WriteFile(path, elftest.Image{Funcs: []elftest.FuncSpec{elftest.Fn("_start", "c3")}}.Bytes(), 0o700))
	cmd, trace := pgogateTrace(t, path)
	out, _ := cmd.CombinedOutput()
	assert.Equal(t, 125, cmd.ProcessState.ExitCode())
	assert.Contains(t, string(out), "the kernel could not load it")
	assert.NoFileExists(t, trace)
}
