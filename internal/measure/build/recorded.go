package build

import (
	"debug/elf"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/pgogate/pgogate/internal/binary/elfbin"
	"github.com/pgogate/pgogate/internal/snapshot"
)

// Record sets the facts that a binary records of its own making: the compiler's flags, BOLT's
// options, link-time optimisation, and the checksum of its source. It guesses none of them.
func Record(binary *elfbin.File, facts *snapshot.Facts) {
	facts.Flags = compilerFlags(binary)
	facts.BoltOptions = boltOptions(binary.BoltCommand())
	facts.LTO = linkTimeOptimisation(binary)
	facts.Source = binary.SourceChecksum()
}

// compilerFlags returns the flags that shape the code of any source file, the target CPU among them.
func compilerFlags(binary *elfbin.File) string {
	if binary.IsGo() {
		return goFlags(binary.GoBuild())
	}
	words := strings.Fields(strings.Join(commandLines(binary), " "))
	for _, unit := range recordedUnits(binary) {
		words = append(words, unit.Flags...)
	}
	return shapingFlags(words)
}

// commandLines returns those that -frecord-command-line and -frecord-gcc-switches record, which need no DWARF.
func commandLines(binary *elfbin.File) []string {
	return strings.FieldsFunc(string(binary.Remarks(".GCC.command.line")), func(r rune) bool { return r == 0 })
}

func shapingFlags(words []string) string {
	if len(words) == 0 {
		return ""
	}
	var flags []string
	for i, word := range words {
		forLLVM := i > 0 && words[i-1] == "-mllvm"
		if forLLVM || shapesCode(word) {
			flags = append(flags, word)
		}
	}
	return flagSet(flags)
}

// shapesCode reports whether a flag can change the machine code. Macros are left out although
// they can: their values may be secrets, and a golden is checked in.
func shapesCode(flag string) bool {
	hasPrefix := func(prefixes ...string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(flag, prefix) })
	}
	onlyForPeople := hasPrefix("-fdiagnostics", "-fno-diagnostics", "-fcolor-", "-fno-color-", "-fmessage-length", "-frecord-")
	differsByMachine := hasPrefix("-frandom-seed") || strings.Contains(flag, "prefix-map") || strings.Contains(flag, "compilation-dir")
	return hasPrefix("-O", "-f", "-m", "--param", "--target") && flag != "-mllvm" && !onlyForPeople && !differsByMachine
}

// goFlags returns the build settings that shape a Go program's code. GOAMD64 and GOARM64 name the target CPU.
func goFlags(info *debug.BuildInfo) string {
	if len(info.Settings) == 0 {
		return ""
	}
	var flags []string
	for _, setting := range info.Settings {
		switch setting.Key {
		case "-gcflags", "-race", "-msan", "-asan", "-cover", "GOAMD64", "GOARM64", "GO386", "GOEXPERIMENT":
			flags = append(flags, setting.Key+"="+strings.Join(withoutProfilePath(strings.Fields(setting.Value)), ","))
		}
	}
	return flagSet(flags)
}

// boltOptions returns the options in llvm-bolt's command line, each with two dashes.
func boltOptions(command []string) string {
	if len(command) == 0 {
		return ""
	}
	var options []string
	for i, word := range command {
		option := strings.TrimLeft(word, "-")
		name, _, hasValue := strings.Cut(option, "=")
		if option == word || slices.Contains(boltOptionsOfNoEffect, name) {
			continue
		}
		if !hasValue && i+1 < len(command) && slices.Contains(boltOptionsWithValue, name) {
			option += "=" + command[i+1]
		}
		options = append(options, "--"+option)
	}
	return flagSet(options)
}

var (
	// boltOptionsOfNoEffect name files, or only print.
	boltOptionsOfNoEffect = []string{"o", "data", "b", "p", "perfdata", "w", "v", "dyno-stats"}
	// boltOptionsWithValue are the usual ones whose value may follow a blank, where it looks like the input's name.
	boltOptionsWithValue = []string{"reorder-blocks", "reorder-functions", "split-strategy", "align-functions"}
)

// flagSet spells flags as a fact: sorted, each once, and without the paths that they name,
// which differ from one machine to the next.
func flagSet(flags []string) string {
	if len(flags) == 0 {
		return snapshot.NoFlags
	}
	for i, flag := range flags {
		name, value, _ := strings.Cut(flag, "=")
		if strings.ContainsAny(value, `/\`) || strings.HasPrefix(name, "-fprofile-") || name == "-fauto-profile" {
			flags[i] = name
		}
	}
	slices.Sort(flags)
	return strings.Join(slices.Compact(flags), " ")
}

// linkTimeUnit is GCC's name for what it compiles at link time.
const linkTimeUnit = "<artificial>"

// linkTimeOptimisation returns what the symbols show of LTO. It is empty where they could show nothing.
func linkTimeOptimisation(binary *elfbin.File) string {
	compilers := binary.Compilers()
	// rustc's standard library, and its own default of several units a crate, leave the same marks.
	if binary.Stripped() || binary.IsGo() || strings.Contains(compilers, "rustc") {
		return ""
	}
	for _, unit := range binary.Units() {
		if unit.Name == linkTimeUnit {
			return snapshot.WithLTO
		}
	}
	symbols := binary.Symbols()
	for i := range symbols.Len() {
		if symbols.Unnamed(i).Type == elf.STT_FILE && slices.Contains([]string{"ld-temp.o", linkTimeUnit}, symbols.At(i).Name) {
			return snapshot.WithLTO
		}
	}
	// ThinLTO gives this suffix to a static function that another file calls.
	if slices.ContainsFunc(binary.Funcs, func(fn elfbin.FuncExtent) bool { return strings.Contains(fn.Name, ".llvm.") }) {
		return snapshot.WithLTO
	}
	return snapshot.NoSignOfLTO
}
