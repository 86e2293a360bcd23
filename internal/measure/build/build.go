// Package build reads from a binary how it was made: with a profile or without, through
// BOLT or not, and whether it is still instrumented.
package build

import (
	"bytes"
	"cmp"
	"maps"
	"slices"

	"github.com/pgogate/pgogate/internal/binary/debuginfo"
	"github.com/pgogate/pgogate/internal/binary/elfbin"
	"github.com/pgogate/pgogate/internal/binary/training"
	"github.com/pgogate/pgogate/internal/counts"
	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/profile"
	"github.com/pgogate/pgogate/internal/snapshot"
)

// Inputs are what the making is read from. Profdata and Trace may be nil.
type Inputs struct {
	Binary   *elfbin.File
	Run      *training.Run
	Profdata *counts.Profile
	Trace    profile.Jumps
}

// AboutGo reports whether it is the binary's Go code that is judged. In a program of two
// languages, the profile says which one is meant.
func AboutGo(binary *elfbin.File, profdata *counts.Profile) bool {
	if profdata != nil {
		return profdata.Level == counts.GoCPU
	}
	return binary.IsGo()
}

// Describe returns how the binary was made, and its -O level if it shows one.
func Describe(in Inputs) (snapshot.Making, string) {
	binary := in.Binary
	making := snapshot.Making{
		Bolted:          binary.Bolted(),
		Instrumentation: instrumentation(binary),
		Stripped:        binary.Stripped(),
		System:          map[fileio.Kind]snapshot.System{fileio.MachO: snapshot.MacOS, fileio.PE: snapshot.Windows}[binary.Format],
	}
	describeBolt(&making, binary, in.Trace)
	if AboutGo(binary, in.Profdata) {
		making.PGO, making.PGOEvidence = goPGO(binary, binary.GoBuild())
		making.Recorded = making.PGO != snapshot.Unknown
		return making, ""
	}
	units := recordedUnits(binary)
	describePGO(&making, in, units)
	return making, cmp.Or(optLevel(units), goalByAlignment(binary, in.Run))
}

// Report returns the readings of the build family. Those that need a golden are 0.
func Report(making snapshot.Making, use snapshot.Use) (report snapshot.Report) {
	report.Add(metric.Instrumented, metric.FlagOf(making.Instrumentation != nil))
	report.Add(metric.WithBolt, metric.FlagOf(making.Bolted && making.BoltIdle == ""))
	unrecorded := "the binary does not say; build it with the debug information and the address map that it had for the golden"
	if making.Stripped {
		unrecorded = "the binary is stripped; pass --debug-file"
	}
	add := func(name string, known bool, value float64, otherwise string) {
		if known {
			report.Add(name, value)
		} else {
			report.Lack(otherwise, name)
		}
	}
	// The order of the code can show a profile, and seldom its lack. A rule on that alone could not fail.
	add(metric.WithPGO, making.Recorded, metric.FlagOf(making.PGO != snapshot.No), unrecorded)
	// Other metrics watch over a build that does not show its level, so a golden need not refuse it.
	report.Add(metric.OptLevelChanged, 0)
	report.Add(metric.NewFindings, 0)
	otherProfile := metric.FlagOf(use.Fit.OfOtherTraining() || use.SecondRound.Lacking())
	add(metric.OtherProfile, use.Fit.Possible, otherProfile, "it takes an instrumentation profile, and a binary with entry counts")
	return report
}

// recordedUnits returns the compilation units whose flags are known, if those hold most of
// the code. Otherwise they are just a library or the start-up files.
func recordedUnits(binary *elfbin.File) []debuginfo.Unit {
	units := slices.DeleteFunc(slices.Clone(binary.Units()), func(u debuginfo.Unit) bool { return len(u.Flags) == 0 })
	var recorded uint64
	for _, u := range units {
		recorded += u.Bytes
	}
	if 2*recorded < binary.CodeBytes() {
		return nil
	}
	return units
}

// optLevel returns the -O level of most of the code.
func optLevel(units []debuginfo.Unit) (most string) {
	sizes := map[string]uint64{}
	for _, u := range units {
		sizes[levelOf(u.Flags)] += u.Bytes
	}
	for _, level := range slices.Sorted(maps.Keys(sizes)) {
		if sizes[level] > sizes[most] {
			most = level
		}
	}
	return most
}

// goalByAlignment tells -Os and -Oz from the other levels. On x86 those others start every
// function that is not cold at a multiple of 16 bytes. It is empty if that does not show.
func goalByAlignment(binary *elfbin.File, run *training.Run) string {
	const (
		// hotFraction is the part of the hottest block's count from which a function is surely not cold.
		hotFraction = 0.001
		// With fewer functions than leastFuncs, all could be aligned by chance.
		leastFuncs = 3
		// Prebuilt code, and attributes on single functions, make for exceptions both ways.
		mostlyAligned, mostlyNot = 0.8, 0.5
	)
	hot := run.Hot(hotFraction)
	if len(hot) < leastFuncs || binary.Bolted() || binary.Arch.Family() != "x86" {
		return ""
	}
	var aligned float64
	for _, addr := range hot {
		aligned += metric.FlagOf(addr%functionAlignment == 0)
	}
	switch share := aligned / float64(len(hot)); {
	case share >= mostlyAligned:
		return snapshot.ForSpeed
	case share <= mostlyNot:
		return snapshot.ForSize
	}
	return ""
}

func instrumentation(binary *elfbin.File) (found []snapshot.Instrumentation) {
	add := func(tool, evidence string) {
		found = append(found, snapshot.Instrumentation{Tool: tool, Evidence: evidence})
	}
	if s := binary.Section("__llvm_prf_cnts"); s != nil && s.Size > 0 {
		add("LLVM", "the section __llvm_prf_cnts")
	}
	if hasGcov(binary) {
		add("GCC", "libgcov, which writes .gcda files")
	}
	if binary.Section(".bolt.instr.counters") != nil {
		add("BOLT", "the section .bolt.instr.counters")
	}
	return found
}

// hasGcov looks for the start-up function of GCC's counters or, without symbols, for the
// library's own strings.
func hasGcov(binary *elfbin.File) bool {
	if !binary.Stripped() {
		return slices.ContainsFunc(binary.Funcs, func(fn elfbin.FuncExtent) bool { return fn.Name == "__gcov_init" })
	}
	constants, _ := binary.Data(binary.Section(".rodata")) // a damaged section just holds none
	return bytes.Contains(constants, []byte("\x00GCOV_PREFIX_STRIP\x00"))
}
