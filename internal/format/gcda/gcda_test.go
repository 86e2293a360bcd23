package gcda_test

import (
	"encoding/binary"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/fixturetest"
	"github.com/pgogate/pgogate/internal/format/gcda"
)

func fixture(folder string) string {
	return filepath.Join("../../../testscript/testdata/gcc", folder, "#tmp#gcc-fixtures#train#obj#lz.gcda")
}

func content(t testing.TB, folder string) []byte {
	data, err := os.ReadFile(fixture(folder))
	require.NoError(t, err)
	return data
}

func read(data []byte) (*gcda.File, error) {
	f, err := fileio.FromBytes("x.gcda", data)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return gcda.Read(f)
}

func TestEveryVersionIdentifiesFunctionsAlike(t *testing.T) {
	for folder, major := range map[string]int{"gcc9": 9, "counts": 12, "gcc15": 15} {
		file, err := read(content(t, folder))
		require.NoError(t, err)
		assert.Equal(t, major, file.Major)
		byIdent := map[uint32]gcda.Function{}
		for _, fn := range file.Functions {
			byIdent[fn.Ident] = fn
		}
		assert.Contains(t, byIdent, gcda.ExternalIdent("unpack_block"), folder)
		static := byIdent[gcda.InternalIdent("src/lz.c", "find_match", "obj/lz")]
		assert.Equal(t, gcda.LineChecksum(37, "src/lz.c", "find_match"), static.LineChecksum, folder)
		assert.Positive(t, slices.Max(static.Arcs), folder)
	}
}

func TestAgreesWithGcovDump(t *testing.T) {
	version, _ := exec.Command("gcov-dump", "--version").Output()
	if !strings.Contains(string(version), " 12.") {
		t.Skip("needs gcov-dump of GCC 12, which wrote the file")
	}
	dump, err := exec.Command("gcov-dump", "-l", fixture("counts")).Output()
	require.NoError(t, err)
	var want, got []string
	inArcs := false
	for line := range strings.Lines(string(dump)) {
		if m := regexp.MustCompile(`ident=(\d+)`).FindStringSubmatch(line); m != nil {
			want = append(want, m[1])
		} else if strings.Contains(line, "COUNTERS") {
			inArcs = strings.Contains(line, "arcs")
		} else if m := regexp.MustCompile(`: +\d+: ([\d ]+)\n`).FindStringSubmatch(line); m != nil && inArcs {
			want = append(want, strings.Fields(m[1])...)
		}
	}
	file, err := read(content(t, "counts"))
	require.NoError(t, err)
	for _, fn := range file.Functions {
		got = append(got, strconv.Itoa(int(fn.Ident)))
		for _, n := range fn.Arcs {
			got = append(got, strconv.FormatUint(n, 10))
		}
	}
	assert.Equal(t, want, got)
}

// words builds a file of a version, such as "B22*", from all that follows that.
func words(version string, rest ...int64) []byte {
	data := binary.LittleEndian.AppendUint32([]byte("adcg"), binary.BigEndian.Uint32([]byte(version)))
	for _, word := range rest {
		data = binary.LittleEndian.AppendUint32(data, uint32(word))
	}
	return data
}

const function, arcs, other = 0x01000000, 0x01a10000, 0x01af0000

var smallFiles = map[string][]byte{
	"lengths in words": words("B14*", 0, function, 3, 1, 2, 3, arcs, 4, 7, 0, 0, 1, other, -2, function, 0, function, 3, 4, 5, 6, arcs, -6, 0),
	"lengths in bytes": words("B22*", 0, 0, function, 12, 1, 2, 3, arcs, 16, 7, 0, 0, 1, other, 4, 9, function, 12, 4, 5, 6, arcs, -24, 0),
}

func TestRecords(t *testing.T) {
	want := []gcda.Function{{1, 2, 3, []uint64{7, 1 << 32}}, {4, 5, 6, []uint64{0, 0, 0}}}
	for name, data := range smallFiles {
		file, err := read(data)
		require.NoError(t, err, name)
		assert.Equal(t, want, file.Functions, name)
	}
}

