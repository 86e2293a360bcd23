package gcc

import (
	"math"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pgogate/pgogate/internal/binary/elfbin"
	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/format/gcda"
	"github.com/pgogate/pgogate/internal/load/objects"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/snapshot"
)

// builds holds real programs and counts. Its build.sh says what is wrong with each.
const builds = "../../../testscript/testdata/gcc/"

// readCounts reads the .gcda files that match a pattern.
func readCounts(t *testing.T, pattern string) (files []*gcda.File) {
	paths, err := filepath.Glob(builds + pattern)
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		f, err := fileio.Open(path)
		require.NoError(t, err)
		file, err := gcda.Read(f)
		f.Close()
		require.NoError(t, err)
		files = append(files, file)
	}
	return files
}

// measure holds files against a binary, or against none if its path is empty.
func measure(t *testing.T, binaryPath string, files []*gcda.File) (snapshot.Report, snapshot.GCCProfile) {
	var binary *elfbin.File
	if binaryPath != "" {
		var err error
		binary, err = elfbin.Open(builds+binaryPath, "")
		require.NoError(t, err)
		t.Cleanup(binary.Close)
	}
	return Report(objects.Resolve(files, binary))
}

func symbolsOf(suspects []snapshot.Suspect) (symbols []string) {
	for _, s := range suspects {
		symbols = append(symbols, s.Symbol)
	}
	return symbols
}

func TestEachFaultMovesItsShare(t *testing.T) {
	for name, want := range map[string]struct{ missing, placed float64 }{
		"pack":         {0, 0.936},
		"pack-off":     {0, 0},
		"pack-moved":   {0, 0},
		"pack-partly":  {0, 0.226},
		"pack-renamed": {0.221, 0.898},
	} {
		report, _ := measure(t, name, readCounts(t, "counts/*"))
		for metricName, value := range map[string]float64{metric.GCCMissingShare: want.missing, metric.GCCHotPlacedShare: want.placed} {
			assert.Empty(t, report.Reading(metricName).Unavailable, "%s of %s", metricName, name)
			assert.InDelta(t, value, report.Reading(metricName).Value, 0.001, "%s of %s", metricName, name)
		}
	}
}

func TestAnObjectSaysWhereItWasTrainedAndBuilt(t *testing.T) {
	_, evidence := measure(t, "pack-moved", readCounts(t, "counts/*"))
	require.Len(t, evidence.Objects, 3)
	hottest := evidence.Objects[0]
	assert.Equal(t, "src/lz.c", hottest.Source)
	assert.Equal(t, "/tmp/gcc-fixtures/train/obj/lz", hottest.TrainedAs)
	assert.Equal(t, "/tmp/gcc-fixtures/release", hottest.Folder)
	// The static functions are hotter, but GCC need not place those.
	assert.Equal(t, []string{"unpack_block", "pack_block"}, symbolsOf(hottest.Unplaced))
}

func TestARenamedFunctionIsFoundByItsLine(t *testing.T) {
	_, evidence := measure(t, "pack-renamed", readCounts(t, "counts/*"))
	missing := evidence.Objects[0].Missing
	require.Len(t, missing, 1)
	assert.Equal(t, "22.1% of all counts; the function on its line is now longest_match", missing[0].Detail)
	assert.Equal(t, 37, missing[0].Line)
}

func TestOnlyStaticFunctionsLoseTheirCountsToAnotherObjectPath(t *testing.T) {
	files := readCounts(t, "counts/*lz.gcda")
	files[0].Path = "#tmp#gcc-fixtures#train#out#lz.gcda"
	_, evidence := measure(t, "pack-displaced", files)
	displaced := symbolsOf(evidence.Objects[0].Displaced)
	assert.Contains(t, displaced, "find_match")
	assert.NotContains(t, displaced, "unpack_block")
	assert.Empty(t, evidence.Objects[0].Missing)
}

func TestWhatTheInputsCannotShowIsNoZero(t *testing.T) {
	for binary, want := range map[string]struct{ missing, placed string }{
		"":                           {"no binary is given", "no binary is given"},
		"../builds/instrumented-gcc": {"without symbols and full DWARF", "the binary is stripped"},
	} {
		report, _ := measure(t, binary, readCounts(t, "counts/*"))
		assert.Contains(t, report.Reading(metric.GCCMissingShare).Unavailable, want.missing)
		assert.Contains(t, report.Reading(metric.GCCHotPlacedShare).Unavailable, want.placed)
	}
}

func TestACorruptCounterOutweighsNothing(t *testing.T) {
	files := readCounts(t, "counts/*")
	files[0].Functions = append(files[0].Functions, gcda.Function{Ident: gcda.ExternalIdent("gone"), Arcs: []uint64{math.MaxUint64}})
	report, _ := measure(t, "pack", files)
	assert.Zero(t, report.Reading(metric.GCCMissingShare).Value)
	assert.InDelta(t, 0.936, report.Reading(metric.GCCHotPlacedShare).Value, 0.001)
}

func TestFilesOfDifferentSourceEarnAWarning(t *testing.T) {
	files := slices.Concat(readCounts(t, "counts/*lz.gcda"), readCounts(t, "retrained/*lz.gcda"))
	report, _ := measure(t, "pack", files)
	assert.Empty(t, report.Warnings)

	edited := slices.IndexFunc(files[1].Functions, func(fn gcda.Function) bool { return fn.Ident == gcda.ExternalIdent("unpack_block") })
	files[1].Functions[edited].FlowChecksum++
	report, _ = measure(t, "pack", files)
	require.Len(t, report.Warnings, 1)
	assert.Contains(t, report.Warnings[0], "disagree on the control flow of unpack_block")
}

func TestRowsRememberWhoLostTheirCounts(t *testing.T) {
	rows := []snapshot.Row{{Symbol: "healthy"}, {Symbol: "missing"}, {Symbol: "displaced"}, {Symbol: "unplaced"}}
	MarkFaulty(rows, snapshot.GCCProfile{Objects: []snapshot.GCCObject{{
		Missing:   []snapshot.Suspect{{Symbol: "missing"}},
		Displaced: []snapshot.Suspect{{Symbol: "displaced"}},
		Unplaced:  []snapshot.Suspect{{Symbol: "unplaced"}},
	}}})
	assert.Equal(t, []snapshot.Row{
		{Symbol: "healthy"}, {Symbol: "missing", Missing: 1}, {Symbol: "displaced", Missing: 1}, {Symbol: "unplaced", Unapplied: 1},
	}, rows)
}
