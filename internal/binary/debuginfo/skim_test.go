package debuginfo

import (
	"cmp"
	"debug/dwarf"
	"debug/elf"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/fixturetest"
)

func readELF(t *testing.T, path string) *Info {
	f, err := elf.Open(path)
	require.NoError(t, err)
	t.Cleanup(func() { _ = f.Close() })
	return Read(path, func(name string) ([]byte, error) {
		if s := cmp.Or(f.Section(".debug_"+name), f.Section(".zdebug_"+name)); s != nil {
			return s.Data()
		}
		return nil, nil
	})
}

func TestSkimmingFindsWhatTheStandardReaderDoes(t *testing.T) {
	type found struct {
		offset, origin dwarf.Offset
		tag            dwarf.Tag
		isDeclaration  bool
	}
	paths := []string{"../elfbin/testdata/dwarf64", "../elfbin/testdata/zdebug"}
	for _, name := range []string{"pack", "pack-gcc", "pack-32", "pack-arm64", "calc", "calc-gcc"} {
		paths = append(paths, fixturetest.Path(t, name))
	}
	for _, path := range paths {
		info := readELF(t, path)
		require.NotEmpty(t, info.units, path)

		var got, want []found
		for _, u := range info.units {
			require.NoError(t, info.skim(u, func(s sketch) { got = append(got, found{s.offset, s.origin, s.tag, s.isDeclaration}) }))
		}
		r := info.data.Reader()
		for e, _ := r.Next(); e != nil; e, _ = r.Next() {
			if e.Tag == dwarf.TagSubprogram || e.Tag == dwarf.TagInlinedSubroutine {
				origin, _ := e.Val(dwarf.AttrAbstractOrigin).(dwarf.Offset)
				want = append(want, found{e.Offset, origin, e.Tag, e.Val(dwarf.AttrDeclaration) != nil})
			}
		}
		assert.Equal(t, want, got, path)
	}
}

func TestValuesAreSkippedWhole(t *testing.T) {
	dwarf2 := unitHeader{version: 2, offsetSize: 4, addressSize: 8}
	dwarf64 := unitHeader{version: 5, offsetSize: 8, addressSize: 4}
	for _, test := range []struct {
		header unitHeader
		form   form
		value  string
	}{
		{dwarf2, formRefAddr, "12345678"},
		{dwarf2, formGNUStrpAlt, "1234"},
		{dwarf2, formBlock2, "\x02\x00ab"},
		{dwarf2, formBlock4, "\x01\x00\x00\x00a"},
		{dwarf2, formString, "main\x00"},
		{dwarf2, formSdata, "\x80\x80\x80\x80\x80\x80\x80\x80\x80\x7f"},
		{dwarf64, formAddr, "1234"},
		{dwarf64, formLineStrp, "12345678"},
		{dwarf64, formStrx3, "123"},
		{dwarf64, formData16, "0123456789abcdef"},
		{dwarf64, formImplicitConst, ""},
	} {
		c := fileio.NewCursor("", "", []byte(test.value+"next"))
		test.header.skipValue(c, test.form)
		assert.Equal(t, len("next"), c.Left(), "form %#x", test.form)
	}

	c := fileio.NewCursor("prog", "section .debug_info", nil)
	dwarf2.skipValue(c, 0x2d)
	assert.ErrorContains(t, c.Err(), "found an attribute of form 0x2d")
}
