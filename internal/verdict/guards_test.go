package verdict_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/snapshot"
	"github.com/pgogate/pgogate/internal/verdict"
)

func TestTwoNewSizesFailNoSmallProgram(t *testing.T) {
	small := program.with(trace{"sort": {}, "free": {}}, profdata{"sort": {}, "free": {}})
	assert.False(t, check(t, small.snapshot(), resizing(small, "parse", "print").snapshot()).Failed())
	assert.True(t, check(t, small.snapshot(), resizing(small, "parse", "print", "hash").snapshot()).Failed())
}

func TestBranchlessCodeIsInlinedOnlyIfTrainingIsWhole(t *testing.T) {
	before := program.with(nil, profdata{"peek": {0xa4d0ad3efffffff, 5000}})
	for hashCount, want := range map[uint64]bool{10_000: false, 8000: true} {
		now := before.with(nil, profdata{"peek": {}, "hash": {3, hashCount}}).and(peekIsInlined)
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
	before := verdict.NewBaseline(program.snapshot(), false)
	now := program.and(func(s *snapshot.Snapshot) { set(s, metric.UnprofiledShare, 0.002) })
	after, err := checkBy(t, before, now.snapshot()).AcceptNoise()
	require.NoError(t, err)
	assert.Equal(t, before.Rules, after.Rules)
}

func TestOnlyNewFindingsAreCauses(t *testing.T) {
	worse := program.with(worseParse, nil)
	noProfile := func(s *snapshot.Snapshot) { s.Binary.PGO, s.Binary.PGOEvidence = snapshot.No, "no count" }
	base := verdict.NewBaseline(program.snapshot(), false)
	assert.Equal(t, []string{"not-applied"}, causeIDs(checkBy(t, base, worse.and(noProfile).snapshot())))
	assert.Empty(t, causeIDs(checkBy(t, without(base, metric.UnprofiledShare), worse.and(noProfile).snapshot())), "nothing shows that it ever had one")

	discarding := func(names ...string) func(*snapshot.Snapshot) {
		return func(s *snapshot.Snapshot) {
			s.Use.Basis = snapshot.ProfileCounts
			for i, fn := range s.Funcs[metric.Match] {
				if slices.Contains(names, fn.Symbol) {
					s.Funcs[metric.Match][i].Unapplied = 1
					s.Use.Bodies = append(s.Use.Bodies, snapshot.Body{Symbol: fn.Symbol, Share: fn.Share, State: snapshot.Discarded})
				}
			}
			set(s, metric.UnappliedShare, 0)
		}
	}
	result := check(t, program.and(discarding("parse")).snapshot(), program.and(discarding("parse", "hash")).snapshot())
	require.Len(t, result.Causes, 1)
	assert.Contains(t, result.Causes[0].Summary, "these functions: hash, with")
	blame := result.Blame[metric.UnappliedShare]
	assert.Equal(t, "hash", blame[0].Symbol)
	assert.Contains(t, blame[1].Detail, "already so in the golden")
}

func TestARuleThatWasAddedByHandNeedsItsRows(t *testing.T) {
	for _, column := range []snapshot.Column{snapshot.CountColumn, snapshot.SizeColumn} {
		base := verdict.NewBaseline(program.snapshot(), false)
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
	assert.Equal(t, 0.02, ruleOf(after, metric.ProbDiffError).Baseline, metric.ProbDiffError)
	assert.Equal(t, 0.2, ruleOf(after, metric.TakenShare).Baseline, metric.TakenShare)
}

func TestTheSecondRoundIsJudgedBesideTheFirst(t *testing.T) {
	secondRound := func(count float64) func(*snapshot.Snapshot) {
		return func(s *snapshot.Snapshot) {
			s.Rounds = snapshot.TrainingRounds{First: snapshot.RoundTrained, Second: snapshot.RoundTrained}
			set(s, metric.SecondRoundCount, count)
			set(s, metric.SecondRoundShare, count/s.Readings[metric.TotalCount].Value)
		}
	}
	before, faster := program.and(secondRound(1000)).snapshot(), program.with(nil, profdata{"parse": {9, 10_000}})
	assert.False(t, check(t, before, faster.and(secondRound(700)).snapshot()).Failed())
	result := check(t, before, faster.and(secondRound(300)).snapshot())
	assert.Equal(t, []string{metric.SecondRoundShare}, regressions(result))
	assert.Equal(t, []string{"round-missing"}, causeIDs(result))
}

func TestASpeedUpHidesNoLostTraining(t *testing.T) {
	halved := profdata{"parse": {9, 20_000}, "print": {2, 15_000}, "hash": {3, 5000}, "sort": {4, 5000}, "free": {5, 5000}, "peek": {6, 2500}}
	assert.True(t, check(t, program.snapshot(), build{trace: program.trace.scaled(0.9), profdata: halved}.snapshot()).Failed())
}

func TestANewSeriousFindingFailsByItself(t *testing.T) {
	instrumented := program.and(func(s *snapshot.Snapshot) { s.Binary.Instrumentation = []snapshot.Instrumentation{{Tool: "LLVM"}} })
	result := check(t, program.snapshot(), instrumented.snapshot())
	assert.Equal(t, []string{metric.NewFindings}, regressions(result))
	assert.Equal(t, []string{"instrumented"}, causeIDs(result))
	require.NotNil(t, result.Unaccepted())

	accepted := checkBy(t, result.AcceptAll(), instrumented.snapshot())
	assert.False(t, accepted.Failed())
	assert.Nil(t, accepted.Unaccepted())
	assert.Contains(t, accepted.Warnings[0], "still instrumented")
}
