package source

import (
	"bytes"
	"errors"
	"go/ast"
	"go/build"
	"go/parser"
	"go/scanner"
	"go/token"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/pgogate/pgogate/internal/fileio"
)

// A File is a Go file.
type File struct {
	Package *Package
	Name    string // without its folder

	content []byte
	parsed  *ast.File
	fault   error
	funcs   []*Func
}

// Path returns the file's path within its module.
func (f *File) Path() string { return path.Join(f.Package.Dir, f.Name) }

func (f *File) treeName() string { return path.Join(f.Package.Module.dir, f.Path()) }

// Equal reports whether another file, which may be nil, has the same content.
func (f *File) Equal(other *File) bool { return other != nil && bytes.Equal(f.content, other.content) }

// isIgnored recognises a generator that lies among a package's files.
func (f *File) isIgnored() bool {
	const mark = "//go:build ignore\n"
	return bytes.HasPrefix(f.content, []byte(mark)) || bytes.Contains(f.content, []byte("\n"+mark))
}

func (f *File) isForLinux() bool {
	context := build.Context{
		GOOS: "linux", GOARCH: "amd64", Compiler: "gc", CgoEnabled: true, ReleaseTags: build.Default.ReleaseTags,
		OpenFile: func(string) (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(f.content)), nil },
	}
	matches, _ := context.MatchFile(".", f.Name) // a constraint that cannot be read holds nowhere
	return matches
}

// syntax returns as much of the file as can be parsed.
func (f *File) syntax() *ast.File {
	if f.parsed == nil {
		f.parsed, f.fault = parser.ParseFile(f.Package.Module.positions, f.Name, f.content, parser.SkipObjectResolution)
	}
	return f.parsed
}

// Check returns the file's first syntax error.
func (f *File) Check() error {
	f.syntax()
	faults, ok := errors.AsType[scanner.ErrorList](f.fault)
	if !ok {
		return f.fault
	}
	err := fileio.Errorf(f.Package.Module.tree.Describe(f.treeName()), "%s", faults[0].Msg).Hint("mend the source first")
	err.Line = faults[0].Pos.Line
	return err
}

// line returns the line of a position as the compiler counts it, which heeds //line directives.
func (f *File) line(pos token.Pos) int { return f.Package.Module.positions.Position(pos).Line }

// Funcs returns the file's functions, and its variables whose values hold function literals.
func (f *File) Funcs() []*Func {
	if f.funcs != nil || f.Check() != nil {
		return f.funcs
	}
	f.funcs = []*Func{}
	for _, declaration := range f.syntax().Decls {
		switch d := declaration.(type) {
		case *ast.FuncDecl:
			f.funcs = append(f.funcs, f.declared(d))
		case *ast.GenDecl:
			for _, spec := range d.Specs {
				if value, ok := spec.(*ast.ValueSpec); ok {
					if fn := f.newFunc(variablePrefix+value.Names[0].Name, value, value.Pos(), nil); len(fn.Literals) > 0 {
						f.funcs = append(f.funcs, fn)
					}
				}
			}
		}
	}
	return f.funcs
}

func (f *File) declared(d *ast.FuncDecl) *Func {
	fn := f.newFunc(d.Name.Name, d, d.Type.Params.Pos(), nil)
	fn.OwnName, fn.Generic, fn.HasBody = d.Name.Name, d.Type.TypeParams != nil, d.Body != nil
	if d.Recv == nil || len(d.Recv.List) == 0 {
		return fn
	}
	ast.Inspect(d.Recv.List[0].Type, func(node ast.Node) bool {
		switch n := node.(type) {
		case *ast.StarExpr:
			fn.byPointer = true
		case *ast.IndexExpr, *ast.IndexListExpr:
			fn.Generic = true
		case *ast.Ident:
			if fn.Receiver == "" {
				fn.Receiver = n.Name
			}
		}
		return true
	})
	fn.Name = fn.NameWith("")
	return fn
}

// newFunc makes the function of a node, with those of its literals. Its text starts at from.
func (f *File) newFunc(name string, node ast.Node, from token.Pos, parent *Func) *Func {
	fn := &Func{Name: name, File: f, Parent: parent, HasBody: true, Start: f.line(node.Pos()), from: from, to: node.End()}
	deferred := map[*ast.CallExpr]bool{}
	ast.Inspect(node, func(inner ast.Node) bool {
		switch n := inner.(type) {
		case *ast.FuncLit:
			if inner != node {
				fn.Literals = append(fn.Literals, f.newFunc("", n, n.Type.Params.Pos(), fn))
				return false
			}
		case *ast.DeferStmt:
			deferred[n.Call] = true
		case *ast.RangeStmt: // which may be over a function
			fn.ranges = append(fn.ranges, n)
			fn.Calls = append(fn.Calls, Call{Line: f.line(n.For), Form: OfValue})
		case *ast.CallExpr:
			call := f.callOf(n.Fun)
			call.Line, call.Deferred = f.line(n.Lparen), deferred[n]
			fn.Calls = append(fn.Calls, call)
		}
		return true
	})
	slices.SortStableFunc(fn.Calls, func(a, b Call) int { return a.Line - b.Line })
	return fn
}

func (f *File) callOf(callee ast.Expr) Call {
	switch e := ast.Unparen(callee).(type) {
	case *ast.Ident:
		return Call{Name: e.Name, Form: OfName}
	case *ast.SelectorExpr:
		if qualifier, ok := e.X.(*ast.Ident); ok && f.imports(qualifier.Name) {
			return Call{Name: e.Sel.Name, Form: OfImport}
		}
		return Call{Name: e.Sel.Name, Form: OfMember}
	case *ast.IndexExpr: // which may hold a type argument
		return Call{Name: f.callOf(e.X).Name, Form: OfValue}
	case *ast.IndexListExpr:
		return f.callOf(e.X)
	}
	return Call{Form: OfValue}
}

// imports reports whether a name is that of an import, as far as its path shows.
func (f *File) imports(name string) bool {
	return slices.ContainsFunc(f.syntax().Imports, func(spec *ast.ImportSpec) bool {
		importPath, _ := strconv.Unquote(spec.Path.Value)
		return spec.Name != nil && spec.Name.Name == name || spec.Name == nil && strings.HasSuffix("/"+importPath, "/"+name)
	})
}

// StartingAt returns the first function literal that starts on a line, or nil.
func (f *File) StartingAt(line int) *Func {
	return f.find(func(fn *Func) bool { return fn.Parent != nil && fn.Start == line })
}

// RangingAt returns the function or the literal in which a range loop starts on a line, or nil.
func (f *File) RangingAt(line int) *Func {
	return f.find(func(fn *Func) bool {
		return slices.ContainsFunc(fn.ranges, func(loop *ast.RangeStmt) bool { return f.line(loop.For) == line })
	})
}

func (f *File) find(fits func(*Func) bool) *Func {
	for _, declared := range f.Funcs() {
		for _, fn := range append([]*Func{declared}, declared.Nested()...) {
			if fits(fn) {
				return fn
			}
		}
	}
	return nil
}
