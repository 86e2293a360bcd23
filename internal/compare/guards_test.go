package compare_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pgogate/pgogate/golden"
	"github.com/pgogate/pgogate/internal/compare"
	"github.com/pgogate/pgogate/internal/metric"
)

var editedParse = program.with(worseParse, profdata{"parse": {9, 40_000}})

func without(base *compare.Baseline, name string) *compare.Baseline {
	base.Rules = slices.DeleteFunc(base.Rules, func(r golden.Rule) bool { return r.Metric == name })
	return base
}

func TestWhatWithholdsTheExcuseForAnEdit(t *testing.T) {
	fresh := func() *compare.Baseline { return compare.NewBaseline(program.snapshot(), false) }
	limited, unlisted := fresh(), fresh()
	limit := 0.21
	limited.Rules[2].Limit = &limit
	unlisted.Funcs[metric.Accuracy] = unlisted.Funcs[metric.Accuracy][:3:3][1:] // hash and parse, with half of the jumps
	unlisted.Funcs[metric.Accuracy][0].Share = 0.05
	instrumented := func(s *metric.Snapshot) { s.Binary.Instrumentation = []metric.Instrumentation{{Tool: "LLVM"}} }
	misplaced := func(s *metric.Snapshot) { set(s, metric.MisplacedShare, 0.1) }
	for name, tt := range map[string]struct {
		base *compare.Baseline
		now  build
	}{
		"a new finding":                    {fresh(), editedParse.and(instrumented)},
		"a limit":                          {limited, editedParse},
		"placement, without a rule for it": {without(fresh(), metric.MisplacedShare), editedParse.and(misplaced)},
		"a golden that lists too little":   {unlisted, editedParse},
	} {
		assert.True(t, outcome(checkBy(t, tt.base, tt.now.snapshot()), metric.TakenShare).Status.Failed(), name)
	}
}

func TestAnEditThatKeepsTheHashNeedsGoodPredictionAndPlacement(t *testing.T) {
	taking := func(ownError float64) *metric.Snapshot {
		return program.with(trace{"parse": {40_000, figures{Error: ownError, Taken: 0.4, Size: 950}}}, nil).snapshot()
	}
	assert.Equal(t, compare.Regressed, outcome(check(t, program.snapshot(), taking(0.005)), metric.TakenShare).Status)
	noRule := without(compare.NewBaseline(program.snapshot(), false), metric.MisplacedShare)
	assert.Equal(t, compare.Regressed, outcome(checkBy(t, noRule, taking(0)), metric.TakenShare).Status)
}

func TestTwoNewSizesFailNoSmallProgram(t *testing.T) {
	small := program.with(trace{"sort": {}, "free": {}}, profdata{"sort": {}, "free": {}})
	assert.False(t, check(t, small.snapshot(), resizing(small, "parse", "print").snapshot()).Failed())
	assert.True(t, check(t, small.snapshot(), resizing(small, "parse", "print", "hash").snapshot()).Failed())
}

func TestASpeedUpHidesNoLostTraining(t *testing.T) {
	secondRound := func(count float64) func(*metric.Snapshot) {
		return func(s *metric.Snapshot) { set(s, metric.SecondRoundCount, count) }
	}
	before, faster := program.and(secondRound(1000)).snapshot(), program.with(nil, profdata{"parse": {9, 10_000}})
	assert.False(t, check(t, before, faster.and(secondRound(700)).snapshot()).Failed())
	assert.Equal(t, []string{metric.SecondRoundCount}, regressions(check(t, before, faster.and(secondRound(300)).snapshot())))

	halved := profdata{"parse": {9, 20_000}, "print": {2, 15_000}, "hash": {3, 5000}, "sort": {4, 5000}, "free": {5, 5000}, "peek": {6, 2500}}
	assert.True(t, check(t, program.snapshot(), build{trace: program.trace.scaled(0.9), profdata: halved}.snapshot()).Failed())
}

func TestASharedProfileStillNeedsTheBinarysOwnTraining(t *testing.T) {
	base := without(compare.NewBaseline(program.profdata.snapshot(), false), metric.TrainingFall)
	base.Funcs[metric.Match][0].Missing = 1
	now := program.profdata.with(profdata{"parse": {1, 10_000}})
	assert.True(t, checkBy(t, base, now.snapshot()).Failed())
}

