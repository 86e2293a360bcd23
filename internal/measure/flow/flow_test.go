package flow_test

import (
	"encoding/binary"
	"encoding/hex"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/pgogate/pgogate/internal/binary/cfg"
	"github.com/pgogate/pgogate/internal/branch"
	"github.com/pgogate/pgogate/internal/branch/branchtest"
	"github.com/pgogate/pgogate/internal/elftest"
	"github.com/pgogate/pgogate/internal/fixturetest"
	"github.com/pgogate/pgogate/internal/isa"
	"github.com/pgogate/pgogate/internal/measure/flow"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/profile"
	"github.com/pgogate/pgogate/internal/snapshot"
)

const (
	base      = elftest.Text
	elsewhere = 0x7f0000000000
	none      = branch.None
)

func measure(code *cfg.Program, form profile.Form, traces ...branch.Record) *snapshot.Report {
	report := flow.Measure(profile.Attach(code, profile.Records{Form: form, Traces: traces}), traces).Report()
	return &report
}

func trace(from, to, end, count uint64) branch.Record {
	return branch.Record{From: from, To: to, End: end, Count: count}
}

func TestGaps(t *testing.T) {
	// 0: je 3 (in the cold part); 2: ret | 3: ret
	code := elftest.Program(t, elftest.Fn("f", "7401 c3"), elftest.Fn("f.cold", "c3"))
	report := measure(code, profile.Traces,
		trace(elsewhere, base, base, 400), trace(elsewhere, base, base+2, 500), // 900 calls
		trace(base, base+3, base+3, 100), // 300 of the 400 taken jumps are lost
		trace(base+2, elsewhere, none, 500),
		trace(base+3, elsewhere, none, 64),
	)
	assert.InDelta(t, (900-600-30)/900.0, report.Reading(metric.CallGap).Value, 1e-12)
	assert.InDelta(t, (100-64-10)/600.0, report.Reading(metric.CFGGap).Value, 1e-12, "a cold part's first block is no entry")
	assert.Zero(t, report.Reading(metric.Discontinuity).Value)

	blame := report.Reading(metric.CFGGap).Blame
	require.Len(t, blame, 1)
	assert.Equal(t, "f", blame[0].Symbol)
	assert.EqualValues(t, base+3, blame[0].Addr)
}

func TestDiscontinuity(t *testing.T) {
	// 0: jmp 2; 2: jne 2; 4: ret
	code := elftest.Program(t, elftest.Fn("f", "eb00 75fe c3"))
	loop, call := trace(base+2, base+2, base+2, 300), trace(elsewhere, base, base, 100)
	assert.Equal(t, 0.75, measure(code, profile.Traces, loop, call).Reading(metric.Discontinuity).Value)
	assert.Zero(t, measure(code, profile.Traces, loop, call, trace(base, base+2, base+2, 1)).Reading(metric.Discontinuity).Value)
}

func TestEdgesLackReturns(t *testing.T) {
	// 0: call *%rax; 2: je 5; 4: nop; 5: ret
	code := elftest.Program(t, elftest.Fn("f", "ffd0 7401 90 c3"))
	report := measure(code, profile.Edges,
		trace(elsewhere, base, none, 900), trace(base, elsewhere, none, 900),
		trace(base+2, base+5, none, 500), trace(none, base+2, base+4, 400), trace(none, base+4, base+5, 400),
	)
	assert.Zero(t, report.Reading(metric.CFGGap).Value)
	assert.Zero(t, report.Reading(metric.CallGap).Value)
}

func TestSeams(t *testing.T) {
	// 0: jmp 2; 2: jne 2; 4: ret
	code := elftest.Program(t, elftest.Fn("f", "eb00 75fe c3"))
	for name, c := range map[string]struct {
		records          []branch.Record
		excess, runShare float64
	}{
		"stacks of two":           {[]branch.Record{trace(base, base+2, base+2, 100), trace(base+2, base+2, none, 100)}, 0, 0.5},
		"the newest entries lost": {[]branch.Record{trace(base, base+2, base+2, 100)}, 0.9, 1},
		"a run without a branch":  {[]branch.Record{trace(none, base+2, base+2, 400), trace(base+2, elsewhere, none, 400)}, 0.95, 1},
		"a run from outside":      {[]branch.Record{trace(branch.FromOutside, base, base, 400), trace(base, elsewhere, none, 400)}, 0, 1},
	} {
		report := measure(code, profile.Traces, c.records...)
		assert.InDelta(t, c.excess, report.Reading(metric.Excess).Value, 1e-12, name)
		assert.InDelta(t, c.runShare, report.Reading(metric.RunShare).Value, 1e-12, name)
	}
}

