package load

import (
	"github.com/pgogate/pgogate/internal/bolt"
	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/profile"
	"github.com/pgogate/pgogate/internal/profile/named"
	"github.com/pgogate/pgogate/internal/symbol"
	"github.com/pgogate/pgogate/internal/text"
)

// attachNamed attaches fdata and YAML. They are meant to outlive a build, so what does not
// fit is measured. Only another program's profile is refused, and one of which nothing is left.
func (s *profileSum) attachNamed() (*profile.Profile, error) {
	if err := s.checkNames(); err != nil {
		return nil, err
	}
	records, err := s.namedRecords()
	if err != nil {
		return nil, err
	}
	p := profile.Attach(s.Code, records)
	switch {
	case p.Fit+p.Misfit == 0:
		return nil, emptyProfile(label(s.paths))
	case p.Misfit > 0 && !named.FitsOwnCode(p):
		return nil, fileio.Errorf(label(s.paths), "this is a profile of another program or build: none of its functions fits the code of %s (it has %s)",
			s.Code.Path, symbol.List(p.Misfits, func(l profile.Loss) string { return l.Symbol })).Hint(recordAgain)
	}
	return p, nil
}

func (s *profileSum) namedRecords() (profile.Records, error) {
	var records profile.Records
	if s.Fdata != nil {
		var err error
		records, err = named.Records(s.Code, s.Fdata)
		if err != nil {
			return records, err
		}
	}
	if len(s.YAML) == 0 {
		return records, nil
	}
	more, err := bolt.YAMLRecords(s.Code, s.YAML)
	more.Traces = append(more.Traces, records.Traces...)
	more.Samples = append(more.Samples, records.Samples...)
	more.Stale = append(more.Stale, records.Stale...)
	return more, err
}

// checkNames refuses a profile that names another program's functions.
func (s *profileSum) checkNames() error {
	if s.Fdata != nil && s.Fdata.Translated && s.Code.Bolted() {
		return fileio.Errorf(label(s.paths), "found a profile that was translated back to BOLT's input, and %s is BOLT's output", s.Code.Path).
			Hint("pass the binary that BOLT was given, or the recording itself")
	}
	kinship, err := named.KinshipOf(s.Code.File, s.CountsByName())
	if err != nil || !kinship.IsAnotherProgram() {
		return err
	}
	if s.Code.Stripped() {
		return fileio.Errorf(s.Code.Path, "the binary is stripped, so it lacks the symbols by which %s names its functions", label(s.paths)).
			Hint("pass the binary as it was before stripping, or its symbols with --debug-file")
	}
	return fileio.Errorf(label(s.paths), "this is a profile of another program: %s lacks %d of its %s (%s)",
		s.Code.Path, len(kinship.Unknown), text.Plural(kinship.Hot, "hot function"), symbol.List(kinship.Unknown, func(name string) string { return name })).
		Hint("check that the two belong together, or %s", recordAgain)
}
