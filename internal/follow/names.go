package follow

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pgogate/pgogate/internal/follow/source"
)

// newName returns the name that the compiler now gives a function, and whether that is sure. It is empty
// if the source says nothing about it. The function's code has become is, which may be nil.
func (f *follower) newName(was place, is *source.Func) (string, bool) {
	switch {
	case was.isPlain() && is == nil:
		return "", was.fn == nil
	case was.isPlain():
		declared, sure := f.declaredName(was.outer, is.Declared(), source.ShapesIn(strings.Join(was.steps, ".")))
		return packagePrefix(is) + declared + literalSuffix(is) + was.part, sure && !is.Declared().IsVariable()
	case was.outer != nil:
		return f.inlinedName(was, is)
	case is != nil && was.isGlobal():
		return globalName(was, is), true
	}
	return "", true
}

// globalName is newName for a literal in the value of a package's variable, as in "main.init.func2.1".
func globalName(was place, is *source.Func) string {
	if !is.Declared().IsVariable() {
		return packagePrefix(is) + is.Declared().NameWith("") + literalSuffix(is) + was.part
	}
	outermost := func(fn *source.Func) *source.Func {
		for fn.Parent.Parent != nil {
			fn = fn.Parent
		}
		return fn
	}
	position := func(fn *source.Func) int { return slices.Index(fn.File.Package.GlobalLiterals(), outermost(fn)) }
	number := numberOf(was.steps[1])
	if !is.File.Package.Equal(was.fn.File.Package) { // which spares finding the types
		number += position(is) - position(was.fn)
	}
	within := strings.TrimPrefix(literalSuffix(is), literalSuffix(outermost(is)))
	return fmt.Sprint(packagePrefix(is), "init.func", number, within, was.part)
}

// withNewRangeNumber renumbers the body of a loop over a function. The loop now starts on a line of is.
func withNewRangeNumber(name string, was place, is *source.Func, start int) string {
	number, err := strconv.Atoi(strings.TrimPrefix(was.part, "-range"))
	if err != nil || slices.Equal(was.fn.Tokens(), is.Tokens()) { // which spares finding the types
		return name
	}
	number += is.RangeBodiesBefore(start) - was.fn.RangeBodiesBefore(was.start)
	return fmt.Sprint(strings.TrimSuffix(name, was.part), "-range", number)
}

func packagePrefix(fn *source.Func) string { return source.Prefix(fn.File.Package.Path()) + "." }

// declaredName returns the new name of a declared function that had some type arguments, without its package.
func (f *follower) declaredName(was, is *source.Func, arguments source.Shapes) (string, bool) {
	arguments, sure := f.pairingOf(was).typeArguments(arguments, was, is)
	return is.NameWith(arguments), sure
}

// literalSuffix returns what the compiler adds to a declared function's name for a literal in it, as in ".func2.1".
func literalSuffix(fn *source.Func) string {
	if fn.Parent == nil {
		return ""
	}
	number := slices.Index(fn.Parent.Literals, fn) + 1
	if fn.Parent.Parent == nil {
		return fmt.Sprint(".func", number)
	}
	return fmt.Sprint(literalSuffix(fn.Parent), ".", number)
}

// inlinedName is newName for a closure that inlining has named after the calls that lead to it, as in
// "main.publish.(*Index).Add.func3". Such closures are numbered after the outer function's own.
func (f *follower) inlinedName(was place, is *source.Func) (string, bool) {
	outer := f.successor(was.outer)
	if outer == nil {
		return "", false
	}
	var steps []string
	for rest := was.steps; len(rest) > 0; {
		fn, after := declaredIn(was.outer.File.Package, rest, "")
		if was.fn != nil && len(steps) > 0 {
			// The literal's own function is the surer reading, and may be another package's.
			if own, afterOwn := declaredIn(was.fn.File.Package, rest, was.fn.File.Name); own == was.fn.Declared() || fn == nil {
				fn, after = own, afterOwn
			}
		}
		successor := f.successor(fn)
		if successor == nil {
			steps, rest = append(steps, rest[0]), rest[1:]
			continue
		}
		step, sure := f.declaredName(fn, successor, source.ShapesIn(strings.Join(rest[:len(rest)-len(after)], ".")))
		if !sure {
			return "", false
		}
		steps, rest = append(steps, step), after
	}
	if last := len(steps) - 1; strings.HasPrefix(steps[last], "func") && numberOf(steps[last]) > 0 {
		number := numberOf(steps[last]) + len(outer.Literals) - len(was.outer.Literals)
		if is != nil && is.Parent != nil {
			number += slices.Index(is.Parent.Literals, is) - slices.Index(was.fn.Parent.Literals, was.fn)
		}
		steps[last] = fmt.Sprint("func", number)
	}
	return packagePrefix(outer) + strings.Join(steps, ".") + was.part, true
}

// packageInName matches an import path in a function's name, which type arguments may hold too.
var packageInName = regexp.MustCompile(`(?:go\.shape\.)?([\w~%.-]+(?:/[\w~%.-]+)+)`)

// withNewPaths gives the packages in a name their new import paths. That reaches what the source does not
// show, such as the types in the arguments of a generic function of Go's own.
func (f *follower) withNewPaths(full string, m *move) string {
	return packageInName.ReplaceAllStringFunc(full, func(match string) string {
		pkg := parseName(strings.TrimPrefix(match, "go.shape.")).pkg
		was, _ := f.old.moduleOf(pkg, f.index.fileIn(pkg, &m.from))
		if now := f.packageOf(f.new, pkg, &m.from); f.pairings[was] == nil || now != nil && len(now.Files) > 0 {
			return match
		}
		return strings.Replace(match, source.Prefix(pkg), source.Prefix(f.pairings[was].newPath(pkg)), 1)
	})
}

// newFilename returns the name that a recording would now have for a file, given the one that it had for the old file.
func newFilename(recorded string, was, is *source.File) string {
	root, ok := strings.CutSuffix(recorded, was.Path())
	if !ok { // as after a //line directive
		return recorded
	}
	before, now := was.Package.Module, is.Package.Module
	if before.Version != "" {
		root = strings.Replace(root, "@"+before.Version+"/", "@"+cmp.Or(now.Version, before.Version)+"/", 1)
	}
	if i := strings.LastIndex(root, before.Path); i >= 0 && (i == 0 || !before.Local) {
		root = root[:i] + now.Path + root[i+len(before.Path):]
	}
	return root + is.Path()
}
