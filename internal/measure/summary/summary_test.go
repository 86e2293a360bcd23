package summary

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/pgogate/pgogate/internal/counts"
	"github.com/pgogate/pgogate/internal/fileio"
)

func printed(t testing.TB, path string, opts Options) string {
	t.Helper()
	f, err := fileio.Open(path)
	require.NoError(t, err)
	defer f.Close()
	s, err := Read(f, opts)
	require.NoError(t, err)
	var out strings.Builder
	s.Write(&out)
	return out.String()
}

func TestPrintsWhatLLVMPrints(t *testing.T) {
	paths, err := filepath.Glob("../../format/profdata/testdata/*.summary")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		want, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.Equal(t, string(want), printed(t, strings.TrimSuffix(path, ".summary"), Options{}), path)
	}
}

func TestCutoffsEqualThoseOfASortedList(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		count := rapid.OneOf(rapid.Uint64Range(0, 300), rapid.Uint64Range(5000, 5010), rapid.Uint64(), rapid.Just[uint64](math.MaxUint64))
		values := rapid.SliceOf(count).Draw(t, "counts")
		millionths := rapid.Uint64Range(0, 1_100_000).Draw(t, "millionths")
		b := NewBuilder(Options{Cutoffs: []uint64{millionths}})
		b.Add(&counts.Record{Sampled: true, Counts: values})

		total := new(big.Int)
		for _, n := range values {
			total.Add(total, new(big.Int).SetUint64(n))
		}
		left := new(big.Int).Mul(total, new(big.Int).SetUint64(millionths))
		left.Quo(left, big.NewInt(1e6))
		want := counts.Cutoff{Millionths: millionths}
		for _, n := range slices.Backward(slices.Sorted(slices.Values(values))) {
			if left.Sign() > 0 || want.Blocks > 0 && n == want.MinCount {
				left.Sub(left, new(big.Int).SetUint64(n))
				want.Blocks, want.MinCount = want.Blocks+1, n
			}
		}
		got := b.Summary()
		require.Equal(t, total.String(), got.Total.String())
		require.Equal(t, []counts.Cutoff{want}, got.Cutoffs)
	})
}

// largeProfile returns a profile of n functions as text and in the indexed format.
func largeProfile(n int) (text, indexed []byte) {
	words := func(data []byte, values ...uint64) []byte {
		data, _ = binary.Append(data, binary.LittleEndian, values)
		return data
	}
	random := rand.New(rand.NewPCG(1, 2))
	text, indexed = []byte(":ir\n"), words([]byte("\xfflprofi\x81"), 7|1<<56, 0, 0, 0)
	var buckets []uint64
	for i := range n {
		name, hash := fmt.Sprintf("_ZN7project6module5Class8functionILi%dEEEvv", i), random.Uint64()>>4
		values := make([]uint64, 1+random.IntN(20))
		text = fmt.Appendf(text, "%s\n# Func Hash:\n%d\n# Num Counters:\n%d\n# Counter Values:\n", name, hash, len(values))
		for j := range values {
			values[j] = random.Uint64() >> (32 + random.IntN(40))
			text = fmt.Appendln(text, values[j])
		}
		buckets = append(buckets, uint64(len(indexed)))
		indexed = append(words(append(indexed, 1, 0), 0, uint64(len(name)), uint64(8*(3+len(values)))), name...)
		indexed = words(words(words(indexed, hash, uint64(len(values))), values...), 8)
	}
	binary.LittleEndian.PutUint64(indexed[32:], uint64(len(indexed)))
	return text, words(words(indexed, uint64(n), uint64(n)), buckets...)
}

func BenchmarkRead250000Functions(b *testing.B) {
	text, indexed := largeProfile(250_000)
	for _, c := range []struct {
		name string
		data []byte
	}{{"text", text}, {"indexed", indexed}} {
		b.Run(c.name, func(b *testing.B) {
			path := filepath.Join(b.TempDir(), c.name)
			require.NoError(b, os.WriteFile(path, c.data, 0o600))
			b.SetBytes(int64(len(c.data)))
			for b.Loop() {
				require.Contains(b, printed(b, path, Options{}), "Total functions: 250000\n")
			}
		})
	}
}
