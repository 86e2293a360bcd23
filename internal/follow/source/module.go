package source

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"go/token"
	"os"
	"os/exec"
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
}

// IsSameRelease reports whether two modules are one download, so that nothing in them can differ.
func (m *Module) IsSameRelease(other *Module) bool {
	return !m.Local && !other.Local && m.Path == other.Path && m.origin == other.origin
}

// Fetch makes sure that the module's files are at hand. The go command finds them in the module
// cache, or downloads them as the user has set it up to.
func (m *Module) Fetch() error {
	if m.tree == nil && m.missing == nil {
		dir, err := download(m.origin)
		if err != nil {
			m.missing = fmt.Errorf("cannot get %s: %w", m.origin, err)
		} else {
			m.tree = Folder(dir)
		}
	}
	return m.missing
}

func download(release module.Version) (dir string, err error) {
	if err := module.Check(release.Path, release.Version); err != nil {
		return "", err
	}
	cmd := exec.Command("go", "mod", "download", "-json", release.String())
	cmd.Dir = os.TempDir() // within the user's module, it could add to go.sum
	cmd.Env = append(cmd.Environ(), "GOWORK=off", "GOFLAGS=-mod=mod", "GO111MODULE=on")
	output, err := cmd.Output()
	var downloaded struct{ Dir, Error string }
	if decodeErr := json.Unmarshal(output, &downloaded); downloaded.Error == "" {
		return downloaded.Dir, cmp.Or(err, decodeErr)
	}
	first, _, _ := strings.Cut(downloaded.Error, "\n")
	return "", errors.New(strings.TrimPrefix(first, release.String()+": "))
}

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

// A Package is the Go files of one folder, for all systems and without tests.
type Package struct {
	Module *Module
	Dir    string // within the module
	Files  []*File

	path   string
	byName map[string][]*Func
}

// Path returns the package's import path, or "main", as its functions' names start. A generator
// under a build tag may lie among a library's files, so a file that needs no tag decides.
func (p *Package) Path() string {
	if p.path != "" {
		return p.path
	}
	p.path = path.Join(p.Module.Path, p.Dir)
	if i := max(0, slices.IndexFunc(p.Files, (*File).isForLinux)); len(p.Files) > 0 && p.Files[i].syntax().Name.Name == "main" {
		p.path = "main"
	}
	return p.path
}

// File returns the file of a name, or nil.
func (p *Package) File(name string) *File {
	if i := slices.IndexFunc(p.Files, func(f *File) bool { return f.Name == name }); i >= 0 {
		return p.Files[i]
	}
	return nil
}

// Func returns the function of a name, or nil. If there is one for each of several systems, it
// takes the one in the given file, or else one for Linux.
func (p *Package) Func(name, file string) *Func {
	if p.byName == nil {
		p.byName = map[string][]*Func{}
		for _, f := range p.Files {
			for _, fn := range f.Funcs() {
				p.byName[fn.Name] = append(p.byName[fn.Name], fn)
			}
		}
	}
	funcs := p.byName[name]
	if len(funcs) == 0 {
		return nil
	}
	i := slices.IndexFunc(funcs, func(fn *Func) bool { return fn.File.Name == file })
	if i < 0 && len(funcs) > 1 {
		i = slices.IndexFunc(funcs, func(fn *Func) bool { return fn.File.isForLinux() })
	}
	return funcs[max(0, i)]
}

// HasMethodsOf reports whether the package declares a method of the type with some name.
func (p *Package) HasMethodsOf(receiver string) bool {
	return slices.ContainsFunc(p.Files, func(file *File) bool {
		return slices.ContainsFunc(file.Funcs(), func(fn *Func) bool { return fn.Receiver == receiver })
	})
}

// GlobalLiterals returns the function literals in the values of the package's variables, in the order of the source.
func (p *Package) GlobalLiterals() (literals []*Func) {
	for _, file := range p.Files {
		for _, fn := range file.Funcs() {
			if fn.IsVariable() {
				literals = append(literals, fn.Literals...)
			}
		}
	}
	return literals
}
