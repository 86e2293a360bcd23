package follow

import (
	"slices"

	"github.com/pgogate/pgogate/internal/follow/source"
)

// counterpart returns what a package of the old source has become. That has no files if it is not known.
func (p *pairing) counterpart(pkg *source.Package) *source.Package {
	if dir, known := p.moved[pkg.Dir]; known {
		return p.is.Package(dir)
	}
	p.moved[pkg.Dir] = pkg.Dir
	if len(pkg.Files) > 0 && len(p.is.Package(pkg.Dir).Files) == 0 {
		is := p.mostAlike(pkg, p.is, p.was)
		if is != nil && p.mostAlike(is, p.was, p.is) == pkg {
			p.moved[pkg.Dir] = is.Dir
		}
	}
	return p.is.Package(p.moved[pkg.Dir])
}

// mostAlike returns the package that clearly has the code of a given one, or nil. It looks in the folders that only one module has.
func (p *pairing) mostAlike(pkg *source.Package, in, notIn *source.Module) *source.Package {
	const enough = 0.7 // a package that is split in two halves stays below this
	candidates := slices.DeleteFunc(in.Packages(), func(c *source.Package) bool { return len(c.Files) == 0 || len(notIn.Package(c.Dir).Files) > 0 })
	return clearBest(candidates, func(candidate *source.Package) float64 {
		alike := likeness(p.packagePiece(pkg), p.packagePiece(candidate))
		return weightIf(alike >= enough, alike)
	}, func(a, b *source.Package) bool { return a == b })
}

// packagePiece is made of the names and the code of a package's functions.
func (p *pairing) packagePiece(pkg *source.Package) piece {
	if _, made := p.packagePieces[pkg]; !made {
		var tokens []string
		for _, file := range pkg.Files {
			for _, fn := range file.Funcs() {
				tokens = append(append(tokens, fn.Name), fn.Tokens()...)
			}
		}
		p.packagePieces[pkg] = newPiece(tokens, 2)
	}
	return p.packagePieces[pkg]
}

// newPath returns the import path that a package has now. One that is not the module's, or is gone, keeps its own.
func (p *pairing) newPath(importPath string) string {
	modulePath, dir := p.was.Project().Split(importPath)
	if modulePath != p.was.Path {
		return importPath
	}
	if is := p.counterpart(p.was.Package(dir)); len(is.Files) > 0 && is.Path() != "main" {
		return is.Path()
	}
	return importPath
}
