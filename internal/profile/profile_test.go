package profile_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pgogate/pgogate/internal/binary/cfg"
	"github.com/pgogate/pgogate/internal/branch"
	"github.com/pgogate/pgogate/internal/elftest"
	"github.com/pgogate/pgogate/internal/profile"
)

const (
	base      = elftest.Text
	elsewhere = 0x7f0000000000
	none      = branch.None
)

func program(t *testing.T) *cfg.Program {
	return elftest.Program(t,
		// 0: xor; 2: je 9; 4: call leaf; 9: jmp *%rax; b: ret
		elftest.Fn("main", "31c0  7405  e803000000  ffe0  c3"),
		elftest.Fn("leaf", "90 c3"),       // c
		elftest.Fn("checked", "7200 90"),  // e: runs on into the next
		elftest.Fn("unchecked", "90 c3"),  // 11
		elftest.Fn("garbage", "90 06 c3"), // 13
	)
}

func taken(from, to, count uint64) branch.Record {
	return branch.Record{From: from, To: to, End: none, Count: count}
}

func run(start, end, count uint64) branch.Record {
	return branch.Record{From: none, To: start, End: end, Count: count}
}

func attach(t *testing.T, form profile.Form, traces ...branch.Record) *profile.Profile {
	return profile.Attach(program(t), profile.Records{Form: form, Traces: traces})
}

func TestWhatFits(t *testing.T) {
	fits, misfits, setAside, ignored := [3]float64{1, 0, 0}, [3]float64{0, 1, 0}, [3]float64{0, 0, 1}, [3]float64{}
	for name, tt := range map[string]struct {
		trace branch.Record
		want  [3]float64
	}{
		"jump to its target":         {taken(base+2, base+9, 1), fits},
		"jump to another place":      {taken(base+2, base+4, 1), misfits},
		"source is no branch":        {taken(base, base+9, 1), misfits},
		"source is mid-instruction":  {taken(base+3, base+9, 1), misfits},
		"indirect jump":              {taken(base+9, base+2, 1), fits},
		"target is mid-instruction":  {taken(base+9, base+1, 1), misfits},
		"return after a call":        {taken(base+0xd, base+9, 1), fits},
		"return elsewhere":           {taken(base+0xd, base+4, 1), misfits},
		"out of the binary":          {taken(base+0xb, elsewhere, 1), fits},
		"into the binary":            {taken(elsewhere, base, 1), fits},
		"another object's":           {taken(elsewhere, elsewhere, 1), ignored},
		"another object's, by name":  {branch.Record{From: base, To: base, End: base, Count: 1, Foreign: branch.From | branch.To | branch.End}, ignored},
		"within undecodable code":    {taken(base+0x15, base+0x13, 1), setAside},
		"into undecodable code":      {taken(base+9, base+0x13, 1), fits},
		"run past a conditional":     {run(base, base+4, 1), fits},
		"run past a call":            {run(base, base+9, 1), misfits},
		"run that ends at no branch": {run(base, base, 1), misfits},
		"run backward":               {run(base+4, base+2, 1), misfits},
		"run into the next function": {run(base+0xe, base+0x12, 1), fits},
		"run through a return":       {run(base+0xc, base+0xe, 1), misfits},
	} {
		p := attach(t, profile.Traces, tt.trace)
		assert.Equal(t, tt.want, [3]float64{p.Fit, p.Misfit, p.SetAside}, name)
	}
}

func TestLossesAreNamed(t *testing.T) {
	p := profile.Attach(program(t), profile.Records{
		Form:   profile.Edges,
		Traces: []branch.Record{taken(base+2, base+9, 6), taken(base+3, base+9, 1), taken(base+0x15, elsewhere, 50)},
		Stale:  []profile.Loss{{Symbol: "gone", Count: 3}},
	})
	assert.Equal(t, 0.6, p.MatchedShare())
	assert.Equal(t, []profile.Loss{{"gone", 0, 3}, {"main", base + 3, 1}}, p.Misfits)
	assert.Equal(t, []profile.Loss{{"garbage", base + 0x15, 50}}, p.Undecodable)
}

func TestJumps(t *testing.T) {
	want := profile.Jumps{{base + 2, 10, 7}}
	traces := attach(t, profile.Traces, branch.Record{From: base + 2, To: base + 9, End: base + 9, Count: 7}, run(base, base+2, 7), run(base, base+4, 3))
	assert.Equal(t, want, traces.Flow().Jumps())
	assert.Equal(t, want, attach(t, profile.Edges, taken(base+2, base+9, 7), run(base+2, base+4, 3)).Flow().Jumps())
	assert.Equal(t, profile.Jump{Addr: 5}, want.At(5))
}

func TestRunsMakeUpForEachSamplesLastBranch(t *testing.T) {
	for runs, want := range map[uint64]float64{32: 32, 31: 32, 40: 40, 14: 16} {
		flow := attach(t, profile.Traces, taken(elsewhere, base, 32), run(base, base+4, runs)).Flow()
		assert.InDelta(t, want, flow.Out(&flow.Blocks[0]), 1e-9, "%d runs", runs)
	}
}

func TestCallsEndBlocksOnlyWhereReturnsAreRecorded(t *testing.T) {
	for form, want := range map[profile.Form]int{profile.Traces: 2, profile.Edges: 1} {
		code := elftest.Program(t, elftest.Fn("f", "ffd0 90 c3"))
		flow := profile.Attach(code, profile.Records{Form: form, Traces: []branch.Record{taken(elsewhere, base, 1)}}).Flow()
		require.Len(t, flow.Blocks, want, form)
	}
}

func TestAJumpThatEndsItsFunctionFallsThroughIntoTheNext(t *testing.T) {
	code := elftest.Program(t, elftest.Fn("loop", "90 75fd"), elftest.Fn("done", "c3"))
	p := profile.Attach(code, profile.Records{Form: profile.Traces, Traces: []branch.Record{
		run(base, base+1, 9), taken(base+1, base, 9), run(base, base+3, 1),
	}})
	assert.Equal(t, profile.Jumps{{Addr: base + 1, Executed: 10, Taken: 9}}, p.Flow().Jumps())
}
