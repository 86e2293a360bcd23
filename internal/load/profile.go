package load

import (
	"slices"

	"github.com/pgogate/pgogate/internal/binary/elfbin"
	"github.com/pgogate/pgogate/internal/branch"
	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/format"
	"github.com/pgogate/pgogate/internal/format/stamp"
	"github.com/pgogate/pgogate/internal/profile"
	"github.com/pgogate/pgogate/internal/symbol"
	"github.com/pgogate/pgogate/internal/text"
)

// leastMatched is the matched share under which a profile keyed by address is another build's.
// A build with other flags measures about 0.01, and one with an edit as much as lies before the
// edit. The right build measures 0.996 or more on real hardware, and over 0.9 with damaged records.
const leastMatched = 0.8

// A Recording is a profile attached to the code, and the files' own data, which BOLT reads its own way.
type Recording struct {
	*profile.Profile
	Data *format.Branches
}

// Profile attaches the sum of the profiles to the code.
func (l Loader) Profile() (Recording, error) {
	p, err := l.profiles.attach()
	return Recording{p, &l.profiles.Branches}, err
}

// Data returns the profiles for BOLT's reports, which take what fits and pass over the rest.
// So it only doubts, on a sample of its records, a profile that [Loader.Profile] would
// refuse as another build's. One of which nothing fits is an error here too.
func (l Loader) Data() (data *format.Branches, doubt, err error) {
	s := l.profiles
	if s.IsNamed() {
		return &s.Branches, nil, s.checkNames()
	}
	if err := s.link(); err != nil {
		return nil, nil, err
	}
	if branch.FromStacks(s.Addressed.Records) {
		s.Addressed.Cluster() // they come in no order, where a file's order may decide BOLT's ties
	}
	if profile.Attach(l.Code, thinned(&s.Addressed)).MatchedShare() >= leastMatched {
		return &s.Branches, nil, nil
	}
	p := profile.Attach(l.Code, addressRecords(&s.Addressed))
	switch {
	case p.Fit == 0:
		err = s.refusal(p)
	case p.MatchedShare() < leastMatched:
		doubt = s.refusal(p)
	}
	return &s.Branches, doubt, err
}

// thinned returns a few dozen of a set's records, from all over it.
func thinned(set *branch.Set) profile.Records {
	const most = 64 // decoding their functions takes a millisecond, and another build fails nearly all
	few := branch.Set{Samples: set.Samples}
	for group := range slices.Chunk(set.Records, len(set.Records)/most+1) {
		few.Records = append(few.Records, group[0])
	}
	return addressRecords(&few)
}

// A profileSum adds up the files that hold branch records.
type profileSum struct {
	Loader // needed only once the files have been read
	format.Branches
	binary format.Binary
	paths  []string
	barren string // a file that added nothing
}

// newProfileSum returns an empty sum for a binary that is open already.
func (l Loader) newProfileSum() profileSum {
	return profileSum{Loader: l, binary: func() *elfbin.File { return l.Code.File }}
}

func (s *profileSum) read(paths []string) error {
	return each(paths, func(f *fileio.File) error {
		if format.Holds(f) == format.Jumps {
			return f.Unexpected("a branch profile, which also has calls and other jumps").Hint("pass it as --trace")
		}
		return s.add(f, "a branch profile (perf.data, `perf script` text, pre-aggregated, fdata or YAML)")
	})
}

// add reads a file. Want says what the caller would have taken.
func (s *profileSum) add(f *fileio.File, want string) error {
	content := format.Holds(f)
	if !content.IsBranches() {
		return f.Unexpected(want)
	}
	isNamed := content == format.ByName
	if len(s.paths) > 0 && isNamed != s.IsNamed() {
		return fileio.Errorf(f.Path, "found %s, want the same kind as %s: counts by address and by name do not add up", f.Kind, s.paths[0]).
			Hint("turn the files by address into fdata with `pgogate convert`")
	}
	s.paths = append(s.paths, f.Path)
	before := s.Addressed.Own
	err := s.Add(f, s.binary)
	if !isNamed && s.Addressed.Own == before {
		s.barren = f.Path
	}
	return err
}

// link makes sure that the records are of this code, as far as their files say, and gives them link-time addresses.
func (s *profileSum) link() error {
	if err := stamp.Check(s.Stamps, s.Code.File, "profile"); err != nil {
		return err
	}
	if s.Mapped != "" && s.Base != (Base{}) {
		return fileio.Errorf(s.Mapped, "found mappings, which say where the binary was loaded, and also a base of %s", s.Base).Hint("leave --base out")
	}
	s.Base.apply(s.Code, &s.Addressed)
	return nil
}

func (s *profileSum) attach() (*profile.Profile, error) {
	if s.IsNamed() {
		return s.attachNamed()
	}
	if err := s.link(); err != nil {
		return nil, err
	}
	s.Addressed.Cluster()
	p := profile.Attach(s.Code, addressRecords(&s.Addressed))
	if p.MatchedShare() < leastMatched {
		return nil, s.refusal(p)
	}
	if s.barren != "" {
		return nil, fileio.Errorf(s.barren, "found no count for %s, want some in every file", s.Code.Path).Hint("%s, or leave it out", recordAgain)
	}
	return p, nil
}

func addressRecords(p *branch.Set) profile.Records {
	if len(p.Records) == 0 {
		return profile.Records{Form: profile.Samples, Samples: p.Samples}
	}
	return profile.Records{Form: profile.Traces, Traces: branch.TrimStacks(p.Records)}
}

// refusal explains why too little of a profile keyed by address fits the binary.
func (s *profileSum) refusal(p *profile.Profile) error {
	path := label(s.paths)
	binary := s.Code.Path
	data := &s.Addressed
	if p.Misfit == 0 && p.SetAside > 0 {
		fn := s.Code.Func(s.Code.FuncAt(p.Undecodable[0].Addr))
		return fileio.Errorf(path, "all of its counts lie in functions of %s that do not decode (in %s, %v)", binary, symbol.Display(fn.Name), fn.Err).
			Hint("check that the binary is intact and not packed")
	}
	if s.Base == (Base{}) && s.Mapped == "" {
		if base, ok := guessBase(s.Code, data.Records); ok {
			return fileio.Errorf(path, "found %s, want link-time addresses of %s", base.describe(s.Code), binary).Hint("add --base %s", base)
		}
	}
	switch {
	case p.Misfit > 0:
		worst := p.Misfits[0]
		return fileio.Errorf(path, "this is a profile of another build: %s of its counts fit the code of %s, want at least %s (for one, the record at %#x in %s)",
			text.Percent(p.MatchedShare()), binary, text.Percent(leastMatched), worst.Addr, symbol.Display(worst.Symbol)).Hint(recordAgain)
	case data.OtherBuildID != "":
		return fileio.Errorf(path, "found records of build-id %s, and none of %s (build-id %x)", data.OtherBuildID, binary, s.Code.BuildID).Hint(recordAgain)
	case len(data.Samples) > 0 || slices.ContainsFunc(data.Records, func(t branch.Record) bool { return t.Count > 0 }):
		low, high := s.Code.Span()
		return fileio.Errorf(path, "found no address within %s, want some from %#x to %#x", binary, low, high).
			Hint("%s, or give its load address with --base", recordAgain)
	}
	return emptyProfile(path)
}

func emptyProfile(path string) error {
	return fileio.Errorf(path, "the profile is empty: it has no count above zero").Hint("check that the profiled run did some work")
}
