package trial

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestADriftOfTheMachineDoesNotHideAChange(t *testing.T) {
	was := []float64{64, 1, 2, 4, 8, 16, 32}
	is := []float64{48, 0.5, 1.75, 3, 6, 12, 24}
	timing := summarise(slices.Clone(was), slices.Clone(is))
	assert.Equal(t, []float64{-0.5, -0.25, -0.125}, []float64{timing.Low, timing.Change, timing.High})
	assert.False(t, timing.WithinNoise())
	assert.Equal(t, []float64{8, 6}, []float64{timing.OldMedian, timing.NewMedian})
	assert.Equal(t, [][]float64{was, is}, [][]float64{timing.Old, timing.New}, "the pairs keep their order")
}

func TestOutliersDoNotMakeAChange(t *testing.T) {
	was := slices.Repeat([]float64{1}, DefaultPairs)
	is := slices.Concat(slices.Repeat([]float64{0.875}, 18), slices.Repeat([]float64{1.125}, 18), slices.Repeat([]float64{50}, 5))
	timing := summarise(was, is)
	assert.Equal(t, []float64{-0.125, 0.125, 0.125}, []float64{timing.Low, timing.Change, timing.High})
	assert.True(t, timing.WithinNoise())
}

func TestLeastPairsIsTheFewestWithAnInterval(t *testing.T) {
	width := func(pairs int) float64 {
		timing := summarise(slices.Repeat([]float64{1}, pairs), slices.Repeat([]float64{2}, pairs))
		return timing.High - timing.Low
	}
	assert.Equal(t, math.Inf(1), width(LeastPairs-1))
	for pairs := LeastPairs; pairs <= 2*DefaultPairs; pairs++ {
		assert.Zero(t, width(pairs), pairs)
	}
}
