package measure

import (
	"slices"

	"github.com/pgogate/pgogate/internal/bolt"
	"github.com/pgogate/pgogate/internal/branch"
	"github.com/pgogate/pgogate/internal/format/preagg"
	"github.com/pgogate/pgogate/internal/format/stamp"
	"github.com/pgogate/pgogate/internal/input"
	"github.com/pgogate/pgogate/internal/profile"
	"github.com/pgogate/pgogate/internal/symbol"
	"github.com/pgogate/pgogate/internal/text"
)

// leastMatched is the matched share under which a profile keyed by address is
// another build's. Those measure about 0.01, and a damaged one well over 0.9.
const leastMatched = 0.8

// A Recording is a profile attached to the code, and the files' own data, which BOLT reads its own way.
type Recording struct {
	*profile.Profile
	Data bolt.Data
}

// Profile attaches the sum of the profiles to the code.
func (l Loader) Profile() (Recording, error) {
	p, err := l.profiles.attach()
	return Recording{p, l.profiles.data()}, err
}

func (s *profileSum) read(paths []string) error {
	return each(paths, func(f *input.File) error {
		if f.Kind == input.Pin || f.Kind == input.Callgrind {
			return f.Unexpected("a branch profile, which also has calls and other jumps").Hint("pass it as --trace")
		}
		return s.add(f, "a branch profile (pre-aggregated, fdata or YAML)")
	})
}

// A profileSum adds up the files that hold branch records.
type profileSum struct {
	Loader    // needed only once the files have been read
	buildID   func() []byte
	paths     []string
	barren    string // a file that added nothing
	addressed branch.Set
	stamps    []stamp.Stamp
	named     bolt.Data
}

// add reads a file. Want says what the caller would have taken.
func (s *profileSum) add(f *input.File, want string) error {
	s.paths = append(s.paths, f.Path)
	switch named := f.Kind == input.Fdata || f.Kind == input.BoltYAML; {
	case !named && f.Kind != input.Preagg:
		return f.Unexpected(want)
	case len(s.paths) > 1 && named != s.isNamed():
		return input.Errorf(f.Path, "found %s, want the same kind as %s: counts by address and by name do not add up", f.Kind, s.paths[0]).
			Hint("turn the pre-aggregated files into fdata with `pgogate convert`")
	case named:
		return s.addNamed(f)
	}
	before := s.addressed.Own
	stamps, err := preagg.Read(f, &s.addressed, s.buildID)
	s.stamps = append(s.stamps, stamps...)
	if s.addressed.Own == before {
		s.barren = f.Path
	}
	return err
}

func (s *profileSum) attach() (*profile.Profile, error) {
	if s.isNamed() {
		return s.attachNamed()
	}
	if err := stamp.Check(s.stamps, s.Code.File, "profile"); err != nil {
		return nil, err
	}
	s.Base.apply(s.Code, &s.addressed)
	s.addressed.Cluster()
	p := profile.Attach(s.Code, addressRecords(&s.addressed))
	if p.MatchedShare() < leastMatched {
		return nil, s.refusal(p)
	}
	if s.barren != "" {
		return nil, input.Errorf(s.barren, "found no count for %s, want some in every file", s.Code.Path).Hint("%s, or leave it out", recordAgain)
	}
	return p, nil
}

func addressRecords(p *branch.Set) profile.Records {
	if len(p.Records) == 0 {
		return profile.Records{Form: profile.Samples, Samples: p.Samples}
	}
	return profile.Records{Form: profile.Traces, Traces: p.Records}
}

// refusal explains why too little of a profile keyed by address fits the binary.
func (s *profileSum) refusal(p *profile.Profile) error {
	path, binary, data := label(s.paths), s.Code.Path, &s.addressed
	if p.Misfit == 0 && p.SetAside > 0 {
		fn := s.Code.Func(s.Code.FuncAt(p.Undecodable[0].Addr))
		return input.Errorf(path, "all of its counts lie in functions of %s that do not decode (in %s, %v)", binary, symbol.Display(fn.Name), fn.Err).
			Hint("check that the binary is intact and not packed")
	}
	if s.Base == (Base{}) {
		if base, ok := guessBase(s.Code, data.Records); ok {
			return input.Errorf(path, "found %s, want link-time addresses of %s", base.describe(s.Code), binary).Hint("add --base %s", base)
		}
	}
	switch {
	case p.Misfit > 0:
		worst := p.Misfits[0]
		return input.Errorf(path, "this is a profile of another build: %s of its counts fit the code of %s, want at least %s (for one, the record at %#x in %s)",
			text.Percent(p.MatchedShare()), binary, text.Percent(leastMatched), worst.Addr, symbol.Display(worst.Symbol)).Hint(recordAgain)
	case data.OtherBuildID != "":
		return input.Errorf(path, "found records of build-id %s, and none of %s (build-id %x)", data.OtherBuildID, binary, s.Code.BuildID).Hint(recordAgain)
	case len(data.Samples) > 0 || slices.ContainsFunc(data.Records, func(t branch.Record) bool { return t.Count > 0 }):
		low, high := s.Code.Span()
		return input.Errorf(path, "found no address within %s, want some from %#x to %#x", binary, low, high).
			Hint("%s, or give its load address with --base", recordAgain)
	}
	return emptyProfile(path)
}

func emptyProfile(path string) error {
	return input.Errorf(path, "the profile is empty: it has no count above zero").Hint("check that the profiled run did some work")
}
