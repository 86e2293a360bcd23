package callgrind

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pgogate/pgogate/internal/fileio"
)

func read(text string) ([]*Object, error) {
	f, err := fileio.FromBytes("t.out", []byte(text))
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return Read(f)
}

const (
	header = "version: 1\npositions: instr line\nevents: Dr Ir\n"
	body   = `ob=(1) /bin/a
fn=(1) main
0x1000 5 9 10
+16 * 0 10
jcnd=3/4 -16 *
* *
cob=(2) /lib/b
cfn=(2) f(int)
calls=7 0x50 1
+2 +1 0 9999
+2 +1 0 7
calls=1 +14 1
* * 0 50
fn=(3) main'2
-2 5 0 20
jcnd=2/20 -16 *
* *
ob=(2)
fn=(2)
0x50 1 0 7
+1 1
totals: 54
`
)

func TestRead(t *testing.T) {
	objects, err := read(header + body)
	require.NoError(t, err)
	assert.Equal(t, []*Object{
		{"/bin/a", map[uint64]*Inst{
			0x1000: {10, nil, 6},
			0x1010: {30, []Target{{"/bin/a", 0x1000, 5, true}}, 7},
			0x1012: {7, []Target{{"/lib/b", 0x50, 7, false}, {"/bin/a", 0x1020, 1, false}}, 13},
		}},
		{"/lib/b", map[uint64]*Inst{0x50: {7, nil, 23}, 0x51: {0, nil, 24}}},
	}, objects)
}

func TestJoinedFilesAddUp(t *testing.T) {
	swapped := strings.NewReplacer("ob=(1)", "ob=(2)", "ob=(2)", "ob=(1)").Replace(body)
	objects, err := read(header + body + header + swapped)
	require.NoError(t, err)
	assert.Equal(t, &Inst{60, []Target{{"/bin/a", 0x1000, 10, true}}, 7}, objects[0].Insts[0x1010])
}

func TestErrors(t *testing.T) {
	const remedy = "; record it with: valgrind --tool=callgrind --collect-jumps=yes --dump-instr=yes --skip-plt=no --callgrind-out-file=FILE PROGRAM"
	for text, want := range map[string]string{
		"positions: line\n":                              "t.out:1: found no addresses, so it was recorded without --dump-instr=yes" + remedy,
		header + "0x10 1 0 5\ntotals: 5\n":               "t.out: found no jumps, so it was recorded without --collect-jumps=yes" + remedy,
		"events: Dr\n":                                   "want the event Ir",
		"events: Ir\n5 1\n":                              `t.out:2: found counts before "positions: instr"`,
		header + body[:35]:                               `ends without its "totals:" line`,
		header + body + header + "0x10 1 0 5\n":          `ends without its "totals:" line`,
		header + "ob=(9)\n":                              `t.out:4: found "(9)", which no earlier line defines`,
		header + "jcnd=3 4 0x10 1\n":                     "jcnd=TAKEN/EXECUTED TARGET",
		header + "jump=3\n":                              `want "jump=COUNT TARGET"`,
		header + "jump=3 0x10 1\ntotals: 0\n":            "want the position of the jump or call",
		header + "0x10\n":                                "want a position for each word",
		header + "0x10 1 0 -5\n":                         `count is "-5"`,
		header + "what=1\n":                              `found the key "what"`,
		header + "* * 0 18446744073709551615\n* * 0 1\n": "add up to more than 2^64-1",
	} {
		_, err := read(text)
		assert.ErrorContains(t, err, want)
	}
}

// FuzzRead checks that whatever is read counts twice as much when it is there twice.
func FuzzRead(f *testing.F) {
	f.Add(header + body)
	f.Fuzz(func(t *testing.T, text string) {
		total := func(objects []*Object) (n uint64) {
			for _, o := range objects {
				for _, in := range o.Insts {
					n += in.Executed
				}
			}
			return n
		}
		once, err := read(header + text)
		if twice, errTwice := read(header + text + "\n" + header + text); err == nil && errTwice == nil {
			assert.Equal(t, 2*total(once), total(twice))
		}
	})
}

func BenchmarkRead(b *testing.B) {
	text := strings.Repeat(header+body, 1000)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		_, err := read(text)
		require.NoError(b, err)
	}
}
