package fileio

import (
	"bytes"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/pgogate/pgogate/internal/fixturetest"
)

func readLines(data []byte) (lines []string, kind Kind, err error) {
	f, err := FromBytes("in", data)
	if err != nil {
		return nil, "", err
	}
	defer f.Close()
	l := f.Lines()
	for l.Scan() {
		lines = append(lines, string(bytes.Join(l.Fields(), []byte("|"))))
	}
	return lines, f.Kind, l.Err()
}

func TestOrdinaryFilesReadLikeCleanOnes(t *testing.T) {
	const clean = "B 10 20 3 0\nF 20 30 3\n"
	for name, data := range map[string][]byte{
		"clean":            []byte(clean),
		"CRLF":             []byte("B 10 20 3 0\r\nF 20 30 3\r\n"),
		"byte-order mark":  []byte("\ufeffB 10 20 3 0\nF 20 30 3\n"),
		"no final newline": []byte("B 10 20 3 0\nF 20 30 3"),
		"blank lines":      []byte("\n \nB 10 20 3 0\n\n\t\r\nF 20 30 3\n\n"),
		"tabs and blanks":  []byte("  B\t10  20 3\t0 \t\nF 20 30 3  \n"),
		"comments":         []byte("# by hand\nB 10 20 3 0 # hot\n  # more\nF 20 30 3\n"),
		"UTF-16":           utf16(unicode.LittleEndian, []byte(clean)),
		"UTF-16BE":         utf16(unicode.BigEndian, []byte(clean)),
		"gzip":             compress(gzipMagic, []byte(clean)),
		"zstd":             compress(zstdMagic, []byte(clean)),
		"pzstd":            append([]byte("\x50\x2a\x4d\x18\x04\x00\x00\x00size"), compress(zstdMagic, []byte(clean))...),
		"gzip of UTF-16":   compress(gzipMagic, utf16(unicode.LittleEndian, []byte(clean))),
		"gzip, joined":     append(compress(gzipMagic, []byte(clean[:12])), compress(gzipMagic, []byte(clean[12:]))...),
	} {
		lines, kind, err := readLines(data)
		require.NoError(t, err, name)
		assert.Equal(t, []string{"B|10|20|3|0", "F|20|30|3"}, lines, name)
		assert.Equal(t, Preagg, kind, name)
	}
}

func utf16(order unicode.Endianness, text []byte) []byte {
	text, _ = unicode.UTF16(order, unicode.UseBOM).NewEncoder().Bytes(text)
	return text
}

func compress(magic string, data []byte) []byte {
	var out bytes.Buffer
	var w io.WriteCloser = gzip.NewWriter(&out)
	if magic == zstdMagic {
		w, _ = zstd.NewWriter(&out)
	}
	_, _ = w.Write(data)
	_ = w.Close()
	return out.Bytes()
}

func TestALargeStreamIsKeptOffTheHeap(t *testing.T) {
	content := bytes.Repeat([]byte("0123456789abcde\n"), maxOnHeap/16+1)
	t.Setenv("TMPDIR", t.TempDir())
	f, err := FromBytes("in", content)
	require.NoError(t, err)
	data, err := f.Bytes()
	require.NoError(t, err)
	assert.True(t, bytes.Equal(content, data))
	f.Close()
	left, err := os.ReadDir(os.Getenv("TMPDIR"))
	require.NoError(t, err)
	assert.Empty(t, left)

	if runtime.GOOS == "windows" {
		return // TMPDIR means nothing there
	}
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "gone"))
	f, err = FromBytes("in", content)
	require.NoError(t, err)
	_, err = f.Bytes()
	assert.ErrorContains(t, err, "in: cannot hold it in a temporary file")
}

func TestKinds(t *testing.T) {
	for name, want := range map[string]Kind{
		"pack": ELF, "pack.pin": Pin, "pack.preagg": Preagg, "pack.legacy.preagg": Preagg, "pack.fdata": Fdata, "pack.yaml": BoltYAML,
		"pack.profraw": Profdata, "pack.profdata": Profdata, "pack.proftext": Profdata, "pack.golden": Golden,
	} {
		assert.Equal(t, want, detect(fixturetest.Bytes(t, name)), name)
	}
}

func TestKindsThatResembleOthers(t *testing.T) {
	for content, want := range map[string]Kind{
		"main:90:1\n 3.4197378: 90\n":          Profdata,
		"header:90:1\n 3: 90\n":                Profdata,
		"header:\n  profile-version: 1\n":      BoltYAML,
		"header: {profile-version: 1}\n":       BoltYAML,
		"E cycles # of user code\nS 1000 3\n":  Preagg,
		"server 12 3.419737: cycles: 401000\n": PerfScript,
		"S 1000 3\r":                           Preagg,
	} {
		assert.Equal(t, want, detect([]byte(content)), content)
	}
}

