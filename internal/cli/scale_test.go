package cli_test

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pgogate/pgogate/internal/cli"
	"github.com/pgogate/pgogate/internal/elftest"
)

// A workload is a program and its profile, of a size that grows in one direction.
type workload struct {
	elftest.Image
	records bytes.Buffer
}

func (w *workload) record(from, to, end int) {
	fmt.Fprintf(&w.records, "T %x %x %x 1000\n", elftest.Text+from, elftest.Text+to, elftest.Text+end)
}

// block is "je +1; nop", and chain is a function of n of them whose jumps are all taken.
const block, blockSize = "740190", 3

func chain(w *workload, name string, at, n int) int {
	w.Funcs = append(w.Funcs, elftest.Fn(name, strings.Repeat(block, n)+"c3"))
	for i := range n {
		w.record(at+i*blockSize, at+(i+1)*blockSize, at+(i+1)*blockSize)
	}
	return at + n*blockSize + 1
}

var directions = []struct {
	name  string
	usual int
	grow  func(w *workload, n int)
}{
	{"functions", 7_000, func(w *workload, n int) {
		for i, at := 0, 0; i < n; i++ {
			at = chain(w, fmt.Sprint("f", i), at, 5)
		}
	}},
	{"blocks", 20_000, func(w *workload, n int) { chain(w, "f", 0, n) }},
	{"repeated records", 200_000, func(w *workload, n int) {
		chain(w, "f", 0, 1000)
		w.records.Write(bytes.Repeat(w.records.Bytes(), n/1000))
	}},
	{"table targets", 10_000, func(w *workload, n int) {
		const jumpSize = 7
		code := binary.LittleEndian.AppendUint32(elftest.Hex("ff24c5"), uint32(elftest.Text+jumpSize+n))
		for i := range n {
			code, w.Rodata = append(code, 0xc3), binary.LittleEndian.AppendUint64(w.Rodata, uint64(elftest.Text+jumpSize+i))
			w.record(0, jumpSize+i, jumpSize+i)
		}
		w.Funcs = []elftest.FuncSpec{elftest.Fn("f", hex.EncodeToString(code))}
	}},
}

func (w *workload) save(b *testing.B) {
	b.Chdir(b.TempDir())
	require.NoError(b, os.WriteFile("prog", w.Bytes(), 0o600))
	require.NoError(b, os.WriteFile("preagg", w.records.Bytes(), 0o600))
}

func run(b *testing.B, commands ...string) {
	for _, command := range commands {
		var stderr bytes.Buffer
		require.Zero(b, cli.Run(strings.Fields(command), io.Discard, &stderr), &stderr)
	}
}

// atTwoSizes benchmarks the commands that prepare returns, at a usual size and at ten times that.
func atTwoSizes(b *testing.B, name string, usual int, prepare func(b *testing.B, n int) []string) {
	for _, n := range []int{usual, 10 * usual} {
		b.Run(fmt.Sprint(name, "=", n), func(b *testing.B) {
			commands := prepare(b, n)
			b.ReportAllocs()
			for b.Loop() {
				run(b, commands...)
			}
		})
	}
}

// BenchmarkScale shows that ten times the input costs about ten times as much, in every direction.
func BenchmarkScale(b *testing.B) {
	const measure = "measure --binary prog --profile "
	for _, d := range directions {
		atTwoSizes(b, d.name, d.usual, func(b *testing.B, n int) []string {
			var w workload
			d.grow(&w, n)
			w.save(b)
			return []string{measure + "preagg", "convert prog preagg -o fdata -w yaml", measure + "fdata", measure + "yaml"}
		})
	}
	var small workload
	chain(&small, "f", 0, 2000)
	atTwoSizes(b, "files", 100, func(b *testing.B, n int) []string {
		small.save(b)
		return []string{"measure --binary prog" + strings.Repeat(" --profile preagg", n)}
	})
	atTwoSizes(b, "goldens", 10, func(b *testing.B, n int) []string {
		small.save(b)
		for i := range n {
			run(b, fmt.Sprintf("init %d.golden --binary prog --profile preagg", i))
		}
		return []string{"check ."}
	})
}
