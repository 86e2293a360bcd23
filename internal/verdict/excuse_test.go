package verdict_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/pgogate/pgogate/golden"
	"github.com/pgogate/pgogate/internal/api"
	"github.com/pgogate/pgogate/internal/baseline"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/snapshot"
	"github.com/pgogate/pgogate/internal/verdict"
)

var (
	ratios      = []string{metric.ProbDiffError, metric.MatchPercent, metric.TakenShare, metric.WorstFunctionRise}
	editedParse = program.with(worseParse, profdata{"parse": {9, 40_000}})
	// withColdCode has a function that training never runs, and one that it hardly does.
	withColdCode = program.with(nil, profdata{"usage": {7, 0}, "setup": {8, 1}})
)

func withFacts(set func(*snapshot.Facts)) func(*snapshot.Snapshot) {
	return func(s *snapshot.Snapshot) { set(&s.Facts) }
}

func TestRatiosAreExcusedOnlyIfTheSourceChanged(t *testing.T) {
	source := func(sum string) func(*snapshot.Snapshot) {
		return withFacts(func(f *snapshot.Facts) { f.Source = sum })
	}
	flags := func(flags string) func(*snapshot.Snapshot) {
		return withFacts(func(f *snapshot.Facts) { f.Flags = flags })
	}
	allRehashed := profdata{"print": {9, 30_000}, "hash": {9, 10_000}, "sort": {9, 10_000}, "free": {9, 10_000}, "peek": {9, 5000}}
	for name, tt := range map[string]struct {
		before, now build
		excused     bool
	}{
		"nothing was edited":            {program, program.with(worseParse, nil), false},
		"the function was edited":       {program, editedParse, true},
		"another hot one was":           {program, program.with(worseParse, profdata{"peek": {9, 5000}}), true},
		"one has new types":             {program, program.with(worseParse, profdata{"peek": {}, "peek64": {6, 5000}}), true},
		"a cold one was edited":         {withColdCode, withColdCode.with(worseParse, profdata{"setup": {9, 1}}), true},
		"one that never runs was":       {withColdCode, withColdCode.with(worseParse, profdata{"usage": {9, 0}}), true},
		"a cold one is no longer run":   {withColdCode, withColdCode.with(worseParse, profdata{"setup": {8, 0}}), false},
		"the edit kept every hash":      {program.and(source("a")), program.with(worseParse, nil).and(source("b")), true},
		"the files are the same":        {program.and(source("a")), program.with(worseParse, nil).and(source("a")), false},
		"every function has a new hash": {program, editedParse.with(nil, allRehashed), false},
		"other flags gave the new hash": {program.and(flags("-O2")), editedParse.and(flags("-O2 -fno-inline")), false},
	} {
		result := check(t, tt.before.snapshot(), tt.now.snapshot())
		assert.Equal(t, tt.excused, result.Source.Changed, name)
		assert.Equal(t, !tt.excused, result.Failed(), name)
		for _, ratio := range ratios {
			assert.Equal(t, tt.excused, outcome(result, ratio).Status == api.Excused, "%s: %s", name, ratio)
		}
	}
}

func TestOtherTrainingIsNoEditInAProfileWithoutIdleFunctions(t *testing.T) {
	ran := func(n float64) func(*snapshot.Snapshot) {
		return func(s *snapshot.Snapshot) { set(s, metric.FunctionsRun, n) }
	}
	before := program.with(nil, profdata{"setup": {8, 1}}).and(ran(7)).snapshot()
	assert.False(t, check(t, before, program.and(ran(6)).snapshot()).Source.Changed)
	assert.True(t, check(t, before, program.with(nil, profdata{"setup": {9, 1}}).and(ran(7)).snapshot()).Source.Changed)
}

func TestTheCostBoundsTheExcuse(t *testing.T) {
	costing := func(jumps float64) *snapshot.Snapshot {
		parse := worseParse["parse"]
		parse.jumps = jumps
		return editedParse.with(trace{"parse": parse}, nil).snapshot()
	}
	gated := verdict.NewBaseline(program.snapshot(), false)
	assert.Empty(t, regressions(checkBy(t, gated, costing(50_000))))
	assert.Equal(t, []string{metric.Jumps}, regressions(checkBy(t, gated, costing(50_001))))

	// A golden without rules for the cost still knows its jumps.
	ungated := gated.Clone()
	ungated.Rules = slices.DeleteFunc(ungated.Rules, func(r golden.Rule) bool { return metric.FamilyOf(r.Metric) == metric.Cost })
	assert.Empty(t, regressions(checkBy(t, ungated, costing(50_000))))
	assert.Equal(t, ratios, regressions(checkBy(t, ungated, costing(50_001))))

	ungated.Facts.ExecutedJumps = 0
	assert.Equal(t, ratios, regressions(checkBy(t, ungated, costing(40_000))), "there is no cost to go by")
}

