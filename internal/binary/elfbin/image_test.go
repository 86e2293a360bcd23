package elfbin_test

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pgogate/pgogate/internal/binary/elfbin"
	"github.com/pgogate/pgogate/internal/fileio"
)

const foreign = "../../../testscript/testdata/foreign/"

func TestAUniversalFileHasFunctionsForEachArchitecture(t *testing.T) {
	for arch, family := range map[string]string{"arm64": "aarch64", "x86_64": "x86"} {
		f, err := elfbin.OpenImage(foreign+"universal", "", arch)
		require.NoError(t, err)
		defer f.Close()
		assert.Equal(t, family, f.Arch.Family())
		assert.True(t, slices.ContainsFunc(f.Funcs, func(fn elfbin.FuncExtent) bool { return fn.Name == "count" }), arch)
	}
	_, err := elfbin.OpenImage(foreign+"universal", "", "")
	assert.ErrorContains(t, err, "found a universal file for x86_64 and arm64, want one architecture")
}

func TestADamagedImageOrPDBIsReadOrRefused(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	damaged := filepath.Join(t.TempDir(), "damaged")
	for _, name := range []string{"universal", "counting", "pgo.exe", "pgo.pdb"} {
		source, err := fileio.Open(foreign + name)
		require.NoError(t, err)
		defer source.Close()
		whole, err := source.Bytes()
		require.NoError(t, err)
		var filled []int // most of each file is padding
		for i, b := range whole {
			if b != 0 {
				filled = append(filled, i)
			}
		}
		binary, debugFile := damaged, ""
		if name == "pgo.pdb" {
			binary, debugFile = foreign+"pgo.exe", damaged
		}
		for range 300 {
			data := slices.Clone(whole)
			for range 4 {
				data[min(filled[random.IntN(len(filled))]+random.IntN(3), len(data)-1)] = byte(random.Uint32())
			}
			require.NoError(t, os.WriteFile(damaged, data, 0o600))
			f, err := elfbin.OpenImage(binary, debugFile, "arm64")
			if err != nil {
				require.ErrorAs(t, err, new(*fileio.Error), name)
				continue
			}
			assert.NotEmpty(t, f.Fingerprint(), f.Compilers())
			f.Close()
		}
	}
}
