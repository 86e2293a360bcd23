package pin

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/fixturetest"
	"github.com/pgogate/pgogate/internal/format/stamp"
)

func read(text string) (*Trace, error) {
	f, err := fileio.FromBytes("t.pin", []byte(text))
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return Read(f)
}

const header = "Executable Address: 0x555555554000 - 0x555555558fff\n"

func TestJoinedTracesKeepTheirLoadAddress(t *testing.T) {
	trace, err := read(header +
		"0x555555555020 => branch count: 5 => taken count: 5\n" +
		"0x555555555010 => branch count: 10 => taken count: 1\n" +
		"0x7f0000000000 => branch count: 99 => taken count: 0\n" + // a library's
		"Executable Address: 0X56AA00000000 - 0x56aa00004fff\n" +
		"56AA00001010\t=> branch count: 20 => taken count: 2")
	require.NoError(t, err)
	assert.Equal(t, []Jump{{0x1010, 30, 3, 3}, {0x1020, 5, 5, 2}}, trace.Jumps)
	assert.Equal(t, []Jump{{0x7f0000000000 - 0x555555554000, 99, 0, 4}}, trace.Beyond)
}

// LLVM's script fails on a line of any other shape, and passes over rows outside the range.
func TestStampsAreOrdinaryRows(t *testing.T) {
	var out bytes.Buffer
	require.NoError(t, WriteStamped(&out, 0x555555554000, 0x555555558fff, []Jump{{0x1010, 10, 1, 0}}, stamp.Run{Code: 0xc0de}))
	assert.Equal(t, header+
		"0xfff00000c0de => branch count: 0 => taken count: 0\n"+
		"0x555555555010 => branch count: 10 => taken count: 1\n"+
		"0xfff10000c0de => branch count: 0 => taken count: 0\n", out.String())

	trace, err := read(out.String())
	require.NoError(t, err)
	assert.Equal(t, []Jump{{0x1010, 10, 1, 3}}, trace.Jumps)
	assert.Empty(t, trace.Beyond)
	assert.EqualValues(t, 0xc0de, trace.Stamps[0].Code)
}

func TestErrors(t *testing.T) {
	const row = "0x555555555010 => branch count: "
	for text, want := range map[string]string{
		row + "1 => taken count: 1\n":                                                           `t.pin:1: found "0x555555555010 => branch count: 1 => taken count: 1", want "Executable Address: LOW - HIGH" first`,
		header + row + "12 => tak":                                                              `t.pin:2: found "0x555555555010 => branch count: 12 => tak", want "ADDRESS => branch count: N => taken count: N"; the line may be cut off`,
		header + row + "1 => taken count: 1" + header:                                           "run together",
		header + row + "1 => taken count: 2":                                                    "t.pin:2: taken count is 2, want at most the branch count 1",
		header + row + "-1 => taken count: 0":                                                   `branch count is "-1", want a whole number from 0 to 2^64-1`,
		header + row + "18446744073709551616 => taken count: 0":                                 "want a whole number from 0 to 2^64-1",
		header + "0x401010 => branch count: 1 => taken count: 0\n" + header:                     "t.pin:1: none of the 1 rows after this header lies in its range",
		"Executable Address: 0x2000 - 0x1000":                                                   "the executable ends at 0x1000",
		header + row + "18446744073709551615 => taken count: 0\n" + row + "1 => taken count: 0": "t.pin:3: the counts add up to more than 2^64-1",
	} {
		_, err := read(text)
		assert.ErrorContains(t, err, want)
	}
}

// FuzzRead checks that whatever is read is written and read back the same.
func FuzzRead(f *testing.F) {
	f.Add(string(fixturetest.Bytes(f, "pack.pin")[:600]))
	f.Add(header + "0x555555555010 => branch count: 10 => taken count: 1\n")
	f.Fuzz(func(t *testing.T, text string) {
		trace, err := read(text)
		if err != nil {
			return
		}
		jumps := trace.Jumps
		var out bytes.Buffer
		require.NoError(t, Write(&out, 0, ^uint64(0), jumps))
		again, err := read(out.String())
		require.NoError(t, err)
		for i := range jumps {
			jumps[i].Line = i + 2
		}
		assert.Equal(t, jumps, again.Jumps)
	})
}
