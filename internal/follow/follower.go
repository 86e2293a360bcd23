package follow

import (
	"cmp"
	"slices"

	"github.com/google/pprof/profile"

	"github.com/pgogate/pgogate/internal/counts"
	"github.com/pgogate/pgogate/internal/follow/source"
)

// A follower takes one profile from the old source to the new.
type follower struct {
	old, new side
	profile  *profile.Profile
	index    *index

	// pairings holds one for each module of the old source that may have changed. Changed holds both sides' modules of those.
	pairings map[*source.Module]*pairing
	changed  map[*source.Module]bool
	moves    map[*profile.Function]*move

	// lost holds the calls whose old line is known to have no new one, under their new names.
	lost     map[counts.Call]bool
	warnings []string
}

// A move is what becomes of a function of the profile.
type move struct {
	// was is where it lies in the old source, and namesake what has its name in the new.
	was, namesake place
	// is holds its code now, and is nil if that is not known. Lines is nil unless it is followed.
	is    *source.Func
	lines *lineMap
	// to is its entry in the followed profile, and from the one that it had.
	to, from profile.Function
	// shifted and helper say what happened to its calls.
	shifted bool
	helper  string
}

func newFollower(old, now side, p *profile.Profile) *follower {
	f := &follower{
		old: old, new: now, profile: p, index: newIndex(p),
		pairings: map[*source.Module]*pairing{}, changed: map[*source.Module]bool{},
		moves: map[*profile.Function]*move{}, lost: map[counts.Call]bool{},
	}
	for _, fn := range p.Function {
		f.pairModule(fn)
	}
	return f
}

// pairModule notes the module of a function, if that may have changed.
func (f *follower) pairModule(fn *profile.Function) {
	pkg := parseName(fn.Name).pkg
	file := f.index.fileIn(pkg, fn)
	was, dir := f.old.moduleOf(pkg, file)
	if was == nil {
		return
	}
	is := f.new.Successor(was)
	if is == nil || is.IsSameRelease(was) {
		return
	}
	if err := cmp.Or(was.Fetch(), is.Fetch()); err != nil {
		if warning := err.Error() + "; its samples were left alone"; !slices.Contains(f.warnings, warning) {
			f.warnings = append(f.warnings, warning)
		}
		return
	}
	if f.pairings[was] == nil {
		f.pairings[was] = newPairing(was, is)
		f.changed[was], f.changed[is] = true, true
	}
	if pkg == "main" {
		f.pairings[was].moved[dir] = f.new.findMain(file)
	}
	if p := f.pairings[was]; !slices.Contains(p.dirs, dir) {
		p.dirs = append(p.dirs, dir)
	}
}

// checkSyntax refuses an edit that is not finished, whose functions would seem to be gone.
func (f *follower) checkSyntax() error {
	var faults []error
	for was, p := range f.pairings {
		for _, dir := range p.dirs {
			pkg := was.Package(dir)
			for _, file := range p.counterpart(pkg).Files {
				if p.is.Local && !file.Equal(pkg.File(file.Name)) && file.Check() != nil {
					faults = append(faults, file.Check())
				}
			}
		}
	}
	if faults == nil {
		return nil
	}
	return slices.MinFunc(faults, func(a, b error) int { return cmp.Compare(a.Error(), b.Error()) })
}

// follow rewrites the profile. If nothing in it shows which source it fits, fitsOld decides.
func (f *follower) follow(fitsOld bool) {
	leanings, sum := map[*profile.Function]int{}, 0
	for _, fn := range f.profile.Function {
		m := &move{was: f.locate(f.old, fn), namesake: f.locate(f.new, fn), from: *fn, to: *fn}
		f.moves[fn] = m
		leanings[fn] = f.leaning(fn, m)
		sum += leanings[fn]
	}
	fitsOld = sum > 0 || sum == 0 && fitsOld
	for _, fn := range f.profile.Function {
		if m := f.moves[fn]; leanings[fn] > 0 || leanings[fn] == 0 && (fitsOld || m.was.isNamedAsInATest()) {
			f.plan(fn, m)
		} else {
			m.is = m.namesake.fn
		}
	}
	f.rewrite()
}

// leaning returns 1 if a function's samples fit the old source better than the new, -1 if they fit the
// new better, and 0 if they fit both alike. A fresh recording fits the new, and must stay as it is.
func (f *follower) leaning(fn *profile.Function, m *move) int {
	fit := func(p place) (score int) {
		if p.fn == nil {
			return -1
		}
		for s := range f.index.sites[fn] {
			if line := p.start + s.offset; p.fn.CallsAt(line, s.callee) || s.callee == "" && p.fn.TokensAt(line) != nil {
				score++
			}
		}
		return score
	}
	startsThere := func(p place) int {
		if p.fn != nil && p.start == int(fn.StartLine) {
			return 1
		}
		return 0
	}
	return cmp.Or(cmp.Compare(fit(m.was), fit(m.namesake)), cmp.Compare(startsThere(m.was), startsThere(m.namesake)))
}

// successor returns what a function of the old source has become, or nil.
func (f *follower) successor(was *source.Func) *source.Func {
	if was == nil || f.pairingOf(was) == nil {
		return nil
	}
	return f.pairingOf(was).successor(was)
}

func (f *follower) pairingOf(was *source.Func) *pairing { return f.pairings[was.File.Package.Module] }

// plan works out a function's new name and place.
func (f *follower) plan(fn *profile.Function, m *move) {
	was, is := m.was.fn, f.successor(m.was.fn)
	var lines *lineMap
	var start int
	if is != nil {
		lines = f.pairingOf(was).mapLines(was, is)
		start = lines.own.lines[m.was.start]
	}
	if start == 0 {
		is = nil
	}
	name, sure := f.newName(m.was, is)
	if !sure {
		return
	}
	if name == "" {
		name = f.withNewShapes(m.from.Name, fn)
	} else if is != nil {
		name = withNewRangeNumber(name, m.was, is, start)
	}
	m.to.Name = f.withNewPaths(name, m)
	if m.from.SystemName == m.from.Name {
		m.to.SystemName = m.to.Name
	}
	if is != nil {
		m.is, m.lines = is, lines
		m.to.StartLine, m.to.Filename = int64(start), newFilename(m.from.Filename, was.File, is.File)
	} else if was == nil {
		m.is = m.namesake.fn
	}
}
