package elfbin_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pgogate/pgogate/internal/binary/elfbin"
	"github.com/pgogate/pgogate/internal/elftest"
	"github.com/pgogate/pgogate/internal/fixturetest"
)

func assertReadsTwice(t *testing.T, path string) {
	t.Helper()
	f, err := elfbin.Open(path, "")
	require.NoError(t, err)
	defer f.Close()
	file, line := f.Line(funcNamed(t, f, "compute").Addr)
	assert.Equal(t, "twice.c", filepath.Base(file), path)
	assert.Equal(t, 3, line, path)
	require.Len(t, f.Origins(), 1, path)
	assert.ElementsMatch(t, []string{"twice", "compute"}, f.Origins()[0].Funcs, path)
	assert.NoError(t, f.DWARFError(), path)
}

func TestUnusualDWARFIsRead(t *testing.T) {
	assertReadsTwice(t, "testdata/dwarf64")
	assertReadsTwice(t, "testdata/zdebug")
}

func TestDebugFileIsFoundByBuildID(t *testing.T) {
	install := func(name, path string) {
		data, err := os.ReadFile(filepath.Join("testdata", name))
		require.NoError(t, err)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, data, 0o600))
	}
	for _, root := range []string{"bin", "bin/.debug", "lib/debug"} {
		dir := t.TempDir()
		install("stripped", filepath.Join(dir, "bin", "prog"))
		install("debug", filepath.Join(dir, root, ".build-id", "ab", "cdef0123456789.debug"))
		assertReadsTwice(t, filepath.Join(dir, "bin", "prog"))
	}
}

func TestDamagedDWARFIsReported(t *testing.T) {
	for section, want := range map[string]string{
		".debug_info":   "decoding dwarf section info",
		".debug_abbrev": "decoding dwarf section",
		".debug_line":   "decoding dwarf section line",
	} {
		data := bytes.Clone(fixturetest.Bytes(t, "pack"))
		at := openFixture(t, "pack").Section(section).Offset
		copy(data[at:], bytes.Repeat([]byte{0x7f, 0}, 8))
		f, err := elftest.Read(data)
		require.NoError(t, err)
		assert.Empty(t, f.SourceWarnings(), "no line has been asked for")

		main := funcNamed(t, f, "main")
		assert.Equal(t, "main", f.Source(main.Addr)[0].Symbol)
		assert.ErrorContains(t, f.DWARFError(), "prog: cannot read its debug information ("+want, section)
		assert.Len(t, f.SourceWarnings(), 1)
	}
	assert.NoError(t, elftest.Program(t, elftest.Fn("f", "c3")).DWARFError(), "no DWARF is no fault")
}
