package build

import (
	"slices"
	"strings"
)

// ProfileFlag returns the flag that gives the compiler a profile, without its value. It is empty if there is none.
func ProfileFlag(flags []string) (found string) {
	for _, flag := range flags {
		switch name, _, _ := strings.Cut(flag, "="); name {
		case "-fprofile-use", "-fprofile-instr-use", "-fprofile-sample-use", "-fauto-profile", "-fbranch-probabilities":
			found = name
		case "-fno-" + strings.TrimPrefix(found, "-f"):
			found = ""
		}
	}
	return found
}

// levelOf returns the -O level that some flags leave in force.
func levelOf(flags []string) string {
	for _, flag := range slices.Backward(flags) {
		if strings.HasPrefix(flag, "-O") {
			return flag
		}
	}
	return "-O0"
}

// reorders reports whether a compiler with these flags puts hot and cold functions in sections of their own.
func reorders(flags []string, isGCC bool) bool {
	level := levelOf(flags)
	tooLow := level == "-O0" || isGCC && slices.Contains([]string{"-O", "-O1", "-Og"}, level)
	does := !tooLow
	for _, flag := range flags {
		switch flag {
		case "-freorder-functions":
			does = level != "-O0"
		case "-fno-reorder-functions":
			does = !isGCC
		case "-profile-guided-section-prefix=false", "-profile-guided-section-prefix=0":
			return false
		}
	}
	return does
}

// aligns reports whether GCC with these flags aligns the functions that it optimises for speed, and no others.
func aligns(flags []string) bool {
	overridden := slices.ContainsFunc(flags, func(flag string) bool { return strings.Contains(flag, "align-functions") })
	return slices.Contains([]string{"-O2", "-O3", "-Ofast"}, levelOf(flags)) && !overridden
}
