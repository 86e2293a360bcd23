package fdata

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/fixturetest"
)

func read(content []byte) (*File, error) {
	f, err := fileio.FromBytes("p", content)
	if err != nil {
		return nil, err
	}
	p := &File{}
	return p, p.Read(f)
}

func written(t testing.TB, p *File) string {
	var out bytes.Buffer
	require.NoError(t, p.Write(&out))
	return out.String()
}

func TestRead(t *testing.T) {
	const line = "1 f a 1 g 0 2 30\n"
	for name, tt := range map[string]struct{ in, want string }{
		"plain":              {line, line},
		"as people save it":  {"\ufeff# note\r\n\r\n 2\tf 0xA  1 g 0 2 30 # hot", line},
		"repeats add up":     {"1 f a 1 g 0 1 10\n1 f a 1 g 0 1 20\n", line},
		"outside":            {"0 libc.so 7f 1 f 0 0 1\n", "0 [unknown] 7f 1 f 0 0 1\n"},
		"escapes":            {`1 a\ b 0 1 c\\ 0 0 1 # x` + "\n", `1 a\ b 0 1 c\\ 0 0 1` + "\n"},
		"memory accesses":    {"4 f 1 3 [unknown] 9 5\n" + line, line},
		"mapped back":        {"boltedcollection\n" + line, "boltedcollection\n" + line},
		"samples, two files": {"no_lbr cycles\n1 f 4 1\nno_lbr cycles\n1 f 4 2\n", "no_lbr cycles\n1 f 4 3\n"},
	} {
		p, err := read([]byte(tt.in))
		require.NoError(t, err, name)
		assert.Equal(t, tt.want, written(t, p), name)
	}
}

func TestMispredictionsComeBeforeTheCount(t *testing.T) {
	p, err := read([]byte("1 f a 0 x b 2 30"))
	require.NoError(t, err)
	assert.Equal(t, []Branch{{From: Place{0, 10}, To: Place{Outside, 11}, Count: 30, Mispredicted: 2}}, p.Branches)
}

func TestErrors(t *testing.T) {
	for in, want := range map[string]string{
		"1 f 0 1 g 0 0 1\n1 f 0 1 g": `p:2: found "1 f 0 1 g", want "KIND NAME OFFSET KIND`,
		"1 f z 1 g 0 0 1":            `p:1: offset is "z"`,
		"1 f 0 7 g 0 0 1":            `p:1: a place's kind is "7"`,
		"1 f 0 1 g 0 0 -1":           `p:1: count is "-1"`,
		"3 f 0 3 g":                  "for a memory access",
		"no_lbr\n1 f 0 1 g 0 0 1":    "p:2: found \"1 f 0 1 g 0 0 1\", want \"KIND NAME OFFSET COUNT\"",
		"1 f 0 1 g 0 0 1\nno_lbr":    "p:2: found both branches and plain samples",
		"1 f 0 1 g 0 0 18446744073709551615\n1 f 1 1 g 0 0 1": "p:2: the counts add up to more than",
	} {
		_, err := read([]byte(in))
		assert.ErrorContains(t, err, want, in)
	}
}

func FuzzRead(f *testing.F) {
	for _, seed := range []string{"1 f a 1 g 0 2 30\n0 x 1 1 a\\ b 0 0 1", "no_lbr cycles\nboltedcollection\n1 \\#f 4 1", "3 f 1 4 g 2 3"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		p, err := read(content)
		if err != nil {
			return
		}
		again, err := read([]byte(written(t, p)))
		require.NoError(t, err)
		third, err := read([]byte(written(t, again)))
		require.NoError(t, err)
		assert.Equal(t, p.Total, again.Total)
		assert.Equal(t, written(t, again), written(t, third))
	})
}

func BenchmarkRead(b *testing.B) {
	content := fixturetest.Bytes(b, "pack.fdata")
	b.SetBytes(int64(len(content)))
	for b.Loop() {
		_, err := read(content)
		require.NoError(b, err)
	}
}
