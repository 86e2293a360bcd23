package work

import (
	"debug/elf"
	"slices"
	"strings"

	"github.com/pgogate/pgogate/internal/binary/elfbin"
	"github.com/pgogate/pgogate/internal/counts"
	"github.com/pgogate/pgogate/internal/measure/build"
	"github.com/pgogate/pgogate/internal/measure/use"
	"github.com/pgogate/pgogate/internal/snapshot"
	"github.com/pgogate/pgogate/internal/symbol"
)

// A judge says what the compiler took each piece of code for.
type judge struct {
	Inputs
	// mapped is set if LLVM's address map describes the code.
	mapped bool
	// libraryCounted is set if C++'s library has entry counts, so that all C++ code was instrumented.
	libraryCounted bool
	// peaks holds each function's largest counter, by symbol. It is empty without a profile and symbols.
	peaks map[string]uint64
	// peakAt holds the same by address, where several symbols may share one piece of code.
	peakAt map[uint64]uint64
	// leastWarm is the count below which the compiler takes code for cold.
	leastWarm float64
	// discarded names the functions that were compiled without the counts that the profile has.
	discarded map[string]bool

	// These are set only for GCC. neverRun holds the functions that it placed as such, by address.
	isGCC, ordered bool
	// hasNameless is set if a warm record found no function, and so may be that of any.
	hasNameless bool
	hot         elfbin.Range
	neverRun    map[uint64]bool
}

const (
	// llvmColdShare is the part of all counts that the blocks which LLVM takes for cold have together.
	llvmColdShare = 1e-6
	// gccHotFraction is the part of the largest counter below which GCC optimises code for size.
	gccHotFraction = 1e-4
)

func newJudge(in Inputs) *judge {
	binary := in.Binary
	j := &judge{Inputs: in, peaks: map[string]uint64{}, discarded: map[string]bool{}, mapped: in.Use.Known}
	for _, b := range in.Use.Bodies {
		if b.State == snapshot.Discarded {
			j.discarded[b.Symbol] = true
		}
	}
	j.isGCC = !j.mapped && strings.HasPrefix(binary.Compilers(), "GCC")
	j.libraryCounted = j.mapped && use.CountsLibrary(binary, in.Run)
	counters := in.Run.EntryCounts()
	if in.Profdata != nil {
		j.isGCC = in.Profdata.Level == counts.GCCArcs
		counters = j.readProfile()
	}
	if j.isGCC {
		j.leastWarm = gccHotFraction * slices.Max(append(counters, 0))
		j.readOrder()
		for name, peak := range j.peaks {
			j.hasNameless = j.hasNameless || strings.Contains(name, "#") && float64(peak) >= j.leastWarm
		}
	} else {
		j.leastWarm = leastWarm(counters)
	}
	return j
}

// readProfile sets the peaks, and returns all counters above 0.
func (j *judge) readProfile() (counters []float64) {
	for i := range j.Profdata.Records {
		r := &j.Profdata.Records[i]
		for _, n := range r.Counts {
			if n > 0 && n <= counts.MaxCount {
				counters = append(counters, float64(n))
			}
		}
		if _, name := symbol.SplitPath(string(r.Name)); !j.Binary.Stripped() {
			j.peaks[name] = max(j.peaks[name], slices.Max(append([]uint64{r.Head}, r.Counts...)))
		}
	}
	j.peakAt = map[uint64]uint64{}
	for _, s := range j.Binary.Symbols().All() {
		if peak, recorded := j.peakOf(s.Name); recorded && s.Type == elf.STT_FUNC {
			j.peakAt[s.Addr] = max(j.peakAt[s.Addr], peak)
		}
	}
	return counters
}

// readOrder finds what GCC placed as hot and as never run. Start-up code lies between those two. Of the
// functions before the hot ones, it is none of those that other files can call, nor any up to the last that was optimised for size.
func (j *judge) readOrder() {
	binary := j.Binary
	j.hot, j.ordered = binary.HotText()
	j.neverRun = map[uint64]bool{}
	if !j.ordered {
		return
	}
	before, surely := elfbin.Range{End: j.hot.Start}, uint64(0)
	if s := binary.Section(".text.unlikely"); s != nil {
		before, surely = elfbin.Range{Start: s.Addr, End: s.Addr + s.Size}, s.Addr+s.Size
	}
	// On x86, code for speed is aligned, unless the whole build is for size.
	unaligned := func(fn elfbin.FuncExtent) bool { return fn.Addr%16 != 0 }
	aligns := binary.Arch.Family() == "x86" && j.hot.End > j.hot.Start &&
		!slices.ContainsFunc(binary.Funcs, func(fn elfbin.FuncExtent) bool { return j.hot.Contains(fn.Addr) && unaligned(fn) })
	for _, fn := range binary.Funcs {
		if before.Contains(fn.Addr) && (fn.Part || aligns && unaligned(fn) && !elfbin.IsStartUp(fn.Name)) {
			surely = max(surely, fn.End())
		}
	}
	for _, s := range binary.Symbols().All() {
		if s.Type == elf.STT_FUNC && before.Contains(s.Addr) && (s.Addr < surely || s.Bind != elf.STB_LOCAL) && !elfbin.IsStartUp(s.Name) {
			j.neverRun[s.Addr] = true
		}
	}
	for _, addr := range binary.Constructors() {
		delete(j.neverRun, addr)
	}
}

