package follow

import (
	"slices"
	"strings"

	"github.com/pgogate/pgogate/internal/follow/source"
)

// A pairing knows which function of a module's old source has become which of its new source.
type pairing struct {
	was, is *source.Module
	dirs    []string // the folders of the profile's packages
	// moved holds the new folder of each package that has been asked for.
	moved         map[string]string
	successors    map[*source.Func]*source.Func
	pieces        map[*source.Func]piece
	packagePieces map[*source.Package]piece
	found         *differences
	used          *instances
}

func newPairing(was, is *source.Module) *pairing {
	return &pairing{
		was: was, is: is, moved: map[string]string{}, successors: map[*source.Func]*source.Func{},
		pieces: map[*source.Func]piece{}, packagePieces: map[*source.Package]piece{},
	}
}

func (p *pairing) piece(fn *source.Func) piece {
	if _, made := p.pieces[fn]; !made {
		p.pieces[fn] = newPiece(fn.Tokens(), 2)
	}
	return p.pieces[fn]
}

// successor returns what a function or a literal has become, or nil if that is not sure.
func (p *pairing) successor(was *source.Func) *source.Func {
	if is, known := p.successors[was]; known {
		return is
	}
	var is *source.Func
	switch pkg := was.File.Package; {
	case was.Parent != nil:
		is = p.literalSuccessor(was)
	case was.IsInit():
		is = p.inOrder(was, pkg.Inits(), p.counterpart(pkg).Inits())
	default:
		if is = p.counterpart(pkg).Func(was.Name, was.File.Name); is == nil {
			is = p.renamed(was)
		}
	}
	p.successors[was] = is
	return is
}

// renamed returns the new function that one which is gone clearly became. Each must be the other's best fit.
func (p *pairing) renamed(was *source.Func) *source.Func {
	d := p.differences()
	is := bestFunc(d.new, func(candidate *source.Func) float64 { return p.kinship(was, candidate) })
	if is == nil {
		return nil
	}
	if back := bestFunc(d.gone, func(rival *source.Func) float64 { return p.kinship(rival, is) }); back == nil || !isVariant(back, was) {
		return nil
	}
	return is
}

func bestFunc(candidates []*source.Func, score func(*source.Func) float64) *source.Func {
	return clearBest(candidates, score, isVariant)
}

// clearBest returns the candidate whose score is above 0 and clearly the highest, or nil. Two that are the same are no rivals.
func clearBest[T any](candidates []*T, score func(*T) float64, same func(a, b *T) bool) *T {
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
		if scores[i] > scores[best]-margin && !same(other, candidates[best]) {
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

// inOrder returns the successor of one of the functions that have a number for a name, or nil.
func (p *pairing) inOrder(was *source.Func, before, now []*source.Func) *source.Func {
	const leastAlike = 0.4 // the order is evidence too
	pieces := func(funcs []*source.Func) (pieces []piece) {
		for _, fn := range funcs {
			pieces = append(pieces, p.piece(fn))
		}
		return pieces
	}
	if j, paired := align(pieces(before), pieces(now), leastAlike)[slices.Index(before, was)]; paired {
		return now[j]
	}
	return nil
}

// literalSuccessor looks among the literals of the parent's successor first, where the order helps. Failing
// that, the literal may have moved to another depth or into a new function, or have become one.
func (p *pairing) literalSuccessor(was *source.Func) *source.Func {
	const leastAlike = 0.7
	var candidates []*source.Func
	if parent := p.successor(was.Parent); parent != nil {
		if is := p.inOrder(was, was.Parent.Literals, parent.Literals); is != nil {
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
		return weightIf(alike >= leastAlike && !b.IsVariable(), alike)
	}
	is := bestFunc(candidates, func(candidate *source.Func) float64 { return score(was, candidate) })
	if is == nil || bestFunc(was.Declared().Nested(), func(rival *source.Func) float64 { return score(rival, is) }) != was {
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
