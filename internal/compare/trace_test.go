package compare_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pgogate/pgogate/internal/compare"
	"github.com/pgogate/pgogate/internal/metric"
)

type figures = metric.Func

func TestWorstFunctionRise(t *testing.T) {
	base := trace{"caller": {jumps: 1000}, "callee": {1000, figures{Error: 0.25}}, "rest": {jumps: 48_000}}
	for name, tt := range map[string]struct {
		changes trace
		want    float64
	}{
		"unchanged":     {nil, 0},
		"one gone bad":  {trace{"caller": {1000, figures{Error: 0.09}}}, 0.09},
		"too cold":      {trace{"caller": {10, figures{Error: 1}}}, 0},
		"renamed":       {trace{"callee": {}, "other": base["callee"]}, 0},
		"a new suffix":  {trace{"caller": {}, "caller.llvm.7": {1000, figures{Error: 0.09}}}, 0.09},
		"inlined":       {trace{"callee": {}, "caller": {2000, figures{Error: 0.125}}}, 0},
		"inlined badly": {trace{"callee": {}, "caller": {2000, figures{Error: 0.5}}}, 0.375},
		"outlined":      {trace{"callee": {500, figures{Error: 0.5}}, "part": {jumps: 500}}, 0},
	} {
		result := check(t, base.snapshot(), base.with(tt.changes).snapshot())
		assert.InDelta(t, tt.want, outcome(result, metric.WorstFunctionRise).Value, 1e-9, name)
	}
}

// speedUpBase has a function whose jumps are all predicted well, and two with harder ones.
var speedUpBase = trace{
	"easy":  {8000, figures{Size: 100}},
	"hard":  {1000, figures{Error: 0.09, Mismatched: 0.2, Taken: 0.4, Size: 200}},
	"other": {1000, figures{Error: 0.01, Taken: 0.5, Size: 300}},
}

func TestSpeedUp(t *testing.T) {
	faster := func(jumps float64) trace { return speedUpBase.with(trace{"easy": {jumps, figures{Size: 80}}}) }
	ratios := []string{metric.ProbDiffError, metric.MatchPercent, metric.TakenShare}
	for name, tt := range map[string]struct {
		now       trace
		regressed []string
	}{
		"a fifth fewer jumps":     {faster(6000), nil},
		"too few fewer":           {faster(7600), []string{metric.TakenShare}},
		"most of them gone":       {faster(2000), ratios},
		"no code changed":         {speedUpBase.with(trace{"easy": {6000, figures{Size: 100}}}), ratios},
		"most functions do less":  {faster(6000).with(trace{"other": {900, speedUpBase["other"].Func}}), ratios},
		"everything does less":    {faster(6000).scaled(0.9), ratios},
		"the summed error rose":   {faster(6000).with(trace{"easy": {6000, figures{Error: 0.002, Size: 80}}}), ratios},
		"the mismatches rose":     {faster(6000).with(trace{"easy": {6000, figures{Mismatched: 0.01, Size: 80}}}), ratios},
		"the others take more":    {faster(6000).with(trace{"other": {1000, figures{Error: 0.01, Taken: 0.6, Size: 300}}}), []string{metric.TakenShare}},
		"the faster one is taken": {faster(6000).with(trace{"easy": {6000, figures{Taken: 0.1, Size: 80}}}), nil},
	} {
		result := check(t, speedUpBase.snapshot(), tt.now.snapshot())
		assert.Equal(t, tt.regressed, regressions(result), name)
	}
}

func TestSpeedUpWithoutProbabilitiesMustNotTakeMoreJumps(t *testing.T) {
	for taken, want := range map[float64]compare.Status{0: compare.Excused, 0.1: compare.Regressed} {
		now := speedUpBase.with(trace{"easy": {6000, figures{Taken: taken, Size: 80}}})
		result := check(t, withoutProbabilities(speedUpBase.snapshot()), withoutProbabilities(now.snapshot()))
		assert.Equal(t, want, outcome(result, metric.TakenShare).Status, taken)
	}
}

func TestSpeedUpNeedsAGoldenThatListsMostOfTheRun(t *testing.T) {
	now := speedUpBase.with(trace{"easy": {6000, figures{Size: 80}}, "hard": {1000, figures{Error: 0.09, Mismatched: 0.2, Taken: 0.4, Size: 210}}}).snapshot()
	base := compare.NewBaseline(speedUpBase.snapshot(), false)
	assert.False(t, checkBy(t, base, now).Failed())
	base.Funcs[metric.Accuracy] = base.Funcs[metric.Accuracy][1:]
	assert.True(t, checkBy(t, base, now).Failed())
}

