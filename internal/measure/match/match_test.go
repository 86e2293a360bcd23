package match

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pgogate/pgogate/internal/binary/debuginfo"
	"github.com/pgogate/pgogate/internal/binary/elfbin"
	"github.com/pgogate/pgogate/internal/counts"
	"github.com/pgogate/pgogate/internal/fixturetest"
	"github.com/pgogate/pgogate/internal/snapshot"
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

func TestInliningMovesNoSamples(t *testing.T) {
	samples := func(inlined bool) *counts.Profile {
		return &counts.Profile{Header: counts.Header{Level: counts.Samples}, Records: []counts.Record{
			{Name: []byte("main"), Sampled: true, Counts: []uint64{500}},
			{Name: []byte("f"), Sampled: true, Inlined: inlined, Counts: []uint64{400}},
			{Name: []byte("f"), Sampled: true, Inlined: true, Counts: []uint64{90}},
			{Name: []byte("seldom"), Sampled: true, Counts: []uint64{10}},
		}}
	}
	want := []snapshot.Row{
		{Key: "main", Symbol: "main", Share: 0.5}, {Key: "f", Symbol: "f", Share: 0.49}, {Key: "seldom", Symbol: "seldom", Share: 0.01, Faint: true},
	}
	for _, inlined := range []bool{false, true} {
		report, _ := Report(samples(inlined), nil, snapshot.Use{})
		assert.Equal(t, want, report.Funcs)
	}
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
		assert.Equal(t, c.want, compiledAs(&debuginfo.Origin{Name: c.unit, Dir: c.dir}, c.file), "%+v", c)
	}
}

func TestNearMisses(t *testing.T) {
	const rust = "_ZN3app4sort17h0123456789abcde"
	unit := []*debuginfo.Origin{{Name: "lib/a.c"}}
	inv := inventory{"f": {origins: unit}, rust + "1E": {}, "g.llvm.1": {}, "g": {}, "h.__uniq.1": {}}
	for name, want := range map[string]snapshot.NearMiss{
		"a.c;f": snapshot.OtherPath, "app-cgu.0;" + rust + "2E": snapshot.OtherHash, "g.llvm.2": snapshot.OtherSuffix, "h.__uniq.2": snapshot.OtherSuffix, "other": snapshot.NothingLike,
	} {
		assert.False(t, inv.has(name, counts.IR), name)
		assert.Equal(t, want, inv.findNearMisses([]*function{{name: name, share: 1}}, func(string) bool { return true })[0].NearMiss, name)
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
	profile := big.profile()
	for b.Loop() {
		_, evidence := Report(profile, binary, snapshot.Use{})
		require.Len(b, evidence.Missing, len(big))
	}
}
