package layout

import (
	"fmt"
	"io"
	"strings"

	"github.com/pgogate/pgogate/internal/text"
)

// Write writes the metrics in llvm-bolt's words, and then says what made code hot.
func (r *Result) Write(w io.Writer) error {
	var out strings.Builder
	fmt.Fprintf(&out, "  There are %d functions; %d (%s) are in the hot section, %d (%s) have profile\n",
		r.Funcs, r.HotFuncs, percent(r.HotFuncs, r.Funcs), r.ProfiledFuncs, percent(r.ProfiledFuncs, r.Funcs))
	fmt.Fprintf(&out, "  There are %d basic blocks; %d (%s) are in the hot section\n", r.Blocks, r.HotBlocks, percent(r.HotBlocks, r.Blocks))
	fmt.Fprintf(&out, "  Hot code takes %s of binary (%d bytes out of %d, %.2f huge pages)\n",
		percent(r.Hot.Size(), r.All.Size()), r.Hot.Size(), r.All.Size(), float64(r.Hot.Size())/hugePage)
	fmt.Fprintf(&out, "  Expected i-TLB cache hit ratio: %s\n", r.InPlaceTLB)
	fmt.Fprintf(&out, "  TSP score: %s (%d out of %d)\n", percent(r.FallThroughs, r.Edges), r.FallThroughs, r.Edges)
	fmt.Fprintf(&out, "  Hot code is %s\n", r.hotMeaning())
	if r.TLB.String() != r.InPlaceTLB.String() {
		fmt.Fprintf(&out, "  With the %s that BOLT leaves out, as split or with several entries, the i-TLB figure is %s\n",
			text.Plural(r.LeftOut, "function"), r.TLB)
	}
	_, err := io.WriteString(w, out.String())
	return err
}

func (r *Result) hotMeaning() string {
	if len(r.HotSections) == 0 {
		return "the functions with a valid profile"
	}
	return "what lies in " + strings.Join(r.HotSections, " and ")
}

func percent[N int | uint64 | float64](part, whole N) string {
	if whole == 0 {
		return "n/a"
	}
	return fmt.Sprintf("%.2f%%", 100*float64(part)/float64(whole))
}
