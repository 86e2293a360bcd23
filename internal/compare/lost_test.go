package compare_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/pgogate/pgogate/internal/fixturetest"
	"github.com/pgogate/pgogate/internal/metric"
)

func lost(t require.TestingT, before, now *metric.Snapshot) (found []string) {
	for _, c := range outcome(check(t, before, now), metric.LostShare).Blame {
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

		if share := float64(base["f0"][1]) / total; share > 3*metric.HotShare && share < 0.5 {
			result := check(rt, base.snapshot(), scaled.with(profdata{"f0": {}}).snapshot())
			require.InDelta(rt, share, outcome(result, metric.LostShare).Value, 1e-9)
		}
	})
}
