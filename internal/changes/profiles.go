package changes

import (
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/snapshot"
)

// A profile is the functions of one kind of profile, in the golden and now. The three kinds
// differ only in what is set here, so that "a hot function went cold" is written once.
type profile struct {
	*Set
	family    metric.Family
	was, warm []snapshot.Row
	cold      []snapshot.ColdFunc
	// leastShare is the share below which a function has so few samples that it can be missed by chance.
	leastShare float64
	// removed reports whether the binary is known to have no code for a key.
	removed func(key string) bool
	// rewritten reports whether a function's code has changed, so that it may have taken in another's work.
	rewritten func(*Pair) bool

	pairs  []*Pair // hottest first
	paired map[*snapshot.Row]*Pair
}

// profiles returns those that were measured.
func (s *Set) profiles() (profiles []*profile) {
	add := func(lostShare string, describe func() *profile) {
		if _, measured := s.Now.Reading(lostShare); measured {
			profiles = append(profiles, describe())
		}
	}
	add(metric.LostShare, s.compilerProfile)
	add(metric.FlowLostShare, s.branchProfile)
	add(metric.GoLostShare, s.goProfile)
	return profiles
}

// compilerProfile describes LLVM's and GCC's, which give each function's control flow a hash.
func (s *Set) compilerProfile() *profile {
	return &profile{
		Set: s, family: metric.Match,
		was: s.Base.Funcs[metric.Match], warm: s.Now.Funcs[metric.Match], cold: s.Now.Profdata.Cold,
		removed:   func(key string) bool { return s.Now.Binary.Given && !s.Now.Binary.Stripped && !s.hasCode(key) },
		rewritten: (*Pair).rehashed,
	}
}

// branchProfile describes a recording of the binary itself, in which only its size shows that a function changed.
func (s *Set) branchProfile() *profile {
	return &profile{
		Set: s, family: metric.Flow,
		was: s.Base.Funcs[metric.Flow], warm: s.Now.Funcs[metric.Flow],
		leastShare: metric.FewSamples / s.Now.Profile.Samples,
		removed:    func(key string) bool { return !s.hasCode(key) },
		rewritten:  func(f *Pair) bool { return f.Now != nil && f.Now.Size != f.Was.Size },
	}
}
