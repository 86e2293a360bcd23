package gobin

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/pgogate/pgogate/internal/parallel"
)

// A Kind says what the compiler made of a call.
type Kind uint8

// The kinds, from the one that costs most at run time.
const (
	Indirect Kind = iota + 1
	Direct
	Inlined
)

// A Site is a call in the source of a function.
type Site struct {
	Callee string // empty for an indirect call
	// Offset is the call's line, less the line on which the function starts.
	Offset int
	Kind   Kind
}

// A Source is what all copies of a function, real and inlined, show of its source.
type Source struct {
	File  string
	Line  int // on which it starts
	Sites map[Site]bool
	// Own holds the sites of its real copy alone. It is empty for a function that was only inlined.
	Own map[Site]bool
}

// Sources returns those of the wanted functions that the program has. A call through a
// wrapper is also a call of what that calls, since profiles leave wrappers out.
func (p *Program) Sources(wanted func(name string) bool) map[string]*Source {
	offsets := make([]bool, len(p.names)+1)
	offset := 0
	for name := range strings.SplitSeq(p.names, "\x00") {
		offsets[offset] = name != "" && wanted(name)
		offset += len(name) + 1
	}
	const batch = 4096
	found := make([]sourceSet, (p.count+batch-1)/batch)
	parallel.For(len(found), func(i int) {
		s := scanner{wanted: offsets, found: sourceSet{}, forwards: map[uint64][]Site{}}
		for index := i * batch; index < min((i+1)*batch, p.count); index++ {
			s.scan(p.function(index))
		}
		found[i] = s.found
	})
	all := sourceSet{}
	for _, set := range found {
		all.addAll(set)
	}
	return all
}

type sourceSet map[string]*Source

func (s sourceSet) addAll(others sourceSet) {
	for name, other := range others {
		if s[name] == nil {
			s[name] = other
			continue
		}
		maps.Copy(s[name].Sites, other.Sites)
		maps.Copy(s[name].Own, other.Own)
	}
}

// A scanner gathers the sites of the wanted functions from one function after another.
type scanner struct {
	wanted   []bool // by the offset of the name
	found    sourceSet
	forwards map[uint64][]Site // by the address that is called

	body
	sources []*Source // of each of the body's frames; nil for one that is not wanted
}

func (s *scanner) scan(fn function) {
	s.load(fn)
	if !s.findSources() {
		return
	}
	s.lines = fn.table(s.lines, fn.field(lineTableAt))
	for _, f := range s.frames[1:] {
		if s.matters(s.frameAt(f.parentAt)) {
			s.add(f.parentAt, Site{Callee: fn.name(f.name), Kind: Inlined})
		}
	}
	var from uint32
	for _, stretch := range s.nodes {
		if s.matters(max(0, int(stretch.value)+1)) {
			fn.eachTransfer(from, stretch.end, func(offset uint32, target uint64, _ bool) { s.add(offset, s.callees(target)...) })
		}
		from = stretch.end
	}
}

// findSources fills in the sources, and reports whether there is any.
func (s *scanner) findSources() (found bool) {
	s.sources = slices.Grow(s.sources[:0], len(s.frames))[:len(s.frames)]
	clear(s.sources)
	for i, f := range s.frames {
		if int64(f.name) >= int64(len(s.wanted)) || !s.wanted[f.name] {
			continue
		}
		name := s.name(f.name)
		if s.found[name] == nil {
			s.found[name] = &Source{File: s.fileOf(i), Line: f.startLine, Sites: map[Site]bool{}, Own: map[Site]bool{}}
		}
		s.sources[i] = s.found[name]
		found = true
	}
	return found
}

// matters reports whether a frame's calls may be those of a wanted function.
func (s *scanner) matters(frame int) bool { return s.sources[frame] != nil || s.frames[frame].wrapper }

// add gives calls to the frame at an offset and, past inlined wrappers, to their callers.
func (s *scanner) add(offset uint32, sites ...Site) {
	for range s.frames { // a damaged tree may have a cycle
		i := s.frameAt(offset)
		if source := s.sources[i]; source != nil {
			for _, site := range sites {
				site.Offset = s.lines.at(offset) - s.frames[i].startLine
				source.Sites[site] = true
				if i == 0 {
					source.Own[site] = true
				}
			}
		}
		if i == 0 || !s.frames[i].wrapper {
			return
		}
		offset = s.frames[i].parentAt
	}
}

// trampoline matches the end of the name of a stub that the linker adds for a distant callee.
var trampoline = regexp.MustCompile(`[+-][0-9a-f]+-tramp\d+$`)

// callees returns what a profile may show as the callee when a target is called.
func (s *scanner) callees(target uint64) []Site {
	p := s.Program
	if target == 0 {
		return []Site{{Kind: Indirect}}
	}
	if sites, known := s.forwards[target]; known {
		return sites
	}
	fn, ok := p.functionAt(target)
	if !ok {
		return nil
	}
	name := p.name(fn.field(nameAt))
	if strings.Contains(name, "-tramp") {
		name = trampoline.ReplaceAllString(name, "")
	}
	sites := []Site{{Callee: name, Kind: Direct}}
	s.forwards[target] = sites // ends a cycle
	isWrapper := fn.record[kindAt] == p.wrapper
	if isWrapper {
		for _, f := range new(body).load(fn).frames[1:] {
			sites = append(sites, Site{Callee: p.name(f.name), Kind: Direct})
		}
	}
	if isWrapper || fn.isAssembly() {
		fn.eachTransfer(0, fn.size, func(_ uint32, next uint64, isJump bool) {
			if isWrapper || isJump {
				sites = appendNew(sites, s.callees(next))
			}
		})
	}
	s.forwards[target] = sites
	return sites
}

func appendNew(sites, more []Site) []Site {
	for _, site := range more {
		if !slices.Contains(sites, site) {
			sites = append(sites, site)
		}
	}
	return sites
}
