package chart_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pgogate/pgogate/internal/api"
	"github.com/pgogate/pgogate/internal/fixturetest"
	"github.com/pgogate/pgogate/internal/load"
	"github.com/pgogate/pgogate/internal/measure"
	"github.com/pgogate/pgogate/internal/report/chart"
	"github.com/pgogate/pgogate/internal/snapshot"
)

func meter(t testing.TB, binary, trace, profile string) *measure.Meter {
	in := api.Inputs{Binary: fixturetest.Path(t, binary), Traces: []string{fixturetest.Path(t, trace)}}
	if profile != "" {
		in.Profiles = []string{fixturetest.Path(t, profile)}
	}
	var binaries load.Binaries
	t.Cleanup(binaries.Close)
	a, err := load.All(in, &binaries)
	require.NoError(t, err)
	return measure.New(a)
}

func TestChartsAddUpToTheMetrics(t *testing.T) {
	a := meter(t, "pack", "pack.pin", "")
	d := chart.Of(a, []snapshot.Row{{Key: "find_match", Error: 0.5}})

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
	d := chart.Of(meter(t, "pack-bolt", "pack-bolt.pin", "pack-bolt.sampled.preagg"), nil)
	assert.Equal(t, "block", d.Heat.Of)
	assert.NotEmpty(t, d.Gaps)
	assert.Equal(t, "profile", d.Predictions.By)
}

func BenchmarkOf(b *testing.B) {
	a := meter(b, "pack", "pack.pin", "pack.sampled.preagg")
	for b.Loop() {
		chart.Of(a, nil)
	}
}
