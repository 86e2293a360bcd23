package profdata

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pgogate/pgogate/internal/counts"
	"github.com/pgogate/pgogate/internal/fileio"
)

func testdata(t testing.TB, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	require.NoError(t, err)
	return data
}

// describe returns a record as "name [counts]", indented if it is inlined.
func describe(r *counts.Record) string {
	return fmt.Sprint(map[bool]string{true: " "}[r.Inlined], string(r.Name), " ", r.Counts)
}

func scan(data []byte) (h counts.Header, records []string, err error) {
	f, err := fileio.FromBytes("p", data)
	if err != nil {
		return h, nil, err
	}
	defer f.Close()
	err = Scan(f, &h, func(r *counts.Record) { records = append(records, describe(r)) })
	return h, records, err
}

func TestEveryVersionHoldsTheSameCounts(t *testing.T) {
	for _, name := range []string{
		"indexed4.profdata", "indexed5.profdata", "indexed6.profdata", "raw11.profraw",
		"indexed7.profdata", "indexed8.profdata", "indexed9.profdata", "indexed10.profdata", "indexed11.profdata",
		"indexed12.profdata", "indexed13.profdata", "raw9.profraw", "raw10.profraw", "32bit.profraw", "ir.proftext",
		"temporal.profraw", "temporal.proftext",
	} {
		t.Run(name, func(t *testing.T) {
			h, records, err := scan(testdata(t, name))
			require.NoError(t, err)
			assert.Equal(t, counts.Header{Level: counts.IR}, h)
			for i := range records {
				records[i] = strings.Replace(records[i], "loops.c:", "loops.c;", 1) // as before LLVM 18
			}
			assert.ElementsMatch(t, []string{"main [1000 500 1 0]", "loops.c;odd [1000]", "loops.c;never [0]"}, records)
		})
	}
}

func TestIndexedRecordsSkipTheirBitmaps(t *testing.T) {
	const noValues, next = 8, 0xabcd
	for name, c := range map[string]struct {
		version uint32
		bitmaps []uint64
		fits    bool
	}{
		"none yet":               {10, nil, true},
		"a word for each byte":   {13, []uint64{2, 0xff, 0xff}, true},
		"both empty":             {14, []uint64{0, 0}, true},
		"nine bytes and one":     {14, []uint64{9, math.MaxUint64, 0xff, 1, 0xff}, true},
		"longer than the record": {14, []uint64{math.MaxUint64, 0}, false},
	} {
		words := slices.Concat([]uint64{77, 2, 30, 40}, c.bitmaps, []uint64{noValues, next})
		data, err := binary.Append(nil, binary.LittleEndian, words)
		require.NoError(t, err)
		var rec counts.Record
		rest, ok := cutRecord(data, c.version, &rec)
		require.Equal(t, c.fits, ok, name)
		if ok {
			assert.Equal(t, counts.Record{Hash: 77, Counts: []uint64{30, 40}}, rec, name)
			assert.Equal(t, data[len(data)-8:], rest, name)
		}
	}
}

func TestSamples(t *testing.T) {
	tree := []string{"main [105 50]", " parse [200 0]", " lex [100]", "parse [30 470]", "a::b [10]"}
	contexts := []string{"parse [33 470 47]", "main [7]", " usage [2]"}
	withoutCopies := []string{"f [3]", " h [9]", "g [5]", " h [4]"}
	for name, want := range map[string][]string{
		"samples.txt": tree, "samples.afdo": tree, "plain.afdo": tree, "split.afdo": tree, "vtables.afdo": tree,
		"contexts.txt": contexts, "contexts.afdo": contexts, "copies.txt": withoutCopies, "copies.afdo": withoutCopies,
	} {
		h, records, err := scan(testdata(t, name))
		require.NoError(t, err, name)
		assert.Equal(t, counts.Samples, h.Level, name)
		assert.ElementsMatch(t, want, records, name)
	}

	h, records, err := scan(testdata(t, "packed.afdo"))
	require.NoError(t, err)
	assert.True(t, h.HashedNames)
	assert.Contains(t, records, "15822663052811949562 [105 50]") // main
}

