package tracer_test

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pgogate/pgogate/internal/binary/elfbin"
	"github.com/pgogate/pgogate/internal/tracer"
)

func assertWarned(t *testing.T, result *tracer.Result, want string) {
	t.Helper()
	if want == "" {
		assert.Empty(t, result.Warnings)
		return
	}
	assert.Contains(t, strings.Join(result.Warnings, "\n"), want)
}

func TestKernelTreatsTheProgramAsNatively(t *testing.T) {
	t.Parallel()
	binary := compileC(t, "kernel.c")
	for _, c := range []struct {
		mode    string
		calls   uint64
		warning string
		refusal string
	}{
		{mode: "timed_waits"},
		{mode: "ignored_by_choice"},
		{mode: "continued"},
		{mode: "handled_signal"},
		{mode: "blocked_trap"},
		{mode: "own_actions"},
		{mode: "unattached"},
		{mode: "guarded_code"},
		{mode: "patch_through_proc", refusal: "may change its own code"},
		{mode: "long_transfer"},
		{mode: "vectored_write"},
		{mode: "abandoned", calls: 1000},
		{mode: "killed_in_loop", calls: 1000},
		{mode: "sandboxed", calls: 1000},
		{mode: "sandbox_traps"},
		{mode: "tight_sandbox", refusal: "seccomp filter forbids system call 25"},
		{mode: "sandbox_kills", warning: "a signal killed 1"},
		{mode: "syscall_leaves_address"},
		{mode: "profiled"},
		{mode: "perf_event"},
		{mode: "debugger", refusal: "uses ptrace"},
		{mode: "lock_memory"},
		{mode: "filter_by_address", refusal: "filters its system calls by address"},
		{mode: "dispatch", refusal: "filters its system calls by address"},
		{mode: "single_step", refusal: "trap flag"},
		{mode: "shadow_stack", refusal: "shadow stack"},
	} {
		t.Run(c.mode, func(t *testing.T) {
			t.Parallel()
			runsNatively(t, inTempDir(t, binary, c.mode))
			var stderr bytes.Buffer
			cmd := inTempDir(t, binary, c.mode)
			cmd.Stderr = &stderr
			result, err := tryTrace(t, cmd, tracer.Options{})
			if c.refusal != "" {
				require.ErrorContains(t, err, c.refusal)
				assert.True(t, cmd.ProcessState.Success(), "it runs on natively: %s", &stderr)
				return
			}
			require.NoError(t, err)
			assert.Zero(t, result.Status, &stderr)
			assertWarned(t, result, c.warning)
			assertProbed(t, binary, result, c.calls)
			assertOutputsAgree(t, binary, result)
		})
	}
}

// inTempDir keeps core files out of the package's folder.
func inTempDir(t *testing.T, binary string, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.Command(binary, args...)
	cmd.Dir = t.TempDir()
	return cmd
}

func TestStrictSeccompIsRefused(t *testing.T) {
	t.Parallel()
	status, err := os.ReadFile("/proc/self/status")
	require.NoError(t, err)
	result, err := tryTrace(t, exec.Command(compileC(t, "kernel.c"), "strict"), tracer.Options{})
	if bytes.Contains(status, []byte("Seccomp:\t0")) {
		assert.ErrorContains(t, err, "strict mode")
		return
	}
	require.NoError(t, err, "under another filter, the call fails natively too")
	assert.Zero(t, result.Status)
}

func TestSandboxOfAnotherProgram(t *testing.T) {
	t.Parallel()
	launcher := compileC(t, "kernel.c")
	life := program(t, "life")
	t.Run("below pgogate", func(t *testing.T) {
		cmd := exec.Command(launcher, "launcher", life, "plain")
		_, err := tryTrace(t, cmd, tracer.Options{Binaries: []string{life}})
		require.ErrorContains(t, err, "its seccomp filter forbids")
		assert.True(t, cmd.ProcessState.Success(), "it runs on natively")
	})
	t.Run("above pgogate", func(t *testing.T) {
		inner, _ := pgogateTrace(t, life, "plain")
		cmd := inTempDir(t, launcher, append([]string{"launcher"}, inner.Args...)...)
		out, _ := cmd.CombinedOutput()
		assert.Equal(t, 125, cmd.ProcessState.ExitCode())
		assert.Contains(t, string(out), "a seccomp filter forbids a system call that the tracer makes")
	})
}

func TestBlockedSignalReachesTheProgramOnce(t *testing.T) {
	t.Parallel()
	binary := compileC(t, "kernel.c")
	for _, mode := range []string{"with_sigwait", "with_signalfd"} {
		for name, sign := range map[string]int{"sent to pgogate": 1, "sent to the group": -1} {
			t.Run(mode+", "+name, func(t *testing.T) {
				t.Parallel()
				cmd, _ := pgogateTrace(t, binary, mode)
				cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
				startReady(t, cmd)
				require.NoError(t, syscall.Kill(sign*cmd.Process.Pid, syscall.SIGTERM))
				assert.NoError(t, cmd.Wait())
			})
		}
	}
}