func TestABrokenPipelineHasNoExcuse(t *testing.T) {
	reading := func(name string, value float64) func(*snapshot.Snapshot) {
		return func(s *snapshot.Snapshot) { set(s, name, value) }
	}
	instrumented := func(s *snapshot.Snapshot) { s.Binary.Instrumentation = []snapshot.Instrumentation{{Tool: "LLVM"}} }
	for name, adjust := range map[string]func(*snapshot.Snapshot){
		"placement is off":    reading(metric.MisplacedShare, 0.2),
		"paths are untrained": reading(metric.UntrainedPaths, 3),
		"a finding is new":    instrumented,
	} {
		assert.Subset(t, regressions(check(t, program.snapshot(), editedParse.and(adjust).snapshot())), ratios, name)
	}
	assert.False(t, check(t, program.snapshot(), editedParse.and(reading(metric.UntrainedPaths, 2)).snapshot()).Failed())

	limited := verdict.NewBaseline(program.snapshot(), false)
	limit := 0.21
	ruleOf(limited, metric.TakenShare).Limit = &limit
	assert.Equal(t, api.OverLimit, outcome(checkBy(t, limited, editedParse.snapshot()), metric.TakenShare).Status)
}

func TestATraceAloneShowsAnEditOnlyByWorkThatIsGone(t *testing.T) {
	easy := func(jumps, size float64) trace { return speedUpBase.with(trace{"easy": {jumps, figures{Size: size}}}) }
	for name, tt := range map[string]struct {
		now     trace
		changed bool
	}{
		"a fifth fewer jumps":  {easy(6000, 80), true},
		"most of them gone":    {easy(2000, 80), true},
		"too few fewer":        {easy(7600, 80), false},
		"no code changed":      {easy(6000, 100), false},
		"everything does less": {easy(6000, 80).scaled(0.9), false},
	} {
		result := check(t, speedUpBase.snapshot(), tt.now.snapshot())
		assert.Equal(t, tt.changed, result.Source.Changed, name)
		assert.Equal(t, !tt.changed, result.Failed(), name)
		assert.Nil(t, result.Doubt, name)
	}
}

func TestARatioImprovesOnlyIfTheRunCostsNoMore(t *testing.T) {
	for jumps, want := range map[float64]api.Status{40_000: api.Improved, 43_000: api.Held} {
		result := check(t, program.snapshot(), program.with(trace{"parse": {jumps, figures{Taken: 0.1, Size: 950}}}, nil).snapshot())
		assert.Equal(t, want, outcome(result, metric.TakenShare).Status, jumps)
		assert.Equal(t, want == api.Held, ruleOf(result.AcceptImprovements(), metric.TakenShare).Baseline == 0.2, jumps)
	}
}

func TestJudgingLeavesTheSnapshotAlone(t *testing.T) {
	now := func() *snapshot.Snapshot { return editedParse.with(nil, profdata{"hash": {3, 0}}).snapshot() }
	judgedOne := now()
	assert.True(t, check(t, program.snapshot(), judgedOne).Failed())
	assert.Equal(t, now(), judgedOne)
}

func TestAnUpdateTakesOverOnlyTheChecksumsOfAColdEdit(t *testing.T) {
	before := verdict.NewBaseline(withColdCode.snapshot(), false)
	now := withColdCode.with(nil, profdata{"setup": {9, 1}}).snapshot()
	want := before.Clone()
	want.Facts.ControlFlow = now.Facts.ControlFlow
	after := checkBy(t, before, now).AcceptAll()
	assert.Equal(t, want, after)
	assert.False(t, checkBy(t, after, now).Source.Changed)
}

func without(base *baseline.Baseline, name string) *baseline.Baseline {
	base.Rules = slices.DeleteFunc(base.Rules, func(r golden.Rule) bool { return r.Metric == name })
	return base
}

func TestAnUpdateAfterAnEditForgetsTheOldSourcesUntrainedPaths(t *testing.T) {
	paths := func(n float64) func(*snapshot.Snapshot) {
		return func(s *snapshot.Snapshot) { set(s, metric.UntrainedPaths, n) }
	}
	updated := check(t, program.and(paths(1)).snapshot(), editedParse.and(paths(0)).snapshot()).AcceptAll()
	assert.Zero(t, updated.Value(metric.UntrainedPaths))
}

func TestARatioThatFailsSaysWhyItHadNoExcuse(t *testing.T) {
	reading := func(name string, value float64) func(*snapshot.Snapshot) {
		return func(s *snapshot.Snapshot) { set(s, name, value) }
	}
	reason := func(j *judged) string { return outcome(j, metric.TakenShare).Reason }
	assert.Contains(t, reason(check(t, program.snapshot(), program.and(reading(metric.TakenShare, 0.9)).snapshot())), "nothing shows that the source changed")
	assert.Contains(t, reason(check(t, program.snapshot(), editedParse.and(reading(metric.MisplacedShare, 0.2)).snapshot())), "a signal failed")
	assert.Contains(t, reason(check(t, program.snapshot(), editedParse.and(reading(metric.UntrainedPaths, 3)).snapshot())), "paths that training did not")
}

func TestAGoldenThatDidNotCountUntrainedPathsExcusesThemOnlyAfterWholeTraining(t *testing.T) {
	base := verdict.NewBaseline(program.snapshot(), false)
	base.Rules = slices.DeleteFunc(base.Rules, func(r golden.Rule) bool { return r.Metric == metric.UntrainedPaths })
	trained := func(share float64) *snapshot.Snapshot {
		s := editedParse.snapshot()
		set(s, metric.UntrainedPaths, 5)
		set(s, metric.TotalCount, share*s.Readings[metric.TotalCount].Value)
		for i := range s.Funcs[metric.Match] {
			s.Funcs[metric.Match][i].Count *= share
		}
		return s
	}
	assert.Empty(t, regressions(checkBy(t, base, trained(1))))
	assert.Equal(t, ratios, regressions(checkBy(t, base, trained(0.85))))
}