func TestText(t *testing.T) {
	for name, c := range map[string]struct {
		text   string
		header counts.Header
		want   []string
	}{
		"no header":   {"f\n0x1F\n2\n3\n4", counts.Header{Level: counts.FrontEnd}, []string{"f [3 4]"}},
		"header only": {":IR\n:entry_first\n", counts.Header{Level: counts.IR, EntryFirst: true}, nil},
		"untidy":      {"\ufeff:csir\r\n\r\n f \r\n# hash\r\n\t1\r\n1\r\n5 \r\n", counts.Header{Level: counts.IR}, []string{"f [5]"}},
		"joined":      {":ir\nf\n1\n1\n5\n:ir\nf\n1\n1\n6\n", counts.Header{Level: counts.IR}, []string{"f [5]", "f [6]"}},
		"dollar name": {"f\n1\n1\n5\n$s4main\n1\n1\n6\n", counts.Header{Level: counts.FrontEnd}, []string{"f [5]", "$s4main [6]"}},
		"vtables":     {"f:9:1\n 1: 9\n 1: vtables _ZTV1A:9\n", counts.Header{Level: counts.Samples}, []string{"f [9]"}},
		"hashed call": {"1:9:1\n 1: 77:9\n  1: 9\n", counts.Header{Level: counts.Samples}, []string{"1 []", " 77 [9]"}},
		"copies": {
			"f:9:1\n 1: g:9\n  1: 5\n  2: h:4\n   1: 4\n  !Attributes: 6\n 2: 3\n", counts.Header{Level: counts.Samples}, []string{"f [3]"},
		},
	} {
		h, records, err := scan([]byte(c.text))
		require.NoError(t, err, name)
		assert.Equal(t, c.header, h, name)
		assert.Equal(t, c.want, records, name)
	}
}

func TestBadInput(t *testing.T) {
	patched := func(name string, offset int, value uint64) string {
		data := testdata(t, name)
		binary.LittleEndian.PutUint64(data[offset:], value)
		return string(data)
	}
	for _, c := range []struct{ data, want string }{
		{"", "found an empty file"},
		{":future\n", `p:1: found the header ":future"`},
		{":ir\nf\n1\n3\n5\n", "p:5: found the end of the file, want a counter"},
		{":ir\nf\n1\n1\n18446744073709551616\n", `p:5: a counter is "18446744073709551616"`},
		{":ir\nf\n1\n1\n-1\n", `p:5: a counter is "-1"`},
		{":ir\nf\n1\n0\n", `p:4: function "f" has no counters`},
		{":ir\nf\n1\n1\n5\n77\n", "p:6: found 77, want a function's name"},
		{":ir\nf\n1\n1\n5\n:fe\ng\n", "second header"},
		{"f:1:1\n  1: 5\n", "p:2: the line is indented by 2, want at most 1"},
		{"f:1:1\n 1:\n", `p:2: found " 1:"`},
		{"f:1:1\n 1: -5\n", `p:2: the count of samples is "-5"`},
		{"f:1:1\ng:1\n", "want NAME:TOTAL:HEAD"},
		{"\xfflprofr\x81", "big-endian"},
		{extensibleMagic + "\x53\x68", "version 104 of the sample format"},
		{patched("indexed13.profdata", 8, 15|flagIR), "version 15 of the indexed format, want 4 to 14"},
		{patched("raw10.profraw", 8, 8), "version 8 of the raw format, want 9 to 11"},
		{patched("raw10.profraw", 8, 10|flagNamesInBinary), "--debug-info"},
		{patched("raw10.profraw", 24, 1<<40), "found a count of 1099511627776"},
		{patched("raw10.profraw", 80, 1<<40), "bytes of counters"},
		{string(testdata(t, "raw10.profraw")) + "left over", "overwritten each other's output"},
		{string(testdata(t, "raw10.profraw")) + string(testdata(t, "bitmap.profraw")), "found a front-end"},
	} {
		_, _, err := scan([]byte(c.data))
		assert.ErrorContains(t, err, c.want)
	}
}

func TestCutOffFilesAreRefused(t *testing.T) {
	for _, name := range []string{"indexed7.profdata", "raw10.profraw", "raw11.profraw", "samples.afdo"} {
		data := testdata(t, name)
		for size := len(data) - 1; size > 0; size -= 7 {
			_, _, err := scan(data[:size])
			assert.Error(t, err, "%s cut to %d bytes", name, size)
		}
	}
}

func load(t *testing.T, contents ...string) ([]string, error) {
	t.Helper()
	var paths []string
	for i, content := range contents {
		paths = append(paths, filepath.Join(t.TempDir(), fmt.Sprint(i)))
		require.NoError(t, os.WriteFile(paths[i], []byte(content), 0o600))
	}
	p, err := sumOf(paths)
	if err != nil {
		return nil, err
	}
	var records []string
	for i := range p.Records {
		records = append(records, describe(&p.Records[i]))
	}
	return records, nil
}

