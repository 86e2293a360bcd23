// Package bolttest loads binaries and profiles for the tests of package bolt and those below it.
package bolttest

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pgogate/pgogate/internal/binary/cfg"
	"github.com/pgogate/pgogate/internal/binary/elfbin"
	"github.com/pgogate/pgogate/internal/bolt"
	"github.com/pgogate/pgogate/internal/bolt/graph"
	"github.com/pgogate/pgogate/internal/elftest"
	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/fixturetest"
	"github.com/pgogate/pgogate/internal/format"
)

// Fixture opens a binary of package fixtures.
func Fixture(t testing.TB, name string) *graph.Binary {
	t.Helper()
	file, err := elfbin.Open(fixturetest.Path(t, name), "")
	require.NoError(t, err)
	t.Cleanup(file.Close)
	return view(t, cfg.New(file))
}

// Assemble makes a binary of these functions, as if linked with or without --emit-relocs.
func Assemble(t testing.TB, relocations bool, funcs ...elftest.FuncSpec) *graph.Binary {
	t.Helper()
	image := elftest.Image{Funcs: funcs}
	if relocations {
		image.Sections = []elftest.Section{{Name: ".rela.text"}}
	}
	return view(t, image.Program(t))
}

func view(t testing.TB, code *cfg.Program) *graph.Binary {
	t.Helper()
	binary, err := graph.New(code)
	require.NoError(t, err)
	return binary
}

// Parse reads a profile in any of BOLT's formats.
func Parse[T string | []byte](t testing.TB, content T) *format.Branches {
	t.Helper()
	f, err := fileio.FromBytes("profile", []byte(content))
	require.NoError(t, err)
	data := &format.Branches{}
	require.NoError(t, data.Add(f, func() *elfbin.File { return nil }))
	return data
}

// Attach attaches a profile as llvm-bolt would.
func Attach[T string | []byte](t testing.TB, binary *graph.Binary, content T) *bolt.Profile {
	t.Helper()
	p, err := bolt.Attach(binary, Parse(t, content))
	require.NoError(t, err)
	return p
}