func TestSamplingCausesNoExcess(t *testing.T) {
	fixturetest.Property(t, func(rt *rapid.T) {
		seed := rapid.Uint64().Draw(rt, "seed")
		depth := rapid.IntRange(2, 32).Draw(rt, "depth")
		rng := rand.New(rand.NewPCG(seed, 0))
		code := randomProgram(t, rng, 3, 20)
		walker := branchtest.NewWalker(walk(code, rng, 300), seed)
		var set branch.Set
		for range 100 {
			window := walker.NoisyWindow(depth)
			window[len(window)-1].End = none
			for _, r := range window {
				set.Add(r)
			}
		}
		require.Zero(rt, measure(code, profile.Traces, set.Records...).Reading(metric.Excess).Value)
	})
}

func TestSamplesAreNeverPerfect(t *testing.T) {
	records := profile.Records{Form: profile.Samples, Samples: []branch.Sample{{Addr: base, Count: 5}}}
	report := flow.Measure(profile.Attach(elftest.Program(t, elftest.Fn("f", "c3")), records), nil).Report()
	assert.Equal(t, 1.0, report.Reading(metric.MatchedShare).Value)
	for _, name := range []string{metric.CFGGap, metric.CallGap, metric.Discontinuity} {
		assert.NotEmpty(t, report.Reading(name).Unavailable, name)
	}
}

// randomProgram returns functions of six-byte instructions that jump and call at random.
func randomProgram(t testing.TB, rng *rand.Rand, funcs, size int) *cfg.Program {
	const width = 6
	var all []elftest.FuncSpec
	for f := range funcs {
		var code []byte
		for i := range size - 1 {
			to := f*size + rng.IntN(size)
			opcode := []string{"0f84", "0f85", "2ee9", "2ee8", "81c1"}[rng.IntN(5)] // je, jne, jmp, call, add
			if opcode == "2ee8" {
				to = rng.IntN(funcs) * size
			}
			code = binary.LittleEndian.AppendUint32(append(code, elftest.Hex(opcode)...), uint32((to-f*size-i-1)*width))
		}
		all = append(all, elftest.Fn(string(rune('a'+f)), hex.EncodeToString(code)+"2e2e2e2e2ec3"))
	}
	return elftest.Program(t, all...)
}

// walk runs a program at random, and returns its exact profile. Now and then a call
// leaves for good, as a throw or an exit does.
func walk(code *cfg.Program, rng *rand.Rand, steps int) []branch.Record {
	var traces []branch.Record
	var stack []uint64
	from, to := uint64(elsewhere), uint64(base)
	for pc := to; len(traces) < steps; {
		fn := code.Func(code.FuncAt(pc))
		i := fn.Find(pc)
		kind, next, target := fn.Insts[i].Kind, fn.Addr+uint64(fn.Insts[i].End()), fn.Target(i)
		switch {
		case kind == isa.Plain || kind == isa.CondJump && rng.IntN(2) == 0:
			pc = next
			continue
		case kind == isa.Return && len(stack) > 0:
			target, stack = stack[len(stack)-1], stack[:len(stack)-1]
		case kind == isa.Return || rng.IntN(20) == 0 || len(traces) >= steps-2:
			target, stack = elsewhere, nil
		case kind == isa.Call:
			stack = append(stack, next)
		}
		traces = append(traces, trace(from, to, pc, 1000))
		if from, to = pc, target; target == elsewhere {
			traces = append(traces, trace(pc, elsewhere, none, 1000))
			from, to = elsewhere, base
		}
		pc = to
	}
	if from != elsewhere { // leave at the branch that the last run ends at
		traces = append(traces, trace(from, elsewhere, none, 1000))
	}
	return traces
}

func TestRandomWalksHaveNoGap(t *testing.T) {
	fixturetest.Property(t, func(rt *rapid.T) {
		rng := rand.New(rand.NewPCG(rapid.Uint64().Draw(rt, "seed"), 0))
		code := randomProgram(t, rng, rapid.IntRange(1, 5).Draw(rt, "functions"), rapid.IntRange(1, 30).Draw(rt, "instructions"))
		traces := walk(code, rng, 300)
		report := measure(code, profile.Traces, traces...)
		for name, want := range map[string]float64{metric.MatchedShare: 1, metric.CFGGap: 0, metric.CallGap: 0, metric.Discontinuity: 0} {
			require.Equal(rt, want, report.Reading(name).Value, name)
		}

		// Losing one record's branch is seen.
		traces[0].From = none
		report = measure(code, profile.Traces, traces...)
		require.Positive(rt, math.Max(report.Reading(metric.CFGGap).Value, report.Reading(metric.CallGap).Value))
	})
}
