package match

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/pgogate/pgogate/internal/counts"
	"github.com/pgogate/pgogate/internal/fixturetest"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/program/elfbin"
)

// counts maps a function's name to its hash and count.
type functionCounts map[string][2]uint64

func (c functionCounts) profile() *counts.Profile {
	p := &counts.Profile{Header: counts.Header{Level: counts.IR}}
	for name, f := range c {
		p.Records = append(p.Records, counts.Record{Name: []byte(name), Hash: f[0], Counts: []uint64{f[1]}})
	}
	return p
}

// with returns c with some functions replaced, and without those that are set to {}.
func (c functionCounts) with(changes functionCounts) functionCounts {
	c = maps.Clone(c)
	maps.Copy(c, changes)
	maps.DeleteFunc(c, func(_ string, f [2]uint64) bool { return f[0] == 0 })
	return c
}

func baseline(p *counts.Profile) metric.Baseline {
	rows := map[string]metric.Row{}
	for _, row := range Report(p, nil, metric.Baseline{}).Table.Rows {
		rows[row.Key] = row
	}
	return metric.Baseline{Rows: map[string]map[string]metric.Row{"match": rows}}
}

func lost(before, now *counts.Profile) (found []string) {
	report := Report(now, nil, baseline(before))
	for _, c := range report.Reading(metric.LostShare).Blame() {
		what, _, _ := strings.Cut(c.Detail, ";")
		found = append(found, c.Symbol+": "+what)
	}
	return found
}

func TestLost(t *testing.T) {
	const generic, bumped = "_ZN3app4sort17h0123456789abcde", "_ZN3app4sort17hfedcba987654321"
	base := functionCounts{
		"main": {1, 50000}, "a.c;parse": {2, 30000}, "hash": {3, 10000}, "tiny": {3, 20}, "rare": {4, 10},
		generic + "1E": {5, 5000}, generic + "2E": {6, 1500}, "a.c;min": {7, 3000}, "b.c;min": {7, 200},
	}
	for name, c := range map[string]struct {
		changes functionCounts
		want    []string
	}{
		"deleted, beside a cold function with its hash": {functionCounts{"hash": {}}, []string{"hash: gone from the profile"}},
		"zeroed":                    {functionCounts{"hash": {3, 0}}, []string{"hash: never ran"}},
		"cold":                      {functionCounts{"hash": {3, 300}}, []string{"hash: went cold"}},
		"cooler":                    {functionCounts{"hash": {3, 1000}}, nil},
		"corrupt":                   {functionCounts{"hash": {3, 1 << 60}}, nil},
		"edited":                    {functionCounts{"hash": {9, 9000}}, nil},
		"renamed":                   {functionCounts{"hash": {}, "digest": {3, 11000}}, nil},
		"rewritten":                 {functionCounts{"hash": {}, "digest": {9, 11000}}, nil},
		"moved to another file":     {functionCounts{"a.c;parse": {}, "lib/a.c;parse": {2, 30000}}, nil},
		"new symbol hashes":         {functionCounts{generic + "1E": {}, generic + "2E": {}, bumped + "1E": {6, 1500}, bumped + "2E": {5, 5000}}, nil},
		"one instance deleted":      {functionCounts{generic + "1E": {}}, []string{"app::sort: gone from the profile"}},
		"the hotter twin deleted":   {functionCounts{"a.c;min": {}}, []string{"min: gone from the profile"}},
		"twins merged":              {functionCounts{"a.c;min": {}, "b.c;min": {}, "min": {7, 3200}}, nil},
		"inlined":                   {functionCounts{"hash": {}, "main": {9, 58000}}, nil},
		"inlined, with a copy kept": {functionCounts{"hash": {3, 0}, "main": {9, 58000}}, nil},
		"deleted beside an edit":    {functionCounts{"hash": {}, "main": {9, 51000}}, []string{"hash: gone from the profile"}},
		"another workload":          {functionCounts{"hash": {3, 0}, "tiny": {3, 10000}}, []string{"hash: never ran"}},
		"a cold function deleted":   {functionCounts{"rare": {}}, nil},
	} {
		assert.Equal(t, c.want, lost(base.profile(), base.with(c.changes).profile()), name)
	}
}

