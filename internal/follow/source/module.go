package source

import (
	"go/token"
	"path"
	"slices"
	"strings"

	"golang.org/x/mod/module"

	"github.com/pgogate/pgogate/internal/fileio"
)

// A Module is one version of a module.
type Module struct {
	Path, Version string
	// Local is set for one that lies in a folder of the user's, and so can change without a new version.
	Local bool

	project *Project
	origin  module.Version // what to download, unless it is local
	tree    Tree           // nil until then
	dir     string
	missing error

	positions *token.FileSet
	packages  map[string]*Package
	checker   *checker
}

// IsSameRelease reports whether two modules are one download, so that nothing in them can differ.
func (m *Module) IsSameRelease(other *Module) bool {
	return !m.Local && !other.Local && m.Path == other.Path && m.origin == other.origin
}

// Project returns the project that it belongs to.
func (m *Module) Project() *Project { return m.project }

// Package returns the package in one of the module's folders. It has no files if there is none.
func (m *Module) Package(dir string) *Package {
	if m.packages == nil {
		m.packages, m.positions = map[string]*Package{}, token.NewFileSet()
	}
	if m.packages[dir] != nil {
		return m.packages[dir]
	}
	pkg := &Package{Module: m, Dir: dir}
	m.packages[dir] = pkg
	if m.Fetch() != nil {
		return pkg
	}
	names, _ := m.tree.List(path.Join(m.dir, dir))
	for _, name := range names {
		if !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") || isHidden(name) {
			continue
		}
		file := &File{Package: pkg, Name: name}
		var err error
		if file.content, err = read(m.tree, file.treeName()); err != nil && m.project.failure == nil {
			m.project.failure = fileio.Errorf(m.tree.Describe(file.treeName()), "%v", err)
		}
		if !file.isIgnored() {
			pkg.Files = append(pkg.Files, file)
		}
	}
	return pkg
}

// Packages returns those of all the module's folders.
func (m *Module) Packages() (packages []*Package) {
	if m.Fetch() != nil {
		return nil
	}
	for queue := []string{"."}; len(queue) > 0; queue = queue[1:] {
		dir := queue[0]
		files, folders := m.tree.List(path.Join(m.dir, dir))
		if dir != "." && slices.Contains(files, "go.mod") {
			continue
		}
		packages = append(packages, m.Package(dir))
		for _, name := range folders {
			if name != "testdata" && name != "vendor" && !isHidden(name) {
				queue = append(queue, path.Join(dir, name))
			}
		}
	}
	return packages
}

func isHidden(name string) bool { return name[0] == '.' || name[0] == '_' }
