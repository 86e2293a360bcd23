package boltyaml

import (
	"bytes"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/fixturetest"
)

func read(content string) ([]*File, error) {
	f, err := fileio.FromBytes("p", []byte(content))
	if err != nil {
		return nil, err
	}
	return Read(f)
}

func written(t testing.TB, p *File) string {
	var out bytes.Buffer
	require.NoError(t, p.Write(&out))
	return out.String()
}

const header = "---\nheader:\n  profile-version: 1\n  binary-name: a b\n  profile-flags: [ lbr ]\n"

const plain = header + `functions:
  - name: 'it''s/1'
    fid: 2
    hash: 0xAB
    exec: 5
    nblocks: 3
    blocks:
      - bid: 1
        insns: 4
        calls: [ { off: 0x1F, fid: 3, disc: 1, cnt: 7 } ]
        succ: [ { bid: 2, cnt: 6, mis: 1 }, { bid: 0, cnt: 0 } ]
...
`

func TestStyles(t *testing.T) {
	want := &File{Binary: "a b", DepthFirst: true, Total: 19, Funcs: []FuncProfile{{Name: "it's/1", ID: 2, Exec: 5, NumBlocks: 3, Blocks: []Block{{
		ID: 1, Insts: 4, Calls: []Call{{Offset: 31, Callee: 3, Entry: 1, Count: 7}}, Succs: []Succ{{2, 6, 1}, {}},
	}}}}}
	for name, content := range map[string]string{
		"perf2bolt's": plain,
		"CRLF":        "\ufeff" + strings.ReplaceAll(plain, "\n", " # note\r\n\r\n"),
		"wrapped":     strings.Replace(plain, "}, {", "},\n      {", 1),
		"quoted":      strings.NewReplacer("version: 1", `version: "1"`, "exec: 5", "exec: '5'", "cnt: 7", `cnt: "7"`).Replace(plain),
		"probes":      strings.Replace(plain, "        insns", "        probes:\n        - { blk: 1 }\n        insns", 1),
		"a library's": `functions:
- blocks:
  - bid: 1
    calls:
    - {cnt: 7, disc: 1, fid: 3, 'off': 31}
    insns: 4
    succ:
    - bid: 2
      cnt: 6
      mis: 1
    - bid: 0
      cnt: 0
  exec: 5
  fid: 2
  name: "it's/1"
  nblocks: 3
header: {binary-name: a b, profile-flags: [lbr], profile-version: 1}`,
	} {
		got, err := read(content)
		require.NoError(t, err, name)
		assert.Equal(t, []*File{want}, got, name)
	}
	joined, err := read(plain + plain)
	require.NoError(t, err)
	assert.Equal(t, []*File{want, want}, joined)
}

func TestErrors(t *testing.T) {
	for _, tt := range []struct{ old, new, want string }{
		{"version: 1", "version: 2", `p:3: found "2", want profile version 1`},
		{"exec: 5", "exec: -5", `p:10: found "-5", want a whole number from 0 to 2^64-1`},
		{"fid: 2", "fid: 4294967296", "want a whole number from 0 to 2^32-1"},
		{"exec: 5", "exec: 18446744073709551615", "the counts add up to more than"},
		{"exec: 5", "exce: 5", `p:10: found "exce: 5", want one of the keys name, fid`},
		{"exec: 5", "fid: 5", `p:10: found the key "fid" twice`},
		{"    exec: 5\n", "", `want the key "exec"`},
		{"'it''s/1'", "'open", "want a quoted text on one line"},
		{"cnt: 0 } ]\n...\n", "cnt: 0", `found the end of the file, want "," or "}"`},
		{"...\n", "", `found the end of the file, want a last line of "..."`},
		{"        succ", "         succ", "p:16: found \"succ:"},
	} {
		_, err := read(strings.Replace(plain, tt.old, tt.new, 1))
		assert.ErrorContains(t, err, tt.want, tt.new)
	}
}

func TestNamesSurviveWriting(t *testing.T) {
	for _, name := range []string{"main", "", "null", "1", "a: b #c", "it's", "x\ny\xff", "pkg.(*T).f"} {
		p := &File{Binary: name, Funcs: []FuncProfile{{Name: name}}}
		got, err := read(written(t, p))
		require.NoError(t, err, name)
		assert.Equal(t, []*File{p}, got)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(plain)
	f.Add(strings.Replace(header, "lbr", "sample", 1) + "functions: [{name: f, fid: 1, exec: 0, nblocks: 1, blocks: [{bid: 0, insns: 1, events: 9}]}]\n...")
	f.Fuzz(func(t *testing.T, content string) {
		profiles, err := read(content)
		if err != nil {
			return
		}
		again, err := read(written(t, profiles[0]))
		require.NoError(t, err)
		assert.Equal(t, profiles[:1], again)
	})
}

func BenchmarkRead(b *testing.B) {
	content := string(fixturetest.Bytes(b, "pack.yaml"))
	b.SetBytes(int64(len(content)))
	for b.Loop() {
		_, err := read(content)
		require.NoError(b, err)
	}
}
