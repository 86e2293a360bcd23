package cost_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pgogate/pgogate/internal/api"
	"github.com/pgogate/pgogate/internal/branch"
	"github.com/pgogate/pgogate/internal/elftest"
	"github.com/pgogate/pgogate/internal/fixturetest"
	"github.com/pgogate/pgogate/internal/load"
	"github.com/pgogate/pgogate/internal/measure/cost"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/profile"
	"github.com/pgogate/pgogate/internal/snapshot"
)

func reportOn(t *testing.T, binary, trace string) snapshot.Report {
	var binaries load.Binaries
	t.Cleanup(binaries.Close)
	loader, err := load.NewLoader(api.Inputs{Binary: fixturetest.Path(t, binary)}, &binaries)
	require.NoError(t, err)
	run, err := loader.Trace([]string{fixturetest.Path(t, trace)})
	require.NoError(t, err)
	return cost.Report(loader.Code, run.Run)
}

// values returns the readings that are available.
func values(report snapshot.Report) map[string]float64 {
	found := map[string]float64{}
	for _, reading := range report.Readings {
		if reading.Unavailable == "" {
			found[reading.Name] = reading.Value
		}
	}
	return found
}

// The instructions and hot lines are those that llvm-objdump's listing gives with the same traces.
// For the programs that it runs here, callgrind agrees on all five.
func TestFixtures(t *testing.T) {
	for binary, want := range map[string][5]float64{
		"pack":       {38682564, 2842036, 5944043, 2205100, 48},
		"calc":       {24665203, 3219613, 2530568, 810347, 27},
		"calc-gcc":   {19753833, 2797440, 1290742, 233548, 26},
		"pack-bolt":  {38864602, 2738770, 5944043, 1878879, 48},
		"pack-32":    {45098519, 2862742, 5944042, 2205099, 49},
		"pack-arm64": {36873150, 2975790, 6121041, 2469495, 48},
		"calc-arm64": {22486484, 3285151, 1437677, 267324, 32},
	} {
		t.Run(binary, func(t *testing.T) {
			report := reportOn(t, binary, binary+".preagg")
			assert.Equal(t, map[string]float64{
				metric.Instructions: want[0], metric.TakenBranches: want[1], metric.Jumps: want[2], metric.TakenJumps: want[3], metric.HotLines: want[4],
			}, values(report))

			for i, currency := range snapshot.Currencies {
				var sum float64
				for _, row := range report.Funcs {
					sum += *currency.Of(&row)
				}
				assert.Equal(t, want[i], sum, "the rows add up to %s", currency.Metric)
			}
			keys := map[string]bool{}
			for i, row := range report.Funcs {
				keys[row.Key] = true
				assert.LessOrEqual(t, row.Instructions, report.Funcs[max(i-1, 0)].Instructions, "the costliest come first")
			}
			assert.Len(t, keys, len(report.Funcs), "a split function has one row")
		})
	}
}

func TestAPinTraceGivesOnlyJumps(t *testing.T) {
	report := reportOn(t, "pack", "pack.pin")
	assert.Equal(t, map[string]float64{metric.Jumps: 5944043, metric.TakenJumps: 2205100}, values(report))
	assert.Contains(t, report.Reading(metric.Instructions).Unavailable, "holds only conditional jumps")
	assert.Equal(t, "unpack_block", report.Funcs[0].Key)
}

func TestASampleHasNoCost(t *testing.T) {
	report := reportOn(t, "pack", "pack.sampled.preagg")
	assert.Empty(t, values(report))
	assert.Empty(t, report.Funcs)
	assert.Contains(t, report.Reading(metric.Jumps).Unavailable, "a sampled recording has no cost")
}

// entered is a run that another object starts, and jumped one that follows a branch. Both take offsets in the code.
func entered(to, end, count uint64) branch.Record {
	return branch.Record{Foreign: branch.From, To: elftest.Text + to, End: elftest.Text + end, Count: count}
}

func jumped(from, to, end, count uint64) branch.Record {
	return branch.Record{From: elftest.Text + from, To: elftest.Text + to, End: elftest.Text + end, Count: count}
}

