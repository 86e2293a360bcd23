package layout_test

import (
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pgogate/pgogate/internal/bolt/bolttest"
	"github.com/pgogate/pgogate/internal/bolt/layout"
	"github.com/pgogate/pgogate/internal/elftest"
	"github.com/pgogate/pgogate/internal/fixturetest"
	"github.com/pgogate/pgogate/internal/metric"
)

func TestCallsAcrossPages(t *testing.T) {
	binary := bolttest.Assemble(t, true,
		elftest.Fn("f", "e8 06 00 00 00 e8 02 10 00 00 c3"), elftest.Fn("near", "c3"),
		elftest.Fn("filler", strings.Repeat("90", 4096)), elftest.Fn("far", "c3"))
	r := layout.Measure(bolttest.Attach(t, binary, "0 x 0 1 f 0 0 10\n1 f 0 1 near 0 0 10\n1 f 5 1 far 0 0 10\n"))
	assert.Equal(t, 30.0, r.TLB.Calls)
	assert.InDelta(t, 10*math.Pow(1./3, 16)+10*math.Pow(2./3, 16), r.TLB.Misses, 1e-12)
	assert.EqualValues(t, 4109, r.Hot.Size())

	report := r.Report()
	assert.Equal(t, "far", report.Reading(metric.ITLBHitRatio).Blame[0].Symbol)
	assert.Equal(t, "lies 4096 bytes after the hot function before it", report.Reading(metric.HotBytes).Blame[0].Detail)
	assert.NotEmpty(t, report.Reading(metric.TSPScore).Unavailable, "no function has an edge")
}

func TestTSPLeavesOutSelfLoops(t *testing.T) {
	// jne 0; je 5; nop; 5: ret
	binary := bolttest.Assemble(t, true, elftest.Fn("f", "75 fe 74 01 90 c3"))
	r := layout.Measure(bolttest.Attach(t, binary, "1 f 0 1 f 0 0 99\n1 f 0 1 f 2 0 4\n1 f 2 1 f 5 0 3\n1 f 2 1 f 4 0 1\n1 f 4 1 f 5 0 1\n"))
	assert.Equal(t, []uint64{6, 9}, []uint64{r.FallThroughs, r.Edges})
	report := r.Report()
	tsp := report.Reading(metric.TSPScore)
	require.Len(t, tsp.Blame, 1)
	assert.EqualValues(t, elftest.Text+2, tsp.Blame[0].Addr)
}

func BenchmarkMeasure(b *testing.B) {
	p := bolttest.Attach(b, bolttest.Fixture(b, "pack"), fixturetest.Bytes(b, "pack.fdata"))
	for b.Loop() {
		layout.Measure(p)
	}
}
