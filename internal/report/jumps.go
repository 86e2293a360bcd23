package report

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/pgogate/pgogate/internal/binary/cfg"
	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/measure/accuracy"
	"github.com/pgogate/pgogate/internal/parallel"
	"github.com/pgogate/pgogate/internal/symbol"
	"github.com/pgogate/pgogate/internal/text"
)

const jumpColumns = "pc,asm,probability,proc,file,line,col,discriminator,inlined," +
	"total,taken,predicted,taken_percent,prob_diff,prob_diff_weighted,direction_match,is_ambiguous"

// IsJumpsCSV reports whether the file at path starts as JumpsCSV's output does.
func IsJumpsCSV(path string) bool {
	f, err := fileio.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	return bytes.HasPrefix(f.Head(), []byte(jumpColumns))
}

// JumpsCSV writes a row for each predicted jump, with the original script's columns.
func JumpsCSV(w io.Writer, code *cfg.Program, jumps []accuracy.Jump) error {
	const rowsPerPart, partsPerBatch = 512, 32
	_, err := fmt.Fprintln(w, jumpColumns)
	for batch := range slices.Chunk(jumps, rowsPerPart*partsPerBatch) {
		parts := slices.Collect(slices.Chunk(batch, rowsPerPart))
		rows := make([][]byte, len(parts))
		parallel.For(len(parts), func(i int) { rows[i] = jumpRows(code, parts[i]) })
		for _, part := range rows {
			if err == nil {
				_, err = w.Write(part)
			}
		}
	}
	return err
}

func jumpRows(code *cfg.Program, jumps []accuracy.Jump) []byte {
	var b bytes.Buffer
	out := csv.NewWriter(&b)
	count := func(n uint64) string { return strconv.FormatUint(n, 10) }
	truth := map[bool]string{true: "True", false: "False"}
	names := map[string]string{}
	for _, j := range jumps {
		stack := code.Source(j.Addr)
		at := stack[0]
		if _, ok := names[at.Symbol]; !ok {
			names[at.Symbol] = cell(symbol.Demangle(at.Symbol))
		}
		_ = out.Write([]string{ // into memory
			count(j.Addr), cell(listing(code, j.Addr)), PythonFloat(j.Probability.Float()),
			names[at.Symbol], cell(at.File), strconv.Itoa(at.Line), strconv.Itoa(at.Column), strconv.Itoa(at.Discriminator), truth[len(stack) > 1],
			count(j.Executed), count(j.Taken), count(j.Predicted()),
			PythonFloat(j.Observed()), PythonFloat(j.Diff()), PythonFloat(j.WeightedDiff()), truth[j.Matches()], truth[j.Ambiguous()],
		})
	}
	out.Flush()
	return b.Bytes()
}

// listing returns a jump as a disassembler lists it: address, bytes, instruction and target.
func listing(code *cfg.Program, addr uint64) string {
	in, _ := code.InstAt(addr)
	encoding := code.Bytes(addr, uint64(in.Len))
	line := fmt.Sprintf("%x: % x  %s", addr, encoding, code.Arch.Disassemble(encoding, addr))
	target := in.TargetFrom(addr)
	switch i := code.FuncAt(target); {
	case i < 0:
		return line
	case target == code.Funcs[i].Addr:
		return fmt.Sprintf("%s <%s>", line, code.Funcs[i].Name)
	default:
		return fmt.Sprintf("%s <%s+%#x>", line, code.Funcs[i].Name, target-code.Funcs[i].Addr)
	}
}

// cell keeps a spreadsheet from taking text for a formula, and within what one of its cells holds.
func cell(s string) string {
	const most = 32000
	s = text.Printable(s)
	if len(s) > most {
		s = strings.ToValidUTF8(s[:most], "") + "…"
	}
	if start := strings.TrimLeft(s, " "); start != "" && strings.ContainsAny(start[:1], "=+-@") {
		return "'" + s
	}
	return s
}

// PythonFloat writes a number as the original script does, and NaN as nothing.
func PythonFloat(n float64) string {
	switch {
	case math.IsNaN(n):
		return ""
	case n != 0 && (n < 1e-4 || n >= 1e16):
		return strconv.FormatFloat(n, 'e', -1, 64)
	case n == math.Trunc(n):
		return strconv.FormatFloat(n, 'f', 1, 64)
	}
	return strconv.FormatFloat(n, 'f', -1, 64)
}
