package graph_test

import (
	"debug/elf"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pgogate/pgogate/internal/binary/alias"
	"github.com/pgogate/pgogate/internal/bolt/bolttest"
	"github.com/pgogate/pgogate/internal/bolt/graph"
	"github.com/pgogate/pgogate/internal/elftest"
)

var fn = elftest.Fn

// first builds the graph of the first function, which alone is wanted.
func first(t testing.TB, b *graph.Binary, tool graph.Tool) *graph.Graph {
	wanted := make([]bool, len(b.Funcs))
	wanted[0] = true
	graphs, err := b.Build(wanted, tool)
	require.NoError(t, err)
	return graphs[0]
}

func all(t testing.TB, b *graph.Binary, tool graph.Tool) []*graph.Graph {
	graphs, err := b.Build(slices.Repeat([]bool{true}, len(b.Funcs)), tool)
	require.NoError(t, err)
	return graphs
}

// describe gives each block as OFFSET:INSTRUCTIONS[SUCCESSORS], with * before a secondary entry.
func describe(g *graph.Graph) string {
	if g == nil {
		return "no graph"
	}
	var words []string
	for i, b := range g.Blocks {
		first, end := g.Edges(int32(i))
		words = append(words, fmt.Sprintf("%s%d:%d%v", map[bool]string{true: "*"}[b.Entry && i > 0], b.Off, b.Insts, g.Succ[first:end]))
	}
	if !g.Simple {
		words = append(words, "not simple")
	}
	return strings.Join(words, " ")
}

func TestBlocks(t *testing.T) {
	for name, tt := range map[string]struct{ code, want string }{
		"calls and int3 go on":         {"e8 00 01 00 00 cc c3", "0:3[]"},
		"taken side first":             {"74 01 90 c3", "0:1[2 1] 2:1[2] 3:1[]"},
		"to the next instruction":      {"74 00 c3", "0:1[1 1] 2:1[]"},
		"a jump joins a conditional":   {"74 02 eb 01 c3 c3", "0:2[1 2] 4:1[] 5:1[]"},
		"but not a return":             {"c3 eb fd", "0:1[] 1:1[0]"},
		"conditional tail call":        {"74 40 c3", "0:1[2 1] 2:1[] 0:1[]"},
		"lock is an instruction":       {"f0 ff 00 66 f0 ff 00 f3 c3", "0:4[]"},
		"a jump over lock":             {"74 01 f0 ff 00 c3", "0:1[2 1] 2:1[2] 3:2[]"},
		"lone indirect jump":           {"ff e0", "0:1[]"},
		"indirect jump after epilogue": {"74 03 5b ff e0 c3", "0:1[2 1] 2:2[] 5:1[]"},
		"unknown indirect jump":        {"74 02 ff e0 c3", "0:1[2 1] 2:1[] 4:1[] not simple"},
		"takes an address inside":      {"48 8d 05 00 00 00 00 c3", "0:1[1] *7:1[] not simple"},
		"jrcxz":                        {"e3 00 c3", "no graph"},
		"into an instruction":          {"eb 01 31 c0 c3", "no graph"},
	} {
		assert.Equal(t, tt.want, describe(first(t, bolttest.Assemble(t, true, fn("f", tt.code)), graph.Optimizer)), name)
	}
}

func TestOtherCodeMakesEntries(t *testing.T) {
	const body, entered = "31 c0 c3", "0:1[1] *2:1[]"
	filler := fn("filler", strings.Repeat("90", 300))
	for name, tt := range map[string]struct {
		others []elftest.FuncSpec
		want   string
	}{
		"short jump":                {[]elftest.FuncSpec{fn("g", "eb fd"), filler}, entered},
		"far jump":                  {[]elftest.FuncSpec{filler, fn("g", "e9 ce fe ff ff"), filler}, entered},
		"far conditional":           {[]elftest.FuncSpec{filler, fn("g", strings.Repeat("90", 63)+"0f 84 8e fe ff ff"), filler}, entered},
		"call at the end":           {[]elftest.FuncSpec{filler, fn("g", "e8 ce fe ff ff")}, entered},
		"only looks like one":       {[]elftest.FuncSpec{filler, fn("g", "48 b8 e9 cc fe ff ff 00 00 00 c3"), filler}, "0:2[]"},
		"only the first short jump": {[]elftest.FuncSpec{fn("g", "74 fd 74 fa"), filler}, entered},
		"to the start":              {[]elftest.FuncSpec{fn("g", "eb fb"), filler}, "0:2[]"},
	} {
		funcs := append([]elftest.FuncSpec{fn("f", body)}, tt.others...)
		assert.Equal(t, tt.want, describe(first(t, bolttest.Assemble(t, true, funcs...), graph.Optimizer)), name)
	}
}

