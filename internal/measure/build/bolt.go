package build

import (
	"slices"
	"strings"

	"github.com/pgogate/pgogate/internal/binary/elfbin"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/profile"
	"github.com/pgogate/pgogate/internal/text"
)

// leftBehind is the share of the executed jumps in code that BOLT did not move, from which
// its profile cannot have been of this program's work, since BOLT moves whatever has counts.
const leftBehind = 0.5

// boltIdle says how it is known that BOLT ran and moved nothing. It is empty if there is no sign of that.
func boltIdle(binary *elfbin.File, trace profile.Jumps) string {
	if !binary.Bolted() {
		return ""
	}
	if reason := idleCommand(binary.BoltCommand()); reason != "" {
		return reason
	}
	// With relocations, BOLT keeps the old code under this name and writes what it moves to a new .text.
	old := binary.Section(".bolt.org.text")
	if old == nil {
		return ""
	}
	moved := binary.Section(".text")
	if moved == nil || moved.Size == 0 {
		return "its new .text section is empty, so its profile matched no function"
	}
	// With --use-old-text, the new code lies inside the old section.
	if old.Contains(moved.Addr) {
		return ""
	}
	var unmoved, all uint64
	for _, j := range trace {
		all += j.Executed
		if old.Contains(j.Addr) {
			unmoved += j.Executed
		}
	}
	if share := metric.Ratio(unmoved, all); share > leftBehind {
		return text.Percent(share) + " of the executed jumps are in code that it left where it was"
	}
	return ""
}

// idleCommand says why a command line of llvm-bolt cannot have rearranged anything.
func idleCommand(command []string) string {
	inFile := slices.ContainsFunc(command, func(word string) bool { return strings.HasPrefix(word, "@") })
	switch {
	case len(command) == 0 || inFile:
		return ""
	case !hasFlag(command, "data", "b", "p", "perfdata", "function-order"):
		return "its recorded command line names no profile"
	case !hasFlag(command, "reorder-blocks", "reorder-functions", "split-functions", "function-order"):
		return "its recorded command line has none of --reorder-blocks, --reorder-functions and --split-functions"
	}
	return ""
}

// hasFlag reports whether any of the flags is there, with one dash or two, and not turned off.
func hasFlag(command []string, names ...string) bool {
	return slices.ContainsFunc(command, func(word string) bool {
		name, value, _ := strings.Cut(strings.TrimLeft(word, "-"), "=")
		off := value == "none" || value == "0" || value == "false"
		return strings.HasPrefix(word, "-") && slices.Contains(names, name) && !off
	})
}
