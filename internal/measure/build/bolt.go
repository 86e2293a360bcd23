package build

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pgogate/pgogate/internal/binary/elfbin"
	"github.com/pgogate/pgogate/internal/profile"
	"github.com/pgogate/pgogate/internal/snapshot"
	"github.com/pgogate/pgogate/internal/symbol"
	"github.com/pgogate/pgogate/internal/text"
)

// leftBehind is the share of the executed jumps in code that BOLT did not move, from which
// its profile cannot have been of this program's work, since BOLT moves whatever has counts.
const leftBehind = 0.5

// describeBolt sets what shows that BOLT ran and left the code that matters where it was.
func describeBolt(making *snapshot.Making, binary *elfbin.File, trace profile.Jumps) {
	if !binary.Bolted() {
		return
	}
	command := binary.BoltCommand()
	making.BoltIdle = idleCommand(command)
	// With relocations, BOLT keeps the old code under this name and writes what it moves to a new .text.
	old, moved := binary.Section(".bolt.org.text"), binary.Section(".text")
	switch {
	case making.BoltIdle != "" || old == nil:
		return
	case moved == nil || moved.Size == 0:
		making.BoltIdle = "its new .text section is empty, so its profile matched no function"
		return
	case old.Contains(moved.Addr): // as with --use-old-text
		return
	}
	left := leftIn(old, binary, trace)
	limit := slices.IndexFunc(limitingOptions, func(option string) bool { return hasFlag(command, option) })
	switch share := snapshot.Weigh(left); {
	case limit >= 0:
		making.BoltLimit, making.BoltLeft = "--"+limitingOptions[limit], left
	case share > leftBehind:
		making.BoltIdle = fmt.Sprintf("%s of the executed jumps are in code that it left where it was, in %s",
			text.Percent(share), symbol.List(left, func(fn snapshot.Suspect) string { return fn.Symbol }))
	}
}

// limitingOptions keep llvm-bolt from functions that have counts.
var limitingOptions = []string{"skip-funcs", "skip-funcs-file", "funcs", "funcs-file", "funcs-no-regex", "funcs-file-no-regex", "max-funcs", "lite-threshold-pct", "lite-threshold-count"}

// leftIn returns the functions of a section that a trace ran, by their share of its jumps.
func leftIn(old *elfbin.Section, binary *elfbin.File, trace profile.Jumps) []snapshot.Suspect {
	var all float64
	for _, j := range trace {
		all += float64(j.Executed)
	}
	shares := map[string]float64{}
	for _, j := range trace {
		if old.Contains(j.Addr) {
			shares[binary.Funcs[binary.FuncAt(j.Addr)].Name] += float64(j.Executed) / all
		}
	}
	return snapshot.Ranked(shares)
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
