package source

import (
	"errors"
	"go/ast"
	"go/types"
	"slices"
	"strings"
)

// A checker finds the types in a module's packages. Of the packages that those import it reads the
// declarations, if they are Go's own or lie on this machine. To save time it stops there, so a type
// that a dependency takes from a third module is not known.
type checker struct {
	module  *Module
	info    types.Info
	checked map[*Package]*types.Package // nil while it is being checked
	// values holds those of each package's variables, in the order of initialisation.
	values map[*Package][]ast.Expr
}

// typeInfo returns what is known of the types in a package of the module, and in those asked for before.
func (m *Module) typeInfo(pkg *Package) *types.Info {
	if m.checker == nil {
		m.checker = &checker{module: m, checked: map[*Package]*types.Package{}, values: map[*Package][]ast.Expr{}}
		m.checker.info = types.Info{
			Instances: map[*ast.Ident]types.Instance{}, Uses: map[*ast.Ident]types.Object{}, Types: map[ast.Expr]types.TypeAndValue{},
		}
	}
	m.checker.check(pkg)
	return &m.checker.info
}

func (c *checker) check(pkg *Package) *types.Package {
	if checked, started := c.checked[pkg]; started {
		return checked
	}
	c.checked[pkg] = nil
	var files []*ast.File
	for _, file := range pkg.Files {
		if !file.isForLinux() {
			continue
		}
		if pkg.Module != c.module { // the syntax of all dependencies would take hundreds of megabytes to keep
			file = &File{Package: pkg, Name: file.Name, content: file.content}
		}
		if file.Check() == nil {
			files = append(files, file.syntax())
		}
	}
	if files == nil {
		return nil
	}
	config := types.Config{Importer: importer{c, pkg.Module}, FakeImportC: true, Error: func(error) {}}
	info := &c.info
	if pkg.Module != c.module {
		config.IgnoreFuncBodies, info = true, nil
	}
	c.checked[pkg], _ = config.Check(pkg.Path(), pkg.Module.positions, files, info) // missing imports make errors certain
	if info != nil {
		for _, initializer := range info.InitOrder {
			c.values[pkg] = append(c.values[pkg], initializer.Rhs)
		}
	}
	return c.checked[pkg]
}

// An importer serves the packages of one module.
type importer struct {
	*checker
	from *Module
}

// Import implements [types.Importer].
func (i importer) Import(importPath string) (*types.Package, error) {
	if importPath == "unsafe" {
		return types.Unsafe, nil
	}
	if pkg := i.find(importPath); pkg != nil && i.check(pkg) != nil {
		return i.check(pkg), nil
	}
	return nil, errors.New("it is not read")
}

func (i importer) find(importPath string) *Package {
	project := i.module.project
	modulePath, dir := project.Split(importPath)
	switch {
	case modulePath == "" && slices.Contains(strings.Split(importPath, "/"), "internal"):
		return nil // no user's code can name its types
	case modulePath == "":
		return project.standardLibrary().Package(importPath)
	case modulePath == i.from.Path:
		return i.from.Package(dir)
	case i.from == i.module && project.Module(modulePath, "").isAtHand():
		return project.Module(modulePath, "").Package(dir)
	}
	return nil
}

// GlobalLiterals returns the function literals in the values of the package's variables. The compiler
// numbers them in this order, in which a variable comes after those that it uses.
func (p *Package) GlobalLiterals() (literals []*Func) {
	p.Module.typeInfo(p)
	var all []*Func
	for _, file := range p.Files {
		for _, fn := range file.Funcs() {
			if fn.IsVariable() {
				all = append(all, fn.Literals...)
			}
		}
	}
	for _, value := range p.Module.checker.values[p] {
		for _, literal := range all {
			if value.Pos() <= literal.from && literal.to <= value.End() {
				literals = append(literals, literal)
			}
		}
	}
	return literals
}

// RangeBodiesBefore counts the function's loops over a function that start above a line. The
// compiler makes a function of each one's body, and numbers those.
func (fn *Func) RangeBodiesBefore(line int) (count int) {
	pkg := fn.File.Package
	for _, loop := range fn.ranges {
		if fn.File.line(loop.For) >= line {
			break
		}
		if t := pkg.Module.typeInfo(pkg).TypeOf(loop.X); t != nil {
			if _, isFunc := t.Underlying().(*types.Signature); isFunc {
				count++
			}
		}
	}
	return count
}
