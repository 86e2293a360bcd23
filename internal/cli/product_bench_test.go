package cli_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pgogate/pgogate/fixtures"
	"github.com/pgogate/pgogate/internal/tracer"
)

// BenchmarkCheckCommand times `check -- COMMAND` against `trace` and `check` apart, in turns, and
// reports the median of their ratio. PGOGATE_COMMAND names a program of yours, and its arguments.
func BenchmarkCheckCommand(b *testing.B) {
	if !tracer.Available() {
		b.Skip("needs the tracer")
	}
	dir, command := b.TempDir(), os.Getenv("PGOGATE_COMMAND")
	if command == "" {
		require.NoError(b, fixtures.Unpack(dir, "pack"))
		command = filepath.Join(dir, "pack") + " text 3"
	}
	quiet, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	require.NoError(b, err)
	stdout := os.Stdout
	b.Cleanup(func() { _ = quiet.Close() })
	timed := func(commands ...string) float64 {
		os.Stdout = quiet // which trace hands to its command
		defer func() { os.Stdout = stdout }()
		began := time.Now()
		run(b, commands...)
		return time.Since(began).Seconds()
	}

	program, in := strings.Fields(command)[0], func(name string) string { return filepath.Join(dir, name) }
	trace := "trace -o " + in("run") + " -- " + command
	timed(trace, "init "+in("apart.golden")+" --binary "+program+" --trace "+in("run.preagg"))
	timed("init " + in("one.golden") + " --binary " + program + " -- " + command)
	var ratios []float64
	for b.Loop() {
		apart := timed(trace, "check "+in("apart.golden"))
		ratios = append(ratios, timed("check "+in("one.golden")+" -- "+command)/apart)
	}
	slices.Sort(ratios)
	b.ReportMetric(ratios[len(ratios)/2], "x-apart")
}
