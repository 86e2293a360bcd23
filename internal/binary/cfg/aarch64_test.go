package cfg_test

import (
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pgogate/pgogate/internal/binary/cfg"
	"github.com/pgogate/pgogate/internal/binary/elfbin"
	"github.com/pgogate/pgogate/internal/elftest"
	"github.com/pgogate/pgogate/internal/isa"
)

// Instructions, as bytes.
const (
	ret       = "c0035fd6"
	bne       = "21000054" // to the next instruction; also a word of data
	loadAhead = "40000058" // ldr x0 from two words on
)

func arm64Program(t *testing.T, funcs ...elftest.FuncSpec) *cfg.Program {
	return elftest.Image{Machine: elf.EM_AARCH64, Funcs: funcs}.Program(t)
}

func mapping(name, code string) elftest.FuncSpec {
	return elftest.FuncSpec{Name: name, Code: code, Local: true, Size: -1}
}

func kinds(fn *cfg.Func) (all []isa.Kind) {
	for _, in := range fn.Insts {
		all = append(all, in.Kind)
	}
	return all
}

func TestMappingSymbolsMarkDataAndNameNothing(t *testing.T) {
	code := arm64Program(t,
		mapping("$x", ""),
		elftest.FuncSpec{Name: "f", Code: ret, Type: elf.STT_FUNC, Size: 16},
		mapping("$d.1", bne),
		mapping("$x.2", bne+ret),
		mapping("$d", bne+bne),
		elftest.Fn("g", bne+ret),
	)
	require.Len(t, code.Funcs, 2)
	assert.Equal(t, []string{"f", "g"}, []string{code.Funcs[0].Name, code.Funcs[1].Name})
	assert.Empty(t, code.Funcs[0].Labels)
	assert.Equal(t, []isa.Kind{isa.Return, isa.Plain, isa.CondJump, isa.Return}, kinds(code.Func(0)))
	assert.Equal(t, []isa.Kind{isa.CondJump, isa.Return}, kinds(code.Func(1)), "a function ends the data")

	for offset, want := range map[uint64]bool{4: false, 8: true, 9: false} {
		_, ok := code.InstAt(base + offset)
		assert.Equal(t, want, ok, "offset %d", offset)
	}
}

func TestALoadShowsALiteralPoolWithoutSymbols(t *testing.T) {
	code := arm64Program(t, elftest.Fn("f", loadAhead+ret+bne+bne+bne+ret+"0102"))
	assert.Equal(t, []isa.Kind{isa.Plain, isa.Return, isa.Plain, isa.Plain, isa.CondJump, isa.Return}, kinds(code.Func(0)))
}

func TestCodeWithoutASymbolMayStartWithAZeroByte(t *testing.T) {
	code := arm64Program(t, elftest.FuncSpec{Code: string(slices.Repeat([]byte("00000000"), 16)) + "000080d2" + ret})
	require.Len(t, code.Funcs, 1)
	assert.Equal(t, []isa.Kind{isa.Plain, isa.Return}, kinds(code.Func(0)))
}

func TestGoProgramsForARM64Decode(t *testing.T) {
	if testing.Short() {
		t.Skip("compiles Go's runtime for another architecture")
	}
	dir := t.TempDir()
	const source = "package main\n\n//go:noinline\nfunc cold() { println() }\n\nfunc main() { cold() }\n"
	require.NoError(t, os.WriteFile(filepath.Join(dir, "main.go"), []byte(source), 0o600))
	for _, flags := range []string{"-ldflags=", "-ldflags=-s"} {
		build := exec.Command("go", "build", flags, "-o", "prog", "main.go")
		build.Dir = dir
		build.Env = append(os.Environ(), "GOOS=linux", "GOARCH=arm64", "CGO_ENABLED=0")
		output, err := build.CombinedOutput()
		require.NoError(t, err, string(output))
		assert.Zero(t, setAside(t, filepath.Join(dir, "prog")), flags)

		binary, err := elfbin.Open(filepath.Join(dir, "prog"), "")
		require.NoError(t, err)
		cold := slices.IndexFunc(binary.Funcs, func(fn elfbin.FuncExtent) bool { return fn.Name == "main.cold" })
		require.GreaterOrEqual(t, cold, 0, flags)
		assert.False(t, binary.Funcs[cold].Part, flags)
		assert.Equal(t, "main.cold", binary.Key(cold), flags)
		assert.Contains(t, kinds(cfg.New(binary).Func(cold)), isa.Call, flags)
		binary.Close()
	}
}