func TestErrors(t *testing.T) {
	for want, data := range map[string][]byte{
		`x.gcda: offset 0x8: found the version "A85*", want that of GCC 9 or later`: words("A85*", 0, 0),
		`found the version "408*"`:                    words("408*", 0, 0),
		"found a function's record of 8 bytes":        words("B22*", 0, 0, function, 8, 1, 2, 0),
		"found counters without a function":           words("B22*", 0, 0, arcs, 8, 1, 0, 0),
		"found counters of 12 bytes":                  words("B22*", 0, 0, function, 12, 1, 2, 3, arcs, 12, 0, 0, 0, 0),
		"found 268435456 counters that are left out":  words("B22*", 0, 0, function, 12, 1, 2, 3, arcs, -1<<31, 0),
		"found a count of 1000 with 4 bytes left":     words("B22*", 0, 0, function, 12, 1, 2, 3, arcs, 8000, 0),
		"found 4 bytes after the last record, want n": words("B22*", 0, 0, 0, 5),
	} {
		_, err := read(data)
		assert.ErrorContains(t, err, want)
	}
}

func TestAFileCannotClaimCountersWithoutEnd(t *testing.T) {
	million := []int64{function, 12, 1, 2, 3, arcs, -8_000_000}
	claiming := func(millions int) []byte {
		return words("B22*", slices.Concat([]int64{0, 0}, slices.Repeat(million, millions), []int64{0})...)
	}
	_, err := read(claiming(4))
	require.NoError(t, err)
	_, err = read(claiming(1000))
	assert.ErrorContains(t, err, "x.gcda: offset 0x9c: found 5000000 counters that are left out as zero, want at most 4194304")
}

func TestEveryCutIsAnError(t *testing.T) {
	for _, folder := range []string{"gcc9", "counts"} {
		data := content(t, folder)
		for size := range data {
			_, err := read(data[:size])
			require.Error(t, err, size)
		}
	}
}

func TestInternalLine(t *testing.T) {
	fixturetest.Property(t, func(t *rapid.T) {
		text := rapid.StringMatching(`[a-zA-Z_/.]{1,200}`)
		source, name, object := text.Draw(t, "source"), text.Draw(t, "name"), text.Draw(t, "object")
		line := rapid.IntRange(1, 5000).Filter(func(n int) bool { return n%256 != 0 }).Draw(t, "line")
		fn := gcda.Function{Ident: gcda.InternalIdent(source, name, object), LineChecksum: gcda.LineChecksum(line, source, name)}
		got, _ := fn.InternalLine(object, 5000)
		assert.Equal(t, line, got)
	})
	external := gcda.Function{Ident: gcda.ExternalIdent("f"), LineChecksum: gcda.LineChecksum(3, "f.c", "f")}
	_, ok := external.InternalLine("f", 5000)
	assert.False(t, ok)
	assert.True(t, external.IsExternalAt(3, "f.c"))
	assert.False(t, external.IsExternalAt(4, "f.c"))
}

func TestObjects(t *testing.T) {
	for path, want := range map[string][]string{
		"profile/#src#app#^#obj#x.gcda": {"x", "obj/x", "../obj/x", "/src/app/../obj/x"},
		"build/lib/.libs/x.c.gcda":      {"x.c", ".libs/x.c", "./lib/.libs/x.c"},
	} {
		assert.Subset(t, slices.Collect((&gcda.File{Path: path}).Objects()), want)
	}
}

// The fuzzer shortens each input that it keeps, in a number of steps that grows with the square
// of its length, and stalls on one as long as a real file. So inputs are short, and all get the
// magic number, without which each step would try the patterns of every text format.
func FuzzRead(f *testing.F) {
	const magic, longest = "adcg", 160
	for _, data := range smallFiles {
		f.Add(data[len(magic):])
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if len(data) > longest {
			return
		}
		if _, err := read(append([]byte(magic), data...)); err != nil {
			require.ErrorAs(t, err, new(*fileio.Error))
		}
	})
}
