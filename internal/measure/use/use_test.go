package use

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pgogate/pgogate/internal/binary/bbmap"
	"github.com/pgogate/pgogate/internal/binary/cfg"
	"github.com/pgogate/pgogate/internal/binary/elfbin"
	"github.com/pgogate/pgogate/internal/binary/training"
	"github.com/pgogate/pgogate/internal/counts"
	"github.com/pgogate/pgogate/internal/elftest"
	"github.com/pgogate/pgogate/internal/fixturetest"
	"github.com/pgogate/pgogate/internal/profile"
	"github.com/pgogate/pgogate/internal/snapshot"
)

func record(name string, count uint64) counts.Record {
	return counts.Record{Name: []byte(name), Counts: []uint64{count}}
}

// inputs gives the program's first function an entry count of 0, and the others no address map.
func inputs(code *cfg.Program, level counts.Level, records ...counts.Record) Build {
	first := code.Funcs[0]
	mapped := bbmap.FuncMap{Starts: []uint64{first.Addr}, HasEntryCount: true, Blocks: []bbmap.Block{{Addr: first.Addr, Size: first.Size}}}
	profdata := &counts.Profile{Records: records}
	profdata.Level = level
	return Build{Binary: code.File, Run: training.Of(code, []bbmap.FuncMap{mapped}), Profdata: profdata}
}

func bodies(t *testing.T, in Build) []snapshot.Body {
	use, err := Measure(in)
	require.NoError(t, err)
	return use.Bodies
}

func TestPrebuiltCodeLosesNoCountsWithItsCaller(t *testing.T) {
	code := elftest.Program(t, elftest.Fn("main", "e801000000 c3"), elftest.Fn("memcpy", "c3"))
	assert.Equal(t, []snapshot.Body{
		{Symbol: "main", Share: 0.75, State: snapshot.Discarded},
		{Symbol: "memcpy", Share: 0.25, State: snapshot.Uncounted},
	}, bodies(t, inputs(code, counts.Samples, record("main", 300), record("memcpy", 100))))
}

func TestStaticNamesakesTakeThePathOfTheHottest(t *testing.T) {
	code := elftest.Program(t, elftest.Fn("min", "c3"))
	found := bodies(t, inputs(code, counts.IR, record("a.c;min", 30), record("b.c;min", 30), record("c.c;min", 40)))
	require.Len(t, found, 1)
	assert.Equal(t, "c.c", found[0].Path)
}

func TestFoldedCodeGoesByItsHottestName(t *testing.T) {
	code := elftest.Program(t, elftest.Fn("cold", ""), elftest.Fn("hot", "7400 c3"), elftest.Fn("other", "c3"))
	in := inputs(code, counts.IR, record("cold", 0), record("hot", 1), record("other", 1_000_000))
	in.Trace = profile.Jumps{{Addr: elftest.Text, Executed: 1}}
	for range 50 { // a map's order differs from run to run
		require.Contains(t, bodies(t, in), snapshot.Body{Symbol: "hot", State: snapshot.Uncounted})
	}
}

func TestWhenAFunctionThatWasHardlyCalledMatters(t *testing.T) {
	binary, err := elfbin.Open(fixturetest.Path(t, "pack"), "")
	require.NoError(t, err)
	defer binary.Close()
	s := &study{Build: Build{Binary: binary}, units: binary.Units(), countsAreExact: func() bool { return true }}
	s.inlined = s.inlinedNames
	index := func(name string) int {
		return slices.IndexFunc(binary.Funcs, func(fn elfbin.FuncExtent) bool { return fn.Name == name })
	}
	const rare, source = snapshot.WarmShare / 2, "fixtures/src/lz.c"
	for name, c := range map[string]struct {
		fileHasCounts bool
		otherShare    float64
		found         int
	}{
		"alone in a file with counts":  {true, 0, 0},
		"in a file without":            {false, 0, 1},
		"beside hot code without them": {true, snapshot.HotShare, 1},
	} {
		shares := map[int]float64{index("tokenize"): rare, index("put_word"): c.otherShare}
		assert.Len(t, s.rareBodies(shares, map[string]snapshot.Source{source: {Counted: c.fileHasCounts}}), c.found, name)
	}
}
