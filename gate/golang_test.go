package gate_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pgogate/pgogate/gate"
)

// BenchmarkCheckGo checks Go's compiler with its own default.pgo, or the program and the
// profile that PGOGATE_GO_BINARY and PGOGATE_GO_PROFILE name.
func BenchmarkCheckGo(b *testing.B) {
	out, err := exec.Command("go", "env", "GOTOOLDIR", "GOROOT").Output()
	require.NoError(b, err)
	tools, root, _ := strings.Cut(strings.TrimSpace(string(out)), "\n")
	in := gate.Inputs{Binary: filepath.Join(tools, "compile"), Profdata: []string{filepath.Join(root, "src/cmd/compile/default.pgo")}}
	if binary := os.Getenv("PGOGATE_GO_BINARY"); binary != "" {
		in = gate.Inputs{Binary: binary, Profdata: []string{os.Getenv("PGOGATE_GO_PROFILE")}}
	} else if runtime.GOOS != "linux" {
		b.Skip("needs a compiler that is an ELF file")
	}
	golden := filepath.Join(b.TempDir(), "go.golden")
	_, err = gate.Init(golden, in, gate.Strict)
	require.NoError(b, err)
	info, err := os.Stat(in.Binary)
	require.NoError(b, err)
	b.SetBytes(info.Size())
	b.ReportAllocs()
	for b.Loop() {
		result, err := gate.Check(golden, gate.Options{})
		require.NoError(b, err)
		require.Equal(b, gate.Pass, result.Verdict)
	}
}