func TestInliningMovesNoSamples(t *testing.T) {
	samples := func(inlined bool) *counts.Profile {
		return &counts.Profile{Header: counts.Header{Level: counts.Samples}, Records: []counts.Record{
			{Name: []byte("main"), Sampled: true, Counts: []uint64{500}},
			{Name: []byte("f"), Sampled: true, Inlined: inlined, Counts: []uint64{400}},
			{Name: []byte("f"), Sampled: true, Inlined: true, Counts: []uint64{90}},
			{Name: []byte("seldom"), Sampled: true, Counts: []uint64{10}},
		}}
	}
	want := []metric.Row{{Key: "main", Share: 0.5}, {Key: "f", Share: 0.49}}
	assert.Equal(t, want, Report(samples(false), nil, metric.Baseline{}).Table.Rows)
	assert.Equal(t, want, Report(samples(true), nil, metric.Baseline{}).Table.Rows)
}

func TestScalingLosesNothingAndDeletingLosesTheShare(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		base, scaled, total := functionCounts{}, functionCounts{}, 0.0
		factor := rapid.Uint64Range(1, 1000).Draw(t, "factor")
		for i, n := range rapid.SliceOfN(rapid.Uint64Range(1, 1e6), 3, 40).Draw(t, "counts") {
			name, hash := fmt.Sprint("f", i), uint64(1+i%3)
			base[name], scaled[name], total = [2]uint64{hash, n}, [2]uint64{hash, n * factor}, total+float64(n)
		}
		require.Empty(t, lost(base.profile(), scaled.profile()))

		if share := float64(base["f0"][1]) / total; share > 3*hotShare && share < 0.5 {
			report := Report(scaled.with(functionCounts{"f0": {}}).profile(), nil, baseline(base.profile()))
			require.InDelta(t, share, report.Reading(metric.LostShare).Value, 1e-9)
		}
	})
}

func TestCompiledAs(t *testing.T) {
	for _, c := range []struct {
		file, unit, dir string
		want            bool
	}{
		{"src/a.c", "src/a.c", "/build", true},
		{"./src//a.c", "src/a.c", "/build", true},
		{"/home/me/src/a.c", "./src/a.c", "/build", true},
		{"/home/me/src/a.c", "src/a.c", ".", true},
		{"app.1f-cgu.0", "main.rs/@/app.1f-cgu.0", "/build", true},
		{"app.1f-cgu.0", "main.rs/@/app.2e-cgu.0", "/build", false},
		{"/build/src/a.c", "src/a.c", "/build", false},
		{"/src/a.c", "/src/../src/a.c", "/build", false},
		{"top/src/a.c", "src/a.c", "top", false},
	} {
		assert.Equal(t, c.want, compiledAs(&elfbin.Origin{Name: c.unit, Dir: c.dir}, c.file), "%+v", c)
	}
}

func TestNearMisses(t *testing.T) {
	const rust = "_ZN3app4sort17h0123456789abcde"
	unit := []*elfbin.Origin{{Name: "lib/a.c"}}
	inv := inventory{"f": {origins: unit}, rust + "1E": {}, "g.llvm.1": {}, "g": {}, "h.__uniq.1": {}}
	for name, want := range map[string]nearMiss{
		"a.c;f": otherPath, "app-cgu.0;" + rust + "2E": otherHash, "g.llvm.2": otherSuffix, "h.__uniq.2": otherSuffix, "other": {},
	} {
		assert.False(t, inv.has(name, counts.IR), name)
		assert.Equal(t, want, inv.explain([]*function{{name: name}})[0].miss, name)
	}
	assert.True(t, inv.has("a.c:f", counts.FrontEnd))
}

func TestInliningShowsDespiteNewHashes(t *testing.T) {
	const rust = "_ZN3app4sort17h0123456789abcde"
	funcs := []*function{{name: rust + "1E", count: 999, share: 0.999}, {name: "main", count: 1, share: 0.001}}
	for _, dwarf := range []bool{true, false} {
		inv := inventory{"main": {symbol: true}, rust + "2E": {symbol: true, seenInto: dwarf}, "library": {symbol: true, seenInto: true}}
		assert.Equal(t, dwarf, inv.showsInlining(funcs))
	}
}

func BenchmarkReport(b *testing.B) {
	big := functionCounts{}
	for i := range uint64(250_000) {
		big[fmt.Sprint("function", i)] = [2]uint64{i + 1, 1e9 / (i + 1)}
	}
	binary, err := elfbin.Open(fixturetest.Path(b, "calc"), "")
	require.NoError(b, err)
	defer binary.Close()
	before, now := baseline(big.profile()), big.with(functionCounts{"function2": {}}).profile()
	for b.Loop() {
		require.True(b, slices.ContainsFunc(Report(now, binary, before).Readings, func(r metric.Reading) bool { return r.Value > 0 }))
	}
}
