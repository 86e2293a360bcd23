package follow

import (
	"cmp"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/google/pprof/profile"

	"github.com/pgogate/pgogate/internal/follow/source"
	"github.com/pgogate/pgogate/internal/symbol"
)

// A side is the old source or the new.
type side struct {
	*source.Project
	// mainDir is the profile's folder within the main module, which is usually that of package main.
	mainDir string
	// isOld is set if the version of a dependency is the one in the profile's file names.
	isOld bool
}

// A name is that of a function in a profile, taken apart.
type name struct {
	pkg   string   // the import path
	steps []string // see [symbol.GoSteps]
	// part ends the name of a function that the compiler makes of a statement, as in "-range1" or ".gowrap2".
	part string
}

var (
	partSuffix    = regexp.MustCompile(`(-range\d+|\.gowrap\d+|\.deferwrap\d+)+$`)
	literalNumber = regexp.MustCompile(`^(?:func)?(\d+)$`)
)

func parseName(full string) name {
	pkg, rest := symbol.SplitGo(full)
	if plain, err := url.PathUnescape(pkg); err == nil {
		pkg = plain
	}
	part := partSuffix.FindString(rest)
	return name{pkg, symbol.GoSteps(strings.TrimSuffix(rest, part)), part}
}

// numberOf returns the number in a step that names a literal, and otherwise 0.
func numberOf(step string) (number int) {
	if match := literalNumber.FindStringSubmatch(step); match != nil {
		number, _ = strconv.Atoi(match[1]) // one that is too large names none
	}
	return number
}

// calledAs returns the name by which source code calls a function, and nothing for a closure.
func calledAs(full string) string {
	n := parseName(symbol.WithoutTypeArguments(full))
	last := n.steps[len(n.steps)-1]
	if n.part != "" || numberOf(last) > 0 {
		return ""
	}
	return last[strings.LastIndexByte(last, '.')+1:]
}

// A place is where a function of the profile lies on one side.
type place struct {
	name
	// outer is the declared function that the name starts with, and rest the steps after that.
	outer *source.Func
	rest  []string
	// fn holds the code, which starts on the line start. It is nil if the code is not to be found.
	fn    *source.Func
	start int
}

// isPlain reports whether the name says which literal it is. Otherwise inlining has made it, or it is a global's.
func (p place) isPlain() bool {
	return p.outer != nil && areNumbers(p.rest)
}

// isGlobal reports whether it is a literal in the value of a package's variable, and no copy that inlining has made.
func (p place) isGlobal() bool {
	return p.fn != nil && p.fn.Parent != nil && p.fn.Declared().IsVariable() && len(p.steps) > 1 && p.steps[0] == "init" && areNumbers(p.steps[1:])
}

func areNumbers(steps []string) bool {
	return !slices.ContainsFunc(steps, func(step string) bool { return numberOf(step) == 0 })
}

// isNamedAsInATest reports whether it lies in package main and goes by an import path, as in the profile of a benchmark.
func (p place) isNamedAsInATest() bool {
	return p.outer != nil && p.pkg != "main" && p.outer.File.Package.Path() == "main"
}

var versionInPath = regexp.MustCompile(`@(v\d[^/]*)/`)

// moduleOf returns the module of a package, or nil, and the package's folder. The file is one of the package's in the profile.
func (s side) moduleOf(pkg, file string) (m *source.Module, dir string) {
	if pkg == "main" {
		return s.Main, s.findMain(file)
	}
	modulePath, dir := s.Split(pkg)
	if modulePath == "" {
		return nil, ""
	}
	var version string
	if match := versionInPath.FindStringSubmatch(file); match != nil && s.isOld {
		version = match[1]
	}
	return s.Module(modulePath, version), dir
}

// findMain returns the folder of package main: the profile's, or else the one that a file's path ends in.
func (s side) findMain(file string) string {
	elements := strings.Split(path.Dir(file), "/")
	dirs := []string{s.mainDir}
	for i := range len(elements) + 1 {
		if !slices.Contains(elements[i:], "..") {
			dirs = append(dirs, path.Clean("./"+path.Join(elements[i:]...)))
		}
	}
	for _, dir := range dirs {
		if s.Main.Package(dir).Path() == "main" {
			return dir
		}
	}
	return s.mainDir
}

// packageOf returns a package on one side, or nil if there is nothing to follow in it. The function
// is one that is named after it, or lies in it.
func (f *follower) packageOf(s side, pkg string, fn *profile.Function) *source.Package {
	m, dir := s.moduleOf(pkg, f.index.fileIn(pkg, fn))
	if m == nil || !m.Local && !f.changed[m] {
		return nil
	}
	return m.Package(dir)
}

// locate finds a function of the profile.
func (f *follower) locate(s side, fn *profile.Function) place {
	p := place{name: parseName(fn.Name)}
	file := path.Base(fn.Filename)
	if pkg := f.packageOf(s, p.pkg, fn); pkg != nil {
		p.outer, p.rest = declaredIn(pkg, p.steps, file)
	}
	if p.isPlain() {
		p.fn = p.outer
		for _, step := range p.rest {
			if numberOf(step) > len(p.fn.Literals) {
				p.fn = nil
				break
			}
			p.fn = p.fn.Literals[numberOf(step)-1]
		}
	} else if _, isClosure := symbol.GoClosure(fn.Name); isClosure {
		// Only the file and the line tell which literal this is, and it may be another package's.
		pkg := f.packageOf(s, cmp.Or(f.index.packageIn[path.Dir(fn.Filename)], p.pkg), fn)
		switch {
		case pkg == nil || pkg.File(file) == nil:
		case p.part == "":
			p.fn = pkg.File(file).StartingAt(int(fn.StartLine))
		default:
			p.fn = pkg.File(file).RangingAt(int(fn.StartLine))
		}
	}
	if p.fn != nil {
		p.start = p.fn.Start
	}
	if p.fn != nil && p.part != "" {
		f.locatePart(&p, fn)
	}
	return p
}

// locatePart finds the statement that the compiler has made a function of, by its distance from the start of the one around it.
func (f *follower) locatePart(p *place, fn *profile.Function) {
	p.start = int(fn.StartLine)
	if around := f.index.byName[strings.TrimSuffix(fn.Name, p.part)]; around != nil {
		p.start += p.fn.Start - int(around.StartLine)
	}
	isKeyword := func(token string) bool { return token == "for" || token == "go" || token == "defer" }
	if !slices.ContainsFunc(p.fn.TokensAt(p.start), isKeyword) {
		p.fn = nil
	}
}

// declaredIn returns the function of a package that some steps start with, or nil, and the steps after it.
func declaredIn(pkg *source.Package, steps []string, file string) (fn *source.Func, rest []string) {
	// The compiler numbers the functions named init, and gives that name to its own for the globals.
	if steps[0] == "init" {
		for _, fn := range pkg.Inits() {
			if len(steps) > 1 && fn.NameWith("") == "init."+steps[1] {
				return fn, steps[2:]
			}
		}
		return nil, steps
	}
	for n := min(2, len(steps)); n > 0; n-- { // a method of a value takes two
		if fn = pkg.Func(symbol.WithoutTypeArguments(strings.Join(steps[:n], ".")), file); fn != nil {
			return fn, steps[n:]
		}
	}
	return nil, steps
}
