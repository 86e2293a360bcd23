package snapshot

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pgogate/pgogate/internal/text"
)

// What a fact says of a binary that records its flags, and has none that matter; and of LTO.
const (
	NoFlags = "none"

	WithLTO     = "yes"
	NoSignOfLTO = "no sign"
)

// The names of the facts that say how a binary was built.
const (
	CompilerFact    = "compiler"
	OptLevelFact    = "opt-level"
	FlagsFact       = "flags"
	LTOFact         = "lto"
	BoltOptionsFact = "bolt-options"
)

// A RecipeChange is a difference in how two binaries say that they were built.
type RecipeChange struct {
	Fact     string
	Old, New string
	Summary  string // a sentence
}

// RecipeChanges returns those differences. A fact that only one side records is none.
func RecipeChanges(was, is *Facts) (changes []RecipeChange) {
	add := func(fact, old, now, summary string) {
		if old != "" && now != "" && old != now {
			changes = append(changes, RecipeChange{fact, old, now, summary})
		}
	}
	add(CompilerFact, was.Compiler, is.Compiler, fmt.Sprintf("The compiler's version changed from %s to %s.", was.Compiler, is.Compiler))
	flagsWas, flagsIs := was.Flags, is.Flags
	if summary := optLevelChange(was.OptLevel, is.OptLevel); summary != "" {
		add(OptLevelFact, was.OptLevel, is.OptLevel, summary)
		flagsWas, flagsIs = withoutLevels(flagsWas), withoutLevels(flagsIs)
	}
	add(FlagsFact, flagsWas, flagsIs, "The compiler's recorded flags changed: "+flagChanges(flagsWas, flagsIs)+".")
	lto := "The symbols no longer show link-time optimisation (LTO)."
	if is.LTO == WithLTO {
		lto = "The symbols now show link-time optimisation (LTO)."
	}
	add(LTOFact, was.LTO, is.LTO, lto)
	add(BoltOptionsFact, was.BoltOptions, is.BoltOptions, "BOLT's recorded options changed: "+flagChanges(was.BoltOptions, is.BoltOptions)+".")
	return changes
}

// optLevelChange words a change of the -O level, and is empty for none. Where a build does
// not record its level, only the step from speed to size shows, by the alignment of hot functions.
func optLevelChange(was, is string) string {
	recorded := func(level string) bool { return strings.HasPrefix(level, "-O") }
	switch {
	case recorded(was) && recorded(is) && was != is:
		return fmt.Sprintf("The optimisation level changed from %s to %s.", was, is)
	case was == ForSpeed && (is == ForSize || is == "-Os" || is == "-Oz"):
		return "The optimisation level changed: the hot functions are no longer aligned, which is how -Os and -Oz leave them."
	}
	return ""
}

func withoutLevels(flags string) string {
	return strings.Join(slices.DeleteFunc(strings.Fields(flags), func(flag string) bool { return strings.HasPrefix(flag, "-O") }), " ")
}

// flagChanges words the difference of two sets of flags, as in "lost -flto; gained -march=x86-64-v3".
func flagChanges(was, is string) string {
	var parts []string
	add := func(verb, from, other string) {
		only := slices.DeleteFunc(strings.Fields(from), func(flag string) bool {
			return flag == NoFlags || slices.Contains(strings.Fields(other), flag)
		})
		if len(only) > 0 {
			parts = append(parts, verb+" "+text.List(only))
		}
	}
	add("lost", was, is)
	add("gained", is, was)
	return strings.Join(parts, "; ")
}
