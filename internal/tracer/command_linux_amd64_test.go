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
			assertProbed(t, life, &tracer.Result{Trace: trace}, 4)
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
	assertProbed(t, life, &tracer.Result{Trace: trace}, 1000)
}

func TestProgramDiesWithPgogate(t *testing.T) {
	cmd, _ := pgogateTrace(t, program(t, "life"), "hang")
	stdout := startReady(t, cmd)
	require.NoError(t, cmd.Process.Kill())
	_, err := io.ReadAll(stdout) // ends only when the program, which would wait for ever, is gone
	require.NoError(t, err)
	assert.EqualError(t, cmd.Wait(), "signal: killed")
}

// A process that is traced already cannot be traced again, just as where ptrace is forbidden.
func TestForbiddenPtraceNamesCallgrind(t *testing.T) {
	tricks := program(t, "tricks")
	inner, trace := pgogateTrace(t, tricks)
	var output bytes.Buffer
	outer := exec.Command("sh", append([]string{"-c", `"$0" && "$@"`, tricks}, inner.Args...)...)
	outer.Stderr = &output
	result, err := tryTrace(t, outer, tracer.Options{Binary: tricks})
	require.NoError(t, err)
	assert.Equal(t, 125, result.Status)
	assert.Regexp(t, `ptrace is forbidden.*instead: valgrind --tool=callgrind .*tricks\n`, output.String())
	assert.NoFileExists(t, trace)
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
