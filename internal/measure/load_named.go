package measure

import (
	"slices"

	"github.com/pgogate/pgogate/internal/bolt"
	"github.com/pgogate/pgogate/internal/branch"
	"github.com/pgogate/pgogate/internal/format/boltyaml"
	"github.com/pgogate/pgogate/internal/format/fdata"
	"github.com/pgogate/pgogate/internal/format/stamp"
	"github.com/pgogate/pgogate/internal/input"
	"github.com/pgogate/pgogate/internal/profile"
)

// isNamed reports whether the files name places by function, and not by address.
func (s *profileSum) isNamed() bool { return s.named.Fdata != nil || len(s.named.YAML) > 0 }

func (s *profileSum) data() bolt.Data {
	if s.isNamed() {
		return s.named
	}
	return bolt.Data{Addressed: &s.addressed}
}

func (s *profileSum) addNamed(f *input.File) (err error) {
	if f.Kind == input.BoltYAML {
		var profiles []*boltyaml.File
		profiles, err = boltyaml.Read(f)
		s.named.YAML = append(s.named.YAML, profiles...)
	} else {
		if s.named.Fdata == nil {
			s.named.Fdata = &fdata.File{}
		}
		err = s.named.Fdata.Read(f)
	}
	if err != nil {
		return err
	}
	if err := s.named.Check(); err != nil {
		return input.Errorf(f.Path, "%v", err)
	}
	return nil
}

// attachNamed attaches fdata and YAML. They are meant to outlive a build, so what no
// longer fits is measured and not refused.
func (s *profileSum) attachNamed() (*profile.Profile, error) {
	records, err := bolt.Records(s.Code, s.named)
	if err != nil {
		return nil, err
	}
	p := profile.Attach(s.Code, records)
	if p.Fit+p.Misfit == 0 {
		return nil, emptyProfile(label(s.paths))
	}
	return p, nil
}

// Data returns the profiles for BOLT's reports, which take what fits and pass over the rest.
// So it only doubts, on a sample of its records, a profile that [Loader.Profile] would
// refuse as another build's. One of which nothing fits is an error here too.
func (l Loader) Data() (data bolt.Data, doubt, err error) {
	sum := l.profiles
	if sum.isNamed() {
		return sum.named, nil, nil
	}
	if err := stamp.Check(sum.stamps, l.Code.File, "profile"); err != nil {
		return bolt.Data{}, nil, err
	}
	l.Base.apply(l.Code, &sum.addressed)
	if profile.Attach(l.Code, thinned(&sum.addressed)).MatchedShare() >= leastMatched {
		return sum.data(), nil, nil
	}
	p := profile.Attach(l.Code, addressRecords(&sum.addressed))
	switch {
	case p.Fit == 0:
		err = sum.refusal(p)
	case p.MatchedShare() < leastMatched:
		doubt = sum.refusal(p)
	}
	return sum.data(), doubt, err
}

// thinned returns a few dozen of a profile's traces, from all over it.
func thinned(p *branch.Set) profile.Records {
	const most = 64
	records := addressRecords(p)
	records.Traces = nil
	for group := range slices.Chunk(p.Records, len(p.Records)/most+1) {
		records.Traces = append(records.Traces, group[0])
	}
	return records
}