func TestUnexpectedNamesWhatItFound(t *testing.T) {
	for content, want := range map[string]string{
		"\xcf\xfa\xed\xfe\x07": "in: found a Mach-O (macOS) binary, want X; only `pgogate audit` reads this format",
		"MZ\x90\x00\x03":       "found a PE (Windows) binary",
		"!<arch>\n":            "found a static library",
		"#!/bin/sh\nexec x\n":  "found a script, want X; if it is a wrapper",
		"PERFILE2":             "found perf.data, want X; check the order",
		"\xfd7zXZ\x00":         "unpack it first",
		"":                     "found an empty file",
		"# flag\r:ir\rf\r":     "end in a carriage return alone, want X; save it with LF or CRLF",
		"\n# nothing\n":        "found an empty file",
		"\x00\x01\x1b[2J":      `it starts with "\x00\x01\x1b[2J"`,
		"B 1 2 3 0\n":          "found a pre-aggregated profile, want X; check the order of the arguments",

		"version https://git-lfs.github.com/spec/v1\noid sha256:00\n": "found a Git LFS pointer, want X; fetch the real file with `git lfs pull`",
	} {
		f, err := FromBytes("in", []byte(content))
		require.NoError(t, err)
		assert.ErrorContains(t, f.Unexpected("X"), want)
	}
}

func TestOpen(t *testing.T) {
	dir := t.TempDir()
	_, err := Open(filepath.Join(dir, "gone"))
	assert.ErrorIs(t, err, fs.ErrNotExist)
	assert.ErrorContains(t, err, "gone: no such file; check the path")

	_, err = Open(dir)
	assert.ErrorContains(t, err, dir+": ")

	// Large enough to be mapped.
	path, content := filepath.Join(dir, "café prof"), bytes.Repeat([]byte("S 10 1\n"), headSize)
	require.NoError(t, os.WriteFile(path, content, 0o600))
	f, err := Open(path)
	require.NoError(t, err)
	defer f.Close()
	data, err := f.Bytes()
	require.NoError(t, err)
	assert.Equal(t, content, data)
}

func TestLimits(t *testing.T) {
	_, _, err := readLines(append([]byte("S 1 1\n"), bytes.Repeat([]byte("a"), MaxLine+1)...))
	assert.ErrorContains(t, err, "in:2: line is longer than 16 MiB")

	bomb := compress(zstdMagic, bytes.Repeat([]byte(strings.Repeat(" ", 1023)+"\n"), 40<<10))
	_, _, err = readLines(bomb)
	assert.ErrorContains(t, err, "expands more than 200 times")
}

func TestCutOffCompressionIsAnError(t *testing.T) {
	var text []byte
	for i := range 50_000 {
		text = append(text, "S 10 "+strconv.Itoa(i*i)+"\n"...)
	}
	for _, magic := range []string{gzipMagic, zstdMagic} {
		data := compress(magic, text)
		_, _, err := readLines(data[:len(data)-100])
		assert.ErrorContains(t, err, "in: the compressed data is cut off")
	}
}

func TestNumbers(t *testing.T) {
	fixturetest.Property(t, func(t *rapid.T) {
		want := rapid.Uint64().Draw(t, "n")
		for _, s := range []string{strconv.FormatUint(want, 16), "0X00" + strings.ToUpper(strconv.FormatUint(want, 16))} {
			n, ok := ParseHex([]byte(s))
			require.True(t, ok && n == want, s)
		}
		n, ok := ParseCount([]byte("00" + strconv.FormatUint(want, 10)))
		require.True(t, ok && n == want)
	})
	for _, s := range []string{"", "-1", "+1", "1e3", "1.0", "18446744073709551616", "99999999999999999999"} {
		_, ok := ParseCount([]byte(s))
		assert.False(t, ok, s)
	}
	for _, s := range []string{"", "0x", "g", "10000000000000000"} {
		_, ok := ParseHex([]byte(s))
		assert.False(t, ok, s)
	}
}

func TestLinesKeepTheFirstError(t *testing.T) {
	f, err := FromBytes("in", []byte("\nx\x01 -1\nnever read\n"))
	require.NoError(t, err)
	l := f.Lines()
	require.True(t, l.Scan())
	l.Hex(l.Fields()[0], "address")
	l.Count(l.Fields()[1], "count")
	l.Add(math.MaxUint64, 1)
	assert.False(t, l.Scan())
	assert.ErrorContains(t, l.Err(), `in:2: address is "x\x01", want a hexadecimal number`)
}

func TestCursor(t *testing.T) {
	c := NewCursor("in", "section s", []byte("\x01\x02\x00\xe5\x8e\x26\x7fab\x00\x09"))
	assert.EqualValues(t, 1, c.U8())
	assert.EqualValues(t, 2, c.U16())
	assert.EqualValues(t, 624485, c.ULEB())
	assert.EqualValues(t, -1, c.SLEB())
	assert.Equal(t, "ab", string(c.CString()))
	require.NoError(t, c.Err())

	assert.Zero(t, c.Count(1<<60, 1), "a corrupt count sizes nothing")
	assert.Zero(t, c.U8(), "nothing is read after an error")
	assert.ErrorContains(t, c.Err(), "in: section s, offset 0xa: found a count of 1152921504606846976 with 1 bytes left")
}

func FuzzLines(f *testing.F) {
	text := []byte("B 1 2 3 0\r\n# c\n")
	f.Add(text)
	f.Add(compress(gzipMagic, text))
	f.Add(compress(zstdMagic, utf16(unicode.BigEndian, text)))
	f.Fuzz(func(t *testing.T, data []byte) {
		lines, _, _ := readLines(data)
		assert.NotContains(t, lines, "", "every line has a field")
	})
}
