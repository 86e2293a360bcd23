package audit

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/snapshot"
	"github.com/pgogate/pgogate/internal/text"
)

// The kinds of finding that only GCC has.
const (
	FolderMoved   ID = "build-folder-moved"
	ObjectRenamed ID = "object-path-changed"
)

const (
	// leastPlaced is the part of its hot functions' counts that GCC places as hot even without
	// a profile, for their attributes. With one it places most.
	leastPlaced = 0.2
	// surelyHot is the share of all counts from which GCC takes a function for hot.
	surelyHot = 0.005
	// unnamedShare is the share of counts that a healthy C++ program may have in functions
	// which the compiler made up, and left no trace of.
	unnamedShare = 0.02

	sameObjects = "Compile in the same folder and with the same -o path as the instrumented build, letter for letter. " +
		"From GCC 10, -fprofile-prefix-path=$PWD in both builds lets the folder move. -Werror=missing-profile stops such a build."
)

var gccPlacement = explaining(metric.WithPGO)

// gather returns some of the objects' functions that may be named, hottest first.
func (a *auditor) gather(objects []snapshot.GCCObject, of func(snapshot.GCCObject) []snapshot.Suspect) (symbols []string, share float64) {
	var all []snapshot.Suspect
	for _, o := range objects {
		all = append(all, of(o)...)
	}
	slices.SortStableFunc(all, func(x, y snapshot.Suspect) int { return cmp.Compare(y.Weight, x.Weight) })
	all = a.stillOpen(all)
	return symbolsOf(all), snapshot.Weigh(all)
}

func (a *auditor) objects(keep func(snapshot.GCCObject) bool) []snapshot.GCCObject {
	return slices.DeleteFunc(slices.Clone(a.GCC.Objects), func(o snapshot.GCCObject) bool { return !keep(o) })
}

// isUnapplied reports whether GCC compiled an object as if it had no profile. Displaced
// functions are not placed either, for a reason of their own.
func isUnapplied(o snapshot.GCCObject) bool {
	unplaced := snapshot.Weigh(o.Unplaced)
	return o.Displaced == nil && unplaced > 0 && o.Unplaced[0].Weight >= surelyHot && o.Placed < leastPlaced*(o.Placed+unplaced)
}

// checkGCCFiles finds objects whose counts the compiler did not find, although it was told to use them.
func (a *auditor) checkGCCFiles() {
	placed, measured := a.Reading(metric.GCCHotPlacedShare)
	if !measured || a.Binary.PGO == snapshot.No && a.Binary.PGOFlag == "" {
		return
	}
	objects := a.objects(isUnapplied)
	symbols, share := a.gather(objects, func(o snapshot.GCCObject) []snapshot.Suspect { return o.Unplaced })
	displaced := a.objects(func(o snapshot.GCCObject) bool { return o.Displaced != nil })
	// Without DWARF, no one function is sure to be placed as hot.
	noneOfMany := placed.Value == 0 && len(placed.Blame) == snapshot.MostBlamed && placed.Blame[snapshot.MostBlamed-1].Weight >= surelyHot
	appliedToSome := len(displaced) > 0 || a.Binary.LeftOut != nil || a.Binary.PGO == snapshot.Yes && placed.Value > 0
	finding := Fault{ID: PartlyApplied, Share: share, Symbols: symbols, Explains: gccPlacement}
	switch {
	case placed.Value < leastPlaced && !appliedToSome && (len(objects) > 0 || a.Binary.PGO == snapshot.No || noneOfMany):
		objects = a.GCC.Objects
		finding = Fault{ID: NotApplied, Share: 1, Explains: gccPlacement}
		finding.Summary = fmt.Sprintf("The profile was not applied at all: GCC placed %s of the hot functions' counts as hot.", text.Percent(placed.Value))
		a.settles = true
	case len(symbols) > 0:
		var files []string
		for _, o := range objects {
			files = append(files, cmp.Or(o.Source, o.Path))
		}
		finding.Summary = fmt.Sprintf("The profile was not applied to %s: GCC did not place %s as hot, with %s of its counts.",
			text.List(files), listed(symbols), text.Percent(share))
	default:
		return
	}
	finding.NextStep = "GCC looks for a file that is named after the build folder and the object's path, so check whether either moved, " +
		"and that -fprofile-use names these files. " + sameObjects
	if first := objects[0]; hasMoved(first) {
		finding.ID = FolderMoved
		finding.NextStep = sameObjects
		finding.Summary += fmt.Sprintf(" The build folder moved: the counts are filed under %s.o, and this build ran in %s.", first.TrainedAs, first.Folder)
	} else if first.TrainedAs != "" {
		finding.Summary += fmt.Sprintf(" The counts are filed under object paths such as %s.o.", first.TrainedAs)
	}
	a.add(finding)
}

