// Package use finds out how the profile reached each of a binary's functions: whether the
// compiler applied its counts, and whether they are this profile's.
//
// An entry count of 0 alone says little. Training may never have run the function, the
// compiler may have discarded its counts, or all its calls may have been inlined. The
// profile, the counts of its callers, and DWARF tell these apart.
package use

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/pgogate/pgogate/internal/binary/debuginfo"
	"github.com/pgogate/pgogate/internal/binary/elfbin"
	"github.com/pgogate/pgogate/internal/binary/training"
	"github.com/pgogate/pgogate/internal/counts"
	"github.com/pgogate/pgogate/internal/profile"
	"github.com/pgogate/pgogate/internal/snapshot"
)

// A Build is what the evidence is read from. Profdata and Trace may be nil.
type Build struct {
	Binary   *elfbin.File
	Run      *training.Run
	Profdata *counts.Profile
	Trace    profile.Jumps
}

// A study is one reading of the inputs.
type study struct {
	Build
	units []debuginfo.Unit
	// profiled holds the profile's functions by name. It is nil without a profile.
	profiled map[string]*profiledFunc
	// owners holds them by their code in the binary.
	owners         map[int]*profiledFunc
	calls          func() (made map[int]float64, total float64)
	countsAreExact func() bool
	inlined        func() map[string]bool
	remapped       bool
}

// Measure returns the evidence.
func Measure(in Build) (snapshot.Use, error) {
	use := snapshot.Use{Known: in.Run.Known(), Counted: in.Run.Counted()}
	s := &study{Build: in, calls: sync.OnceValues(in.Run.Calls)}
	s.countsAreExact = sync.OnceValue(s.readExactness)
	s.inlined = sync.OnceValue(s.inlinedNames)
	use.Remapped = slices.ContainsFunc(in.Binary.Units(), hasRemappingFile)
	sampled := in.Profdata != nil && in.Profdata.Level == counts.Samples
	// BOLT moves code and leaves the address map as it was.
	if in.Binary.Bolted() || !use.Known && !sampled {
		use.Known = false
		return use, nil
	}
	s.units = in.Binary.Units()
	if in.Profdata != nil && !in.Binary.Stripped() {
		s.profiled = s.readProfile()
	}
	if sampled {
		if err := s.checkSamples(&use); err != nil {
			return use, err
		}
	}
	if !use.Known {
		return use, nil
	}

	use.Remapped = use.Remapped || s.profiled != nil && !sampled && s.countsWereRemapped()
	s.remapped = use.Remapped
	var bodies []*body
	use.Sources = s.sources()
	bodies, use.Basis = s.weighBodies(use.Sources)
	s.classify(bodies, use.Sources)
	use.Exact = use.Basis == snapshot.TrainingCalls && s.countsAreExact()
	for _, b := range bodies {
		use.Bodies = append(use.Bodies, b.Body)
	}
	slices.SortFunc(use.Bodies, func(a, b snapshot.Body) int {
		return cmp.Or(cmp.Compare(b.Share, a.Share), cmp.Compare(a.Symbol, b.Symbol), cmp.Compare(a.Source, b.Source), cmp.Compare(a.State, b.State))
	})
	if s.profiled != nil && !sampled && !in.Profdata.CoverageOnly {
		use.Fit = s.fit()
		use.SecondRound = s.secondRoundFit()
	}
	return use, nil
}

// sourceOf names the file that a function was compiled in or, for Rust, the crate.
func (s *study) sourceOf(fn int) string {
	i := s.Binary.OriginAt(s.Binary.Funcs[fn].Addr)
	if i < 0 {
		return ""
	}
	// rustc splits a crate into units, and names each "FILE/@/CRATE.HASH-cgu.N".
	if _, unit, isRust := strings.Cut(s.units[i].Name, "/@/"); isRust {
		crate, _, _ := strings.Cut(unit, ".")
		return snapshot.CratePrefix + crate
	}
	return s.units[i].Name
}

// sources describes each source file that has an address map.
func (s *study) sources() map[string]snapshot.Source {
	sources := map[string]snapshot.Source{}
	for i := range s.Binary.Funcs {
		count, mapped := s.Run.EntryCount(i)
		if !mapped {
			continue
		}
		name := s.sourceOf(i)
		source := sources[name]
		if count > 0 {
			source.Counted = true
			source.CountedStatic = source.CountedStatic || s.profiledAs(i).isStatic()
		}
		sources[name] = source
	}
	delete(sources, "")
	return sources
}

func (s *study) inlinedNames() map[string]bool {
	names := map[string]bool{}
	for _, origin := range s.Binary.Origins() {
		for _, inlining := range origin.Inlined {
			names[inlining.Callee] = true
		}
	}
	return names
}

// neverInlined reports whether DWARF shows that a function's own code has all its calls.
func (s *study) neverInlined(fn int, name string) bool {
	i := s.Binary.OriginAt(s.Binary.Funcs[fn].Addr)
	return i >= 0 && s.Binary.Origins()[i].Complete && !s.inlined()[name]
}
