package bolt_test

import (
	"bytes"
	"cmp"
	"debug/elf"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/pgogate/pgogate/internal/bolt"
	"github.com/pgogate/pgogate/internal/bolt/bolttest"
	"github.com/pgogate/pgogate/internal/bolt/graph"
	"github.com/pgogate/pgogate/internal/elftest"
	"github.com/pgogate/pgogate/internal/fixturetest"
	"github.com/pgogate/pgogate/internal/format"
	"github.com/pgogate/pgogate/internal/format/boltyaml"
	"github.com/pgogate/pgogate/internal/profile"
	"github.com/pgogate/pgogate/internal/profile/named"
)

func convert(t testing.TB, binary *graph.Binary, content []byte) *bolt.Conversion {
	c, err := bolt.Convert(binary, &bolttest.Parse(t, content).Addressed, false)
	require.NoError(t, err)
	return c
}

func text(t testing.TB, write func(io.Writer) error) string {
	var out bytes.Buffer
	require.NoError(t, write(&out))
	return out.String()
}

func TestConvertEqualsPerf2bolt(t *testing.T) {
	c := convert(t, bolttest.Fixture(t, "pack"), fixturetest.Bytes(t, "pack.sampled.preagg"))
	assert.Equal(t, string(fixturetest.Bytes(t, "pack.fdata")), strings.Join(slices.Sorted(strings.Lines(text(t, c.Fdata.Write))), ""))

	want := bolttest.Parse(t, fixturetest.Bytes(t, "pack.yaml")).YAML[0].Funcs
	for _, f := range want {
		for _, b := range f.Blocks {
			slices.SortFunc(b.Calls, func(a, b boltyaml.Call) int {
				return cmp.Or(cmp.Compare(a.Offset, b.Offset), cmp.Compare(a.Callee, b.Callee))
			})
		}
	}
	assert.Equal(t, want, bolttest.Parse(t, text(t, c.YAML().Write)).YAML[0].Funcs)
}

// loop is a function at 401000 whose first block jumps back to its start: dec; jne 0; ret.
func loop(t testing.TB) *graph.Binary {
	return bolttest.Assemble(t, true, elftest.Fn("f", "ff c8 75 fc c3"))
}

func TestRoutesDiffer(t *testing.T) {
	const addresses = "T X:0 401000 401002 1\nT 401002 401000 401002 8\nT 401002 401000 401004 1\nB 401004 X:0 1 0\n"
	c := convert(t, loop(t), []byte(addresses))
	named := text(t, c.Fdata.Write)
	require.Equal(t, "1 f 2 1 f 0 0 9\n1 f 2 1 f 4 0 1\n0 [unknown] 0 1 f 0 0 1\n", named)
	for name, tt := range map[string]struct{ profile, want string }{
		"by address":         {addresses, "valid true, exec 10, extern 0, blocks [10 1], edges [0 1]"},
		"fdata":              {named, "valid true, exec 10, extern 1, blocks [10 1], edges [9 1]"},
		"YAML":               {text(t, c.YAML().Write), "valid true, exec 10, extern 0, blocks [10 1], edges [0 1]"},
		"misfit, by address": {addresses + "B 401000 401004 5 0\n", "valid true, exec 10, extern 0, blocks [10 1], edges [0 1]"},
		"misfit, fdata":      {named + "1 f 0 1 f 4 0 5\n", "valid false, exec 10, extern 1, blocks [0 0], edges [0 0]"},
		"samples":            {"no_lbr\n1 f 2 10\n1 f 4 1\n", "valid true, exec 10000, extern 0, blocks [10000 1000], edges [10000 1000]"},
		"samples of cycles":  {"E cycles\nS 401002 10\nS 401004 1\n", "valid true, exec 5000, extern 0, blocks [5000 1000], edges [5000 1000]"},
	} {
		f := bolttest.Attach(t, loop(t), tt.profile).Funcs[0]
		assert.Equal(t, tt.want, fmt.Sprintf("valid %t, exec %d, extern %d, blocks %v, edges %v", f.Valid, f.Exec, f.Extern, f.BlockCounts, f.EdgeCounts), name)
	}
}

func TestDiagnostics(t *testing.T) {
	c := convert(t, loop(t), []byte("F 401000 401004 1\nF 401004 401000 20\nF 401000 X:5 300\nF 9 401004 4000\nB 401002 401000 50000 0\n"))
	assert.Equal(t, []uint64{4321, 20, 4300}, []uint64{c.Total, c.Mismatching, c.OutOfRange})
}

func TestAReturnContinuesItsCall(t *testing.T) {
	// f: je 7; call g; 7: ret    g: ret
	binary := bolttest.Assemble(t, true, elftest.Fn("f", "74 05 e8 01 00 00 00 c3"), elftest.Fn("g", "c3"))
	for records, want := range map[string]string{
		"T 401008 401007 401007 3\n": "1 f 2 1 f 7 0 3\n",
		"r 401007 401007 3\n":        "1 f 2 1 f 7 0 3\n",
		"F 401007 401007 3\n":        "",
	} {
		assert.Equal(t, want, text(t, convert(t, binary, []byte(records)).Fdata.Write), records)
	}
}

