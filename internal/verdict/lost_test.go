package verdict_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/pgogate/pgogate/internal/fixturetest"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/snapshot"
	"github.com/pgogate/pgogate/internal/symbol"
)

func lost(t require.TestingT, before, now *snapshot.Snapshot) (found []string) {
	for _, c := range check(t, before, now).Blame[metric.LostShare] {
		what, _, _ := strings.Cut(c.Detail, ";")
		found = append(found, c.Symbol+": "+what)
	}
	return found
}

func TestLost(t *testing.T) {
	const generic, bumped = "_ZN3app4sort17h0123456789abcde", "_ZN3app4sort17hfedcba987654321"
	base := profdata{
		"main": {1, 50000}, "a.c;parse": {2, 30000}, "hash": {3, 10000}, "tiny": {3, 20}, "rare": {4, 10},
		generic + "1E": {5, 5000}, generic + "2E": {6, 1500}, "a.c;min": {7, 3000}, "b.c;min": {7, 200},
	}
	for name, c := range map[string]struct {
		changes profdata
		want    []string
	}{
		"deleted, beside a cold function with its hash": {profdata{"hash": {}}, []string{"hash: gone from the profile"}},
		"zeroed":                    {profdata{"hash": {3, 0}}, []string{"hash: never ran"}},
		"cold":                      {profdata{"hash": {3, 300}}, []string{"hash: went cold"}},
		"cooler":                    {profdata{"hash": {3, 1000}}, nil},
		"corrupt":                   {profdata{"hash": {3, corrupt}}, nil},
		"edited":                    {profdata{"hash": {9, 9000}}, nil},
		"renamed":                   {profdata{"hash": {}, "digest": {3, 11000}}, nil},
		"rewritten":                 {profdata{"hash": {}, "digest": {9, 11000}}, nil},
		"moved to another file":     {profdata{"a.c;parse": {}, "lib/a.c;parse": {2, 30000}}, nil},
		"new symbol hashes":         {profdata{generic + "1E": {}, generic + "2E": {}, bumped + "1E": {6, 1500}, bumped + "2E": {5, 5000}}, nil},
		"one instance deleted":      {profdata{generic + "1E": {}}, []string{"app::sort: gone from the profile"}},
		"the hotter twin deleted":   {profdata{"a.c;min": {}}, []string{"min: gone from the profile"}},
		"twins merged":              {profdata{"a.c;min": {}, "b.c;min": {}, "min": {7, 3200}}, nil},
		"inlined":                   {profdata{"hash": {}, "main": {9, 58000}}, nil},
		"inlined, with a copy kept": {profdata{"hash": {3, 0}, "main": {9, 58000}}, nil},
		"deleted beside an edit":    {profdata{"hash": {}, "main": {9, 51000}}, []string{"hash: gone from the profile"}},
		"another workload":          {profdata{"hash": {3, 0}, "tiny": {3, 10000}}, []string{"hash: never ran"}},
		"a cold function deleted":   {profdata{"rare": {}}, nil},
	} {
		assert.Equal(t, c.want, lost(t, base.snapshot(), base.with(c.changes).snapshot()), name)
	}
}

func TestScalingLosesNothingAndDeletingLosesTheShare(t *testing.T) {
	fixturetest.Property(t, func(rt *rapid.T) {
		base, scaled, total := profdata{}, profdata{}, 0.0
		factor := rapid.Uint64Range(1, 1000).Draw(rt, "factor")
		for i, n := range rapid.SliceOfN(rapid.Uint64Range(1, 1e6), 3, 40).Draw(rt, "counts") {
			name, hash := fmt.Sprint("f", i), uint64(1+i%3)
			base[name], scaled[name], total = [2]uint64{hash, n}, [2]uint64{hash, n * factor}, total+float64(n)
		}
		require.Empty(rt, lost(rt, base.snapshot(), scaled.snapshot()))

		if share := float64(base["f0"][1]) / total; share > 3*snapshot.HotShare && share < 0.5 {
			result := check(rt, base.snapshot(), scaled.with(profdata{"f0": {}}).snapshot())
			require.InDelta(rt, share, outcome(result, metric.LostShare).Value, 1e-9)
		}
	})
}

func TestStaticFunctionsOfOneNameDoNotMaskEachOther(t *testing.T) {
	trained := func(hashOfLatex, html, latex uint64) *snapshot.Snapshot {
		s := profdata{"main": {1, 50_000}, "html.c;emit": {2, html}, "latex.c;emit": {hashOfLatex, latex}}.snapshot()
		for i, fn := range s.Funcs[metric.Match] {
			s.Funcs[metric.Match][i].File, _ = symbol.SplitPath(fn.Symbol)
		}
		for i, fn := range s.Profdata.Cold {
			s.Profdata.Cold[i].File, _ = symbol.SplitPath(fn.Symbol)
		}
		return s
	}
	for _, hash := range []uint64{2, 3} {
		assert.Equal(t, []string{"emit: never ran"}, lost(t, trained(hash, 9000, 0), trained(hash, 0, 9000)), hash)
		assert.Empty(t, lost(t, trained(hash, 9000, 0), trained(hash, 9000, 9000)), hash)
	}
}

func TestAFastPathLosesNoTraining(t *testing.T) {
	// Only query calls search, and it is too cold for a row. So is setup, which is in another group.
	before := program.with(nil, profdata{"search": {7, 1000}, "probe": {10, 1000}, "query": {8, 50}, "setup": {11, 1}})
	calls := func(s *snapshot.Snapshot) {
		s.Binary.Symbols = append(s.Binary.Symbols, "search", "probe")
		s.Binary.Graph = graph{callers: map[string][]string{"search": {"query"}, "probe": {"search"}}}
	}
	bypassed := before.with(nil, profdata{"search": {7, 0}, "probe": {10, 0}})
	for name, tt := range map[string]struct {
		now  build
		lost int
	}{
		"its caller was edited":         {bypassed.with(nil, profdata{"query": {9, 50}}), 0},
		"nothing was edited":            {bypassed, 2},
		"another function was":          {bypassed.with(nil, profdata{"setup": {9, 1}}), 2},
		"the caller is not trained":     {bypassed.with(nil, profdata{"query": {9, 0}}), 2},
		"the traced run still needs it": {bypassed.with(trace{"search": {jumps: 1000}}, profdata{"query": {9, 50}}), 2},
	} {
		assert.Len(t, lost(t, before.and(calls).snapshot(), tt.now.and(calls).snapshot()), tt.lost, name)
	}
}

func TestTrainingThatIsDrownedOutIsNotLost(t *testing.T) {
	before := profdata{"encode": {1, 20_000}, "decode": {2, 20_000}, "spin": {3, 1000}}
	causes := check(t, before.snapshot(), before.with(profdata{"spin": {3, 2e9}}).snapshot()).Causes
	require.Len(t, causes, 1)
	assert.Equal(t, "training-drowned", causes[0].ID)
	assert.Contains(t, causes[0].Summary, "of all counts are now in spin")
}
