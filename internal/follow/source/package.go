package source

import (
	"path"
	"slices"
)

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

// Inits returns the functions named init, in the order in which the compiler numbers them.
func (p *Package) Inits() (inits []*Func) {
	for _, file := range p.Files {
		for _, fn := range file.Funcs() {
			if fn.IsInit() && file.isForLinux() {
				inits = append(inits, fn)
			}
		}
	}
	return inits
}

// Equal reports whether another package has the same files.
func (p *Package) Equal(other *Package) bool {
	return slices.EqualFunc(p.Files, other.Files, (*File).Equal)
}