func TestNamesFindTheirFunctions(t *testing.T) {
	local := elftest.FuncSpec{Name: "s", Code: "c3", Type: elf.STT_FUNC, Local: true}
	binary := bolttest.Assemble(t, true, local, local, elftest.Fn("c.llvm.1", "c3"), elftest.Fn("c.llvm.2", "c3"), elftest.Fn("i.isra.1", "c3"))
	var lines string
	for i, name := range []string{"s/2", "s", "c.llvm.9", "c.llvm.1", "i.isra.2"} {
		lines += fmt.Sprintf("0 x 0 1 %s 0 0 %d\n", name, i+1)
	}
	p, got := bolttest.Attach(t, binary, lines), map[int32]uint64{}
	for _, f := range p.Funcs {
		got[f.Index] = f.Exec
	}
	assert.Equal(t, map[int32]uint64{1: 1, 2: 4, 3: 3}, got)
	assert.Equal(t, []profile.Loss{{Symbol: "i.isra.2", Count: 5}, {Symbol: "s", Count: 2}}, p.Losses())
}

func TestLostFunctionOfYAMLHasItsSymbol(t *testing.T) {
	binary := bolttest.Assemble(t, true, elftest.Fn("f", "c3"))
	p := bolttest.Attach(t, binary, `header: {profile-version: 1, binary-name: prog, profile-flags: [lbr]}
functions: [{name: 'gone/1(*2)', fid: 1, exec: 5, nblocks: 1}]`)
	assert.Equal(t, []profile.Loss{{Symbol: "gone", Count: 5}}, p.Losses())
}

func attached(t testing.TB, binary *graph.Binary, data *format.Branches) *profile.Profile {
	records, err := bolt.YAMLRecords(binary.Program, data.YAML)
	if data.Fdata != nil {
		records, err = named.Records(binary.Program, data.Fdata)
	}
	require.NoError(t, err)
	return profile.Attach(binary.Program, records)
}

func TestNamedProfilesKeepEveryJump(t *testing.T) {
	for _, name := range []string{"pack", "calc-gcc"} {
		binary, content := bolttest.Fixture(t, name), fixturetest.Bytes(t, name+".preagg")
		want := profile.Attach(binary.Program, profile.Records{Form: profile.Traces, Traces: bolttest.Parse(t, content).Addressed.Records}).Flow().Jumps()
		c := convert(t, binary, content)
		for _, data := range []*format.Branches{{Fdata: c.Fdata}, {YAML: []*boltyaml.File{c.YAML()}}} {
			p := attached(t, binary, data)
			assert.Empty(t, p.Misfits, name)
			assert.Equal(t, want, p.Flow().Jumps(), name)
		}
	}
}

func TestAChangedFunctionIsLostWhole(t *testing.T) {
	for _, name := range []string{"pack.fdata", "pack.yaml"} {
		p := attached(t, bolttest.Fixture(t, "pack-stale"), bolttest.Parse(t, fixturetest.Bytes(t, name)))
		require.Len(t, p.Misfits, 1, name)
		assert.Equal(t, "find_match", p.Misfits[0].Symbol)
		assert.InDelta(t, 0.706, p.MatchedShare(), 0.001)
	}
}

func TestOrderChangesNothing(t *testing.T) {
	binary, content := bolttest.Fixture(t, "calc-gcc"), fixturetest.Bytes(t, "calc-gcc.preagg")
	outputs := func(content []byte) string {
		c := convert(t, binary, content)
		return text(t, c.Fdata.Write) + text(t, c.YAML().Write)
	}
	want, lines := outputs(content), slices.Collect(bytes.Lines(content))
	fixturetest.Property(t, func(t *rapid.T) {
		require.Equal(t, want, outputs(bytes.Join(rapid.Permutation(lines).Draw(t, "lines"), nil)))
	})
}

// FuzzAttach takes any offsets along every route.
func FuzzAttach(f *testing.F) {
	binary := bolttest.Fixture(f, "calc-gcc")
	f.Add(uint16(0x120), uint16(0x400), uint16(0x420))
	f.Add(uint16(0x20), uint16(0), uint16(0xffff))
	f.Fuzz(func(t *testing.T, from, to, end uint16) {
		start := binary.Funcs[0].Addr
		records := fmt.Sprintf("T %x %x %x 5\n", start+uint64(from), start+uint64(to), start+uint64(end))
		bolttest.Attach(t, binary, records)
		c := convert(t, binary, []byte(records))
		require.LessOrEqual(t, c.Mismatching+c.OutOfRange, c.Total)
		for _, data := range []*format.Branches{{Fdata: c.Fdata}, {YAML: []*boltyaml.File{c.YAML()}}} {
			attached(t, binary, data)
			_, err := bolt.Attach(binary, data)
			require.NoError(t, err)
		}
	})
}

func BenchmarkAttach(b *testing.B) {
	binary := bolttest.Fixture(b, "pack")
	for _, name := range []string{"pack.sampled.preagg", "pack.fdata", "pack.yaml"} {
		data := bolttest.Parse(b, fixturetest.Bytes(b, name))
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				_, err := bolt.Attach(binary, data)
				require.NoError(b, err)
			}
		})
	}
}

func BenchmarkConvert(b *testing.B) {
	binary, content := bolttest.Fixture(b, "pack"), fixturetest.Bytes(b, "pack.sampled.preagg")
	for b.Loop() {
		require.NoError(b, convert(b, binary, content).Fdata.Write(io.Discard))
	}
}
