package docs_test

import (
	"go/ast"
	"go/format"
	"go/parser"
	"go/token"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pgogate/pgogate/internal/metric"
)

// TestAPIListing makes every change to what users rely on show in a review.
func TestAPIListing(t *testing.T) {
	listing := "What programs may rely on. A release that changes or removes any of it gives the upgrade step in CHANGELOG.md.\n"
	for _, pkg := range []string{"fixtures", "gate", "gate/gatetest", "gate/pgotest", "golden"} {
		listing += "\n== package " + pkg + "\n" + strings.Join(exported(t, "../"+pkg), "")
	}

	listing += "\n== the types of package gate in full\n"
	for _, declaration := range exported(t, "../internal/api") {
		if strings.HasPrefix(declaration, "type ") || strings.HasPrefix(declaration, "func (") || strings.HasPrefix(declaration, "const ") {
			listing += declaration
		}
	}

	listing += "\n== commands\n"
	all := commands(t)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		listing += name
		for _, m := range regexp.MustCompile(`(?m)^ +(?:(-\w), )?(--[\w-]+)`).FindAllStringSubmatch(all[name], -1) {
			if m[2] != "--help" {
				listing += " " + strings.TrimPrefix(m[1]+"/"+m[2], "/")
			}
		}
		listing += "\n"
	}

	listing += "\n== metrics\n"
	for _, def := range metric.Catalogue {
		listing += def.Name + "\n"
	}
	requireCurrent(t, "api.txt", listing)
}

// exported returns a package's exported declarations, without comments or bodies.
func exported(t *testing.T, dir string) (declarations []string) {
	paths, err := filepath.Glob(dir + "/*.go")
	require.NoError(t, err)
	for _, path := range slices.DeleteFunc(paths, func(path string) bool { return strings.HasSuffix(path, "_test.go") }) {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		require.NoError(t, err)
		ast.FileExports(file)
		for _, decl := range file.Decls {
			if !strip(decl) {
				continue
			}
			var text strings.Builder
			require.NoError(t, format.Node(&text, token.NewFileSet(), decl))
			plain := strings.ReplaceAll(text.String(), "\n}// contains filtered or unexported fields", "}")
			declarations = append(declarations, strings.TrimSpace(plain)+"\n")
		}
	}
	slices.Sort(declarations)
	return declarations
}

// strip takes the implementation out of a declaration, and reports whether users can reach it.
func strip(decl ast.Decl) bool {
	switch decl := decl.(type) {
	case *ast.FuncDecl:
		if decl.Body = nil; decl.Recv != nil {
			receiver := decl.Recv.List[0].Type
			if pointer, ok := receiver.(*ast.StarExpr); ok {
				receiver = pointer.X
			}
			return receiver.(*ast.Ident).IsExported()
		}
	case *ast.GenDecl:
		for _, spec := range decl.Specs {
			if value, ok := spec.(*ast.ValueSpec); ok && decl.Tok == token.VAR {
				value.Values = nil
			}
		}
	}
	return true
}
