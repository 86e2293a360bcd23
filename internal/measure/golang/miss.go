package golang

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/pgogate/pgogate/internal/binary/gobin"
	"github.com/pgogate/pgogate/internal/counts"
	"github.com/pgogate/pgogate/internal/snapshot"
	"github.com/pgogate/pgogate/internal/symbol"
	"github.com/pgogate/pgogate/internal/text"
)

// diagnose says what happened to each of some calls that find does not find. It sets no weight.
func (m *matcher) diagnose(calls []counts.Call) []snapshot.Miss {
	if len(calls) == 0 {
		return nil
	}
	d := m.newDiagnosis(calls)
	misses := make([]snapshot.Miss, len(calls))
	for i, call := range calls {
		switch {
		case !m.has(call.Caller):
			misses[i] = d.gone(call.Caller)
		case !m.has(call.Callee):
			misses[i] = d.gone(call.Callee)
		default:
			misses[i] = d.moved(call)
		}
		d.attribute(&misses[i])
	}
	return misses
}

// gone describes a function that the binary lacks.
func (d *diagnosis) gone(name string) (miss snapshot.Miss) {
	pkg, rest := symbol.SplitGo(name)
	successor := d.successors[name]
	newPkg, newRest := symbol.SplitGo(successor)
	switch {
	case successor == "" && !d.packages[pkg]:
		miss.Change = snapshot.Vanished
		miss.Detail = "the binary has nothing of its package"
	case successor == "":
		miss.Change = snapshot.Removed
		miss.Detail = "the binary has no such function"
	case newPkg == "main" && pkg == d.program.Build.Path:
		miss.Change = snapshot.FromTest
		miss.Was = pkg
		miss.Detail = "only a test's binary has this name for " + Short(successor)
	case newPkg != pkg && (d.packages[pkg] || newRest != rest && ownName(successor) == ownName(name)):
		miss.Detail = "it moved, and is now " + Short(successor)
	case newPkg != pkg:
		miss.Change = snapshot.ModuleMoved
		miss.Was, miss.Is = differingStart(pkg, newPkg)
		miss.Detail = "the package is now " + newPkg
		if module := d.module(newPkg); module != nil && module.Path == miss.Is {
			miss.Detail = "the module is now " + miss.Is
		}
	case symbol.WithoutTypeArguments(newRest) == symbol.WithoutTypeArguments(rest):
		miss.Detail = "its type arguments changed: it is now " + Short(successor)
	default:
		miss.Detail = "it was renamed to " + Short(successor)
	}
	miss.Symbol = name
	place := d.place(name)
	if source := d.newSources[successor]; source != nil {
		place = d.inModule(counts.Place{File: source.File, Line: source.Line})
	}
	miss.File, miss.Line = place.File, place.Line
	return miss
}

// differingStart drops the elements that two import paths end in alike.
func differingStart(a, b string) (string, string) {
	for path.Base(a) == path.Base(b) && strings.Contains(a, "/") && strings.Contains(b, "/") {
		a, b = path.Dir(a), path.Dir(b)
	}
	return a, b
}

// moved describes a call between two functions that are still there.
func (d *diagnosis) moved(call counts.Call) snapshot.Miss {
	place := d.place(call.Caller)
	miss := snapshot.Miss{Suspect: snapshot.Suspect{Symbol: call.Caller, File: place.File, Line: place.Line}}
	if helper := d.helper(call); helper != "" {
		miss.Detail = fmt.Sprintf("the call of %s moved into %s", Short(call.Callee), Short(helper))
	} else if lines, found := d.shift(call); found {
		direction := "down"
		if lines < 0 {
			direction = "up"
		}
		miss.Line += call.Offset + lines
		miss.Detail = fmt.Sprintf("the call of %s moved %s by %s", Short(call.Callee), direction, text.Plural(max(lines, -lines), "line"))
	} else {
		miss.Detail = fmt.Sprintf("it no longer calls %s, %s into its body", Short(call.Callee), text.Plural(call.Offset, "line"))
	}
	if c, ok := symbol.GoClosure(call.Caller); ok && d.isRenumbered(call, c) {
		miss.Line = place.Line
		miss.Detail = "the closures of " + Short(c.Prefix) + " are numbered otherwise, and this name is now another's"
	}
	return miss
}

