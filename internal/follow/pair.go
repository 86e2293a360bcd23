package follow

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pgogate/pgogate/internal/follow/source"
)

// A pairing knows which function of a module's old source has become which of its new source.
type pairing struct {
	was, is *source.Module
	// moved holds the new folder of a package that is known to have one.
	moved      map[string]string
	successors map[*source.Func]*source.Func
	pieces     map[*source.Func]piece
	found      *differences
	instances  *instances
}

// differences is what the files that differ show of a module's declared functions.
type differences struct {
	dirs      []string // the folders with such files, on either side
	gone, new []*source.Func
	// renames holds, for a name that some function no longer calls, those that it calls instead.
	renames map[string][]string
}

func newPairing(was, is *source.Module) *pairing {
	return &pairing{was: was, is: is, moved: map[string]string{}, successors: map[*source.Func]*source.Func{}, pieces: map[*source.Func]piece{}}
}

func (p *pairing) counterpart(pkg *source.Package) *source.Package {
	return p.is.Package(cmp.Or(p.moved[pkg.Dir], pkg.Dir))
}

func (p *pairing) piece(fn *source.Func) piece {
	if _, made := p.pieces[fn]; !made {
		p.pieces[fn] = funcPiece(fn)
	}
	return p.pieces[fn]
}

// differences reads all of both modules, and so is asked only once a function is found to have changed.
func (p *pairing) differences() *differences {
	if p.found != nil {
		return p.found
	}
	d := &differences{renames: map[string][]string{}}
	before := map[*source.Package]*source.Package{}
	for _, pkg := range p.was.Packages() {
		now := p.counterpart(pkg)
		before[now] = pkg
		for _, fn := range d.changedFuncs(pkg, now) {
			if kept := now.Func(fn.Name, fn.File.Name); kept != nil {
				d.addRenames(fn, kept)
			} else {
				d.gone = append(d.gone, fn)
			}
		}
	}
	for _, pkg := range p.is.Packages() {
		old := cmp.Or(before[pkg], &source.Package{})
		for _, fn := range d.changedFuncs(pkg, old) {
			if old.Func(fn.Name, fn.File.Name) == nil {
				d.new = append(d.new, fn)
			}
		}
	}
	d.addRenamesInMoved()
	p.found = d
	return d
}

// addRenamesInMoved looks into the functions that seem to have kept their own name under another receiver or in another package.
func (d *differences) addRenamesInMoved() {
	namesakes := map[string][]*source.Func{}
	for _, fn := range d.new {
		namesakes[fn.OwnName] = append(namesakes[fn.OwnName], fn)
	}
	for _, fn := range d.gone {
		if len(namesakes[fn.OwnName]) == 1 {
			d.addRenames(fn, namesakes[fn.OwnName][0])
		}
	}
}

// changedFuncs returns the functions in those files of a package that the other side does not have as they are.
func (d *differences) changedFuncs(pkg, other *source.Package) (funcs []*source.Func) {
	for _, file := range pkg.Files {
		if !file.Equal(other.File(file.Name)) {
			d.dirs = append(d.dirs, pkg.Dir)
			funcs = append(funcs, file.Funcs()...)
		}
	}
	return funcs
}

// addRenames pairs the names that a function has stopped calling with those that it has begun to.
// If there are as many of each, they go in order.
func (d *differences) addRenames(was, is *source.Func) {
	only := func(names, others []string) []string {
		return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(others, name) })
	}
	before, now := calledNames(was), calledNames(is)
	dropped, added := only(before, now), only(now, before)
	for i, name := range dropped {
		if len(dropped) == len(added) {
			d.renames[name] = append(d.renames[name], added[i])
		} else {
			d.renames[name] = append(d.renames[name], added...)
		}
	}
}

// calledNames returns what a function and its literals call, in the order of first use.
func calledNames(fn *source.Func) (names []string) {
	for _, part := range append([]*source.Func{fn}, fn.Nested()...) {
		for _, call := range part.Calls {
			if call.Name != "" && !slices.Contains(names, call.Name) {
				names = append(names, call.Name)
			}
		}
	}
	return names
}

// successor returns what a function or a literal has become, or nil if that is not sure.
func (p *pairing) successor(was *source.Func) *source.Func {
	if is, known := p.successors[was]; known {
		return is
	}
	var is *source.Func
	if was.Parent != nil {
		is = p.literalSuccessor(was)
	} else if is = p.counterpart(was.File.Package).Func(was.Name, was.File.Name); is == nil {
		is = p.renamed(was)
	}
	p.successors[was] = is
	return is
}

// renamed returns the new function that one which is gone clearly became. Each must be the other's best fit.
func (p *pairing) renamed(was *source.Func) *source.Func {
	d := p.differences()
	is := clearBest(d.new, func(candidate *source.Func) float64 { return p.kinship(was, candidate) })
	if is == nil {
		return nil
	}
	if back := clearBest(d.gone, func(rival *source.Func) float64 { return p.kinship(rival, is) }); back == nil || !isVariant(back, was) {
		return nil
	}
	return is
}