func TestHandWrittenCode(t *testing.T) {
	const movabs = "48 b8 0000000000000000 " // ten bytes
	for name, test := range map[string]struct {
		funcs    []elftest.FuncSpec
		records  []branch.Record
		want     map[string]snapshot.Costs
		hotLines float64
	}{
		"a call": {
			funcs:    []elftest.FuncSpec{elftest.Fn("caller", "90 e8 01000000 c3"), elftest.Fn("callee", "90 90 c3")},
			records:  []branch.Record{entered(0, 1, 10), jumped(1, 7, 9, 10), jumped(9, 6, 6, 10)},
			want:     map[string]snapshot.Costs{"caller": {Instructions: 30, TakenBranches: 10, Calls: 10}, "callee": {Instructions: 30, TakenBranches: 10, Calls: 10}},
			hotLines: 1,
		},
		"data that is jumped over": {
			funcs:    []elftest.FuncSpec{elftest.Fn("f", "90 eb 03  06 07 06  90 90 c3")},
			records:  []branch.Record{entered(0, 1, 10), jumped(1, 6, 8, 10)},
			want:     map[string]snapshot.Costs{"f": {Instructions: 50, TakenBranches: 10, Calls: 10}},
			hotLines: 1,
		},
		"a lock prefix that a jump may skip is part of its instruction": {
			funcs:    []elftest.FuncSpec{elftest.Fn("f", "74 01  f0 0f b1 17  c3")},
			records:  []branch.Record{entered(0, 6, 10), entered(0, 0, 1), jumped(0, 3, 6, 1)},
			want:     map[string]snapshot.Costs{"f": {Instructions: 33, TakenBranches: 1, Calls: 11}},
			hotLines: 1,
		},
		"a run into the next function": {
			funcs:    []elftest.FuncSpec{elftest.Fn("first", "31 c0 31 c9"), elftest.Fn("second", "c3")},
			records:  []branch.Record{entered(0, 4, 10)},
			want:     map[string]snapshot.Costs{"first": {Instructions: 20, Calls: 10}, "second": {Instructions: 10}},
			hotLines: 1,
		},
		"an instruction counts for the line that it starts in": {
			// The last of the seven long ones starts at 60, so the second line holds only a rare return.
			funcs:    []elftest.FuncSpec{elftest.Fn("f", movabs+movabs+movabs+movabs+movabs+movabs+movabs+"c3")},
			records:  []branch.Record{entered(0, 70, 1), entered(60, 60, 200)},
			want:     map[string]snapshot.Costs{"f": {Instructions: 208, Calls: 1}},
			hotLines: 1,
		},
		"a run over two lines": {
			funcs:    []elftest.FuncSpec{elftest.Fn("f", movabs+movabs+movabs+movabs+movabs+movabs+movabs+"c3")},
			records:  []branch.Record{entered(0, 70, 5)},
			want:     map[string]snapshot.Costs{"f": {Instructions: 40, Calls: 5}},
			hotLines: 2,
		},
	} {
		t.Run(name, func(t *testing.T) {
			report := cost.Report(elftest.Program(t, test.funcs...), profile.Trace{Records: test.records})
			got := map[string]snapshot.Costs{}
			for _, row := range report.Funcs {
				got[row.Key] = row.Costs
			}
			assert.Equal(t, test.want, got)
			assert.Equal(t, test.hotLines, values(report)[metric.HotLines])
		})
	}
}

func TestRunsThatTheCodeCannotMakeAreRefused(t *testing.T) {
	code := elftest.Program(t, elftest.Fn("f", "31 c0 c3 31 c0 c3"))
	good := entered(0, 2, 10_000)
	for name, stray := range map[string]branch.Record{
		"through a return":         entered(0, 5, 1),
		"ending in an instruction": entered(0, 1, 1),
		"backwards":                entered(3, 0, 1),
		"beyond the code":          entered(3, 1<<40, 1),
	} {
		t.Run(name, func(t *testing.T) {
			rare := cost.Report(code, profile.Trace{Records: []branch.Record{good, stray}})
			assert.Equal(t, 20_000.0, values(rare)[metric.Instructions], "a signal leaves such a record now and then")

			stray.Count = 10_000
			frequent := cost.Report(code, profile.Trace{Records: []branch.Record{good, stray}})
			assert.Contains(t, frequent.Reading(metric.Instructions).Unavailable, "50% of the trace's straight runs do not decode")
		})
	}
}
