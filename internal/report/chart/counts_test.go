package chart

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"pgregory.net/rapid"

	"github.com/pgogate/pgogate/internal/binary/cfg"
	"github.com/pgogate/pgogate/internal/binary/elfbin"
	"github.com/pgogate/pgogate/internal/fixturetest"
	"github.com/pgogate/pgogate/internal/profile"
)

func TestHeatCoversAnySpanInBoundedCells(t *testing.T) {
	fixturetest.Property(t, func(t *rapid.T) {
		low := rapid.Uint64Range(0, 1<<62).Draw(t, "low")
		last := low + rapid.Uint64Range(1, 1<<62).Draw(t, "span")
		h := heatOf(cfg.New(&elfbin.File{Funcs: []elfbin.FuncExtent{{Addr: low, Size: 1}, {Addr: last, Size: 1}}}), "jump", jumpCounts(nil))
		assert.LessOrEqual(t, len(h.Cells), maxCells)
		assert.LessOrEqual(t, h.Start, low)
		assert.Greater(t, h.Start+h.Step*uint64(len(h.Cells)), last)
	})
}

func TestDistributionCutsAtPowersOfTen(t *testing.T) {
	d := distributionOf("jump", jumpCounts(profile.Jumps{{Executed: 0}, {Executed: 1}, {Executed: 9}, {Executed: 999}, {Executed: 1000}}))
	assert.Equal(t, []Bucket{{2, 10}, {}, {1, 999}, {1, 1000}}, d.Buckets)
	assert.Equal(t, Bucket{4, 2009}, d.Bucket)
}
