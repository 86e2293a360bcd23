package tracer_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pgogate/pgogate/internal/branch"
	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/fixturetest"
	"github.com/pgogate/pgogate/internal/format/preagg"
	"github.com/pgogate/pgogate/internal/isa"
	"github.com/pgogate/pgogate/internal/isa/x86"
	"github.com/pgogate/pgogate/internal/tracer"
)

// branches holds counts by source and target.
type branches map[[2]uint64]uint64

// singleStep returns the taken branches of a static program, found the slow and sure way.
func singleStep(t *testing.T, binary string) branches {
	t.Helper()
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	code := loader(t, binary).Code
	cmd := exec.Command(binary)
	cmd.SysProcAttr = &syscall.SysProcAttr{Ptrace: true}
	require.NoError(t, cmd.Start())
	defer func() { _ = cmd.Process.Release() }()

	taken := branches{}
	for from := uint64(0); ; {
		var status syscall.WaitStatus
		_, err := syscall.Wait4(cmd.Process.Pid, &status, 0, nil)
		require.NoError(t, err)
		if status.Exited() {
			taken[[2]uint64{from, 0}]++ // the system call that did not return
			return taken
		}
		require.Equal(t, syscall.SIGTRAP, status.StopSignal())
		var regs syscall.PtraceRegs
		require.NoError(t, syscall.PtraceGetRegs(cmd.Process.Pid, &regs))
		in, _ := x86.Decode(code.From(from), x86.Mode64)
		if from == 0 || in.Kind.IsBranch() && (in.Kind != isa.CondJump || regs.Rip != from+uint64(in.Len)) {
			taken[[2]uint64{from, regs.Rip}]++
		}
		from = regs.Rip
		require.NoError(t, syscall.PtraceSingleStep(cmd.Process.Pid))
	}
}

func tracedBranches(t *testing.T, binary string) branches {
	t.Helper()
	result := trace(t, exec.Command(binary), tracer.Options{})
	require.Zero(t, result.Status)
	f, err := fileio.Open(result.Traces[0].Preagg)
	require.NoError(t, err)
	defer f.Close()
	var p branch.Set
	_, err = preagg.Read(f, &p, nil)
	require.NoError(t, err)
	taken := branches{}
	for _, record := range p.Records {
		taken[[2]uint64{record.From, record.To}] += record.Count
	}
	return taken
}

func TestEveryBranchEqualsSingleStepping(t *testing.T) {
	tricks := program(t, "tricks")
	got := tracedBranches(t, tricks)
	want := singleStep(t, tricks)
	assert.Equal(t, want, got)

	// The same code with 30,000 times the rounds.
	for branch, n := range want {
		if n == 79 { // the loop's own jump
			want[branch] = 80*30_000 - 1
		} else if n >= 10 {
			want[branch] = 30_000 * n
		}
	}
	assert.Equal(t, want, tracedBranches(t, program(t, "tricks-hot")))
}

func TestFarBranchIsRefused(t *testing.T) {
	_, err := tryTrace(t, exec.Command(program(t, "tricks"), "far"), tracer.Options{})
	assert.ErrorContains(t, err, "leaves 64-bit mode")
}

func TestJumpsEqualCallgrinds(t *testing.T) {
	if _, err := exec.LookPath("valgrind"); err != nil {
		t.Skip(err)
	}
	t.Parallel()
	binary := filepath.Join(t.TempDir(), "calc")
	output := filepath.Join(t.TempDir(), "callgrind.out")
	require.NoError(t, os.WriteFile(binary, fixturetest.Bytes(t, "calc-gcc"), 0o700))
	if exec.Command(binary, "3").Run() != nil {
		t.Skip("calc needs a recent C++ library")
	}
	result := trace(t, exec.Command(binary, "3"), tracer.Options{})
	require.NoError(t, exec.Command("valgrind", "--tool=callgrind", "--collect-jumps=yes", "--dump-instr=yes", "--skip-plt=no",
		"--callgrind-out-file="+output, binary, "3").Run())

	l := loader(t, binary)
	want, err := l.Trace([]string{output})
	require.NoError(t, err)
	for _, path := range []string{result.Traces[0].Pin, result.Traces[0].Preagg} {
		got, err := l.Trace([]string{path})
		require.NoError(t, err)
		assert.Equal(t, want.Run.Jumps, got.Run.Jumps, path)
		assert.Empty(t, got.Warnings(), path)
	}
}

func BenchmarkStartUp(b *testing.B) {
	life := program(b, "life")
	for b.Loop() {
		trace(b, exec.Command(life, "plain"), tracer.Options{})
	}
}

func BenchmarkCounting(b *testing.B) {
	life := program(b, "life")
	for b.Loop() {
		trace(b, exec.Command(life, "threads"), tracer.Options{})
	}
}