func TestBranchlessCodeIsInlinedOnlyIfTrainingIsWhole(t *testing.T) {
	before := program.with(nil, profdata{"peek": {0xa4d0ad3efffffff, 5000}})
	for hashCount, want := range map[uint64]bool{10_000: false, 8000: true} {
		now := before.with(nil, profdata{"peek": {}, "hash": {3, hashCount}})
		assert.Equal(t, want, check(t, before.snapshot(), now.snapshot()).Failed(), hashCount)
	}
}

func TestManyFunctionsAreNotMovedIntoOne(t *testing.T) {
	for gone, want := range map[uint64]bool{5: false, 6: true} {
		before := program.profdata.with(nil)
		for i := range gone {
			before[fmt.Sprint("f", i)] = [2]uint64{20 + i, 1000}
		}
		now := program.profdata.with(profdata{"parse": {9, 50_000}})
		assert.Equal(t, want, check(t, before.snapshot(), now.snapshot()).Failed(), gone)
	}
}

func TestNoiseWidensNoSignal(t *testing.T) {
	before := compare.NewBaseline(program.snapshot(), false)
	now := program.and(func(s *metric.Snapshot) { set(s, metric.UnprofiledShare, 0.002) })
	after, err := checkBy(t, before, now.snapshot()).AcceptNoise()
	require.NoError(t, err)
	assert.Equal(t, before.Rules, after.Rules)
}

func TestOnlyNewFindingsAreCauses(t *testing.T) {
	worse := program.with(worseParse, nil)
	noProfile := func(s *metric.Snapshot) { s.Binary.PGO, s.Binary.PGOEvidence = metric.No, "no count" }
	base := compare.NewBaseline(program.snapshot(), false)
	assert.Equal(t, []string{"not-applied"}, causeIDs(checkBy(t, base, worse.and(noProfile).snapshot())))
	assert.Empty(t, causeIDs(checkBy(t, without(base, metric.UnprofiledShare), worse.and(noProfile).snapshot())), "nothing shows that it ever had one")

	discarding := func(names ...string) func(*metric.Snapshot) {
		return func(s *metric.Snapshot) {
			s.Use.Basis = metric.ProfileCounts
			for i, fn := range s.Funcs[metric.Match] {
				if slices.Contains(names, fn.Symbol) {
					s.Funcs[metric.Match][i].Unapplied = 1
					s.Use.Bodies = append(s.Use.Bodies, metric.Body{Symbol: fn.Symbol, Share: fn.Share, State: metric.Discarded})
				}
			}
			set(s, metric.UnappliedShare, 0)
		}
	}
	result := check(t, program.and(discarding("parse")).snapshot(), program.and(discarding("parse", "hash")).snapshot())
	require.Len(t, result.Causes, 1)
	assert.Contains(t, result.Causes[0].Summary, "these functions: hash, with")
	blame := outcome(result, metric.UnappliedShare).Blame
	assert.Equal(t, "hash", blame[0].Symbol)
	assert.Contains(t, blame[1].Detail, "already so in the golden")
}

func TestARuleThatWasAddedByHandNeedsItsRows(t *testing.T) {
	for _, column := range []metric.Column{metric.CountColumn, metric.SizeColumn} {
		base := compare.NewBaseline(program.snapshot(), false)
		for i := range base.Funcs[metric.Match] {
			*column.Of(&base.Funcs[metric.Match][i]) = 0
		}
		result := checkBy(t, base, program.snapshot())
		require.ErrorContains(t, result.Mismatch, "the golden lists none", column.Name)
		assert.NoError(t, checkBy(t, result.AcceptAll(), program.snapshot()).Mismatch)
	}
}

func TestAnUpdateLeavesABaselineThatIsWithinItsSlack(t *testing.T) {
	now := program.with(trace{"parse": {40_000, figures{Error: 0.05, Taken: 0.205, Size: 900}}}, nil)
	after := check(t, program.snapshot(), now.snapshot()).AcceptAll()
	assert.Equal(t, 0.02, after.Rules[0].Baseline, metric.ProbDiffError)
	assert.Equal(t, 0.2, after.Rules[2].Baseline, metric.TakenShare)
}