// clearBest returns the candidate whose score is above 0 and clearly the highest, or nil.
func clearBest(candidates []*source.Func, score func(*source.Func) float64) *source.Func {
	const margin = 0.1
	scores := make([]float64, len(candidates))
	for i, candidate := range candidates {
		scores[i] = score(candidate)
	}
	if len(scores) == 0 || slices.Max(scores) == 0 {
		return nil
	}
	best := slices.Index(scores, slices.Max(scores))
	for i, other := range candidates {
		if scores[i] > scores[best]-margin && !isVariant(other, candidates[best]) {
			return nil
		}
	}
	return candidates[best]
}

// isVariant reports whether two functions are one, or are one's versions for two systems.
func isVariant(a, b *source.Func) bool {
	return a == b || a.Name != "" && a.Name == b.Name && a.File.Package == b.File.Package
}

// kinship weighs the evidence that a function which is gone became a new one. It is 0 if there is too little.
//
// Unrelated Go functions share up to a third of their pairs of tokens, and small ones far more. So it takes
// half, and two thirds without a sign from the name or the callers. A kept name needs less of the code.
func (p *pairing) kinship(was, is *source.Func) float64 {
	const (
		nameWeight            = 0.3
		callerWeight          = 0.3
		renamedReceiverWeight = 0.3
		receiverWeight        = 0.15
		fileWeight            = 0.05

		enough     = 0.85
		leastAlike = 0.5
		small      = 30 // tokens
	)
	sameName := was.OwnName != "" && strings.EqualFold(was.OwnName, is.OwnName)
	called := slices.Contains(p.differences().renames[was.OwnName], is.OwnName)
	alike := likeness(p.piece(was), p.piece(is))
	switch {
	case was.IsVariable() != is.IsVariable():
		return 0
	case !sameName && alike < leastAlike:
		return 0
	case !sameName && !called && len(p.piece(was).parts) < small && alike < 1:
		return 0
	}
	score := alike + weightIf(sameName, nameWeight) + weightIf(called && !sameName, callerWeight) +
		weightIf(strings.EqualFold(was.Receiver, is.Receiver), receiverWeight) + weightIf(was.File.Name == is.File.Name, fileWeight)
	score += weightIf(sameName && p.isReceiverRenamed(was, is), renamedReceiverWeight)
	return weightIf(score >= enough, score)
}

// isReceiverRenamed reports whether, in one package, a method's type has lost all its methods and another's is new.
func (p *pairing) isReceiverRenamed(was, is *source.Func) bool {
	before, now := was.File.Package, is.File.Package
	return was.Receiver != "" && is.Receiver != "" && p.counterpart(before) == now && !now.HasMethodsOf(was.Receiver) && !before.HasMethodsOf(is.Receiver)
}

func weightIf(holds bool, weight float64) float64 {
	if holds {
		return weight
	}
	return 0
}

// literalSuccessor looks among the literals of the parent's successor first, where the order helps. Failing
// that, the literal may have moved to another depth or into a new function, or have become one.
func (p *pairing) literalSuccessor(was *source.Func) *source.Func {
	const inPlace, elsewhere = 0.4, 0.7 // the likeness that it takes
	pieces := func(funcs []*source.Func) (pieces []piece) {
		for _, fn := range funcs {
			pieces = append(pieces, p.piece(fn))
		}
		return pieces
	}
	var candidates []*source.Func
	if parent := p.successor(was.Parent); parent != nil {
		pairs := align(pieces(was.Parent.Literals), pieces(parent.Literals), inPlace)
		if j, paired := pairs[slices.Index(was.Parent.Literals, was)]; paired {
			is := parent.Literals[j]
			// A new literal around the old one is also much like it.
			around := slices.IndexFunc(is.Nested(), func(inner *source.Func) bool { return p.piece(inner).text == p.piece(was).text })
			if around >= 0 {
				return is.Nested()[around]
			}
			return is
		}
		candidates = parent.Declared().Nested()
	}
	for _, fn := range p.differences().new {
		candidates = append(append(candidates, fn), fn.Nested()...)
	}
	score := func(a, b *source.Func) float64 {
		alike := likeness(p.piece(a), p.piece(b))
		return weightIf(alike >= elsewhere && !b.IsVariable(), alike)
	}
	is := clearBest(candidates, func(candidate *source.Func) float64 { return score(was, candidate) })
	if is == nil || clearBest(was.Declared().Nested(), func(rival *source.Func) float64 { return score(rival, is) }) != was {
		return nil
	}
	// If a literal is left to call the new function, only the body has moved, and that function is its helper.
	callers := slices.DeleteFunc(candidates, func(fn *source.Func) bool { return fn.Parent == nil || fn.LinesCalling(is.OwnName) == nil })
	switch len(callers) {
	case 0:
		return is
	case 1:
		return callers[0]
	}
	return nil
}
