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

// Whatever the walks through a row of branches, and wherever they stop, the edges
// without counters are derived exactly, and the records agree with the jumps.
func TestCompleteDerivesTheWalks(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const last = 12
		exits := map[uint64]Exit{last: {Counted, last, 0}}
		for at := uint64(1); at < last; at++ {
			exits[at] = Exit{rapid.SampledFrom([]ExitKind{Counted, Conditional, Forward}).Draw(t, "kind"), at, at + 1}
			if exits[at].Kind == Forward {
				exits[at] = Exit{Forward, at, rapid.Uint64Range(at+1, last).Draw(t, "target")}
			}
		}
		var partial, whole Counts
		for range rapid.IntRange(1, 3).Draw(t, "threads") {
			at := uint64(1)
			partial.Add(Edge{Outside, at, Always}, 1)
			whole.Add(Edge{Outside, at, Always}, 1)
			for _, to := range rapid.SliceOf(rapid.Uint64Range(1, 2*last)).Draw(t, "steps") {
				e := Edge{at, min(to, last), Always}
				switch exit := exits[at]; {
				case exit.Kind == Forward:
					e.To = exit.Next
				case exit.Kind == Conditional && to > last:
					e = Edge{at, exit.Next, NotTaken}
				case exit.Kind == Conditional:
					e.Kind = Taken
					partial.Add(e, 1)
				default:
					partial.Add(e, 1)
				}
				whole.Add(e, 1)
				at = e.To
			}
			whole.Add(Edge{at, at, Stopped}, 1)
			if exits[at].Kind != Counted {
				partial.Adjust(at, -1)
			}
		}
		partial.Complete(func(addr uint64) Exit { return exits[addr] })
		assert.Equal(t, whole.merge(), partial.merge())
	})
}

func TestSystemCallsThatReturnTwiceOrNever(t *testing.T) {
	// 0x10: clone; 0x20: a jump that the child takes, to 0x40: exit; 0x30: ret
	exits := map[uint64]Exit{
		0x08: {Syscall, 0x10, 0x12}, 0x12: {Conditional, 0x20, 0x22}, 0x22: {Counted, 0x30, 0}, 0x38: {Syscall, 0x40, 0x42},
		0x40: {Syscall, 0x40, 0x42},
	}
	var c Counts
	c.Add(Edge{Outside, 0x08, Always}, 3)
	c.Adjust(0x12, 3)
	c.Adjust(0x40, -3)
	c.Add(Edge{0x20, 0x38, Taken}, 3)
	c.Add(Edge{0x30, Outside, Always}, 3)
	c.Complete(func(addr uint64) Exit { return exits[addr] })

	assert.Equal(t, []pin.Jump{{Offset: 0x20, Executed: 6, Taken: 3}}, c.Jumps(0))
	assert.Equal(t, []branch.Record{
		{To: 0x12, End: 0x20, Count: 3, Foreign: branch.From},
		{To: 0x08, End: 0x30, Count: 3, Foreign: branch.From},
		{From: 0x20, To: 0x38, End: 0x40, Count: 3},
		{From: 0x30, End: branch.None, Count: 3, Foreign: branch.To},
		{From: 0x40, End: branch.None, Count: 3, Foreign: branch.To},
	}, c.Traces())
}
