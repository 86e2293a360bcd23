package golang

import (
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
	// successors holds the new name of a function that is gone, and newSources the sources of those.
	successors map[string]string
	newSources map[string]*gobin.Source
}

// mostCandidates is how many functions are read in search of one that was renamed. Among
// more, one would fit by chance.
const mostCandidates = 200

func (m *matcher) newDiagnosis(missed []counts.Call) *diagnosis {
	d := &diagnosis{matcher: m, newcomers: map[string][]string{}, successors: map[string]string{}}
	d.findNewcomers()
	d.followNames()
	for _, call := range missed {
		if d.has(call.Caller) {
			d.follow(call.Callee, func(name string) bool { return calledAt(d.source(call.Caller), name, call.Offset) })
		}
	}

	wanted := map[string]bool{}
	for _, call := range missed {
		if candidates := d.candidates(call.Caller); len(candidates) <= mostCandidates {
			for _, name := range candidates {
				wanted[name] = true
			}
		}
	}
	for _, name := range d.successors {
		wanted[name] = true
	}
	if len(wanted) == 0 {
		return d
	}
	d.newSources = m.program.Sources(func(name string) bool { return wanted[name] })
	for _, call := range missed {
		file := path.Base(d.places[call.Caller].File)
		d.follow(call.Caller, func(name string) bool {
			source := d.newSources[name]
			return calledAt(source, call.Callee, call.Offset) && path.Base(source.File) == file
		})
	}
	return d
}

func (d *diagnosis) findNewcomers() {
	bereaved := map[string]bool{}
	for name := range d.copies {
		if !d.has(name) {
			pkg, _ := symbol.SplitGo(name)
			bereaved[d.likelyName(pkg)] = true
		}
	}
	if len(bereaved) == 0 {
		return
	}
	for _, name := range d.names {
		pkg, _ := symbol.SplitGo(name)
		if !bereaved[lastElement(pkg)] {
			continue
		}
		if d.newcomers[pkg] == nil {
			d.newcomers[pkg] = []string{}
		}
		if _, profiled := d.places[name]; !profiled {
			d.newcomers[pkg] = append(d.newcomers[pkg], name)
		}
	}
}

// followNames finds the successors that differ only in type arguments or, where the package
// is gone, in its path.
func (d *diagnosis) followNames() {
	type looseName struct{ pkg, rest string }
	inPackage, anywhere := map[looseName]string{}, map[looseName]string{}
	for _, pkg := range slices.Sorted(maps.Keys(d.newcomers)) {
		for _, name := range d.newcomers[pkg] {
			_, rest := symbol.SplitGo(name)
			rest = symbol.WithoutTypeArguments(rest)
			inPackage[looseName{pkg, rest}] = name
			anywhere[looseName{lastElement(pkg), rest}] = name
		}
	}
	for name := range d.copies {
		pkg, rest := symbol.SplitGo(name)
		rest = symbol.WithoutTypeArguments(rest)
		successor := inPackage[looseName{pkg, rest}]
		if d.newcomers[pkg] == nil {
			successor = anywhere[looseName{d.likelyName(pkg), rest}]
		}
		if successor != "" && !d.has(name) {
			d.successors[name] = successor
		}
	}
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
	return d.newcomers[pkg]
}

// follow gives a function that is gone its successor, if just one candidate fits.
func (d *diagnosis) follow(name string, fits func(candidate string) bool) {
	var fitting []string
	for _, candidate := range d.candidates(name) {
		if fits(candidate) {
			fitting = append(fitting, candidate)
		}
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
