package golang

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/pgogate/pgogate/internal/binary/gobin"
	"github.com/pgogate/pgogate/internal/counts"
	"github.com/pgogate/pgogate/internal/symbol"
)

// A diagnosis holds what the binary has in place of the functions that are gone.
type diagnosis struct {
	*matcher
	// newcomers holds, for each package of the binary that is named like one in which a
	// function is gone, the functions that the profile has never seen. No list is nil.
	newcomers map[string][]string
	// namesakes holds the functions that the profile has never seen, in any package, by their [ownName].
	namesakes map[string][]string
	// successors holds the new name of a function that is gone. newSources holds the sources
	// of those, and of the functions that a call may have moved into.
	successors map[string]string
	newSources map[string]*gobin.Source
}

// mostCandidates is how many functions are read in search of one that was renamed. Among
// more, one would fit by chance.
const mostCandidates = 200

func (m *matcher) newDiagnosis(missed []counts.Call) *diagnosis {
	d := &diagnosis{matcher: m, newcomers: map[string][]string{}, namesakes: map[string][]string{}, successors: map[string]string{}}
	d.findNewcomers()
	d.followNames()
	d.readCandidates(missed)
	// A function's new name shows its callees' and its callers', so each round may find more.
	for known := -1; known != len(d.successors); {
		known = len(d.successors)
		for _, call := range missed {
			d.follow(call.Callee, func(name string) bool { return calledAt(d.sourceNow(call.Caller), name, call.Offset) })
		}
		for _, call := range missed {
			d.follow(call.Caller, func(name string) bool { return d.makes(name, call) })
		}
	}
	return d
}

// readCandidates reads the functions that may stand for those of some missed calls.
func (d *diagnosis) readCandidates(missed []counts.Call) {
	wanted := map[string]bool{}
	for _, call := range missed {
		for _, names := range [][]string{d.candidates(call.Caller), d.candidates(call.Callee), d.newCallees(call.Caller)} {
			if len(names) > mostCandidates {
				continue
			}
			for _, name := range names {
				wanted[name] = true
			}
		}
	}
	for _, name := range d.successors {
		wanted[name] = true
	}
	if len(wanted) > 0 {
		d.newSources = d.program.Sources(func(name string) bool { return wanted[name] })
	}
}

// sourceNow returns the source of a function of the profile, under its old name or its new one.
func (d *diagnosis) sourceNow(name string) *gobin.Source {
	return cmp.Or(d.source(name), d.newSources[d.successors[name]])
}

// makes reports whether a function that may be the successor of a call's caller makes that call.
func (d *diagnosis) makes(name string, call counts.Call) bool {
	source := d.newSources[name]
	if source == nil {
		return false
	}
	// A rename keeps the file, and a move keeps the name.
	if path.Base(source.File) != path.Base(d.places[call.Caller].File) && ownName(name) != ownName(call.Caller) {
		return false
	}
	for site := range source.Sites {
		if site.Offset == call.Offset && (site.Callee == d.successors[call.Callee] && site.Callee != "" || ownName(site.Callee) == ownName(call.Callee)) {
			return true
		}
	}
	return false
}

