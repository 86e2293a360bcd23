package tracer_test

import (
	"bytes"
	"debug/elf"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pgogate/pgogate/internal/binary/cfg"
	"github.com/pgogate/pgogate/internal/binary/elfbin"
	"github.com/pgogate/pgogate/internal/cli"
	"github.com/pgogate/pgogate/internal/load"
	"github.com/pgogate/pgogate/internal/tracer"
)

// program returns the path of a test program, and skips the test if this system cannot run it.
func program(t testing.TB, name string) string {
	t.Helper()
	path, err := filepath.Abs(filepath.Join("testdata", name))
	require.NoError(t, err)
	if strings.HasPrefix(name, "life") && exec.Command(path, "plain").Run() != nil {
		t.Skip("the test programs need glibc 2.34 or later")
	}
	return path
}

func tryTrace(t testing.TB, cmd *exec.Cmd, options tracer.Options) (*tracer.Result, error) {
	t.Helper()
	options.Prefix = filepath.Join(t.TempDir(), "run")
	result, err := tracer.Run(cmd, options)
	if errors.Is(err, tracer.ErrUnavailable) {
		t.Skip(err)
	}
	if err != nil {
		assert.NoFileExists(t, options.Prefix+".pin")
	}
	return result, err
}

func trace(t testing.TB, cmd *exec.Cmd, options tracer.Options) *tracer.Result {
	t.Helper()
	result, err := tryTrace(t, cmd, options)
	require.NoError(t, err)
	return result
}

func loader(t testing.TB, binary string) load.Loader {
	t.Helper()
	file, err := elfbin.Open(binary, "")
	require.NoError(t, err)
	t.Cleanup(file.Close)
	return load.Loader{Code: cfg.New(file)}
}

// assertProbed checks the counts of the jump in probe, which is taken one time in four.
func assertProbed(t *testing.T, binary string, result *tracer.Result, calls uint64) {
	t.Helper()
	l := loader(t, binary)
	trace, err := l.Trace([]string{result.Traces[0].Pin})
	require.NoError(t, err)
	for _, s := range l.Code.Symbols().All() {
		if s.Name == "probe" && s.Type == elf.STT_FUNC {
			assert.Equal(t, calls, trace.Run.Jumps.At(s.Addr+2).Executed, "executed")
			assert.Equal(t, calls/4, trace.Run.Jumps.At(s.Addr+2).Taken, "taken")
			return
		}
	}
	t.Fatal("no probe in", binary)
}

// assertOutputsAgree checks that the profile implies the trace's count for every conditional jump.
func assertOutputsAgree(t *testing.T, binary string, result *tracer.Result) {
	t.Helper()
	l := loader(t, binary)
	fromTrace, err := l.Trace([]string{result.Traces[0].Pin})
	require.NoError(t, err)
	fromProfile, err := l.Trace([]string{result.Traces[0].Preagg})
	require.NoError(t, err)
	assert.Equal(t, fromTrace.Run.Jumps, fromProfile.Run.Jumps)
}

// assertNoGap checks that in the profile, what enters each block also leaves it.
func assertNoGap(t *testing.T, binary string, result *tracer.Result) {
	t.Helper()
	var stdout bytes.Buffer
	require.Zero(t, cli.Run([]string{"measure", "--binary", binary, "--profile", result.Traces[0].Preagg}, &stdout, io.Discard))
	assert.Regexp(t, `flow.cfg_gap +0\n`, stdout.String())
	assert.Regexp(t, `flow.matched_share +1\n`, stdout.String())
}

var lives = []struct {
	mode    string
	calls   uint64
	status  int
	warning string
}{
	{mode: "plain", calls: 1000},
	{mode: "threads", calls: 2 * 8 * 1_000_000},
	{mode: "hurry", calls: 1000},
	{mode: "hide", calls: 0},
	{mode: "cancel", calls: 1000},
	{mode: "forks", calls: 1000 + 5*1_000_000},
	{mode: "spawns", calls: 4000},
	{mode: "exec_in_thread", calls: 2000},
	{mode: "outlive", calls: 1000},
	{mode: "stop", calls: 1000},
	{mode: "timer", calls: 4000},
	{mode: "jumps", calls: 50_000},
	{mode: "faults", calls: 400},
	{mode: "traps", calls: 40},
	{mode: "callbacks", calls: 1400},
	{mode: "unwind", calls: 4},
	{"crash", 1000, 128 + 11, "the command was killed by SIGSEGV"},
	{"die", 1000, 128 + 9, "the command was killed by SIGKILL"},
	{"child_dies", 1000, 0, "a signal killed 1 of the counted processes"},
}

