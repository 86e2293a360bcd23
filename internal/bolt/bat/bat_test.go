package bat_test

import (
	"encoding/binary"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pgogate/pgogate/internal/bolt/bat"
	"github.com/pgogate/pgogate/internal/elftest"
	"github.com/pgogate/pgogate/internal/fileio"
)

const hash = "1111111111111111"

// example has a function at 0x40, whose second and third blocks BOLT has swapped, and its part at 0x60.
var example = elftest.Hex("01" +
	"40" + hash + "04 01" + "04 02 02" + // an entry point; four marks, of which the two first are unmoved
	"00" + hash + "00" + // 0: the block at 0
	"04" + // 4: the branch at 4
	"02 17" + hash + "02" + // 6: the block at 0x10
	"08 6c" + hash + "00" + // 0xe: the block at 6
	"10" + // the entry point
	"01" +
	"12 00 20" + "01 01 00" + "00" + hash + "03") // 0: the block at 0x20

func read(t testing.TB, content []byte) (bat.Table, error) {
	note := slices.Concat(elftest.Hex("05000000"), binary.LittleEndian.AppendUint32(nil, uint32(len(content))), elftest.Hex("01000000"), []byte("BOLT\x00\x00\x00\x00"), content)
	image := elftest.Image{Funcs: []elftest.FuncSpec{elftest.Fn("f", "c3")}, Sections: []elftest.Section{{Name: bat.Section, Data: note}}}
	return bat.Read(image.Program(t).File)
}

func TestTranslation(t *testing.T) {
	table, err := read(t, example)
	require.NoError(t, err)
	require.Len(t, table, 2)
	f, part := table[0x40], table[0x60]
	assert.EqualValues(t, 0x40, part.Parent)
	assert.EqualValues(t, 0x23, part.Target(3))
	assert.EqualValues(t, 4, f.Source(4))
	assert.EqualValues(t, 0x10, f.Source(0xc), "a jump that BOLT added")
	assert.EqualValues(t, 8, f.Target(0x10))

	steps := func(start, end uint64) (all [][2]uint64) {
		for from, to := range f.FallThroughs(start, end) {
			all = append(all, [2]uint64{from, to})
		}
		return all
	}
	assert.Equal(t, [][2]uint64{{0, 0x10}, {0x10, 6}}, steps(4, 0xe))
	assert.Empty(t, steps(6, 0xd))
}

func TestDamagedTablesAreRefused(t *testing.T) {
	for size := range example {
		_, err := read(t, example[:size])
		assert.ErrorContains(t, err, "the table is damaged", "%d bytes", size)
	}
	_, err := read(t, append(slices.Clone(example), 0))
	assert.ErrorContains(t, err, "the table ends")
}

func FuzzRead(f *testing.F) {
	f.Add(example)
	f.Fuzz(func(t *testing.T, content []byte) {
		table, err := read(t, content)
		if err != nil {
			require.ErrorAs(t, err, new(*fileio.Error))
		}
		for _, fn := range table {
			require.Contains(t, table, fn.Parent)
			require.LessOrEqual(t, fn.Source(9), fn.Target(9))
			for from, to := range fn.FallThroughs(1, 100) {
				require.Less(t, max(from, to), uint64(1<<31))
			}
		}
	})
}