func TestSpeedUpExcusesAFunctionOnlyIfItsSummedErrorHeld(t *testing.T) {
	base := trace{"loop": {4000, figures{Error: 0.02, Size: 10}}, "a": {30_000, figures{Size: 20}}, "b": {3000, figures{Size: 30}}}
	for ownError, want := range map[float64]compare.Status{0.08: compare.Excused, 0.13: compare.Regressed} {
		before := compare.NewBaseline(base.snapshot(), false)
		before.Rules[0].Slack.Amount = 0.01 // so that the total error does not decide
		now := base.with(trace{"loop": {1000, figures{Error: ownError, Size: 8}}})
		assert.Equal(t, want, outcome(checkBy(t, before, now.snapshot()), metric.WorstFunctionRise).Status, ownError)
	}
}

func TestDoubt(t *testing.T) {
	base := trace{"read": {jumps: 100_000}, "parse": {jumps: 600_000}, "emit": {jumps: 290_000}, "log": {jumps: 10_000}}
	stillThere := func(s *metric.Snapshot) { s.Binary.Symbols = append(s.Binary.Symbols, "parse", "emit", "log") }
	for name, tt := range map[string]struct {
		now    trace
		adjust func(*metric.Snapshot)
		want   string
	}{
		"the same":                 {base, nil, ""},
		"a tenth of the workload":  {base.scaled(0.1), nil, ""},
		"hardly anything":          {base.scaled(0.005), nil, "short-run"},
		"under half, and other":    {trace{"read": base["read"], "usage": {jumps: 300_000}}, nil, "short-run"},
		"over half, and other":     {trace{"read": base["read"], "parse2": {jumps: 500_000}}, nil, ""},
		"under half, and familiar": {trace{"read": base["read"], "emit": base["emit"]}, nil, ""},
		"cut off":                  {base.with(trace{"emit": {}}), stillThere, "short-run"},
		"cut off, and smaller":     {base.with(trace{"emit": {}}).scaled(0.7), stillThere, "short-run"},
		"cut off, and larger":      {base.with(trace{"emit": {}}).scaled(2), stillThere, "short-run"},
		"a small function skipped": {base.with(trace{"log": {}}), stillThere, ""},
		"inlined":                  {base.with(trace{"emit": {}, "parse": {jumps: 800_000}}), stillThere, ""},
		"removed from the binary":  {base.with(trace{"emit": {}}), nil, ""},
		"other functions":          {trace{"a": {jumps: 1e6}}, nil, "other-functions"},
		"probabilities gone":       {base, func(s *metric.Snapshot) { set(s, metric.ScoredShare, 0.7) }, "no-probabilities"},
		"some probabilities gone":  {base, func(s *metric.Snapshot) { set(s, metric.ScoredShare, 0.8) }, ""},
	} {
		now := tt.now.snapshot()
		if tt.adjust != nil {
			tt.adjust(now)
		}
		got := ""
		if doubt := check(t, base.snapshot(), now).Doubt; doubt != nil {
			got = doubt.ID
		}
		assert.Equal(t, tt.want, got, name)
	}
}

func TestBlameRanksByWhatAFunctionAdds(t *testing.T) {
	base := trace{"large": {6000, figures{Taken: 0.1}}, "small": {1000, figures{Taken: 0.1}}, "bad already": {2990, figures{Taken: 0.9}}, "tiny": {jumps: 10}}
	now := base.with(trace{"large": {6000, figures{Taken: 0.2}}, "small": {1000, figures{Taken: 0.4}}, "tiny": {10, figures{Taken: 0.1}}})
	blamed := func(base *compare.Baseline, now trace) (names []string) {
		for _, c := range outcome(checkBy(t, base, now.snapshot()), metric.TakenShare).Blame {
			names = append(names, c.Symbol)
		}
		return names
	}
	golden := compare.NewBaseline(base.snapshot(), false)
	assert.Equal(t, []string{"large", "small"}, blamed(golden, now))
	assert.Equal(t, []string{"small", "large"}, blamed(golden, now.with(trace{"small": {1000, figures{Taken: 0.4, Unprofiled: 1}}})))
	golden.Ignore = compare.NewIgnore("l?r*")
	assert.Equal(t, []string{"small"}, blamed(golden, now))
}

func TestIgnoringEveryHotFunctionIsAnError(t *testing.T) {
	base := compare.NewBaseline(speedUpBase.snapshot(), false)
	base.Ignore = compare.NewIgnore("*")
	_, err := compare.Compare(base, speedUpBase.snapshot())
	require.ErrorContains(t, err, "the ignore lines leave it no hot function")
}
