package source

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/scanner"
	"go/token"
	"slices"
	"strings"
)

// A Func is a function, a method or a function literal. A variable whose value holds literals also
// counts as one, so that every literal has a parent.
type Func struct {
	// Name is what follows the package in a profile, without type arguments, as in "(*T).Add".
	// OwnName is then "Add", and Receiver "T". A literal has none of them.
	Name, OwnName, Receiver string
	Generic                 bool
	HasBody                 bool // one in assembly has none
	File                    *File
	Start                   int // the line that offsets count from

	Parent   *Func
	Literals []*Func // in the order in which the compiler numbers them
	Calls    []Call  // in the order of their lines, without those in its literals

	byPointer bool
	from, to  token.Pos
	lines     []Line
	ranges    []*ast.RangeStmt
}

const variablePrefix = "var "

// IsVariable reports whether it stands for a variable of the package.
func (fn *Func) IsVariable() bool { return strings.HasPrefix(fn.Name, variablePrefix) }

// IsInit reports whether it is one of the package's functions named init.
func (fn *Func) IsInit() bool { return fn.OwnName == "init" && fn.Receiver == "" }

// NameWith returns the name that the compiler gives a declared function with some type arguments, or none.
func (fn *Func) NameWith(arguments Shapes) string {
	switch {
	case fn.IsInit():
		return fmt.Sprint("init.", slices.Index(fn.File.Package.Inits(), fn))
	case fn.Receiver == "":
		return fn.OwnName + string(arguments)
	case fn.byPointer:
		return "(*" + fn.Receiver + string(arguments) + ")." + fn.OwnName
	}
	return fn.Receiver + string(arguments) + "." + fn.OwnName
}

// Declared returns the declared function that a literal lies in, or else the function itself.
func (fn *Func) Declared() *Func {
	for fn.Parent != nil {
		fn = fn.Parent
	}
	return fn
}

// Nested returns all literals within the function, at any depth.
func (fn *Func) Nested() (literals []*Func) {
	for _, literal := range fn.Literals {
		literals = append(append(literals, literal), literal.Nested()...)
	}
	return literals
}

// A Call is a call in the source, or a conversion, which looks the same.
type Call struct {
	Name     string // the last one before the parenthesis, if there is any
	Line     int    // that of the parenthesis, which is the one in a profile
	Form     Form
	Deferred bool // it is made where the function returns
}

// A Form is how a call names its callee.
type Form uint8

// The forms.
const (
	OfName   Form = iota // f(), which may be of a variable
	OfImport             // pkg.F()
	OfMember             // x.f(), which may be of a field
	OfValue              // any other
)

// LinesCalling returns the lines on which the function calls something of a name.
func (fn *Func) LinesCalling(name string) (lines []int) {
	for _, call := range fn.Calls {
		if call.Name == name && name != "" {
			lines = append(lines, call.Line)
		}
	}
	return slices.Compact(lines)
}

// CallsAt reports whether it does so on a line.
func (fn *Func) CallsAt(line int, name string) bool {
	return name != "" && slices.ContainsFunc(fn.Calls, func(call Call) bool { return call.Line == line && call.Name == name })
}

// A Line is the code on one line, without comments and spacing.
type Line struct {
	Number int
	Tokens []string
}

// Lines returns the lines that hold code, from the function's parameters on. Those of its literals are among them.
func (fn *Func) Lines() []Line {
	if fn.lines != nil {
		return fn.lines
	}
	file := fn.File.Package.Module.positions.File(fn.from)
	code := fn.File.content[file.Offset(fn.from):file.Offset(fn.to)]
	part := token.NewFileSet().AddFile("", -1, len(code))
	var s scanner.Scanner
	s.Init(part, code, nil, 0)
	for pos, kind, text := s.Scan(); kind != token.EOF; pos, kind, text = s.Scan() {
		if kind == token.SEMICOLON {
			continue
		}
		number := file.Line(fn.from + token.Pos(part.Offset(pos)))
		if len(fn.lines) == 0 || fn.lines[len(fn.lines)-1].Number != number {
			fn.lines = append(fn.lines, Line{Number: number})
		}
		last := &fn.lines[len(fn.lines)-1]
		last.Tokens = append(last.Tokens, cmp.Or(text, kind.String()))
	}
	return fn.lines
}

// Tokens returns the code of all its lines.
func (fn *Func) Tokens() (tokens []string) {
	for _, line := range fn.Lines() {
		tokens = append(tokens, line.Tokens...)
	}
	return tokens
}

// TokensAt returns the code on a line of the function, or nothing.
func (fn *Func) TokensAt(number int) []string {
	lines := fn.Lines()
	if i := slices.IndexFunc(lines, func(l Line) bool { return l.Number == number }); i >= 0 {
		return lines[i].Tokens
	}
	return nil
}