func testLives(t *testing.T, binary string, skip ...string) {
	t.Helper()
	for _, life := range lives {
		if slices.Contains(skip, life.mode) {
			continue
		}
		t.Run(life.mode, func(t *testing.T) {
			t.Parallel()
			var stderr bytes.Buffer
			cmd := exec.Command(binary, life.mode)
			cmd.Dir = t.TempDir()
			cmd.Stderr = &stderr
			result := trace(t, cmd, tracer.Options{})
			assert.Equal(t, life.status, result.Status, &stderr)
			assertProbed(t, binary, result, life.calls)
			warnings := strings.Join(result.Warnings, "\n")
			assert.Contains(t, warnings, life.warning)
			if life.warning == "" {
				assert.Empty(t, warnings)
			}
		})
	}
}

func TestCountsAreExact(t *testing.T) { testLives(t, program(t, "life")) }

func TestCountsAreExactWithoutSymbolsOrUnwindTables(t *testing.T) {
	testLives(t, program(t, "life-bare"), "unwind", "cancel")
}

func TestCountsAreExactWithStaticLibc(t *testing.T) {
	binary := compileStatic(t, "life.c", "-fexceptions")
	testLives(t, binary, "unwind") // it asks the loader
}

func TestRustPanicsInThreads(t *testing.T) {
	t.Parallel()
	binary := compile(t, "rustc", "testdata/panics.rs")
	result := trace(t, exec.Command(binary), tracer.Options{})
	assert.Zero(t, result.Status)
	assert.Empty(t, result.Warnings)
	assertProbed(t, binary, result, 800)
}

func TestProgramSeesWhatItWouldNatively(t *testing.T) {
	command := func(output *bytes.Buffer) *exec.Cmd {
		cmd := exec.Command(program(t, "life"), "echo", "", "two words", "--flag")
		cmd.Env = []string{"A=b c"}
		cmd.Stdin = strings.NewReader("input")
		cmd.Stdout = output
		cmd.Stderr = output
		return cmd
	}
	var native, traced bytes.Buffer
	require.EqualError(t, command(&native).Run(), "exit status 3")
	assert.Equal(t, 3, trace(t, command(&traced), tracer.Options{}).Status)
	assert.Contains(t, native.String(), "[][two words][--flag]{A=b c}input")
	assert.Equal(t, native.String(), traced.String())
}

func TestProcessThatOutlivesTheCommandIsLetGo(t *testing.T) {
	t.Parallel()
	binary := compileC(t, "kernel.c")
	theirs, input, err := os.Pipe()
	require.NoError(t, err)
	output, sink, err := os.Pipe()
	require.NoError(t, err)
	cmd := exec.Command(binary, "lingers")
	cmd.Stdin, cmd.Stdout, cmd.Stderr = theirs, sink, sink
	result := trace(t, cmd, tracer.Options{})
	assertWarned(t, result, "after the command ended, and was let go")
	assertProbed(t, binary, result, 1000)

	require.NoError(t, errors.Join(input.Close(), sink.Close(), theirs.Close()))
	said, err := io.ReadAll(output)
	require.NoError(t, err)
	assert.Equal(t, "went on\n", string(said))
}

func TestProcessThatWasLetGoCanStillWrite(t *testing.T) {
	t.Parallel()
	const script = `"$0" plain; echo early; (until [ -e go ]; do sleep 0.05; done; echo late && : >done) &`
	life := program(t, "life")
	var output bytes.Buffer
	cmd := inTempDir(t, "sh", "-c", script, life)
	cmd.Stdout = &output
	trace(t, cmd, tracer.Options{Binaries: []string{life}})
	require.NoError(t, os.WriteFile(filepath.Join(cmd.Dir, "go"), nil, 0o600))
	assert.Equal(t, "early\n", output.String())
	assert.EventuallyWithT(t, func(t *assert.CollectT) { assert.FileExists(t, filepath.Join(cmd.Dir, "done")) }, time.Minute, 10*time.Millisecond)
}