func hasMoved(o snapshot.GCCObject) bool {
	return o.Mangled && path.IsAbs(o.TrainedAs) && path.IsAbs(o.Folder) && !strings.HasPrefix(o.TrainedAs, o.Folder+"/")
}

// checkGCCNames finds counts that the binary's functions are not looked up under.
func (a *auditor) checkGCCNames() {
	explains := explaining(string(metric.GCC))
	displaced := a.objects(func(o snapshot.GCCObject) bool { return o.Displaced != nil })
	if symbols, share := a.gather(displaced, func(o snapshot.GCCObject) []snapshot.Suspect { return o.Displaced }); symbols != nil {
		// Where they are placed as hot, they may have had their counts under a path that pgogate could not guess.
		var plain, hot float64
		for _, o := range displaced {
			plain += o.DisplacedPlain
			hot += o.DisplacedHot
		}
		changed, lost := "changed", "lost"
		if plain <= hot {
			changed, lost = "may have changed", "seem to have lost"
		}
		a.add(Fault{
			ID: ObjectRenamed, Minor: plain <= hot, Share: share, Symbols: symbols, Explains: explains,
			Summary: fmt.Sprintf("The object's path %s: static functions with %s of the counts %s them, since GCC files those under the path after -o: %s. "+
				"%s was written for an object of another path.", changed, text.Percent(share), lost, listed(symbols), displaced[0].Path),
			NextStep: "If the files were only copied after the build, pass them with the folders that the compiler found them in. " +
				"Otherwise it is not enough to move them. " + sameObjects,
		})
	}
	missing := func(o snapshot.GCCObject) []snapshot.Suspect { return o.Missing }
	linked := a.objects(func(o snapshot.GCCObject) bool { return o.Source != "" && o.Missing != nil })
	if symbols, share := a.gather(linked, missing); symbols != nil {
		worst := slices.MaxFunc(linked, func(x, y snapshot.GCCObject) int { return cmp.Compare(x.Missing[0].Weight, y.Missing[0].Weight) }).Missing[0]
		a.add(Fault{
			ID: ProfileMismatch, Share: share, Symbols: symbols, Minor: share < unnamedShare, Explains: explains,
			Summary: fmt.Sprintf("The profile no longer matches the binary: %s of its counts belong to no function. The hottest record, %s, has %s.",
				text.Percent(share), worst.Symbol, worst.Detail),
			NextStep: "Train again if functions were renamed or removed. If not, check that the source files' paths are spelled as in the instrumented build.",
		})
	}
	foreign := a.objects(func(o snapshot.GCCObject) bool { return o.Source == "" && o.Missing != nil })
	if symbols, share := a.gather(foreign, missing); symbols != nil {
		a.add(Fault{
			ID: ProfileMismatch, Share: share, Symbols: symbols, Minor: share < otherProgram, Explains: explains,
			Summary:  fmt.Sprintf("The binary has nothing of %s such as %s, with %s of the counts.", text.Plural(len(foreign), "file"), foreign[0].Path, text.Percent(share)),
			NextStep: "If they are another program's, pass only this one's files or folders. If not, train again.",
		})
	}
}

func gccUnknowns(s *snapshot.Snapshot) (unknowns []string) {
	if reason := s.Readings[metric.GCCHotPlacedShare].Unavailable; reason != "" {
		unknowns = append(unknowns, "whether the compiler found the profile: "+reason)
	}
	if reason := s.Readings[metric.GCCMissingShare].Unavailable; reason != "" {
		unknowns = append(unknowns, "whether all of the profile's functions are in the binary: "+reason)
	}
	return append(unknowns, "whether a function's control flow has changed since the training: keep GCC's -Werror=coverage-mismatch")
}
