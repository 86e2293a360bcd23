package explain

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/text"
)

// Dot writes the function's control-flow graph for Graphviz. Unless all is set, it
// leaves out the blocks that the counts do not lead to.
func (f *Function) Dot(w io.Writer, all bool) {
	fmt.Fprintf(w, "digraph cfg {\n  label=%s\n  labelloc=t\n  fontname=monospace\n", quote(display(f.parts[0].Name)))
	fmt.Fprintln(w, "  node [shape=box style=filled fillcolor=white fontname=monospace fontsize=10]")
	fmt.Fprintln(w, "  edge [fontname=monospace fontsize=9]")
	shown, hottest := f.reached(), 1.0
	for _, b := range f.blocks {
		for _, e := range b.edges {
			if e.counted {
				hottest = max(hottest, float64(e.count))
			}
		}
	}
	for i, b := range f.blocks {
		if !all && !shown[i] {
			continue
		}
		f.writeNode(w, b)
		for _, e := range b.edges {
			switch to := f.blockAt(e.to); {
			case to >= 0 && (all || shown[to]):
				writeEdge(w, b, e, f.blocks[to].addr(), hottest)
			case to < 0 && (all || !e.counted || e.count > 0):
				f.writeOutside(w, e.to)
				writeEdge(w, b, e, e.to, hottest)
			}
		}
	}
	fmt.Fprintln(w, "}")
}

// reached marks the entries, the blocks that have a count, and those that they may
// have gone on to. A trace counts only the blocks that end in a conditional jump.
func (f *Function) reached() []bool {
	reached := make([]bool, len(f.blocks))
	var pending []int
	for i, b := range f.blocks {
		if b.entry || b.ran() {
			reached[i], pending = true, append(pending, i)
		}
	}
	for ; len(pending) > 0; pending = pending[1:] {
		for _, e := range f.blocks[pending[0]].edges {
			if to := f.blockAt(e.to); to >= 0 && !reached[to] && (!e.counted || e.count > 0) {
				reached[to], pending = true, append(pending, to)
			}
		}
	}
	return reached
}

func (f *Function) writeNode(w io.Writer, b block) {
	lines, fill := []string{strings.TrimSpace(hex(b.addr()) + "  " + f.line(b))}, ""
	if f.balanced {
		lines = append(lines, fmt.Sprintf("in %.0f, out %.0f", b.in, b.out))
	} else if f.profiled {
		lines = append(lines, text.Plural(uint64(b.in), "sample"))
	}
	if math.Round(b.gap) > 0 {
		lines, fill = append(lines, fmt.Sprintf("gap %.0f", b.gap)), ` fillcolor="#ffe2a8"`
	}
	lines = slices.DeleteFunc(append(lines, f.instruction(b)), func(line string) bool { return line == "-" })
	fmt.Fprintf(w, "  b%x [label=%s%s]\n", b.addr(), quote(lines...), fill)
}

// writeOutside writes the node for the target of a tail call.
func (f *Function) writeOutside(w io.Writer, addr uint64) {
	label := hex(addr)
	if i := f.code.FuncAt(addr); i >= 0 {
		label = display(f.code.Funcs[i].Name)
	}
	fmt.Fprintf(w, "  b%x [label=%s shape=oval]\n", addr, quote(label))
}

func writeEdge(w io.Writer, from block, e edge, to uint64, hottest float64) {
	var attributes, lines []string
	if e.counted {
		lines = append(lines, fmt.Sprint(e.count))
		attributes = append(attributes, fmt.Sprintf("penwidth=%.1f", 0.5+4*math.Sqrt(metric.Ratio(float64(e.count), hottest))))
	}
	if j := from.jump; j != nil && e.taken {
		if j.predicted {
			lines = append(lines, "predicted "+text.Percent(j.Probability.Float()))
		}
		if j.Executed > 0 {
			lines = append(lines, "observed "+text.Percent(j.Observed()))
		}
	}
	if from.jump.wrong() {
		attributes = append(attributes, `color="#cf222e" fontcolor="#cf222e"`)
	}
	if !e.taken {
		attributes = append(attributes, "style=dashed")
	}
	fmt.Fprintf(w, "  b%x -> b%x [%s]\n", from.addr(), to, strings.Join(append(attributes, "label="+quote(lines...)), " "))
}

// In a quoted label, Graphviz reads backslashes and character references.
var labelEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;")

// quote returns printable lines as a label.
func quote(lines ...string) string {
	escaped := make([]string, len(lines))
	for i, line := range lines {
		escaped[i] = labelEscaper.Replace(line)
	}
	return `"` + strings.Join(escaped, `\n`) + `"`
}