func TestSeveralBinariesInOneRun(t *testing.T) {
	const onLoad = 4 + 4 // a resolver and a constructor
	life, bare, library := program(t, "life"), program(t, "life-bare"), program(t, "library.so")
	command := func() *exec.Cmd {
		return exec.Command("sh", "-c", `"$0" plain; "$1" plain; "$0" plugin "$2"; "$0" plain`, life, bare, library)
	}
	for name, options := range map[string]tracer.Options{
		"named":    {Binaries: []string{life, library, bare}},
		"selected": {Select: func(path string) bool { return filepath.Dir(path) == filepath.Dir(life) }},
	} {
		t.Run(name, func(t *testing.T) {
			result := trace(t, command(), options)
			require.Len(t, result.Traces, 3)
			for i, want := range []struct {
				binary string
				calls  uint64
			}{{library, 2 * (onLoad + 2*100_000)}, {life, 2000}, {bare, 1000}} {
				assert.Equal(t, want.binary, result.Traces[i].Binary)
				assert.Equal(t, "run-"+filepath.Base(want.binary)+".pin", filepath.Base(result.Traces[i].Pin))
				assertProbed(t, want.binary, &tracer.Result{Traces: result.Traces[i:]}, want.calls)
			}
		})
	}
}

func TestBinaryBelowAScript(t *testing.T) {
	life := program(t, "life")
	result := trace(t, exec.Command("sh", "-c", `"$0" plain & "$0" plain | cat; wait; "$0" plain; exit 7`, life), tracer.Options{Binaries: []string{life}})
	assert.Equal(t, 7, result.Status)
	assertProbed(t, life, result, 3000)
}

func TestSharedLibrary(t *testing.T) {
	const onLoad = 4 + 4 // a resolver and a constructor
	life := program(t, "life")
	library := program(t, "library.so")
	t.Run("opened twice, with a thread that is already running", func(t *testing.T) {
		result := trace(t, exec.Command(life, "plugin", library), tracer.Options{Binaries: []string{library}})
		assert.Zero(t, result.Status)
		assert.Empty(t, result.Warnings)
		assertProbed(t, library, result, 2*(onLoad+2*100_000))
	})
	t.Run("loaded at the start of two programs", func(t *testing.T) {
		cmd := exec.Command("sh", "-c", `export LD_PRELOAD="$1"; "$0" plain; "$0" plain`, life, library)
		assertProbed(t, library, trace(t, cmd, tracer.Options{Binaries: []string{library}}), 2*onLoad)
	})
}

func TestBinaryThatTheCommandBuilds(t *testing.T) {
	const rebuild = `rm -f "$1"; cp "$0" "$1"; touch -t 200001010000 "$1"; "$1" plain`
	life := program(t, "life")
	built := filepath.Join(t.TempDir(), "built")
	require.NoError(t, exec.Command("cp", program(t, "tricks"), built).Run())
	assertProbed(t, built, trace(t, exec.Command("sh", "-c", rebuild, life, built), tracer.Options{Binaries: []string{built}}), 1000)

	_, err := tryTrace(t, exec.Command("sh", "-c", `"$1" plain; `+rebuild, program(t, "life-bare"), built), tracer.Options{Binaries: []string{built}})
	assert.ErrorContains(t, err, "it was changed during the run")
}

func TestRefusals(t *testing.T) {
	for want, cmd := range map[string]*exec.Cmd{
		"changes its own code": exec.Command(program(t, "life"), "patch"),
		"uses the GS register": exec.Command(program(t, "life"), "segment"),
	} {
		_, err := tryTrace(t, cmd, tracer.Options{})
		require.ErrorContains(t, err, want)
		assert.ErrorContains(t, err, "instead: valgrind --tool=callgrind --collect-jumps=yes --dump-instr=yes --skip-plt=no")
	}
}

func TestOtherChildrenAreLeftAlone(t *testing.T) {
	life := program(t, "life")
	other := exec.Command(life, "plain")
	require.NoError(t, other.Start())
	trace(t, exec.Command(life, "forks"), tracer.Options{})
	assert.NoError(t, other.Wait())
}

// The slabs and the generated code of processes that have ended are freed on the way, and their counts stay.
func TestManyShortProcesses(t *testing.T) {
	t.Parallel()
	binary := compileC(t, "code.c")
	const script = `for round in $(seq 20); do PATH=/nowhere:$PATH env true; "$0" generated || exit; done`
	result := trace(t, exec.Command("sh", "-c", script, binary), tracer.Options{Binaries: []string{binary}})
	assert.Zero(t, result.Status)
	assert.Empty(t, result.Warnings)
	assertProbed(t, binary, result, 20*400)
}
