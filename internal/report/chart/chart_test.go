package chart_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pgogate/pgogate/internal/fixturetest"
	"github.com/pgogate/pgogate/internal/measure"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/report/chart"
)

func load(t testing.TB, binary, trace, profile string) *measure.Loaded {
	in := measure.Inputs{Binary: fixturetest.Path(t, binary), Traces: []string{fixturetest.Path(t, trace)}}
	if profile != "" {
		in.Profiles = []string{fixturetest.Path(t, profile)}
	}
	var binaries measure.Binaries
	t.Cleanup(binaries.Close)
	a, err := measure.Load(in, &binaries)
	require.NoError(t, err)
	return a
}

func TestChartsAddUpToTheMetrics(t *testing.T) {
	a := load(t, "pack", "pack.pin", "")
	d := chart.Of(a, []metric.Func{{Key: "find_match", Error: 0.5}})

	var share, matched, squared float64
	for _, p := range d.Predictions.Points {
		share, squared = share+p.Share, squared+p.Share*(p.Predicted-p.Observed)*(p.Predicted-p.Observed)
		if p.Matches {
			matched += p.Share
		}
	}
	// The figures are those of pack.golden.
	assert.InDelta(t, 1, share, 1e-9)
	assert.InDelta(t, 0.984444, matched, 1e-6)
	assert.InDelta(t, 0.005717, squared, 1e-5)
	assert.Equal(t, 5944043.0, d.Distribution.Count)

	worst := d.Predictions.Funcs[0]
	assert.Equal(t, chart.Place{Function: "find_match", File: "fixtures/src/lz.c", Line: 47}, worst.Place)
	assert.InDelta(t, 0.011502, worst.Error, 1e-6)
	assert.Equal(t, 0.5, *worst.Was)
	assert.Nil(t, d.Predictions.Funcs[1].Was)
	assert.Len(t, d.Predictions.Jumps, chart.Rows)

	jump, heat := d.Predictions.Jumps[0], 0.0
	assert.Equal(t, "find_match", d.Heat.Cells[(jump.Addr-d.Heat.Start)/d.Heat.Step].Function)
	for _, c := range d.Heat.Cells {
		heat += c.Share
	}
	assert.InDelta(t, 1, heat, 1e-9)
}

func TestProfilePredictsWhereTheCompilerCannot(t *testing.T) {
	d := chart.Of(load(t, "pack-bolt", "pack-bolt.pin", "pack-bolt.sampled.preagg"), nil)
	assert.Equal(t, "block", d.Heat.Of)
	assert.NotEmpty(t, d.Gaps)
	assert.Equal(t, "profile", d.Predictions.By)
}

func BenchmarkOf(b *testing.B) {
	a := load(b, "pack", "pack.pin", "pack.sampled.preagg")
	for b.Loop() {
		chart.Of(a, nil)
	}
}
