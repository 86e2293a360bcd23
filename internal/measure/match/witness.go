package match

import (
	"slices"
	"strings"

	"github.com/pgogate/pgogate/internal/binary/elfbin"
	"github.com/pgogate/pgogate/internal/counts"
	"github.com/pgogate/pgogate/internal/snapshot"
	"github.com/pgogate/pgogate/internal/symbol"
)

// A fate is what became of counts whose name the binary does not show. Names alone cannot tell: a
// prefix map changes the paths in DWARF and not those in the profile, a remapping file gives
// counts to other names, and a small function can be inlined without a trace.
type fate uint8

const (
	// applied means that the binary shows the counts under another name.
	applied fate = iota
	// untraceable means that nothing shows, and that a healthy build can leave it so.
	untraceable
	// doubtful means that nothing shows. The counts are lost if an earlier build had their function.
	doubtful
	// lost means that the binary has code which was compiled without counts.
	lost
)

// A witness reads from the binary what became of counts.
type witness struct {
	inv      inventory
	binary   *elfbin.File
	use      snapshot.Use
	level    counts.Level
	recorded map[string]bool // the profile's names, without their paths
}

func newWitness(inv inventory, funcs []*function, level counts.Level, binary *elfbin.File, use snapshot.Use) *witness {
	w := &witness{inv: inv, binary: binary, use: use, level: level, recorded: make(map[string]bool, len(funcs))}
	for _, fn := range funcs {
		_, name := symbol.SplitPath(fn.name)
		w.recorded[name] = true
	}
	return w
}

func (w *witness) lacksRecord(name string) bool { return !w.recorded[name] }

// fates returns the fate of each absent function. Near holds their near misses, in the same order.
func (w *witness) fates(near []snapshot.MissingFunc, absent []*function) []fate {
	if len(near) == 0 {
		return nil
	}
	paths, ofOtherPaths := w.pathFates(near)
	hasNewCode := w.hasNewCode()
	fates := make([]fate, len(near))
	for i, m := range near {
		file, name := symbol.SplitPath(m.Symbol)
		ofPath, shown := paths[file]
		switch {
		case m.NearMiss == snapshot.OtherPath && shown:
			fates[i] = ofPath
		case m.NearMiss == snapshot.OtherPath:
			fates[i] = ofOtherPaths
		case w.use.Remapped && symbol.LanguageOf(name) == symbol.CPlusPlus:
			fates[i] = applied
		case !absent[i].branches && m.NearMiss == snapshot.NothingLike && name != "main" && (!hasNewCode || isMadeUp(name)):
			fates[i] = untraceable
		case hasNewCode:
			fates[i] = lost
		case m.Share < snapshot.WarmShare:
			fates[i] = untraceable
		default:
			fates[i] = doubtful
		}
	}
	return fates
}

// pathFates judges the files whose path differs, each as a whole: the compiler finds either all of a
// file's static functions or none. It also returns the fate of files that show nothing themselves.
func (w *witness) pathFates(near []snapshot.MissingFunc) (paths map[string]fate, others fate) {
	states := map[string]snapshot.State{}
	for _, b := range w.use.Bodies {
		states[b.Symbol] = b.State
	}
	// Without entry counts, the order of the code shows which functions had any.
	apart, ordered := w.binary.ApartText()
	ordered = ordered && !w.use.Known && !apart.Empty()
	grouped := w.binary.GroupsText()
	const surelyHot = 0.01

	paths = map[string]fate{}
	for _, m := range near {
		if m.NearMiss != snapshot.OtherPath {
			continue
		}
		file, name := symbol.SplitPath(m.Symbol)
		placeable := ordered && w.inv[name].symbol && m.Share >= surelyHot
		_, shown := paths[file]
		switch {
		case states[name] == snapshot.Counted || placeable && apart.Contains(w.inv[name].addr):
			paths[file] = applied
		case !shown && (states[name] == snapshot.Discarded || placeable && grouped):
			paths[file] = lost
		}
	}
	others = doubtful
	if w.use.Known || len(paths) > 0 {
		others = untraceable
	}
	for _, f := range paths {
		if f == lost {
			others = lost
		}
	}
	return paths, others
}

// hasNewCode reports whether the binary has code that the profile should know, and does not. Without
// any, the counts that match nothing were not meant for this binary's functions.
func (w *witness) hasNewCode() bool {
	switch {
	case w.level == counts.Samples: // which leave out what they never saw, and so cannot tell
		return true
	case w.use.Known:
		return w.use.Counted == 0 ||
			slices.ContainsFunc(w.use.Bodies, func(b snapshot.Body) bool { return b.State == snapshot.Unrecorded }) ||
			slices.ContainsFunc(w.use.Fit.Excess, func(e snapshot.ExcessCount) bool { return e.Sum == 0 }) ||
			!slices.ContainsFunc(w.use.Bodies, func(b snapshot.Body) bool { return b.State == snapshot.Counted && b.Share > 0 && b.Symbol != "main" })
	}
	for name, c := range w.inv {
		if c.symbol && c.origins != nil && w.lacksRecord(name) && !isMadeUp(name) {
			return true
		}
	}
	return false
}

// isMadeUp reports whether a name is one that the compiler gave to a piece or a helper, as of a coroutine.
func isMadeUp(name string) bool {
	if symbol.LanguageOf(name) == symbol.Rust { // whose older mangling has dots
		return symbol.Profiled(name) != name
	}
	return strings.Contains(name, ".") && !strings.Contains(name, ".__uniq.") || strings.HasPrefix(name, "__clang_")
}