func TestWhatNeedsRelocations(t *testing.T) {
	label := func(name string) []elftest.FuncSpec {
		return []elftest.FuncSpec{{Name: "f", Code: "90", Type: elf.STT_FUNC, Size: 2}, {Name: name, Code: "c3", Size: -1, Local: true}}
	}
	for name, tt := range map[string]struct {
		funcs []elftest.FuncSpec
		want  [3]bool // a graph for llvm-bolt with and without relocations, and for perf2bolt without
	}{
		"a second entry":     {label("again"), [3]bool{true, false, true}},
		"an assembler label": {label(".Lloop"), [3]bool{true, true, true}},
		"a cold part":        {[]elftest.FuncSpec{fn("f", "c3"), fn("f.cold", "c3")}, [3]bool{true, false, false}},
		"an orphan":          {[]elftest.FuncSpec{fn("gone.cold", "c3")}, [3]bool{true, true, true}},
		"stray bytes after":  {[]elftest.FuncSpec{fn("f", "c3"), {Code: "31 c0"}, fn("g", "c3")}, [3]bool{false, true, true}},
		"a jump over filler": {[]elftest.FuncSpec{fn("f", "c3"), {Code: "eb 03 90 00 cc"}, fn("g", "c3")}, [3]bool{true, true, true}},
		"its data after":     {[]elftest.FuncSpec{fn("f", "8b 05 01 00 00 00 c3"), {Code: "31 c0"}, fn("g", "c3")}, [3]bool{true, true, true}},
	} {
		with, without := bolttest.Assemble(t, true, tt.funcs...), bolttest.Assemble(t, false, tt.funcs...)
		got := [3]bool{first(t, with, graph.Optimizer) != nil, first(t, without, graph.Optimizer) != nil, first(t, without, graph.Converter) != nil}
		assert.Equal(t, tt.want, got, name)
	}
}

func TestMatch(t *testing.T) {
	// 0: xor; je 9   4: xor   (6: nop; xor)   9: jne 6   11: ret
	g := first(t, bolttest.Assemble(t, true, fn("f", "31 c0 74 05 31 c0 90 31 c0 75 fb c3")), graph.Optimizer)
	require.Equal(t, "0:2[3 1] 4:1[2] 6:2[3] 9:1[2 4] 11:1[]", describe(g))
	for name, tt := range map[string]struct {
		from, to uint64
		want     string
	}{
		"taken":                {2, 9, "[0 -1] true"},
		"fall-through":         {4, 6, "[2 -1] true"},
		"past leading nops":    {9, 7, "[4 -1] true"},
		"through a block":      {2, 6, "[1 2] true"},
		"from a return":        {11, 4, "[-1 -1] true"},
		"from no branch":       {0, 9, "[-1 -1] false"},
		"no such edge":         {9, 4, "[-1 -1] false"},
		"into a block":         {9, 2, "[-1 -1] false"},
		"outside the function": {9, 12, "[-1 -1] false"},
	} {
		assert.Equal(t, tt.want, fmt.Sprint(g.Match(tt.from, tt.to, false)), name)
	}
}

func TestDepthFirstIgnoresTheSenseOfACondition(t *testing.T) {
	for op, want := range map[string][]int32{"74": {0, 1, 2}, "75": {0, 2, 1}, "77": {0, 1, 2}, "76": {0, 2, 1}} {
		g := first(t, bolttest.Assemble(t, true, fn("f", op+"01 c3 c3 c3")), graph.Optimizer)
		assert.Equal(t, want, g.Numbering(true), op)
	}
}

