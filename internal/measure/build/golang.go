package build

import (
	"bytes"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/pgogate/pgogate/internal/binary/elfbin"
	"github.com/pgogate/pgogate/internal/binary/gobin"
	"github.com/pgogate/pgogate/internal/snapshot"
	"github.com/pgogate/pgogate/internal/symbol"
)

// goPGO reads the settings that the go command recorded and, where those cannot tell, the inlining.
func goPGO(binary *elfbin.File, info *debug.BuildInfo) (snapshot.Answer, string) {
	settings := map[string]string{}
	for _, setting := range info.Settings {
		settings[setting.Key] = setting.Value
	}
	gcflags := settings["-gcflags"]
	switch {
	case settings["-pgo"] != "":
		return snapshot.Yes, "its build settings have -pgo=" + settings["-pgo"]
	case strings.Contains(gcflags, pgoProfileFlag):
		return snapshot.Yes, "its build settings have " + pgoProfileFlag + " among the -gcflags"
	}

	// Of several -gcflags, the go command records only the last. With -l=4 it inlines more by itself.
	ranCompiler := len(settings) == 0 || hasBazelsID(binary)
	if ranCompiler || gcflags != "" && !strings.Contains(gcflags, "-l=") {
		if program, err := gobin.Read(binary); err == nil { // without the table, nothing shows
			if callee, caller := program.BeyondBudget(); callee != "" {
				return snapshot.Yes, symbol.Display(callee) + " is inlined into " + symbol.Display(caller) + ", which takes a profile"
			}
		}
	}
	if ranCompiler {
		return snapshot.Unknown, ""
	}
	return snapshot.No, "its build settings have no -pgo"
}

// pgoProfileFlag is how the compiler itself is given a profile.
const pgoProfileFlag = "-pgoprofile"

// hasBazelsID reports whether the build ID is the one that rules_go gives every program. That runs the
// compiler itself, and writes build settings which say nothing of a profile.
func hasBazelsID(binary *elfbin.File) bool {
	note, _ := binary.Data(binary.Section(".note.go.buildid")) // a damaged note just holds none
	return bytes.HasSuffix(note, []byte("Go\x00\x00redacted"))
}

// withoutProfilePath drops the path after -pgoprofile from the compiler's flags, since it differs by machine.
func withoutProfilePath(flags []string) []string {
	i := slices.IndexFunc(flags, func(flag string) bool { return strings.Contains(flag, pgoProfileFlag) })
	if i < 0 {
		return flags
	}
	before, path, _ := strings.Cut(flags[i], pgoProfileFlag)
	end := i + 1
	if path == "" {
		end = min(i+2, len(flags))
	}
	return slices.Concat(flags[:i], []string{before + pgoProfileFlag}, flags[end:])
}
