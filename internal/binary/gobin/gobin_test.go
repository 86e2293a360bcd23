package gobin_test

import (
	"bytes"
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pgogate/pgogate/internal/binary/elfbin"
	"github.com/pgogate/pgogate/internal/binary/gobin"
	"github.com/pgogate/pgogate/internal/fileio"
)

const source = `package main

type shape interface{ area() int }
type square struct{ side, _, _, _ int }

//go:noinline
func (s square) area() int { return s.side * s.side }

func small(s shape) int {
	return s.area()
}

var current shape = &square{}
var a, b string

func main() {
	println(small(current))

	println(square{}.area(), a == b)
}
`

func build(t testing.TB, arch string, flags ...string) []byte {
	if _, err := exec.LookPath("go"); err != nil || testing.Short() {
		t.Skip("needs the go command, and a few seconds")
	}
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "main.go"), []byte(source), 0o600))
	cmd := exec.Command("go", slices.Concat([]string{"build", "-o", "prog"}, flags, []string{"main.go"})...)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "GOOS=linux", "GOARCH="+arch, "CGO_ENABLED=0")
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, string(output))
	data, err := os.ReadFile(filepath.Join(dir, "prog"))
	require.NoError(t, err)
	return data
}

// sources reads the functions of package main.
func sources(data []byte) (map[string]*gobin.Source, error) {
	f, err := fileio.FromBytes("prog", data)
	if err != nil {
		return nil, err
	}
	file, err := elfbin.Read(f, "")
	if err != nil {
		return nil, err
	}
	defer file.Close()
	program, err := gobin.Read(file)
	if err != nil {
		return nil, err
	}
	return program.Sources(func(name string) bool { return strings.HasPrefix(name, "main.") }), nil
}

func TestSources(t *testing.T) {
	for _, how := range [][]string{{"amd64"}, {"amd64", "-ldflags=-s -w"}, {"arm64", "-ldflags=-s -w"}} {
		found, err := sources(build(t, how[0], how[1:]...))
		require.NoError(t, err)
		assert.Equal(t, 9, found["main.small"].Line, how)
		assert.Equal(t, "main.go", filepath.Base(found["main.small"].File), how)
		assert.Equal(t, map[gobin.Site]bool{{Offset: 1, Kind: gobin.Indirect}: true}, found["main.small"].Sites, how)
		for _, site := range []gobin.Site{{"main.small", 1, gobin.Inlined}, {"main.square.area", 3, gobin.Direct}, {"runtime.memequal", 3, gobin.Direct}} {
			assert.Contains(t, found["main.main"].Sites, site, how)
		}
		if how[0] == "amd64" {
			assert.Contains(t, found["main.main"].Sites, gobin.Site{"memeqbody", 3, gobin.Direct}, "assembly that jumps on is seen through")
		}
	}
}

func table(t testing.TB, data []byte) []byte {
	file, err := elf.NewFile(bytes.NewReader(data))
	require.NoError(t, err)
	section := file.Section(".gopclntab")
	return data[section.Offset:][:section.Size]
}

func TestAnOldTableIsRefused(t *testing.T) {
	data := build(t, "amd64")
	table(t, data)[0] = 0xf0 // the magic number of Go 1.18 and 1.19
	_, err := sources(data)
	assert.ErrorContains(t, err, "want one of Go 1.21 or later")
}

func TestTheFirstNameMayBeInlined(t *testing.T) {
	f, err := fileio.FromBytes("prog", build(t, "amd64"))
	require.NoError(t, err)
	file, err := elfbin.Read(f, "")
	require.NoError(t, err)
	defer file.Close()
	program, err := gobin.Read(file)
	require.NoError(t, err)
	assert.True(t, program.FitsWithFirstNameInlined())
}

// FuzzRead overwrites a part of the table.
func FuzzRead(f *testing.F) {
	whole := build(f, "amd64", "-ldflags=-w")
	size := len(table(f, whole))
	for _, at := range []int{6, 8, 32, 56, 64, size / 2, size * 3 / 4} {
		f.Add(uint32(at), []byte{0xff, 0xff, 0xff, 0x7f})
	}
	f.Fuzz(func(t *testing.T, at uint32, patch []byte) {
		data := bytes.Clone(whole)
		copy(table(t, data)[int(at)%size:], patch)
		if _, err := sources(data); err != nil {
			require.ErrorAs(t, err, new(*fileio.Error))
		}
	})
}