func TestRestartableSequences(t *testing.T) {
	t.Parallel()
	const unknown = "whose extent the file does not give"
	for flags, refusal := range map[string]string{
		"-pie -fpie":             "",
		"-no-pie -s -rdynamic":   "",
		"-DSIGNATURE=0x12345678": "an unusual signature",
		"-DAT_RUN_TIME":          unknown,
	} {
		t.Run(flags, func(t *testing.T) {
			t.Parallel()
			binary := compileC(t, "rseq.c", strings.Fields(flags)...)
			command := func() *exec.Cmd {
				cmd := exec.Command(binary)
				cmd.Env = []string{"GLIBC_TUNABLES=glibc.pthread.rseq=0"} // the program registers its own area
				return cmd
			}
			runsNatively(t, command())
			result, err := tryTrace(t, command(), tracer.Options{})
			if refusal != "" {
				require.ErrorContains(t, err, refusal)
				return
			}
			require.NoError(t, err)
			assert.Zero(t, result.Status)
			assertWarned(t, result, "the branches inside the restartable sequences")
			assertProbed(t, binary, result, 4000)
		})
	}
}

func TestResourceLimits(t *testing.T) {
	t.Parallel()
	binary := compileC(t, "kernel.c", "-no-pie")
	under := func(limit, mode string) (*tracer.Result, error) {
		script := "ulimit " + limit + `; exec "$0" ` + mode
		runsNatively(t, exec.Command("sh", "-c", script, binary))
		return tryTrace(t, exec.Command("sh", "-c", script, binary), tracer.Options{Binaries: []string{binary}})
	}

	result, err := under("-v 1000000", "many_threads")
	require.NoError(t, err)
	assert.Zero(t, result.Status)
	assertProbed(t, binary, result, 1000)
	assertWarned(t, result, "ulimit -v")

	result, err = under("-v 1000000", "plain")
	require.NoError(t, err)
	assertWarned(t, result, "")

	_, err = under("-v 6000", "plain")
	require.ErrorContains(t, err, "(ulimit -v) does not allow that; raise the limit")

	result, err = under("-c 0", "large_heap")
	require.NoError(t, err)
	assert.Zero(t, result.Status)
	assertWarned(t, result, "")
	assertProbed(t, binary, result, 1000)
}

func TestFileLimits(t *testing.T) {
	tricks := program(t, "tricks")
	inner, _ := pgogateTrace(t, tricks)
	out, err := exec.Command("sh", append([]string{"-c", `ulimit -f 100; exec "$0" "$@"`}, inner.Args...)...).CombinedOutput()
	require.EqualError(t, err, "exit status 125")
	assert.Contains(t, string(out), "(ulimit -f) does not allow that")

	_, err = tryTrace(t, exec.Command("sh", "-c", `ulimit -n 3; exec "$0"`, tricks), tracer.Options{Binaries: []string{tricks}})
	assert.ErrorContains(t, err, "(ulimit -n) does not allow that")
}

func TestCloneInTracedCode(t *testing.T) {
	t.Parallel()
	binary := compileStatic(t, "kernel.c")
	result := trace(t, exec.Command(binary, "many_threads"), tracer.Options{})
	assertProbed(t, binary, result, 1000)
	assertOutputsAgree(t, binary, result)
	assertNoGap(t, binary, result)
}

func TestPIDNamespaceWithTheOuterProc(t *testing.T) {
	life := program(t, "life")
	cmd, trace := pgogateTrace(t, life, "spawns")
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWPID,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	if err := cmd.Start(); err != nil {
		t.Skip("needs user namespaces: ", err)
	}
	require.NoError(t, cmd.Wait(), &stderr)
	assertProbed(t, life, &tracer.Result{Traces: []tracer.Trace{{Pin: trace}}}, 4000)
}

// Only root can make a program that sets another user's ID, and only an ordinary user's tracer would take that right away.
func TestSetUserIDProgramIsRefused(t *testing.T) {
	const user, owner = 65534, 65533
	inner, _ := pgogateTrace(t)
	dir := t.TempDir()
	require.NoError(t, os.Chmod(filepath.Dir(dir), 0o711))
	if err := os.Chown(dir, user, user); err != nil || os.Geteuid() != 0 {
		t.Skip("needs root")
	}
	install := func(source, name string, mode os.FileMode) {
		path := filepath.Join(dir, name)
		data, err := os.ReadFile(source)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(path, data, 0o600))
		require.NoError(t, os.Chown(path, owner, owner))
		require.NoError(t, os.Chmod(path, mode))
	}
	install(inner.Path, "pgogate", 0o755)
	install(program(t, "life"), "life", 0o755|os.ModeSetuid)

	cmd := exec.Command("./pgogate", "trace", "-o", "run", "--", "./life", "plain")
	cmd.Dir = dir
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: user, Gid: user}}
	out, err := cmd.CombinedOutput()
	if errors.Is(err, os.ErrPermission) {
		t.Skip("needs a temporary folder that other users can reach")
	}
	require.EqualError(t, err, "exit status 125")
	assert.Contains(t, string(out), "cannot trace ./life: its file grants it rights")
}