// newCallees returns the functions that one of the profile calls, and that the profile has never seen.
func (d *diagnosis) newCallees(caller string) (names []string) {
	source := d.source(caller)
	if source == nil {
		return nil
	}
	for site := range source.Sites {
		_, isClosure := symbol.GoClosure(site.Callee)
		if pkg, _ := symbol.SplitGo(site.Callee); !d.isProfiled(site.Callee) && !isClosure && (d.module(pkg) != nil || !isStandard(pkg)) {
			names = append(names, site.Callee)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// helper returns the one new function that a call has moved into, or nothing.
func (d *diagnosis) helper(call counts.Call) string {
	calls := func(source *gobin.Source) bool {
		return source != nil && slices.ContainsFunc(slices.Collect(maps.Keys(source.Sites)), func(site gobin.Site) bool { return site.Callee == call.Callee })
	}
	helpers := slices.DeleteFunc(d.newCallees(call.Caller), func(name string) bool { return !calls(d.newSources[name]) })
	if len(helpers) != 1 || calls(d.source(call.Caller)) {
		return ""
	}
	return helpers[0]
}

func (d *diagnosis) isProfiled(name string) bool {
	_, profiled := d.places[name]
	return profiled
}

// ownName returns what a move to another package leaves of a name, which may export it.
func ownName(name string) string {
	_, rest := symbol.SplitGo(name)
	return strings.ToLower(rest)
}

func (d *diagnosis) findNewcomers() {
	bereaved := map[string]bool{}
	for name := range d.copies {
		if !d.has(name) {
			pkg, _ := symbol.SplitGo(name)
			bereaved[d.likelyName(pkg)] = true
			d.namesakes[ownName(name)] = []string{}
		}
	}
	if len(bereaved) == 0 {
		return
	}
	for _, name := range d.names {
		pkg, _ := symbol.SplitGo(name)
		if own := ownName(name); d.namesakes[own] != nil && !d.isProfiled(name) {
			d.namesakes[own] = append(d.namesakes[own], name)
		}
		if !bereaved[lastElement(pkg)] {
			continue
		}
		if d.newcomers[pkg] == nil {
			d.newcomers[pkg] = []string{}
		}
		if !d.isProfiled(name) {
			d.newcomers[pkg] = append(d.newcomers[pkg], name)
		}
	}
}

// followNames finds the successors that differ only in type arguments or, where the package
// is gone, in its path.
func (d *diagnosis) followNames() {
	type looseName struct{ pkg, rest string }
	inPackage, anywhere := map[looseName][]string{}, map[looseName][]string{}
	for _, pkg := range slices.Sorted(maps.Keys(d.newcomers)) {
		for _, name := range d.newcomers[pkg] {
			_, rest := symbol.SplitGo(name)
			rest = symbol.WithoutTypeArguments(rest)
			exact, loose := looseName{pkg, rest}, looseName{lastElement(pkg), rest}
			inPackage[exact], anywhere[loose] = append(inPackage[exact], name), append(anywhere[loose], name)
		}
	}
	for name := range d.copies {
		pkg, rest := symbol.SplitGo(name)
		rest = symbol.WithoutTypeArguments(rest)
		fitting := inPackage[looseName{pkg, rest}]
		if d.newcomers[pkg] == nil {
			fitting = anywhere[looseName{d.likelyName(pkg), rest}]
		}
		if fitting != nil && !d.has(name) {
			d.successors[name] = nearest(name, fitting)
		}
	}
}

// nearest picks among a generic's instances the one whose name, after its package, starts most like a given one.
func nearest(name string, candidates []string) string {
	_, rest := symbol.SplitGo(name)
	common := func(candidate string) (n int) {
		_, other := symbol.SplitGo(candidate)
		for n < min(len(rest), len(other)) && rest[n] == other[n] {
			n++
		}
		return n
	}
	return slices.MaxFunc(candidates, func(a, b string) int { return cmp.Or(cmp.Compare(common(a), common(b)), cmp.Compare(a, b)) })
}

// likelyName returns the last element that a package of the profile may have in the binary.
// In a test's binary, package main goes by its import path.
func (d *diagnosis) likelyName(pkg string) string {
	if pkg == d.program.Build.Path {
		return "main"
	}
	return lastElement(pkg)
}

// candidates returns what a function may have been renamed to, if it is gone and has no successor yet.
func (d *diagnosis) candidates(name string) []string {
	if d.has(name) || d.successors[name] != "" {
		return nil
	}
	pkg, _ := symbol.SplitGo(name)
	_, isClosure := symbol.GoClosure(name)
	names := slices.DeleteFunc(slices.Concat(d.newcomers[pkg], d.namesakes[ownName(name)]), func(candidate string) bool {
		_, ok := symbol.GoClosure(candidate)
		return ok != isClosure
	})
	slices.Sort(names)
	return slices.Compact(names)
}

// follow gives a function that is gone its successor, if just one candidate fits.
func (d *diagnosis) follow(name string, fits func(candidate string) bool) {
	var fitting []string
	for _, candidate := range d.candidates(name) {
		if fits(candidate) {
			fitting = append(fitting, candidate)
		}
	}
	if len(fitting) > 1 {
		fitting = slices.DeleteFunc(fitting, func(candidate string) bool { return ownName(candidate) != ownName(name) })
	}
	if len(fitting) == 1 {
		d.successors[name] = fitting[0]
	}
}

func calledAt(source *gobin.Source, callee string, offset int) bool {
	return source != nil && (source.Sites[gobin.Site{Callee: callee, Offset: offset, Kind: gobin.Direct}] ||
		source.Sites[gobin.Site{Callee: callee, Offset: offset, Kind: gobin.Inlined}])
}

// lastElement returns the part of an import path that is usually the package's name: without
// a major version, as in "yaml/v3" and, with its dot escaped, "yaml.v3".
func lastElement(pkg string) string {
	if unnumbered := strings.TrimRight(pkg, "0123456789"); unnumbered != pkg {
		for _, mark := range []string{"/v", "%2ev"} {
			if rest, ok := strings.CutSuffix(unnumbered, mark); ok {
				pkg = rest
			}
		}
	}
	return pkg[strings.LastIndexByte(pkg, '/')+1:]
}