// leastWarm returns a threshold just above the counts that LLVM takes for cold. It sorts them. The
// threshold lies between two whole counts, since those that follow from frequencies are not exact.
func leastWarm(all []float64) float64 {
	const never = 0.5
	slices.Sort(all)
	var total, sum, coldest float64
	for _, count := range all {
		total += count
	}
	for _, count := range all {
		if sum += count; sum > llvmColdShare*total {
			return max(min(count, coldest+1)-never, never)
		}
		coldest = count
	}
	return never
}

// lack says why the inputs do not show what the compiler took for cold. It is empty if they do.
func (j *judge) lack() string {
	switch {
	case j.mapped || len(j.peaks) > 0:
		return ""
	case j.Binary.Stripped():
		return "the binary is stripped; pass --debug-file"
	case j.ordered && len(j.Binary.Units()) > 0:
		return ""
	}
	return "pass --profdata"
}

// heats returns a function that judges the instructions of function i, which may be a part that was split off.
func (j *judge) heats(i int) func(addr uint64) heat {
	if j.mapped {
		return j.heatsByMap(i)
	}
	fn := &j.Binary.Funcs[i]
	root := &j.Binary.Funcs[fn.Root]
	peak, recorded := j.peakAt[root.Addr]
	asked := j.askedForProfile(root.Addr)
	// The compiler makes up some functions, and GCC's records name only those that pgogate could match.
	lacksRecord := !recorded && len(j.peaks) > 0 && !j.isGCC && !j.Use.Remapped && !strings.Contains(symbol.Demangle(symbol.Profiled(root.Name)), ".")
	switch {
	case j.hot.Contains(fn.Addr):
	case recorded && peak == 0, !recorded && asked && j.neverRun[root.Addr]:
		return all(unprofiled)
	case lacksRecord && asked && !use.MayLackCounters(j.Binary, j.Profdata, int(fn.Root)):
		return all(unprofiled)
	case fn.Part && (recorded || asked) && !j.Binary.Bolted():
		return all(cold)
	case recorded && float64(peak) < j.leastWarm && j.Binary.OriginAt(fn.Addr) >= 0:
		return j.heatOfInlined
	}
	return all(trained)
}

func all(h heat) func(uint64) heat { return func(uint64) heat { return h } }

func (j *judge) heatsByMap(i int) func(addr uint64) heat {
	root := int(j.Binary.Funcs[i].Root)
	name := j.Binary.Funcs[root].Name
	peak, recorded := j.peakAt[j.Binary.Funcs[root].Addr]
	if j.Run.Uncounted(i) {
		// Inlining can use up the entry count of a function that training ran.
		spent := peak > 0 && !j.discarded[symbol.Profiled(name)] || len(j.peaks) == 0 && j.Run.Recursive(root)
		instrumented := recorded || j.libraryCounted && symbol.LanguageOf(name) == symbol.CPlusPlus
		if spent || !instrumented && use.MayLackCounters(j.Binary, j.Profdata, root) {
			return all(trained)
		}
		return all(unprofiled)
	}
	// Samples leave gaps in a function, which the compiler fills by guessing.
	if j.Profdata != nil && j.Profdata.Level == counts.Samples {
		return all(trained)
	}
	blocks := j.Run.ColdBlocks(i, j.leastWarm)
	return func(addr uint64) heat {
		if blocks.Contains(addr) {
			return cold
		}
		return trained
	}
}

// heatOfInlined judges an instruction of a function whose own counts are cold. The counts of what
// was inlined into it are filed under other names.
func (j *judge) heatOfInlined(addr uint64) heat {
	for _, at := range j.Binary.Source(addr) {
		peak, recorded := j.peakOf(at.Symbol)
		if float64(peak) >= j.leastWarm || !recorded && j.hasNameless {
			return trained
		}
	}
	return cold
}

func (j *judge) peakOf(name string) (peak uint64, recorded bool) {
	name = symbol.Profiled(name)
	if j.Profdata != nil && j.Profdata.HashedNames {
		name = counts.HashName(name)
	}
	peak, recorded = j.peaks[name]
	return peak, recorded
}

// askedForProfile reports whether the recorded flags of the code at addr name a profile.
func (j *judge) askedForProfile(addr uint64) bool {
	unit := j.Binary.OriginAt(addr)
	return unit >= 0 && build.ProfileFlag(j.Binary.Units()[unit].Flags) != ""
}
