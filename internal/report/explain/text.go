package explain

import (
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/pgogate/pgogate/internal/isa"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/report"
	"github.com/pgogate/pgogate/internal/symbol"
	"github.com/pgogate/pgogate/internal/text"
)

// Text writes the function's jumps and blocks as tables, in address order. Unless all
// is set, it leaves out those without a count.
func (f *Function) Text(w io.Writer, all bool) {
	for _, fn := range f.parts {
		fmt.Fprintf(w, "function %s\n  %d bytes at %#x", display(fn.Name), fn.Size, fn.Addr)
		if file, line := f.code.Line(fn.Addr); file != "" {
			fmt.Fprintf(w, ", from %s:%d", text.Printable(file), line)
		}
		fmt.Fprintln(w)
	}
	f.writeJumps(w, all)
	if f.profiled {
		f.writeBlocks(w, all)
	}
}

func display(name string) string { return text.Printable(symbol.Whole(name)) }

func (f *Function) writeJumps(w io.Writer, all bool) {
	rows := [][]string{{"address", "jump", "count", "predicted", "observed", "error", "", "source"}}
	var jumps, ran int
	var scored, wrong uint64
	var sum float64
	for _, b := range f.blocks {
		j := b.jump
		if j == nil {
			continue
		}
		predicted, observed, diff, mark := "-", "-", "-", ""
		jumps++
		if j.predicted {
			predicted = text.Percent(j.Probability.Float())
		}
		if j.Executed > 0 {
			ran++
			observed = text.Percent(j.Observed())
		}
		if j.predicted && j.Executed > 0 {
			scored += j.Executed
			sum += j.WeightedDiff()
			diff = metric.FormatError(j.Diff() * j.Diff())
		}
		if j.wrong() {
			wrong += j.Executed
			mark = "WRONG"
		}
		if all || j.Executed > 0 {
			stack := f.stack(j.Addr)
			rows = append(rows, []string{hex(j.Addr), f.instruction(b), fmt.Sprint(j.Executed), predicted, observed, diff, mark, stack[0]})
			for _, call := range stack[1:] {
				rows = append(rows, []string{7: "  inlined at " + call})
			}
		}
	}
	fmt.Fprintf(w, "\n%d of %s ran", ran, text.Plural(jumps, "conditional jump"))
	if scored > 0 {
		fmt.Fprintf(w, ": error %.4f, mismatched %s", sum/float64(scored), text.Percent(metric.Ratio(wrong, scored)))
	}
	table(w, rows)
}

func (f *Function) writeBlocks(w io.Writer, all bool) {
	rows := [][]string{{"block", "ends with", "in", "out", "gap", "source"}}
	if !f.balanced {
		rows[0] = []string{"block", "ends with", "samples", "source"}
	}
	var ran int
	var gaps, weights float64
	for _, b := range f.blocks {
		gap := "-"
		if b.scored {
			gaps += b.gap
			weights += max(b.in, b.out)
			gap = fmt.Sprintf("%.0f", b.gap)
		}
		if b.in+b.out > 0 {
			ran++
		} else if !all {
			continue
		}
		row := []string{hex(b.addr()), f.instruction(b), fmt.Sprintf("%.0f", b.in)}
		if f.balanced {
			row = append(row, fmt.Sprintf("%.0f", b.out), gap)
		}
		rows = append(rows, append(row, f.line(b)))
	}
	fmt.Fprintf(w, "\n%d of %s in the profile", ran, text.Plural(len(f.blocks), "block"))
	if weights > 0 {
		fmt.Fprintf(w, ": gaps are %s of their flow", text.Percent(gaps/weights))
	}
	table(w, rows)
}

// table ends a heading's line, and writes the rows below it if there are any but the header.
func table(w io.Writer, rows [][]string) {
	fmt.Fprintln(w)
	if len(rows) > 1 {
		fmt.Fprintln(w)
		report.Table(w, "  ", rows)
	}
}

// instruction words the branch that ends a block. It is "-" for one that runs into the next.
func (f *Function) instruction(b block) string {
	if b.fn.Insts[b.last].Kind < isa.Trap {
		return "-"
	}
	return f.code.Arch.Disassemble(b.fn.Bytes(b.last), b.fn.Address(b.last))
}

// line words the function's own source line at the end of a block.
func (f *Function) line(b block) string { return place(f.code.Line(b.fn.Address(b.last))) }

// place words a source line without its folders. It is empty for an unknown one.
func place(file string, line int) string {
	const longestName = 255
	file = text.Printable(fmt.Sprintf("%.*s", longestName, path.Base(file)))
	switch {
	case file == ".":
		return ""
	case line == 0: // the compiler merged several
		return file
	}
	return fmt.Sprintf("%s:%d", file, line)
}

// stack words the source line at addr and the calls that it was inlined at, from the inside out.
func (f *Function) stack(addr uint64) []string {
	locations := f.code.Source(addr)
	var words []string
	for _, at := range locations[:len(locations)-1] {
		words = append(words, strings.TrimSpace(place(at.File, at.Line)+" in "+display(at.Symbol)))
	}
	return append(words, place(f.code.Line(addr)))
}
