package cfg_test

import (
	"encoding/hex"
	"os"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pgogate/pgogate/internal/binary/cfg"
	"github.com/pgogate/pgogate/internal/binary/elfbin"
	"github.com/pgogate/pgogate/internal/elftest"
	"github.com/pgogate/pgogate/internal/fixturetest"
)

const base = elftest.Text

func decodeOne(t *testing.T, code string) *cfg.Func {
	return elftest.Program(t, elftest.Fn("f", code)).Func(0)
}

func TestStarts(t *testing.T) {
	// nop; je ret; call elsewhere; je elsewhere (a conditional tail call); vzeroupper; ret; ud2
	fn := decodeOne(t, "90  74 0e  e8 00010000  0f84 00010000  c5f877  c3  0f0b")
	require.NoError(t, fn.Err)
	assert.Equal(t, []cfg.Start{cfg.Entry, 0, cfg.AfterBranch, cfg.AfterCall, cfg.AfterBranch, cfg.Targeted, cfg.AfterBranch}, fn.Starts)
	assert.Equal(t, []int{1, -1, 1, -1}, []int{fn.Find(base + 1), fn.Find(base + 2), fn.Holding(base + 2), fn.Holding(base + 20)})
}

func TestStraight(t *testing.T) {
	// je; call next (the 32-bit way to read the address); pop; call; ret
	fn := decodeOne(t, "74 00  e8 00000000  58  e8 00010000  c3")
	assert.True(t, fn.Straight(base, base+8))
	assert.False(t, fn.Straight(base, base+13), "passes a call")
	assert.False(t, fn.Straight(base+13, base+14), "passes a return")
	assert.False(t, fn.Straight(base+2, base), "goes backward")
}

func TestWhatDoesNotDecodeIsSetAside(t *testing.T) {
	for code, want := range map[string]string{
		"90 06 c3":             "the bytes 06 c3 at 0x401001 are no instruction",
		"90 e8 01":             "at 0x401001 are no instruction",
		"eb 01 b8 c3 90 90 90": "the branch at 0x401000 goes into the middle of an instruction",
	} {
		fn := decodeOne(t, code)
		assert.ErrorContains(t, fn.Err, want)
		assert.Equal(t, -1, fn.Find(base))
	}
	assert.Len(t, decodeOne(t, "c3 00 00 00").Insts, 1, "zeros at the end are padding")
}

func TestJumpOverLockPrefix(t *testing.T) {
	fn := decodeOne(t, "74 01  f0 0fb1 15 10000000  c3")
	require.NoError(t, fn.Err)
	require.Equal(t, 2, fn.Find(base+3))
	assert.Equal(t, uint64(base+10+0x10), fn.Target(2))
}

// setAside returns the share of a binary's code that does not decode.
func setAside(t *testing.T, path string) float64 {
	binary, err := elfbin.Open(path, "")
	require.NoError(t, err)
	defer binary.Close()
	var lost, all float64
	code := cfg.New(binary)
	for i, extent := range binary.Funcs {
		if all += float64(extent.Size); code.Func(i).Err != nil {
			lost += float64(extent.Size)
			t.Log(extent.Name, code.Func(i).Err)
		}
	}
	return lost / all
}

func TestFixturesDecode(t *testing.T) {
	for _, name := range []string{"pack", "pack-32", "pack-gcc", "pack-bolt", "calc", "calc-gcc", "libpack.so", "pack-arm64", "calc-arm64"} {
		assert.Zero(t, setAside(t, fixturetest.Path(t, name)), name)
	}
}

func TestSystemBinariesDecode(t *testing.T) {
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" {
		t.Skip("needs x86-64 Linux")
	}
	self, err := os.Executable()
	require.NoError(t, err)
	for name, tt := range map[string]struct {
		path string
		most float64
	}{
		"a Go program":                {self, 0.001},
		"AVX-512 in libc":             {"/lib/x86_64-linux-gnu/libc.so.6", 0.001},
		"tables of data in libcrypto": {"/lib/x86_64-linux-gnu/libcrypto.so.3", 0.15},
	} {
		t.Run(name, func(t *testing.T) {
			if _, err := os.Stat(tt.path); err != nil {
				t.Skip(err)
			}
			assert.LessOrEqual(t, setAside(t, tt.path), tt.most)
		})
	}
}

func FuzzFunc(f *testing.F) {
	f.Add(elftest.Hex("90 74 0e e8 00010000 0f84 00010000 c5f877 c3 0f0b"))
	f.Add(elftest.Hex("74 01 f0 0fb1 15 10000000 c3"))
	f.Fuzz(func(t *testing.T, code []byte) {
		if len(code) == 0 {
			return
		}
		fn := decodeOne(t, hex.EncodeToString(code))
		require.Len(t, fn.Starts, len(fn.Insts))
		var end uint32
		for i, in := range fn.Insts {
			require.Equal(t, end, in.Off, "instructions follow each other")
			require.Equal(t, i, fn.Find(fn.Address(i)))
			if end = in.End(); in.Kind.IsDirect() {
				require.Equal(t, fn.Holding(fn.Target(i)), fn.Find(fn.Target(i)), "branches land on instructions")
			}
		}
	})
}
