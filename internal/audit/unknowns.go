package audit

import (
	"fmt"
	"slices"

	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/snapshot"
	"github.com/pgogate/pgogate/internal/text"
	"github.com/pgogate/pgogate/internal/toolchain"
)

// Remedy says, of a binary that does not show whether a profile was applied, why not and what would make it.
func Remedy(s *snapshot.Snapshot) string {
	binary, tools := s.Binary, toolchain.Of(s.Facts.Compiler)
	profdata := ""
	if s.Facts.ProfdataKind == "" && !binary.Stripped {
		profdata = "pass --profdata, or "
	}
	switch {
	case isGo(s):
		return "its build settings do not say; " + tools.Evidence
	case binary.Bolted:
		return "BOLT has moved the code; audit the binary that went into BOLT, or pass --bolt to ask only about BOLT"
	case binary.System == snapshot.Windows:
		return "only its PDB records that; compile with `-g -gcodeview` or `/Z7`, link with `/debug`, and keep the PDB beside it or pass it as --debug-file"
	case binary.System == snapshot.MacOS:
		asked := "; clang's `-frecord-command-line` would show whether one was asked for"
		if binary.PGOFlag != "" {
			asked = ", although the recorded flags have " + binary.PGOFlag
		}
		return "a Mach-O file keeps no mark of its effect" + asked + "; audit a Linux build of the same source, and " +
			"stop a build with a stale profile by `-Werror=backend-plugin -Werror=profile-instr-out-of-date`"
	case binary.PGOFlag != "":
		return fmt.Sprintf("the recorded flags have %s, but %s; %s%s", binary.PGOFlag, binary.PGODoubt, profdata, showPlacement(s))
	case binary.Stripped:
		return "the binary is stripped; pass --debug-file or audit it before stripping, and " + tools.Evidence
	}
	return "the binary records neither its flags nor entry counts; " + tools.Evidence
}

// showPlacement says how to make the code show the effect of a profile that was asked for.
func showPlacement(s *snapshot.Snapshot) string {
	if isGCC(s) {
		return "compile with `-freorder-functions`, and give lld or mold `-z keep-text-section-prefix`"
	}
	return toolchain.Of(s.Facts.Compiler).Probabilities
}

// Unknowns says what else an audit of the snapshot cannot tell, and what would let it. Each is a
// sentence in lower case that follows "could not tell". Work is nil without a run.
func Unknowns(s *snapshot.Snapshot, work *snapshot.Work) (unknowns []string) {
	switch {
	case !s.Binary.Given:
		return []string{"whether the profile was applied: pass --binary"}
	case s.Binary.Instrumentation != nil || s.Binary.PGO == snapshot.No:
		return nil
	case s.Binary.PGO == snapshot.Unknown:
		return []string{"whether a profile was applied: " + Remedy(s)}
	case isGo(s):
		return goUnknowns(s)
	case s.Facts.ProfdataKind == snapshot.GCCKind:
		unknowns = gccUnknowns(s)
	case isGCC(s):
		unknowns = []string{"which functions got the profile, which it took for cold, and whether it still fits: pass its .gcda files as --profdata"}
	default:
		unknowns = llvmUnknowns(s)
	}
	switch {
	case work == nil:
	case work.Lack != "":
		unknowns = append(unknowns, "what training missed: "+work.Lack)
	case work.Coarse:
		unknowns = append(unknowns, "which paths training missed inside the functions that it ran: "+toolchain.Of(s.Facts.Compiler).Probabilities)
	}
	return append(unknowns, unmatched(s)...)
}

// unmatched tells of the counts that fit no function, where no code shows that it went without them.
func unmatched(s *snapshot.Snapshot) []string {
	var share float64
	var names []string
	foreign := slices.DeleteFunc(slices.Clone(s.Profdata.Missing), func(fn snapshot.MissingFunc) bool { return !fn.Foreign })
	for _, fn := range append(foreign, s.Profdata.Unmatched...) {
		share += fn.Share
		names = append(names, fn.Symbol)
	}
	var files []string
	for _, o := range s.GCC.Objects {
		if o.Unmatched > 0 {
			share += o.Unmatched
			files = append(files, o.Path)
		}
	}
	where := listed(names)
	if files != nil {
		where = text.List(files)
	}
	if share < seriousShare {
		return nil
	}
	return []string{fmt.Sprintf("what became of %s of the profile's counts, in %s: they match no function, and no code shows that it lacks them; "+
		"they may be another program's, or those of code that the compiler renamed or inlined", text.Percent(share), where)}
}

func llvmUnknowns(s *snapshot.Snapshot) (unknowns []string) {
	add := func(unknown string) { unknowns = append(unknowns, unknown) }
	hasProfdata := s.Facts.ProfdataKind != ""
	const what = "which functions got the profile: "
	switch {
	case s.Use.Known:
	case s.Binary.System != 0:
		return []string{"which functions got the profile, and whether it still fits: only ELF files hold entry counts; audit a Linux build of the same source too"}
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