func TestLoadAddsUp(t *testing.T) {
	const mark, half = "f\n1\n2\n18446744073709551615\n0\n", "f\n1\n1\n9223372036854775808\n"
	file := func(name string) string { return string(testdata(t, name)) }
	for name, c := range map[string]struct{ files, want []string }{
		"formats": {
			[]string{file("raw9.profraw"), file("indexed13.profdata"), file("ir.proftext")},
			[]string{"main [3000 1500 3 0]", "loops.c;odd [3000]", "loops.c;never [0]"},
		},
		"samples":           {[]string{"f:5:1\n 1: 2\n 2: 3\n", "f:5:1\n 2: 4\n 3: 1\n"}, []string{"f [2 7 1]"}},
		"another hash":      {[]string{"f\n1\n1\n5\n", "f\n2\n1\n6\n"}, []string{"f [5]", "f [6]"}},
		"no wrapping":       {[]string{half, half}, []string{"f [18446744073709551613]"}},
		"counts beat marks": {[]string{mark, "f\n1\n2\n3\n4\n", mark}, []string{"f [3 4]"}},
		"two rounds":        {[]string{":csir\nf\n1\n1\n5\nf\n0x1000000000000001\n1\n6\n"}, []string{"f [5]"}},
		"second round only": {[]string{":csir\nf\n0x1000000000000001\n1\n6\n"}, []string{"f [6]"}},
	} {
		records, err := load(t, c.files...)
		require.NoError(t, err, name)
		assert.ElementsMatch(t, c.want, records, name)
	}

	_, err := load(t, file("ir.proftext"), file("samples.txt"))
	require.ErrorContains(t, err, "found a sample profile, which cannot be added to")
	_, err = load(t, file("ir.proftext"), file("entry-first.profraw"))
	require.ErrorContains(t, err, "made with other options")
}

func TestImpossible(t *testing.T) {
	for _, c := range []struct {
		record counts.Record
		want   uint64
	}{
		{counts.Record{Counts: []uint64{1, counts.MaxCount}}, 0},
		{counts.Record{Counts: []uint64{1, counts.MaxCount + 1}}, counts.MaxCount + 1},
		{counts.Record{Counts: []uint64{math.MaxUint64, 0}}, 0},
		{counts.Record{Counts: []uint64{math.MaxUint64, 5}}, math.MaxUint64},
		{counts.Record{Sampled: true, Head: counts.MaxCount + 1}, counts.MaxCount + 1},
	} {
		assert.Equal(t, c.want, c.record.Impossible(), "%v", c.record)
	}
}

func FuzzScan(f *testing.F) {
	for _, pattern := range []string{"*.profraw", "*.profdata", "*.proftext", "*.afdo", "*.txt"} {
		paths, _ := filepath.Glob(filepath.Join("testdata", pattern))
		for _, path := range paths {
			f.Add(testdata(f, filepath.Base(path)))
		}
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		file := &reader{Header: new(counts.Header), visit: func(r *counts.Record) { require.NotEmpty(t, r.Counts) }}
		source, err := fileio.FromBytes("p", slices.Clone(data))
		if err == nil {
			defer source.Close()
			err = file.read(source)
			file.samples.each(func(r *counts.Record) { require.True(t, r.Sampled) })
		}
		if err != nil {
			require.ErrorAs(t, err, new(*fileio.Error))
		}
	})
}

func BenchmarkLoad1000Files(b *testing.B) {
	var text bytes.Buffer
	for i := range 1000 {
		fmt.Fprintf(&text, "function%d\n%d\n3\n1000\n20\n0\n", i, i)
	}
	path := filepath.Join(b.TempDir(), "p")
	require.NoError(b, os.WriteFile(path, text.Bytes(), 0o600))
	for b.Loop() {
		_, err := sumOf(slices.Repeat([]string{path}, 1000))
		require.NoError(b, err)
	}
}

func sumOf(paths []string) (*counts.Profile, error) {
	var sum Sum
	for _, path := range paths {
		f, err := fileio.Open(path)
		if err != nil {
			return nil, err
		}
		err = sum.Add(f)
		f.Close()
		if err != nil {
			return nil, err
		}
	}
	return sum.Profile(), nil
}
