package use

import (
	"regexp"
	"slices"
	"strings"

	"github.com/pgogate/pgogate/internal/binary/debuginfo"
	"github.com/pgogate/pgogate/internal/binary/elfbin"
	"github.com/pgogate/pgogate/internal/binary/training"
	"github.com/pgogate/pgogate/internal/counts"
	"github.com/pgogate/pgogate/internal/symbol"
)

// needsNoRecord reports whether a healthy profile may lack a function's name: the function was
// never instrumented, or it is looked up under another name.
func (s *study) needsNoRecord(fn int) bool {
	remapped := s.remapped && symbol.LanguageOf(s.Binary.Funcs[fn].Name) == symbol.CPlusPlus
	return remapped || s.profiledAs(fn) == nil && MayLackCounters(s.Binary, s.Profdata, fn)
}

// MayLackCounters reports whether a function may never have been instrumented, although it has an
// address map. No training would give it counts. The profile may be nil.
func MayLackCounters(binary *elfbin.File, profdata *counts.Profile, fn int) bool {
	if symbol.LanguageOf(binary.Funcs[fn].Name) == symbol.Rust {
		return isPrebuiltRust(binary, fn)
	}
	if profdata != nil && profdata.Level != counts.FrontEnd {
		return false
	}
	// clang's front end gives no counters to the code of system headers, or to what it writes itself.
	if name := binary.Funcs[fn].Name; standard.MatchString(name) || implicit.MatchString(name) {
		return true
	}
	file := binary.Source(binary.Funcs[fn].Addr)
	source := file[len(file)-1].File
	return strings.HasPrefix(source, "/usr/") && strings.Contains(source, "/include/")
}

// CountsLibrary reports whether functions of C++'s library have entry counts, which rules out instrumentation by clang's front end.
func CountsLibrary(binary *elfbin.File, run *training.Run) bool {
	const least = 3 // a program may put a few of its own there, such as a std::hash
	counted := 0
	for i := 0; i < len(binary.Funcs) && counted < least; i++ {
		if count, _ := run.EntryCount(i); count > 0 && standard.MatchString(binary.Funcs[i].Name) {
			counted++
		}
	}
	return counted == least
}

// standard matches the mangled names of C++'s library.
var standard = regexp.MustCompile(`^_Z(N[KRO]*)?(S[tabsiod]|9__gnu_cxx)`)

// implicit matches the members that a compiler can write: destructors, and constructors and
// assignments that take nothing or an object of their class.
var implicit = regexp.MustCompile(`^_ZN.*(D[012]Ev|(C[12]|aS)E(v|(RK|O)S\w*_))$`)

// isPrebuiltRust reports whether a function may come from Rust's standard library as it is shipped.
// That is never instrumented, and yet LTO gives it an address map. The instances of its generic
// functions are instrumented, which only DWARF tells apart.
func isPrebuiltRust(binary *elfbin.File, fn int) bool {
	name := binary.Funcs[fn].Name
	if unit := binary.OriginAt(binary.Funcs[fn].Addr); unit >= 0 {
		file := binary.Units()[unit].Name
		return strings.HasPrefix(file, "library/") || strings.HasPrefix(file, "/rust/deps/") || strings.HasPrefix(file, "/rustc/")
	}
	crate, _, _ := strings.Cut(strings.TrimLeft(symbol.Demangle(symbol.Profiled(name)), "<&*["), "::")
	return slices.Contains([]string{"std", "core", "alloc", "hashbrown", "__rustc"}, crate) || strings.Contains(crate, " as core")
}

func hasRemappingFile(unit debuginfo.Unit) bool {
	return slices.ContainsFunc(unit.Flags, func(flag string) bool { return strings.HasPrefix(flag, "-fprofile-remapping-file") })
}

// countsWereRemapped reports whether the C++ functions that have an entry count and no record got
// it from the records that have no function. Only mangled names can be remapped.
func (s *study) countsWereRemapped() bool {
	const mostTried = 200 // which bounds the work; a remapping explains any sample of them
	var entries []uint64
	for i := range s.Binary.Funcs {
		fn := &s.Binary.Funcs[i]
		count, _ := s.Run.EntryCount(i)
		if count > 0 && !fn.Part && s.profiledAs(i) == nil && symbol.LanguageOf(fn.Name) == symbol.CPlusPlus && !strings.Contains(fn.Name, ".") {
			entries = append(entries, count)
		}
	}
	if entries == nil {
		return false
	}
	// Small counts agree by chance, so they decide only if there are no others.
	slices.Sort(entries)
	if large, _ := slices.BinarySearch(entries, leastEntries); large < len(entries) {
		entries = entries[large:]
	}
	entries = entries[max(0, len(entries)-mostTried):]
	tried := len(entries)
	for _, p := range s.profiled {
		if p.funcs != nil || p.share == 0 || symbol.LanguageOf(p.name) != symbol.CPlusPlus {
			continue
		}
		for _, r := range p.records {
			sum := r.Sum()
			entries = slices.DeleteFunc(entries, func(count uint64) bool { return float64(count) <= sum && gives(r.Counts, count) })
		}
	}
	return 2*len(entries) < tried
}
