package follow

import (
	"cmp"
	"slices"

	"github.com/pgogate/pgogate/internal/follow/source"
)

// differences is what the files that differ show of a module's declared functions.
type differences struct {
	dirs      []string // the folders with such files, on either side
	gone, new []*source.Func
	// renames holds, for the name of a function that is gone, the new ones that its users name instead.
	renames map[string][]string
}

// differences reads all of both modules, and so is asked only once a function is found to have changed.
func (p *pairing) differences() *differences {
	if p.found != nil {
		return p.found
	}
	d := &differences{renames: map[string][]string{}}
	kept := map[*source.Func]*source.Func{}
	before := map[*source.Package]*source.Package{}
	for _, pkg := range p.was.Packages() {
		now := p.counterpart(pkg)
		before[now] = pkg
		for _, fn := range d.changedFuncs(pkg, now) {
			if kept[fn] = now.Func(fn.Name, fn.File.Name); kept[fn] == nil {
				d.gone = append(d.gone, fn)
			}
		}
	}
	for _, pkg := range p.is.Packages() {
		old := cmp.Or(before[pkg], &source.Package{})
		for _, fn := range d.changedFuncs(pkg, old) {
			if old.Func(fn.Name, fn.File.Name) == nil {
				d.new = append(d.new, fn)
			}
		}
	}
	d.findRenames(kept)
	p.found = d
	return d
}

// changedFuncs returns the functions in those files of a package that the other side does not have as they are.
func (d *differences) changedFuncs(pkg, other *source.Package) (funcs []*source.Func) {
	for _, file := range pkg.Files {
		if pkg.Dir != other.Dir || !file.Equal(other.File(file.Name)) {
			d.dirs = append(d.dirs, pkg.Dir)
			funcs = append(funcs, file.Funcs()...)
		}
	}
	return funcs
}

// findRenames pairs the functions that each one has stopped using with those that it has begun to, as callees
// or as values. If there are as many of each, they go in order. Kept holds each old one's namesake, or nil.
func (d *differences) findRenames(kept map[*source.Func]*source.Func) {
	gone, added := byOwnName(d.gone), byOwnName(d.new)
	for was, is := range kept {
		// It may have kept its own name under another receiver, or in another package.
		if is == nil && len(added[was.OwnName]) == 1 {
			is = added[was.OwnName][0]
		}
		if is == nil {
			continue
		}
		olds, news := namedOnlyIn(was, is, gone), namedOnlyIn(is, was, added)
		for i, name := range olds {
			if len(olds) == len(news) {
				d.renames[name] = append(d.renames[name], news[i])
			} else {
				d.renames[name] = append(d.renames[name], news...)
			}
		}
	}
}

func byOwnName(funcs []*source.Func) map[string][]*source.Func {
	named := map[string][]*source.Func{}
	for _, fn := range funcs {
		named[fn.OwnName] = append(named[fn.OwnName], fn)
	}
	return named
}

// namedOnlyIn returns the names among some that stand in one function and not in another, in the order of first use.
func namedOnlyIn(fn, other *source.Func, among map[string][]*source.Func) (names []string) {
	others := other.Tokens()
	for _, token := range fn.Tokens() {
		if among[token] != nil && !slices.Contains(names, token) && !slices.Contains(others, token) {
			names = append(names, token)
		}
	}
	return names
}
