package build

import (
	"slices"
	"strings"

	"github.com/pgogate/pgogate/internal/binary/debuginfo"
	"github.com/pgogate/pgogate/internal/binary/elfbin"
	"github.com/pgogate/pgogate/internal/counts"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/snapshot"
	"github.com/pgogate/pgogate/internal/symbol"
)

// leftOut returns the functions that training ran, and whose files record flags that ask for no profile.
// Samples prove nothing here, since they also fall in prebuilt code.
func leftOut(in Inputs) []snapshot.Suspect {
	if in.Profdata == nil || in.Profdata.Level == counts.Samples {
		return nil
	}
	sources := sourcesWithoutProfile(in.Binary)
	addStaticsWithoutProfile(sources, commandLines(in.Binary), in.Profdata)
	if len(sources) == 0 {
		return nil
	}
	shares := profileShares(in.Profdata)
	weights := map[string]float64{}
	for name := range sources {
		if shares[name] > 0 {
			weights[name] = shares[name]
		}
	}
	funcs := snapshot.Ranked(weights)
	for i := range funcs {
		funcs[i].File = sources[funcs[i].Symbol]
	}
	return funcs
}

// sourcesWithoutProfile returns, by symbol, the source file of each function that DWARF has only in units compiled without a profile.
func sourcesWithoutProfile(binary *elfbin.File) map[string]string {
	sources := map[string]string{}
	units := binary.Units()
	// GCC has applied the profile before it compiles at link time, so the flags of that step say nothing.
	without := func(u debuginfo.Unit) bool {
		return len(u.Flags) > 0 && ProfileFlag(u.Flags) == "" && u.Name != linkTimeUnit
	}
	if !slices.ContainsFunc(units, without) {
		return sources
	}
	var others []string
	for i, origin := range binary.Origins() {
		switch {
		case without(units[i]):
			for _, name := range origin.Funcs {
				sources[name] = origin.Name
			}
		case origin.Name != linkTimeUnit:
			others = append(others, origin.Funcs...)
		}
	}
	for _, name := range others {
		delete(sources, name)
	}
	return sources
}

// addStaticsWithoutProfile adds what the recorded command lines show without DWARF: clang files
// the counts of a static function under its source file's path, as the command line spells it.
func addStaticsWithoutProfile(sources map[string]string, lines []string, profile *counts.Profile) {
	asks := map[string]bool{} // by each word of any line
	for _, line := range lines {
		flag := ProfileFlag(debuginfo.FlagsIn(line))
		for word := range strings.FieldsSeq(line) {
			asks[word] = asks[word] || flag != ""
		}
	}
	for i := range profile.Records {
		path, name := symbol.SplitPath(string(profile.Records[i].Name))
		if asked, named := asks[path]; named && !asked {
			sources[name] = path
		}
	}
}

// profileShares returns each function's share of the profile's counts, by symbol.
func profileShares(profile *counts.Profile) map[string]float64 {
	if profile == nil {
		return nil
	}
	var total float64
	for i := range profile.Records {
		total += profile.Records[i].SoundSum()
	}
	shares := make(map[string]float64, len(profile.Records))
	for i := range profile.Records {
		r := &profile.Records[i]
		_, name := symbol.SplitPath(string(r.Name))
		shares[name] += metric.Ratio(r.SoundSum(), total)
	}
	return shares
}
