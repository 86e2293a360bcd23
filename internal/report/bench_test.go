package report_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/perf/benchfmt"
	"pgregory.net/rapid"

	"github.com/pgogate/pgogate/internal/api"
	"github.com/pgogate/pgogate/internal/fixturetest"
	"github.com/pgogate/pgogate/internal/metric"
)

// readBench reads benchmark text as benchstat does. The reader skips a line that it
// does not know, so this checks that each line gave a result or declared a unit.
func readBench(t require.TestingT, text string) (results []*benchfmt.Result, units benchfmt.UnitMetadataMap) {
	reader := benchfmt.NewReader(strings.NewReader(text), "bench")
	for reader.Scan() {
		switch record := reader.Result().(type) {
		case *benchfmt.Result:
			results = append(results, record.Clone())
		case *benchfmt.SyntaxError:
			require.NoError(t, record)
		}
	}
	require.NoError(t, reader.Err())
	const keysOfAUnit = 2
	require.Equal(t, strings.Count(text, "\n"), len(results)+len(reader.Units())/keysOfAUnit, text)
	return results, reader.Units()
}

func costing(golden string) *api.Result {
	return &api.Result{Golden: golden, Costs: []api.Cost{{Name: metric.Instructions, Value: 12345678901234}, {Name: metric.TakenBranches, Value: 7}}}
}

func TestBenchHoldsExactCosts(t *testing.T) {
	results, units := readBench(t, write(t, "bench", costing("a.golden"), &api.Result{Golden: "free.golden"}, costing("b/c.golden")))
	require.Len(t, results, 2)
	assert.Equal(t, "Cost/golden=a.golden", results[0].Name.String())
	assert.Equal(t, "Cost/golden=b:c.golden", results[1].Name.String())
	for unit, want := range map[string]float64{"instructions/op": 12345678901234, "taken-branches/op": 7} {
		got, _ := results[1].Value(unit)
		assert.Equal(t, want, got)
		assert.Equal(t, "exact", units.Get(unit, "assume").Value)
		assert.Equal(t, -1, units.GetBetter(unit), "lower is better")
	}
}

func TestAnyPathMakesOnePartOfABenchName(t *testing.T) {
	t.Chdir(t.TempDir())
	pieces := rapid.SampledFrom(append([]string{"a/b", "a:b", "%3A", "-32", "-", "é", "\u00a0", "\t"}, hostileText...))
	fixturetest.Property(t, func(t *rapid.T) {
		var goldens []*api.Result
		for _, parts := range rapid.SliceOfNDistinct(rapid.SliceOfN(pieces, 1, 2), 2, 9, func(parts []string) string { return strings.Join(parts, "") }).Draw(t, "paths") {
			goldens = append(goldens, costing("x"+strings.Join(parts, "")))
		}
		results, _ := readBench(t, write(t, "bench", goldens...))
		names := map[string]bool{}
		for _, result := range results {
			_, parts := result.Name.Parts()
			assert.Len(t, parts, 1)
			assert.Regexp(t, `^Cost/golden=[\w.:%-]+$`, result.Name.String())
			names[result.Name.String()] = true
		}
		assert.Len(t, names, len(goldens))
	})
}

func TestBenchOfADiffHoldsEveryTimedRun(t *testing.T) {
	results, _ := readBench(t, writeDiff(t, "bench", comparison("plain")))
	got := map[string][]float64{}
	for _, result := range results {
		key := result.Name.String() + " " + result.Values[0].Unit
		got[key] = append(got[key], result.Values[0].Value)
	}
	assert.Len(t, got, 4)
	assert.Equal(t, []float64{1000}, got["Cost/build=old instructions/op"])
	assert.Equal(t, []float64{3500}, got["Cost/build=new instructions/op"])
	assert.InDeltaSlice(t, []float64{0.5, 0.25}, got["Time/build=old sec/op"], 1e-12)
	assert.InDeltaSlice(t, []float64{2, 1}, got["Time/build=new sec/op"], 1e-12)
}
