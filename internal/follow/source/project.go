package source

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"
	"golang.org/x/mod/semver"

	"github.com/pgogate/pgogate/internal/fileio"
)

// A Project is a main module, and the modules that it is built with.
type Project struct {
	Main *Module

	tree     Tree
	local    map[string]*Module // by path: those in a folder of the user's
	versions map[string]string  // of the required modules, by path
	replaced map[string]module.Version
	vendor   string // the folder, if there is one
	fetched  map[module.Version]*Module
	standard *Module // nil until it is asked for
	// failure is the first file that is there and could not be read.
	failure error
}

// Open reads the go.mod of a tree, and any go.work.
func Open(tree Tree) (*Project, error) {
	p := &Project{
		tree: tree, local: map[string]*Module{}, versions: map[string]string{},
		replaced: map[string]module.Version{}, fetched: map[module.Version]*Module{},
	}
	var err error
	if p.Main, err = p.use("."); err != nil {
		return nil, err
	}
	root, err := p.readWorkspace()
	if _, missing := tree.ReadFile(path.Join(root, "vendor/modules.txt")); missing == nil {
		p.vendor = path.Join(root, "vendor")
	}
	for modulePath, m := range p.local {
		m.Version = p.versions[modulePath]
	}
	return p, err
}

// Err returns the first failure to read a file of the project.
func (p *Project) Err() error { return p.failure }

// read returns a file as git has it on any system: without carriage returns and byte-order mark.
func read(tree Tree, name string) ([]byte, error) {
	content, err := tree.ReadFile(name)
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		err = failed.Err
	}
	return bytes.ReplaceAll(bytes.TrimPrefix(content, []byte("\ufeff")), []byte("\r\n"), []byte("\n")), err
}

// use adds the module in a folder, with its requirements.
func (p *Project) use(dir string) (*Module, error) {
	name := path.Join(dir, "go.mod")
	content, err := read(p.tree, name)
	if err != nil {
		return nil, fileio.Errorf(p.tree.Describe(name), "%v", err).Hint("the source must be that of a Go module")
	}
	file, err := modfile.Parse(p.tree.Describe(name), content, nil)
	if err != nil {
		return nil, err
	}
	if file.Module == nil {
		return nil, fileio.Errorf(p.tree.Describe(name), "found no module line, want one")
	}
	for _, required := range file.Require {
		if semver.Compare(required.Mod.Version, p.versions[required.Mod.Path]) > 0 {
			p.versions[required.Mod.Path] = required.Mod.Version
		}
	}
	p.replace(dir, file.Replace)
	return p.addLocal(file.Module.Mod.Path, p.tree, dir), nil
}

func (p *Project) addLocal(modulePath string, tree Tree, dir string) *Module {
	p.local[modulePath] = &Module{Path: modulePath, Local: true, project: p, tree: tree, dir: dir}
	return p.local[modulePath]
}

func (p *Project) replace(dir string, replacements []*modfile.Replace) {
	for _, r := range replacements {
		switch {
		case r.Old.Version != "" && r.Old.Version != p.versions[r.Old.Path]:
		case p.Main != nil && r.Old.Path == p.Main.Path:
		case r.New.Version != "":
			p.replaced[r.Old.Path] = r.New
		case filepath.IsAbs(r.New.Path):
			p.addLocal(r.Old.Path, Folder(r.New.Path), ".")
		default:
			p.addLocal(r.Old.Path, p.tree, path.Join(dir, filepath.ToSlash(r.New.Path)))
		}
	}
}

// readWorkspace adds the other modules of a go.work in or above the main module's folder, and returns the folder of that file.
func (p *Project) readWorkspace() (root string, err error) {
	const deepest = 16
	root = "."
	for range deepest {
		name := path.Join(root, "go.work")
		if content, err := read(p.tree, name); err == nil && os.Getenv("GOWORK") != "off" {
			return root, p.useWorkspace(name, content)
		}
		root = path.Join(root, "..")
	}
	return ".", nil
}

func (p *Project) useWorkspace(name string, content []byte) error {
	file, err := modfile.ParseWork(p.tree.Describe(name), content, nil)
	if err != nil {
		return err
	}
	for _, used := range file.Use {
		// A module that is not there, as in a submodule, is one that cannot be followed.
		_, _ = p.use(path.Join(path.Dir(name), filepath.ToSlash(used.Path)))
	}
	p.replace(path.Dir(name), file.Replace)
	p.local[p.Main.Path] = p.Main
	return nil
}

// Split returns the path of the module that a package lies in, and the package's folder there.
// Both are empty for one of no module, such as Go's own.
func (p *Project) Split(pkg string) (modulePath, dir string) {
	for prefix := pkg; prefix != "." && prefix != "/"; prefix = path.Dir(prefix) {
		if p.local[prefix] != nil || p.versions[prefix] != "" {
			return prefix, path.Clean("." + strings.TrimPrefix(pkg, prefix))
		}
	}
	return "", ""
}

// Module returns a module of the project. A version, if given, takes the place of the required one.
// Nothing is downloaded until the module's files are asked for.
func (p *Project) Module(modulePath, version string) *Module {
	if m := p.local[modulePath]; m != nil {
		return m
	}
	required := p.versions[modulePath]
	origin, replaced := p.replaced[modulePath]
	if replaced || version == "" {
		version = required
	}
	key := module.Version{Path: modulePath, Version: version}
	if p.fetched[key] == nil {
		m := &Module{Path: modulePath, Version: version, origin: cmp.Or(origin, key), project: p, dir: "."}
		if p.vendor != "" && version == required {
			m.tree, m.dir = p.tree, path.Join(p.vendor, modulePath)
		}
		p.fetched[key] = m
	}
	return p.fetched[key]
}

// Successor returns what stands in this project for a module of an earlier one, or nil. That is
// the module of the same path, or else the one in the same folder, or else a new major version.
func (p *Project) Successor(was *Module) *Module {
	switch {
	case was == was.project.Main:
		return p.Main
	case p.local[was.Path] != nil || p.versions[was.Path] != "":
		return p.Module(was.Path, "")
	}
	for _, modulePath := range slices.Sorted(maps.Keys(p.local)) {
		if m := p.local[modulePath]; was.Local && m.dir == was.dir {
			return m
		}
	}
	family, _, _ := module.SplitPathVersion(was.Path)
	for _, modulePath := range slices.Sorted(maps.Keys(p.versions)) {
		if other, _, _ := module.SplitPathVersion(modulePath); other == family && was.project.versions[modulePath] == "" {
			return p.Module(modulePath, "")
		}
	}
	return nil
}

// Digest stands for all of the project's own Go source, and for the versions that it requires.
func (p *Project) Digest() string {
	hash := sha256.New()
	fmt.Fprintln(hash, p.versions, p.replaced) // maps are printed in order
	for _, modulePath := range slices.Sorted(maps.Keys(p.local)) {
		for _, pkg := range p.local[modulePath].Packages() {
			for _, file := range pkg.Files {
				fmt.Fprintln(hash, modulePath, pkg.Dir, file.Name, len(file.content))
				hash.Write(file.content)
			}
		}
	}
	return fmt.Sprintf("%.8x", hash.Sum(nil))
}
