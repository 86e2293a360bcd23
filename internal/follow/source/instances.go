package source

import (
	"errors"
	"fmt"
	"go/ast"
	"go/types"
	"slices"
	"strconv"
	"strings"
)

// A Generic names a generic function, or a generic type and so all its methods.
type Generic struct{ Dir, Name string }

// GenericOf returns what a generic function takes its type arguments from.
func GenericOf(fn *Func) Generic {
	if fn.Receiver != "" {
		return Generic{fn.File.Package.Dir, fn.Receiver}
	}
	return Generic{fn.File.Package.Dir, fn.OwnName}
}

// An Instance holds the shapes of some type arguments, as in "go.shape.int".
type Instance []string

// String returns them as they stand in a function's name.
func (i Instance) String() string { return "[" + strings.Join(i, ",") + "]" }

// Instances returns how the packages in some folders instantiate the module's own generics, each way once.
// It knows only the module's own types, and leaves out an instance that has any other.
func (m *Module) Instances(dirs []string) map[Generic][]Instance {
	c := checker{module: m, checked: map[string]*types.Package{}, dirs: map[*types.Package]string{}}
	c.info = types.Info{Instances: map[*ast.Ident]types.Instance{}, Uses: map[*ast.Ident]types.Object{}}
	for _, dir := range dirs {
		c.check(dir)
	}
	found := map[Generic][]Instance{}
	for name, used := range c.info.Instances {
		object := c.info.Uses[name]
		if object == nil {
			continue
		}
		generic := Generic{c.dirs[object.Pkg()], object.Name()}
		instance, known := shapes(object, used.TypeArgs)
		if known && !slices.ContainsFunc(found[generic], func(other Instance) bool { return slices.Equal(other, instance) }) {
			found[generic] = append(found[generic], instance)
		}
	}
	return found
}

// A checker finds the types in a module's packages, as far as that can be done without other modules.
type checker struct {
	module  *Module
	info    types.Info
	checked map[string]*types.Package // by folder; nil while it is being checked
	dirs    map[*types.Package]string
}

func (c *checker) check(dir string) *types.Package {
	if checked, started := c.checked[dir]; started {
		return checked
	}
	c.checked[dir] = nil
	pkg := c.module.Package(dir)
	var files []*ast.File
	for _, file := range pkg.Files {
		if file.isForLinux() && file.Check() == nil {
			files = append(files, file.syntax())
		}
	}
	config := types.Config{Importer: c, FakeImportC: true, Error: func(error) {}}
	c.checked[dir], _ = config.Check(pkg.Path(), c.module.positions, files, &c.info) // missing imports make errors certain
	c.dirs[c.checked[dir]] = dir
	return c.checked[dir]
}

// Import implements [types.Importer].
func (c *checker) Import(importPath string) (*types.Package, error) {
	if modulePath, dir := c.module.project.Split(importPath); modulePath == c.module.Path {
		if pkg := c.check(dir); pkg != nil {
			return pkg, nil
		}
	}
	return nil, errors.New("it is not the module's own")
}

// shapes spells type arguments as the compiler does. It shares code among the types that have one
// underlying type, and among all pointers if the constraint asks only for methods.
func shapes(generic types.Object, arguments *types.TypeList) (instance Instance, known bool) {
	parameterised, ok := generic.Type().(interface{ TypeParams() *types.TypeParamList })
	if !ok || parameterised.TypeParams().Len() != arguments.Len() {
		return nil, false
	}
	s := speller{known: true}
	for i := range arguments.Len() {
		if _, open := types.Unalias(arguments.At(i)).(*types.TypeParam); open {
			return nil, false
		}
		shape := arguments.At(i).Underlying()
		constraint, _ := parameterised.TypeParams().At(i).Constraint().Underlying().(*types.Interface)
		if _, isPointer := shape.(*types.Pointer); isPointer && constraint != nil && constraint.IsMethodSet() {
			shape = types.NewPointer(types.Typ[types.Uint8])
		}
		instance = append(instance, "go.shape."+s.spell(shape))
	}
	return instance, s.known
}

// A speller writes types as the linker names them, and notes if it meets one that it cannot.
type speller struct{ known bool }

func (s *speller) spell(t types.Type) string {
	switch t := types.Unalias(t).(type) {
	case *types.Basic:
		s.known = s.known && t.Kind() != types.Invalid
		return types.Typ[t.Kind()].String() // which makes a byte a uint8
	case *types.Pointer:
		return "*" + s.spell(t.Elem())
	case *types.Slice:
		return "[]" + s.spell(t.Elem())
	case *types.Array:
		return fmt.Sprintf("[%d]%s", t.Len(), s.spell(t.Elem()))
	case *types.Map:
		return "map[" + s.spell(t.Key()) + "]" + s.spell(t.Elem())
	case *types.Named:
		s.known = s.known && t.TypeArgs().Len() == 0
		return qualified(t.Obj())
	case *types.Struct:
		return s.spellStruct(t)
	case *types.Interface:
		s.known = s.known && t.Empty()
		return "interface {}"
	}
	s.known = false
	return ""
}

func (s *speller) spellStruct(t *types.Struct) string {
	var fields []string
	for i := range t.NumFields() {
		field := t.Field(i)
		s.known = s.known && !field.Embedded()
		name := field.Name()
		if !field.Exported() {
			name = qualified(field)
		}
		spelled := name + " " + s.spell(field.Type())
		if t.Tag(i) != "" {
			spelled += " " + strconv.Quote(t.Tag(i))
		}
		fields = append(fields, spelled)
	}
	if fields == nil {
		return "struct {}"
	}
	return "struct { " + strings.Join(fields, "; ") + " }"
}

func qualified(object types.Object) string {
	if object.Pkg() == nil {
		return object.Name()
	}
	return Prefix(object.Pkg().Path()) + "." + object.Name()
}

// Prefix returns an import path as it stands in a function's name, where a dot in its last element is escaped.
func Prefix(importPath string) string {
	last := strings.LastIndexByte(importPath, '/') + 1
	return importPath[:last] + strings.ReplaceAll(importPath[last:], ".", "%2e")
}
