package verdict_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pgogate/pgogate/internal/baseline"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/snapshot"
	"github.com/pgogate/pgogate/internal/verdict"
)

type figures = snapshot.Row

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

func TestDoubt(t *testing.T) {
	base := trace{"read": {jumps: 100_000}, "parse": {jumps: 600_000}, "emit": {jumps: 290_000}, "log": {jumps: 10_000}}
	stillThere := func(s *snapshot.Snapshot) { s.Binary.Symbols = append(s.Binary.Symbols, "parse", "emit", "log") }
	for name, tt := range map[string]struct {
		now    trace
		adjust func(*snapshot.Snapshot)
		want   string
	}{
		"the same":                 {base, nil, ""},
		"most of the workload":     {base.scaled(0.6), nil, ""},
		"a tenth of the workload":  {base.scaled(0.1), nil, "short-run"},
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
		"probabilities gone":       {base, func(s *snapshot.Snapshot) { set(s, metric.ScoredShare, 0.7) }, "no-probabilities"},
		"some probabilities gone":  {base, func(s *snapshot.Snapshot) { set(s, metric.ScoredShare, 0.8) }, ""},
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
	blamed := func(base *baseline.Baseline, now trace) (names []string) {
		for _, c := range checkBy(t, base, now.snapshot()).Blame[metric.TakenShare] {
			names = append(names, c.Symbol)
		}
		return names
	}
	golden := verdict.NewBaseline(base.snapshot(), false)
	assert.Equal(t, []string{"large", "small"}, blamed(golden, now))
	assert.Equal(t, []string{"small", "large"}, blamed(golden, now.with(trace{"small": {1000, figures{Taken: 0.4, Unprofiled: 1}}})))
	golden.Ignore = baseline.NewIgnore("l?r*")
	assert.Equal(t, []string{"small"}, blamed(golden, now))
}

func TestIgnoringEveryHotFunctionIsAnError(t *testing.T) {
	base := verdict.NewBaseline(speedUpBase.snapshot(), false)
	base.Ignore = baseline.NewIgnore("*")
	_, err := verdict.Judge(base, speedUpBase.snapshot())
	require.ErrorContains(t, err, "the ignore lines leave it no hot function")
}
