package audit

import (
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/snapshot"
	"github.com/pgogate/pgogate/internal/toolchain"
)

// Unknowns says what an audit of the snapshot cannot tell, and what would let it. Each is a
// sentence in lower case that follows "could not tell".
func Unknowns(s *snapshot.Snapshot) (unknowns []string) {
	add := func(unknown string) { unknowns = append(unknowns, unknown) }
	hasProfdata := s.Facts.ProfdataKind != ""
	switch {
	case !s.Binary.Given:
		return []string{"whether the profile was applied: pass --binary"}
	case s.Binary.Instrumentation != nil || s.Binary.PGO == snapshot.No:
		return nil
	case s.Facts.ProfdataKind == snapshot.GCCKind:
		return gccUnknowns(s)
	case isGo(s):
		return goUnknowns(s)
	}

	what := "which functions got the profile: "
	if s.Binary.PGO == snapshot.Unknown {
		what = "whether a profile was applied: "
	}
	switch {
	case s.Use.Known:
	case s.Binary.Bolted:
		add(what + "BOLT has moved the code; audit the binary that went into it too")
	case s.Binary.Stripped:
		add(what + "the binary is stripped; pass --debug-file, or audit it before stripping")
	default:
		add(what + "the binary holds no entry counts; " + toolchain.Of(s.Facts.Compiler).Probabilities)
	}

	missing, measured := s.Reading(metric.MissingShare)
	switch {
	case !hasProfdata:
		add("whether it was built with the profile that you mean, and whether that still fits: pass --profdata")
	case !measured && missing.Unavailable != "" && !s.Binary.Stripped:
		add("whether all of the profile's functions are in the binary: " + missing.Unavailable)
	case s.Facts.ProfdataKind == snapshot.SampleKind && !s.Use.SamplesChecked && !s.Binary.Bolted:
		add("whether the samples still fit the source: build with -g or, for a profile with pseudo-probes, with -fpseudo-probe-for-profiling")
	}
	if s.Facts.ProfdataKind == snapshot.SampleKind {
		add("whether it was built with this very profile: samples do not determine the entry counts")
	}
	return unknowns
}
