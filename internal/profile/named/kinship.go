package named

import (
	"cmp"
	"maps"
	"slices"

	"github.com/pgogate/pgogate/internal/binary/alias"
	"github.com/pgogate/pgogate/internal/binary/elfbin"
	"github.com/pgogate/pgogate/internal/profile"
	"github.com/pgogate/pgogate/internal/symbol"
)

const (
	// leastKnown is the share of a profile's hot functions, by number or by counts, that its own program
	// has. An edit that renames the hottest function leaves the number high, and one that renames many
	// small ones leaves the counts high. Other programs share only library code, and reach neither.
	leastKnown = 0.5
	// hotShare is the share of all counts from which a function is hot. Under it lies the
	// start-up code of a static C library, which would outnumber a small program's own functions.
	hotShare = 0.001
)

// startUpCode holds the functions that the C library's start files put in every program.
var startUpCode = []string{
	"_start", "_init", "_fini", "frame_dummy", "register_tm_clones", "deregister_tm_clones",
	"__do_global_dtors_aux", "__libc_csu_init", "__libc_csu_fini", "_dl_relocate_static_pie",
}

// isGeneric reports whether a name says nothing about which program a profile is of.
func isGeneric(name string) bool {
	stem := alias.Stem(name)
	return stem == "main" || stem == "main.main" || alias.IsPLT(name) || slices.Contains(startUpCode, stem)
}

// A Kinship says how many of a profile's hot functions a binary has, changed or not.
type Kinship struct {
	Hot, Known int
	// Unknown names the others, hottest first.
	Unknown    []string
	knownShare float64 // of the hot functions' counts
}

// IsAnotherProgram reports whether the profile is of another program, and not of an earlier build.
func (k Kinship) IsAnotherProgram() bool {
	return float64(k.Known) < leastKnown*float64(k.Hot) && k.knownShare < leastKnown
}

// KinshipOf compares a profile's counts, by name, with a binary's functions.
func KinshipOf(binary *elfbin.File, counts map[string]uint64) (Kinship, error) {
	hot := hotNames(counts)
	addrs, err := alias.Resolve(binary, hot)
	if err != nil {
		return Kinship{}, err
	}
	k := kinship(hot, counts, func(i int) bool { return addrs[i] != alias.Missing })
	if !k.IsAnotherProgram() {
		return k, nil
	}
	// Some rebuilds change every symbol, as new hashes do in Rust. Keys see through that, but cost more.
	keys := map[string]bool{}
	for i := range binary.Funcs {
		keys[symbol.Key(binary.Funcs[i].Name)] = true
	}
	return kinship(hot, counts, func(i int) bool {
		return addrs[i] != alias.Missing || keys[symbol.Key(alias.Symbol(hot[i]))]
	}), nil
}

// hotNames returns the hot functions that are not generic, hottest first.
func hotNames(counts map[string]uint64) []string {
	names := slices.DeleteFunc(slices.Collect(maps.Keys(counts)), isGeneric)
	slices.SortFunc(names, func(a, b string) int { return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b)) })
	var total float64
	for _, name := range names {
		total += float64(counts[name])
	}
	// One function may have nearly all counts, or a large program none over the share, so the hottest few always count.
	const fewestHot = 3
	for i, name := range names {
		cold := i >= fewestHot && float64(counts[name]) < hotShare*total
		if cold || counts[name] == 0 {
			return names[:i]
		}
	}
	return names
}

func kinship(hot []string, counts map[string]uint64, isKnown func(i int) bool) Kinship {
	k := Kinship{Hot: len(hot)}
	var known, total float64
	for i, name := range hot {
		total += float64(counts[name])
		if isKnown(i) {
			k.Known++
			known += float64(counts[name])
		} else {
			k.Unknown = append(k.Unknown, alias.Symbol(name))
		}
	}
	if total > 0 {
		k.knownShare = known / total
	}
	return k
}

// FitsOwnCode reports whether a count fits inside one of the program's own functions. Arrivals
// at a function's start fit any code, and start-up code is the same in every program.
func FitsOwnCode(p *profile.Profile) bool {
	isOwn := func(at profile.Place) bool {
		if !at.Inside() {
			return false
		}
		fn := &p.Code.Funcs[at.Func]
		return !fn.PLT && !slices.Contains(startUpCode, fn.Name)
	}
	return slices.ContainsFunc(p.Branches, func(b profile.Branch) bool { return isOwn(b.From) }) ||
		slices.ContainsFunc(p.Runs, func(r profile.Run) bool { return isOwn(profile.Place{Func: r.Func}) }) ||
		slices.ContainsFunc(p.Samples, func(s profile.Sample) bool { return isOwn(s.At) })
}
