package source

import (
	"crypto/sha256"
	"fmt"
	"go/types"
	"strconv"
	"strings"
)

// Shapes are type arguments as they stand in a function's name, as in "[go.shape.int,go.shape.*uint8]".
type Shapes string

const shapePrefix = "go.shape."

// ShapesIn returns those in a function's name, or nothing.
func ShapesIn(name string) Shapes {
	from, to := strings.IndexByte(name, '['), strings.LastIndexByte(name, ']')
	if from < 0 || to < from {
		return ""
	}
	return Shapes(name[from : to+1])
}

// JoinShapes is the reverse of [Shapes.Split].
func JoinShapes(each []string) Shapes {
	return Shapes("[" + shapePrefix + strings.Join(each, ","+shapePrefix) + "]")
}

// Split returns each one without its prefix. It returns nothing for arguments that are no shapes, as in "[...]".
func (s Shapes) Split() []string {
	list, ok := strings.CutPrefix(strings.TrimSuffix(string(s), "]"), "["+shapePrefix)
	if !ok {
		return nil
	}
	return strings.Split(list, ","+shapePrefix)
}

// shapesOf spells type arguments as the compiler does. It shares code among the types that have one
// underlying type, and among all pointers if the constraint asks only for methods.
func shapesOf(generic types.Object, arguments *types.TypeList) (shapes Shapes, known bool) {
	parameterised, ok := generic.Type().(interface{ TypeParams() *types.TypeParamList })
	if !ok || parameterised.TypeParams().Len() != arguments.Len() {
		return "", false
	}
	s := speller{known: true}
	var each []string
	for i := range arguments.Len() {
		if _, open := types.Unalias(arguments.At(i)).(*types.TypeParam); open {
			return "", false
		}
		shape := arguments.At(i).Underlying()
		constraint, _ := parameterised.TypeParams().At(i).Constraint().Underlying().(*types.Interface)
		if _, isPointer := shape.(*types.Pointer); isPointer && constraint != nil && constraint.IsMethodSet() {
			shape = types.NewPointer(types.Typ[types.Uint8])
		}
		each = append(each, shortened(s.spell(shape)))
	}
	return JoinShapes(each), s.known
}

// shortened replaces a long shape by the compiler's hash of it.
func shortened(shape string) string {
	const longest = 500 // the compiler's -d=maxshapelen
	if len(shape) <= longest {
		return shape
	}
	sum := sha256.Sum256([]byte(shape))
	sum[0] ^= 0xff
	return fmt.Sprintf("%x", sum)
}

// A speller writes types as the linker names them, and notes if it meets one that it cannot.
type speller struct{ known bool }

var channels = map[types.ChanDir]string{types.SendRecv: "chan ", types.SendOnly: "chan<- ", types.RecvOnly: "<-chan "}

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
	case *types.Chan:
		return channels[t.Dir()] + s.spell(t.Elem())
	case *types.Signature:
		return "func" + s.spellSignature(t)
	case *types.Named:
		return s.spellNamed(t)
	case *types.Struct:
		return s.spellStruct(t)
	case *types.Interface:
		var methods []string
		for method := range t.Methods() {
			methods = append(methods, memberName(method)+s.spellSignature(method.Signature()))
		}
		return "interface " + inBraces(methods)
	}
	s.known = false
	return ""
}

func (s *speller) spellNamed(t *types.Named) string {
	// The compiler numbers the types that are declared in functions.
	if pkg := t.Obj().Pkg(); pkg != nil && t.Obj().Parent() != pkg.Scope() {
		s.known = false
	}
	var arguments []string
	for argument := range t.TypeArgs().Types() {
		arguments = append(arguments, s.spell(argument))
	}
	if arguments == nil {
		return qualified(t.Obj())
	}
	return qualified(t.Obj()) + "[" + strings.Join(arguments, ",") + "]"
}

func (s *speller) spellSignature(t *types.Signature) string {
	spellAll := func(tuple *types.Tuple) (all []string) {
		for v := range tuple.Variables() {
			all = append(all, s.spell(v.Type()))
		}
		return all
	}
	parameters, results := spellAll(t.Params()), spellAll(t.Results())
	if last := len(parameters) - 1; t.Variadic() {
		parameters[last] = "..." + strings.TrimPrefix(parameters[last], "[]")
	}
	spelled := "(" + strings.Join(parameters, ", ") + ")"
	switch len(results) {
	case 0:
		return spelled
	case 1:
		return spelled + " " + results[0]
	}
	return spelled + " (" + strings.Join(results, ", ") + ")"
}

func (s *speller) spellStruct(t *types.Struct) string {
	var fields []string
	for i := range t.NumFields() {
		field := t.Field(i)
		name, spelled := memberName(field), s.spell(field.Type())
		// An embedded field's name is left out if it is that of its type.
		typeName := strings.TrimPrefix(spelled, "*")
		switch {
		case !field.Embedded():
			spelled = name + " " + spelled
		case typeName != name && !strings.HasSuffix(typeName, "."+name):
			spelled = name + " = " + spelled
		}
		if t.Tag(i) != "" {
			spelled += " " + strconv.Quote(t.Tag(i))
		}
		fields = append(fields, spelled)
	}
	return "struct " + inBraces(fields)
}

func inBraces(members []string) string {
	if members == nil {
		return "{}"
	}
	return "{ " + strings.Join(members, "; ") + " }"
}

func memberName(member types.Object) string {
	if member.Exported() {
		return member.Name()
	}
	return qualified(member)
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