func TestLoader(t *testing.T) {
	const loader = "/lib64/ld-linux-x86-64.so.2"
	life := program(t, "life")
	t.Run("runs the binary", func(t *testing.T) {
		assertProbed(t, life, trace(t, exec.Command(loader, life, "plain"), tracer.Options{Binaries: []string{life}}), 1000)
	})
	for name, args := range map[string][]string{"is the binary": {life, "plain"}, "is the binary and the command": {loader, life, "plain"}} {
		t.Run(name, func(t *testing.T) {
			result := trace(t, exec.Command(args[0], args[1:]...), tracer.Options{Binaries: []string{loader}})
			assert.Zero(t, result.Status)
			assertOutputsAgree(t, loader, result)
			jumps, err := os.ReadFile(result.Traces[0].Pin)
			require.NoError(t, err)
			assert.Greater(t, bytes.Count(jumps, []byte("\n")), 500, "jumps that ran")
		})
	}
}

func TestFullDiskLeavesBothOutputs(t *testing.T) {
	if !tracer.Available() {
		t.Skip(tracer.ErrUnavailable)
	}
	for full, other := range map[string]string{".pin": ".preagg", ".preagg": ".pin"} {
		prefix := filepath.Join(t.TempDir(), "run")
		require.NoError(t, os.Symlink("/dev/full", prefix+full))
		require.NoError(t, os.WriteFile(prefix+other, []byte("earlier"), 0o600))
		_, err := tracer.Run(exec.Command(program(t, "tricks")), tracer.Options{Prefix: prefix})
		require.ErrorIs(t, err, syscall.ENOSPC)
		kept, _ := os.ReadFile(prefix + other)
		assert.Equal(t, "earlier", string(kept))
		left, _ := os.ReadDir(filepath.Dir(prefix))
		assert.Len(t, left, 2)
	}
}

func TestGoProgram(t *testing.T) {
	t.Parallel()
	binary := filepath.Join(t.TempDir(), "goroutines")
	out, err := exec.Command("go", "build", "-o", binary, "./testdata/goroutines").CombinedOutput()
	require.NoError(t, err, "%s", out)
	result := trace(t, exec.Command(binary), tracer.Options{})
	assert.Zero(t, result.Status)
	assertWarned(t, result, "")

	l := loader(t, binary)
	counts, err := l.Trace([]string{result.Traces[0].Pin})
	require.NoError(t, err)
	probe := l.Code.Func(slices.IndexFunc(l.Code.Funcs, func(fn elfbin.FuncExtent) bool { return fn.Name == "main.probe" }))
	found := false
	for i := range probe.Insts {
		jump := counts.Run.Jumps.At(probe.Address(i))
		found = found || jump.Executed == 80_000 && (jump.Taken == 20_000 || jump.Taken == 60_000)
	}
	assert.True(t, found, "the test of i%4")
}

// Each mode prints what it finds, and must print the same as it does natively.
func TestCodeIsWhatItIsNatively(t *testing.T) {
	t.Parallel()
	library := program(t, "library.so")
	for _, flags := range []string{"-pie -fpie", "-no-pie"} {
		binary := compileC(t, "code.c", strings.Fields(flags)...)
		for mode, calls := range map[string]uint64{
			"storm": 0, "checksum": 4, "return_address": 0, "generated": 400, "not_executable": 0,
			"rewritten": 0, "alignment_check": 0, "huge_pages": 8, "crowded": 0, "many_edges": 1000,
		} {
			t.Run(flags+" "+mode, func(t *testing.T) {
				t.Parallel()
				native, err := exec.Command(binary, mode, library).CombinedOutput()
				require.NoError(t, err, "%s", native)
				var traced bytes.Buffer
				cmd := inTempDir(t, binary, mode, library)
				cmd.Stdout, cmd.Stderr = &traced, &traced
				result := trace(t, cmd, tracer.Options{})
				assert.Zero(t, result.Status)
				assert.Equal(t, string(native), traced.String())
				assertWarned(t, result, "")
				if mode == "storm" {
					calls = 2_000_000
					assertNoGap(t, binary, result)
				}
				assertProbed(t, binary, result, calls)
				assertOutputsAgree(t, binary, result)
			})
		}
	}
}
