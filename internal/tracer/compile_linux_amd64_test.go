package tracer_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// compile builds a test program. The test is skipped only if there is no such compiler.
func compile(t *testing.T, compiler string, args ...string) string {
	t.Helper()
	if _, err := exec.LookPath(compiler); err != nil {
		t.Skip(err)
	}
	binary := filepath.Join(t.TempDir(), "program")
	out, err := exec.Command(compiler, append(args, "-o", binary)...).CombinedOutput()
	require.NoError(t, err, "%s", out)
	return binary
}

func compileC(t *testing.T, source string, flags ...string) string {
	t.Helper()
	return compile(t, "gcc", append([]string{"-O2", "-pthread", filepath.Join("testdata", source)}, flags...)...)
}

// compileStatic also skips the test if there is no static C library.
func compileStatic(t *testing.T, source string, flags ...string) string {
	t.Helper()
	library, _ := exec.Command("gcc", "-print-file-name=libc.a").Output()
	if _, err := os.Stat(strings.TrimSpace(string(library))); err != nil {
		t.Skip("needs gcc and a static C library")
	}
	return compileC(t, source, append(flags, "-static")...)
}

// runsNatively checks that a test program passes its own checks, or skips the test if the kernel lacks what it uses.
func runsNatively(t *testing.T, cmd *exec.Cmd) {
	t.Helper()
	const unsupported = 77
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() == unsupported {
		t.Skip("the kernel lacks this feature")
	}
	require.NoError(t, err, "%s", out)
}
