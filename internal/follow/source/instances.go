package source

import (
	"go/ast"
	"go/types"
	"slices"
	"strings"
)

// A Generic names a generic function, or a generic type and so all its methods.
type Generic struct{ Package, Name string }

// GenericOf returns what a generic function takes its type arguments from.
func GenericOf(fn *Func) Generic {
	if fn.Receiver != "" {
		return Generic{fn.File.Package.Path(), fn.Receiver}
	}
	return Generic{fn.File.Package.Path(), fn.OwnName}
}

// An Instance is one use of a generic.
type Instance struct {
	Shapes Shapes
	// Types holds the type arguments by their names, without packages.
	Types string
	// User is the name of the declared function that it lies in, if it does.
	User string
}

// Instances returns how the packages in some folders instantiate generics, the module's own and
// others. It leaves out an instance with a type that is not known.
func (m *Module) Instances(dirs []string) map[Generic][]Instance {
	found := map[Generic][]Instance{}
	for _, dir := range dirs {
		info := m.typeInfo(m.Package(dir))
		for _, file := range m.Package(dir).Files {
			for _, declaration := range file.syntax().Decls {
				addInstances(found, declaration, info)
			}
		}
	}
	return found
}

func addInstances(found map[Generic][]Instance, declaration ast.Decl, info *types.Info) {
	var user string
	if fn, ok := declaration.(*ast.FuncDecl); ok {
		user = fn.Name.Name
	}
	for node := range ast.Preorder(declaration) {
		name, _ := node.(*ast.Ident)
		arguments, object := info.Instances[name].TypeArgs, info.Uses[name]
		if arguments == nil || object == nil || object.Pkg() == nil {
			continue
		}
		shapes, known := shapesOf(object, arguments)
		var names []string
		for argument := range arguments.Types() {
			names = append(names, types.TypeString(argument, func(*types.Package) string { return "" }))
		}
		generic, instance := Generic{object.Pkg().Path(), object.Name()}, Instance{shapes, strings.Join(names, ","), user}
		if known && !slices.Contains(found[generic], instance) {
			found[generic] = append(found[generic], instance)
		}
	}
}
