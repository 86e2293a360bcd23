package stamp

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pgogate/pgogate/internal/binary/elfbin"
	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/fixturetest"
)

func parse(t *testing.T, data []byte) *elfbin.File {
	t.Helper()
	source, err := fileio.FromBytes("pack", data)
	require.NoError(t, err)
	bin, err := elfbin.Read(source, "")
	require.NoError(t, err)
	t.Cleanup(bin.Close)
	return bin
}

func TestChecksumCoversCodeAndNothingElse(t *testing.T) {
	original := parse(t, fixturetest.Bytes(t, "pack"))
	for name, isCode := range map[string]bool{".text": true, ".plt": true, ".note.gnu.build-id": false, ".strtab": false, ".rodata": false} {
		section := original.Section(name)
		data := fixturetest.Bytes(t, "pack")
		data[section.Offset+section.Size-2] ^= 1
		assert.Equal(t, isCode, Of(parse(t, data)) != Of(original), name)
	}
}

func TestCollector(t *testing.T) {
	const code = Checksum(0x1234)
	start, end := Run{Code: code}.Opening()[0], Run{Code: code}.Closing()
	for name, test := range map[string]struct {
		records []uint64
		want    string
	}{
		"unstamped":           {records: []uint64{0x401000, 0xffffffff81000000}},
		"joined":              {records: []uint64{start, end, start, end}},
		"sorted backwards":    {records: []uint64{end, end, start, start}},
		"cut off":             {[]uint64{start, end, start}, "t:3: the recording that starts here is cut off"},
		"cut off then joined": {[]uint64{start, start, end}, "t:1: the recording that starts here is cut off"},
		"only the tail":       {[]uint64{end}, "t:1: the recording that ends here has lost its start"},
	} {
		c := Collector{Path: "t"}
		for i, addr := range test.records {
			assert.Equal(t, addr == start || addr == end, c.Add(addr, i+1), name)
		}
		if _, err := c.Stamps(); test.want == "" {
			assert.NoError(t, err, name)
		} else {
			assert.ErrorContains(t, err, test.want, name)
		}
	}
}
