package tally

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/pgogate/pgogate/internal/branch"
	"github.com/pgogate/pgogate/internal/format/pin"
)

func TestALoopThatEndsInACrash(t *testing.T) {
	var c Counts
	c.Add(Edge{0x1020, 0x1010, Taken}, 4)
	c.Add(Edge{Outside, 0x1000, Always}, 2)
	c.Add(Edge{0x1020, 0x1022, NotTaken}, 1)
	c.Add(Edge{0x1030, Outside, Always}, 1)
	c.Add(Edge{0x1020, 0x1010, Taken}, 5) // another thread's

	assert.Equal(t, []pin.Jump{{Offset: 0x20, Executed: 10, Taken: 9}}, c.Jumps(0x1000))
	assert.Equal(t, []branch.Record{
		{From: 0x1020, To: 0x1010, End: 0x1020, Count: 9},
		{To: 0x1000, End: branch.None, Count: 1, Foreign: branch.From},
		{To: 0x1000, End: 0x1030, Count: 1, Foreign: branch.From},
		{From: 0x1030, End: branch.None, Count: 1, Foreign: branch.To},
	}, c.Traces())
}

// Whatever the walk through a row of conditional jumps, the records hold each of its
// taken branches, and their runs cross each jump as often as it fell through.
func TestRecordsAddUpToTheWalk(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const last = 12
		var c Counts
		want := map[Edge]uint64{}
		follow := func(e Edge) { c.Add(e, 1); want[e]++ }
		at := uint64(1)
		follow(Edge{Outside, at, Always})
		for _, to := range rapid.SliceOf(rapid.Uint64Range(1, 2*last)).Draw(t, "steps") {
			if to <= last {
				follow(Edge{at, to, Taken})
				at = to
			} else if at < last {
				follow(Edge{at, at + 1, NotTaken})
				at++
			}
		}
		follow(Edge{at, Outside, Taken})

		got := map[Edge]uint64{}
		for _, r := range c.Traces() {
			switch r.Foreign {
			case branch.From:
				got[Edge{Outside, r.To, Always}] += r.Count
			case branch.To:
				got[Edge{r.From, Outside, Taken}] += r.Count
				continue
			default:
				got[Edge{r.From, r.To, Taken}] += r.Count
			}
			require.True(t, r.HasRun())
			for addr := r.To; addr < r.End; addr++ {
				got[Edge{addr, addr + 1, NotTaken}] += r.Count
			}
		}
		assert.Equal(t, want, got)
	})
}
