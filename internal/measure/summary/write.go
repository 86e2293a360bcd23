package summary

import (
	"fmt"
	"io"

	"github.com/pgogate/pgogate/internal/counts"
	"github.com/pgogate/pgogate/internal/symbol"
	"github.com/pgogate/pgogate/internal/text"
)

// Write prints the summary as `llvm-profdata show --detailed-summary` does. The
// percentages are computed in 32 bits because LLVM's are, and it shows.
func (s *Summary) Write(out io.Writer) {
	if s.Header.Level == counts.GoCPU {
		s.writeGo(out)
		return
	}
	if !s.legacy {
		writeLevel(out, s.Header)
	}
	fmt.Fprintf(out, "Total functions: %d\nMaximum function count: %d\nMaximum internal block count: %d\n",
		s.Functions, s.MaxFunction, s.MaxInternal)
	totals := fmt.Sprintf("Total number of blocks: %d\nTotal count: %d\n", s.Blocks, s.Total)
	if s.legacy {
		fmt.Fprint(out, "Detailed summary:\n", totals)
	} else {
		fmt.Fprint(out, totals, "Detailed summary:\n")
	}
	for _, c := range s.Cutoffs {
		percent := float32(c.Millionths) / 1e6 * 100
		if s.legacy {
			fmt.Fprintf(out, "%d blocks with count >= %d account for %.6g percentage of the total counts.\n", c.Blocks, c.MinCount, percent)
			continue
		}
		share := 100 * float32(c.Blocks) / float32(max(s.Blocks, 1))
		fmt.Fprintf(out, "%d blocks (%.2f%%) with count >= %d account for %.6g%% of the total counts.\n", c.Blocks, share, c.MinCount, percent)
	}
}

func writeLevel(out io.Writer, h counts.Header) {
	digit := map[bool]int{true: 1}
	switch h.Level {
	case counts.FrontEnd:
		fmt.Fprintln(out, "Instrumentation level: Front-end")
	case counts.GCCArcs:
		fmt.Fprintln(out, "Instrumentation level: GCC arcs")
	case counts.IR:
		fmt.Fprintf(out, "Instrumentation level: IR  entry_first = %d  instrument_loop_entries = %d\n", digit[h.EntryFirst], digit[h.LoopEntries])
	}
}

// writeGo prints a Go profile in its own terms: the compiler takes calls from it, and no blocks.
func (s *Summary) writeGo(out io.Writer) {
	const mostCalls = 10
	calls := s.Calls.Calls
	total := counts.Weight(calls)
	fmt.Fprintf(out, "Go CPU profile\nTotal samples: %d\nFunctions with samples: %d\nCall edges: %d\nHot call edges: %d\n",
		s.Total, s.Functions, len(calls), len(s.Calls.Hot()))
	fmt.Fprintln(out, "Detailed summary:")
	for _, c := range s.Cutoffs {
		fmt.Fprintf(out, "%d lines with samples >= %d account for %.6g%% of the total samples.\n", c.Blocks, c.MinCount, float64(c.Millionths)/1e4)
	}
	fmt.Fprintln(out, "Hottest calls, each with its distance in lines from the caller's start:")
	shown := 0
	for _, call := range calls {
		if call.Callee != counts.Preemption && shown < mostCalls {
			fmt.Fprintf(out, "%6s  %s %+d calls %s\n", text.Percent(float64(call.Weight)/total),
				text.Printable(symbol.Display(call.Caller)), call.Offset, text.Printable(symbol.Display(call.Callee)))
			shown++
		}
	}
}