// shift returns how far a call has moved. Of several calls of the callee it takes the one that
// most of the caller's other calls have moved with, and of those the nearest.
func (m *matcher) shift(call counts.Call) (lines int, found bool) {
	source := m.source(call.Caller)
	if source == nil {
		return 0, false
	}
	var named, indirect []int
	for site := range source.Sites {
		if slices.Contains(m.copies[call.Callee], site.Callee) {
			named = append(named, site.Offset-call.Offset)
		} else if site.Kind == gobin.Indirect {
			indirect = append(indirect, site.Offset-call.Offset)
		}
	}
	support := func(lines int) (n int) {
		for _, other := range m.calls[call.Caller] {
			if calledAt(source, other.Callee, other.Offset+lines) {
				n++
			}
		}
		return n
	}
	if named == nil { // an indirect call could be any, so others must vouch for it
		named = slices.DeleteFunc(indirect, func(lines int) bool { return support(lines) == 0 && len(indirect) > 1 })
	}
	if len(named) == 0 {
		return 0, false
	}
	return slices.MinFunc(named, func(a, b int) int {
		return cmp.Or(cmp.Compare(support(b), support(a)), cmp.Compare(a*a, b*b), cmp.Compare(b, a))
	}), true
}

// isRenumbered reports whether another closure of the same function makes the call.
func (d *diagnosis) isRenumbered(call counts.Call, closure symbol.Closure) bool {
	for name, source := range d.sources {
		sibling, ok := symbol.GoClosure(name)
		if ok && sibling.Prefix == closure.Prefix && calledAt(source, call.Callee, call.Offset) {
			return true
		}
	}
	return false
}

// attribute puts a miss down to a new version of a dependency, or to Go's own code.
func (d *diagnosis) attribute(miss *snapshot.Miss) {
	if miss.Change == snapshot.ModuleMoved && isStandard(miss.Was) && isStandard(miss.Is) && d.module(miss.Is) == nil {
		miss.Change = snapshot.StandardLibrary
	}
	if miss.Change != snapshot.Edited && miss.Change != snapshot.Removed {
		return
	}
	pkg, _ := symbol.SplitGo(miss.Symbol)
	module := d.module(pkg)
	if module == nil {
		if isStandard(pkg) && (d.has(miss.Symbol) || !isUsersInstance(miss.Symbol)) {
			miss.Change = snapshot.StandardLibrary
		}
		return
	}
	// The path of a replaced module's file may have either version.
	was, is := versionIn(d.places[miss.Symbol].File), module.Version
	if was != "" && strings.HasPrefix(is, "v") && was != is && was != cmp.Or(module.Replace, module).Version {
		miss.Change = snapshot.ModuleUpdated
		miss.Module, miss.Was, miss.Is = module.Path, was, is
		miss.Detail = fmt.Sprintf("this dependency went from %s to %s; %s", was, is, miss.Detail)
	}
}

// module returns the module of the binary that a package lies in, or nil.
func (m *matcher) module(pkg string) (found *debug.Module) {
	pkg = strings.ReplaceAll(pkg, "%2e", ".")
	build := m.program.Build
	for _, module := range append([]*debug.Module{&build.Main}, build.Deps...) {
		if strings.HasPrefix(pkg+"/", module.Path+"/") && (found == nil || len(module.Path) > len(found.Path)) {
			found = module
		}
	}
	return found
}

var versioned = regexp.MustCompile(`@(v\d[^/]*)/`)

// versionIn returns the version in the path of a dependency's file. A vendored one has none without -trimpath.
func versionIn(file string) string {
	if m := versioned.FindStringSubmatch(file); m != nil {
		return m[1]
	}
	return ""
}

// isStandard reports whether a package that is in no module is Go's own.
func isStandard(pkg string) bool {
	first, _, _ := strings.Cut(pkg, "/")
	return !strings.Contains(first, ".") && first != "main" && first != "cmd" && first != "command-line-arguments"
}

var qualifier = regexp.MustCompile(`([\w~%./-]+)\.\w`)

// isUsersInstance reports whether a function of Go's own is a generic with type arguments that a user's code chose,
// so that an edit can rename it. Those that Go's own code chose lie in its internals, or name its types alone.
func isUsersInstance(name string) bool {
	generic, arguments, isGeneric := strings.Cut(name, "[")
	if !isGeneric || IsRuntime(generic) {
		return false
	}
	packages := qualifier.FindAllStringSubmatch(strings.ReplaceAll(arguments, "go.shape.", ""), -1)
	return packages == nil || slices.ContainsFunc(packages, func(match []string) bool { return !isStandard(match[1]) })
}

// Short returns a function's name without the folders of its package.
func Short(name string) string {
	if pkg, rest := symbol.SplitGo(name); pkg != "" { // some of the runtime's assembly has none
		name = lastElement(pkg) + "." + rest
	}
	return symbol.Display(name)
}
