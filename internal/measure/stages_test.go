package measure_test

import (
	"cmp"
	"io"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pgogate/pgogate/internal/api"
	"github.com/pgogate/pgogate/internal/binary/cfg"
	"github.com/pgogate/pgogate/internal/binary/elfbin"
	"github.com/pgogate/pgogate/internal/branch"
	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/fixturetest"
	"github.com/pgogate/pgogate/internal/format/preagg"
	"github.com/pgogate/pgogate/internal/load"
	"github.com/pgogate/pgogate/internal/measure"
	"github.com/pgogate/pgogate/internal/measure/flow"
	"github.com/pgogate/pgogate/internal/parallel"
	"github.com/pgogate/pgogate/internal/profile"
	"github.com/pgogate/pgogate/internal/report"
)

// benchProgram returns the program to benchmark on: a fixture, or $PGOGATE_BENCH. Its
// trace and profile lie beside it, ending in .pin and .sampled.preagg.
func benchProgram(b *testing.B) string {
	return cmp.Or(os.Getenv("PGOGATE_BENCH"), fixturetest.Path(b, "calc"))
}

func BenchmarkProfileStages(b *testing.B) {
	path := benchProgram(b)
	open := func() *elfbin.File {
		binary, err := elfbin.Open(path, "")
		require.NoError(b, err)
		return binary
	}
	parse := func() (p branch.Set) {
		f, err := fileio.Open(path + ".sampled.preagg")
		require.NoError(b, err)
		defer f.Close()
		_, err = preagg.Read(f, &p, nil)
		require.NoError(b, err)
		return p
	}
	binary := open()
	defer binary.Close()
	code, records := cfg.New(binary), profile.Records{Form: profile.Traces, Traces: parse().Records}
	attached := profile.Attach(code, records)
	var profiled []int32
	for _, fn := range attached.Flow().Funcs {
		profiled = append(profiled, fn.Index)
	}

	runStages(b,
		stage{"open", func() { open().Close() }},
		stage{"parse", func() { parse() }},
		stage{"decode", func() {
			fresh := cfg.New(binary)
			parallel.For(len(profiled), func(i int) { fresh.Func(int(profiled[i])) })
		}},
		stage{"attach", func() { profile.Attach(code, records) }},
		stage{"flow", func() { flow.Measure(attached, records.Traces) }},
		stage{"all", func() {
			a, done := meter(b, api.Inputs{Binary: path, Profiles: []string{path + ".sampled.preagg"}})
			defer done()
			_, err := a.Snapshot(a.Possible(), nil)
			require.NoError(b, err)
		}},
	)
}

func BenchmarkTraceStages(b *testing.B) {
	path := benchProgram(b)
	upTo := func(step int) func() {
		return func() {
			a, done := meter(b, api.Inputs{Binary: path, Traces: []string{path + ".pin"}})
			defer done()
			if step == 0 {
				return
			}
			result, err := a.Accuracy()
			require.NoError(b, err)
			if step == 2 {
				require.NoError(b, report.JumpsCSV(io.Discard, a.Code, result.Jumps))
			}
		}
	}
	runStages(b, stage{"load", upTo(0)}, stage{"load+accuracy", upTo(1)}, stage{"load+accuracy+csv", upTo(2)})
}

type stage struct {
	name string
	run  func()
}

func runStages(b *testing.B, stages ...stage) {
	for _, s := range stages {
		b.Run(s.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				s.run()
			}
		})
	}
}

func meter(tb testing.TB, in api.Inputs) (m *measure.Meter, done func()) {
	var binaries load.Binaries
	loaded, err := load.All(in, &binaries)
	require.NoError(tb, err)
	return measure.New(loaded), binaries.Close
}
