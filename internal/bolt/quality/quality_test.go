package quality_test

import (
	"bytes"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pgogate/pgogate/internal/bolt/bolttest"
	"github.com/pgogate/pgogate/internal/bolt/quality"
	"github.com/pgogate/pgogate/internal/elftest"
	"github.com/pgogate/pgogate/internal/fixturetest"
	"github.com/pgogate/pgogate/internal/metric"
)

func TestScores(t *testing.T) {
	// f: je 7; call g; 7: ret    g: je 3; nop; 3: ret
	binary := bolttest.Assemble(t, true, elftest.Fn("f", "74 05 e8 01 00 00 00 c3"), elftest.Fn("g", "74 01 90 c3"))
	result := quality.Measure(bolttest.Attach(t, binary, `
0 x 0 1 f 0 0 1000
1 f 0 1 f 2 0 800
1 f 2 1 g 0 0 800
1 f 2 1 f 7 0 600
1 g 2 1 g 3 0 200
`))
	require.Len(t, result.Scores, 2)
	f, g := result.Scores[0], result.Scores[1]
	assert.InDeltaSlice(t, []float64{0, 0.2, 0.25, 0.25}, []float64{f.Discontinuity, f.CallGap, f.WeightedGap, f.WorstGap}, 1e-9)
	assert.Equal(t, []uint64{200, 2}, []uint64{f.WorstDifference, uint64(f.WorstGapAt)})
	// The gap in g's second block is too rare to be the worst.
	assert.InDeltaSlice(t, []float64{1. / 3, 1, 1, 0}, []float64{g.Discontinuity, g.CallGap, g.WeightedGap, g.WorstGap}, 1e-9)

	report := result.Report()
	culprits := report.Reading(metric.BoltCallGap).Blame
	require.Len(t, culprits, 1)
	assert.Equal(t, "g", culprits[0].Symbol)
}

func TestTiesGoByAddress(t *testing.T) {
	binary := bolttest.Assemble(t, true, elftest.Fn("z", "c3"), elftest.Fn("a", "c3"), elftest.Fn("hot", "c3"))
	var order []int32
	for _, s := range quality.Measure(bolttest.Attach(t, binary, "0 x 0 1 a 0 0 1\n0 x 0 1 z 0 0 1\n0 x 0 1 hot 0 0 2\n")).Scores {
		order = append(order, s.Index)
	}
	assert.Equal(t, []int32{2, 0, 1}, order)
}

func TestNoScoreIsNotPerfect(t *testing.T) {
	binary := bolttest.Assemble(t, true, elftest.Fn("f", "e3 00 c3"))
	readings := quality.Measure(bolttest.Attach(t, binary, "0 x 0 1 f 0 0 1\n")).Report().Readings
	require.Len(t, readings, 6)
	for _, r := range readings {
		assert.Equal(t, quality.NoScore, r.Unavailable)
	}
}

func TestEqualsLLVMBolt(t *testing.T) {
	if version, _ := exec.Command("llvm-bolt", "--version").Output(); !bytes.Contains(version, []byte("LLVM version 22")) {
		t.Skip("needs llvm-bolt 22 on the PATH")
	}
	upToBuckets := regexp.MustCompile(`(?s)BOLT-INFO: profile quality.*?Detailed stats`)
	for _, name := range []string{"pack.legacy.preagg", "pack.fdata", "pack.yaml", "pack-gcc.preagg", "calc-gcc.sampled.preagg"} {
		binary, _, _ := strings.Cut(name, ".")
		args := []string{fixturetest.Path(t, binary), "-o", os.DevNull, "-v=1", "--data", fixturetest.Path(t, name)}
		if strings.HasSuffix(name, ".preagg") {
			args = append(args[:4], "--pa", "-p", args[5])
		}
		want, err := exec.Command("llvm-bolt", args...).Output()
		require.NoError(t, err, name)

		var got bytes.Buffer
		options := quality.Defaults
		options.Verbosity = 1
		require.NoError(t, quality.Measure(bolttest.Attach(t, bolttest.Fixture(t, binary), fixturetest.Bytes(t, name))).Write(&got, options))
		require.Regexp(t, upToBuckets, got.String())
		assert.Equal(t, string(upToBuckets.Find(want)), upToBuckets.FindString(got.String()), name)
	}
}

func BenchmarkMeasure(b *testing.B) {
	p := bolttest.Attach(b, bolttest.Fixture(b, "pack"), fixturetest.Bytes(b, "pack.fdata"))
	for b.Loop() {
		quality.Measure(p)
	}
}