func TestNames(t *testing.T) {
	local := func(name string) elftest.FuncSpec {
		return elftest.FuncSpec{Name: name, Code: "c3", Type: elf.STT_FUNC, Local: true}
	}
	b := bolttest.Assemble(t, true, local("f"), fn("g", "c3"), local("f"))
	assert.Equal(t, []string{"", "g", "f/2"}, b.Names(func(fn int32) bool { return fn > 0 }))

	pack := bolttest.Fixture(t, "pack")
	assert.Subset(t, pack.Names(func(int32) bool { return true }), []string{"main", "run/1", "memset@PLT", "__BOLT_PSEUDO_.plt"})
	var aliases []string
	for _, a := range alias.List(pack.Program.File, func(name string, _ bool) bool { return name == "run" }) {
		aliases = append(aliases, a.Name)
	}
	assert.Equal(t, []string{"run/1", "run/pack.c/1"}, aliases)
}

// FuzzBuild holds any code to the graph's promises.
func FuzzBuild(f *testing.F) {
	f.Add(elftest.Hex("74 02 eb 01 c3 48 8d 15 00 00 00 00 48 63 04 82 48 01 d0 ff e0 74 40"), elftest.Hex("eb f0"))
	f.Add(elftest.Hex("f2 f0 ff 00 ff 25 00 00 00 00 74 01 c3 00 00"), elftest.Hex("e8 f0 ff ff ff"))
	f.Fuzz(func(t *testing.T, parent, part []byte) {
		if len(parent) == 0 || len(part) == 0 {
			return
		}
		b := bolttest.Assemble(t, true, fn("f", hex.EncodeToString(parent)), fn("f.cold", hex.EncodeToString(part)))
		for _, g := range slices.Concat(all(t, b, graph.Optimizer), all(t, b, graph.Converter)) {
			for i := int32(0); g != nil && i < g.Own; i++ {
				require.Equal(t, i, g.At(uint64(g.Blocks[i].Off)))
				for edge, end := g.OwnEdges(i); edge < end; edge++ {
					require.NotEqual(t, int32(graph.None), g.Edge(i, g.Succ[edge]))
					g.Match(uint64(g.Blocks[i].LastOff), uint64(g.Blocks[g.Succ[edge]].Off)+1, false)
				}
			}
		}
	})
}

func BenchmarkBuild(b *testing.B) {
	binary := bolttest.Fixture(b, "calc-gcc")
	for b.Loop() {
		all(b, binary, graph.Optimizer)
	}
}

func BenchmarkManyBlocks(b *testing.B) {
	for _, n := range []int{10_000, 100_000} {
		binary := bolttest.Assemble(b, true, fn("f", strings.Repeat("48 63 04 82 48 01 d0 ff e0 74 01 90", n/3)+"c3"))
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			for b.Loop() {
				all(b, binary, graph.Optimizer)
			}
		})
	}
}

func TestUntypedColdParts(t *testing.T) {
	cold := elftest.FuncSpec{Name: "f.cold", Code: "c3", Local: true}
	joined := bolttest.Assemble(t, true, fn("f", "c3"), cold)
	assert.True(t, joined.Funcs[1].Fragment)

	// After a function without a size, the symbol is only a label to BOLT.
	unsized := elftest.FuncSpec{Name: "frame_dummy", Code: "c3", Type: elf.STT_FUNC, Size: -1}
	assert.Len(t, bolttest.Assemble(t, true, fn("f", "c3"), unsized, cold).Funcs, 2)

	// An unwind entry makes it a function again, but a jump to the label is a call of none.
	b := bolttest.Assemble(t, true, fn("f", "eb 00"), fn("part", "c3"))
	require.EqualValues(t, 1, first(t, b, graph.Optimizer).Calls[0].Callee)
	b.Program.Funcs[1].LabelLike = true
	assert.EqualValues(t, graph.None, first(t, b, graph.Optimizer).Calls[0].Callee)
}
