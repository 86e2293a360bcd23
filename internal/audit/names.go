package audit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/snapshot"
	"github.com/pgogate/pgogate/internal/text"
)

const samePaths = "Give the compiler the same source paths in the instrumented and the final build, letter for letter; relative ones survive a move."

const sameCrates = "Build with the crate versions, features, flags and rustc that the instrumented build had, or train again."

var nearMisses = []struct {
	kind snapshot.NearMiss
	step string
}{
	{snapshot.OtherPath, samePaths},
	{snapshot.OtherHash, sameCrates},
	{snapshot.OtherSuffix, "The suffix is a hash of the module or its path. Train again on this build, with the same source paths."},
}

// missing returns the functions with one kind of near miss that may be named, and their share.
func (a *auditor) missing(kind snapshot.NearMiss) (funcs []snapshot.MissingFunc, symbols []string, share float64) {
	for _, fn := range a.Profdata.Missing {
		if fn.NearMiss == kind && !fn.Foreign && a.open(fn.Symbol) {
			funcs = append(funcs, fn)
			symbols = append(symbols, fn.Symbol)
			share += fn.Share
		}
	}
	return funcs, symbols, share
}

// checkNames finds counts that the binary's functions were looked up without, under other names.
func (a *auditor) checkNames() {
	for _, miss := range nearMisses {
		funcs, symbols, share := a.missing(miss.kind)
		if a.settles || len(funcs) == 0 {
			continue
		}
		a.add(Fault{
			ID: ProfileMismatch, Share: share, Symbols: symbols, Explains: explaining(metric.MissingShare, metric.WithPGO),
			Summary: fmt.Sprintf("The profile no longer matches the binary. Functions that hold %s of its counts now have %s: %s in the profile, %s in the binary.",
				text.Percent(share), miss.kind, tail(funcs[0].InProfile), tail(funcs[0].InBinary)),
			NextStep: miss.step,
		})
		a.settles = share > most && miss.kind != snapshot.OtherPath
	}
}

// tail shortens a name or path to its end, which is where near misses tend to differ.
func tail(name string) string {
	const longest = 100
	if runes := []rune(name); len(runes) > longest {
		return "…" + string(runes[len(runes)-longest:])
	}
	return name
}

// otherProgram is the share of counts in functions that the binary lacks, from which they
// cannot be those of a training driver or of a few renamed functions.
const otherProgram = 0.9

func (a *auditor) checkProgram() {
	_, symbols, share := a.missing(snapshot.NothingLike)
	if share < otherProgram {
		return
	}
	a.add(removed(symbols, share))
	a.settles = true
}

// checkRemoved finds counts for functions that the binary has nothing like. They may be
// those of a driver that was linked in for the training only, so it takes a new function
// in the binary to show that the profile is out of date.
func (a *auditor) checkRemoved() {
	_, symbols, share := a.missing(snapshot.NothingLike)
	finding := removed(symbols, share)
	added := a.bodies(snapshot.Unrecorded)
	finding.Minor = len(added) == 0
	if len(added) > 0 {
		finding.Summary += fmt.Sprintf(" The profile has no record of %s, which training would have called.", listed(added.symbols()))
	}
	a.add(finding)

	// Without DWARF nothing is known to be missing, so there is no share to go by.
	if _, measured := a.Reading(metric.MissingShare); !measured && len(added) > 0 {
		a.add(Fault{
			ID: ProfileMismatch, Share: seriousShare, Symbols: added.symbols(), Explains: explaining(),
			Summary:  fmt.Sprintf("The profile no longer matches the binary: it has no record of %s, which training would have called.", listed(added.symbols())),
			NextStep: "If these functions were added or renamed since the training, train again. If not, build them with instrumentation too.",
		})
	}
}

func removed(symbols []string, share float64) Fault {
	names := listed(symbols)
	if len(symbols) > 0 && strings.Trim(symbols[0], "0123456789") == "" {
		names = "the functions whose names have the MD5 hashes " + names
	}
	return Fault{
		ID: ProfileMismatch, Share: share, Symbols: symbols, Explains: explaining(metric.MissingShare, metric.WithPGO),
		Summary: fmt.Sprintf("The profile no longer matches the binary, which has nothing like %s. They hold %s of its counts.",
			names, text.Percent(share)),
		NextStep: "If functions were renamed or removed since the training, train again. If not, check that this is the program's own profile.",
	}
}

// checkStaticPaths finds a file in which all static functions lost their counts, and no
// other did. Their names in a profile hold the path as it was typed, which DWARF tidies.
func (a *auditor) checkStaticPaths() {
	if a.Facts.ProfdataKind != snapshot.IRKind {
		return
	}
	for _, file := range a.bodies(snapshot.Discarded).bySource() {
		first := file[0]
		allStatic := !slices.ContainsFunc(file, func(b snapshot.Body) bool { return b.Path == "" })
		source := a.Use.Sources[first.Source]
		if !allStatic || source.CountedStatic || strings.HasPrefix(first.Source, snapshot.CratePrefix) {
			continue
		}
		final := first.Source
		switch {
		case first.Path != first.Source:
		case source.Counted && len(file) > 1:
			final = "./" + first.Source + " or the like"
		default:
			continue
		}
		a.add(Fault{
			ID: ProfileMismatch, Share: file.share(), Symbols: file.symbols(), Explains: explaining(),
			Summary: fmt.Sprintf("The profile was not applied to the static functions of one file, which hold %s of its counts: %s. "+
				"They have another source path: %s in the profile, %s in the binary.",
				text.Percent(file.share()), listed(file.symbols()), tail(first.Path), tail(final)),
			NextStep: samePaths,
		})
	}
}
