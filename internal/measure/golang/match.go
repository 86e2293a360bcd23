package golang

import (
	"strings"

	"github.com/pgogate/pgogate/internal/binary/gobin"
	"github.com/pgogate/pgogate/internal/counts"
	"github.com/pgogate/pgogate/internal/symbol"
)

// A matcher finds a profile's calls in a binary.
type matcher struct {
	program  *gobin.Program
	places   map[string]counts.Place
	calls    map[string][]counts.Call // by caller
	names    []string                 // all of the binary's
	packages map[string]bool          // likewise
	// copies holds, for each function of the calls, the binary's names for it.
	copies  map[string][]string
	sources map[string]*gobin.Source
}

// newMatcher prepares to find some of a profile's calls.
func newMatcher(program *gobin.Program, places map[string]counts.Place, calls []counts.Call) *matcher {
	m := &matcher{program: program, places: places, calls: map[string][]counts.Call{}, packages: map[string]bool{}, copies: map[string][]string{}}
	closures := map[string][]string{} // of the calls, by owner
	for _, call := range calls {
		m.calls[call.Caller] = append(m.calls[call.Caller], call)
		for _, name := range []string{call.Caller, call.Callee} {
			if _, seen := m.copies[name]; seen {
				continue
			}
			m.copies[name] = nil
			if c, ok := symbol.GoClosure(name); ok {
				closures[c.Owner] = append(closures[c.Owner], name)
			}
		}
	}
	for name := range program.Names() {
		m.names = append(m.names, name)
		pkg, _ := symbol.SplitGo(name)
		m.packages[pkg] = true
	}
	for _, name := range m.names {
		m.addCopy(name, closures)
	}
	callers, withClosures := map[string]bool{}, map[string]bool{}
	for caller := range m.calls {
		for _, name := range m.copies[caller] {
			callers[name] = true
		}
		if c, ok := symbol.GoClosure(caller); ok {
			withClosures[c.Prefix] = true
		}
	}
	m.sources = program.Sources(func(name string) bool {
		c, isClosure := symbol.GoClosure(name) // its siblings show whether it was renumbered
		return callers[name] || isClosure && withClosures[c.Prefix]
	})
	return m
}

// addCopy notes which functions of the profile a name of the binary stands for. A closure
// stands for those that inlining may have renamed it from.
func (m *matcher) addCopy(name string, closures map[string][]string) {
	if copies, wanted := m.copies[name]; wanted {
		m.copies[name] = append([]string{name}, copies...)
	}
	c, ok := symbol.GoClosure(name)
	if !ok {
		return
	}
	for _, profiled := range closures[c.Owner] {
		pkg, _ := symbol.SplitGo(profiled)
		if other, _ := symbol.GoClosure(profiled); m.packages[pkg] && c.IsCopyOf(other) {
			m.copies[profiled] = append(m.copies[profiled], name)
		}
	}
}

func (m *matcher) has(name string) bool { return len(m.copies[name]) > 0 }

// find returns the best that the compiler made of a call in any copy of its caller, and 0 if
// none has it.
func (m *matcher) find(call counts.Call) (best gobin.Kind) {
	for _, caller := range m.copies[call.Caller] {
		if source := m.sources[caller]; source != nil {
			best = max(best, m.findAmong(source.Sites, call))
		}
	}
	return best
}

// findInOwnCode is find for the caller's real copy alone, which is the one that the compiler applies the profile to.
func (m *matcher) findInOwnCode(call counts.Call) gobin.Kind {
	if source := m.sources[call.Caller]; source != nil {
		return m.findAmong(source.Own, call)
	}
	return 0
}

func (m *matcher) findAmong(sites map[gobin.Site]bool, call counts.Call) (best gobin.Kind) {
	for _, callee := range m.copies[call.Callee] {
		for _, site := range []gobin.Site{{Kind: gobin.Indirect}, {Callee: callee, Kind: gobin.Direct}, {Callee: callee, Kind: gobin.Inlined}} {
			site.Offset = call.Offset
			if sites[site] {
				best = max(best, site.Kind)
			}
		}
	}
	return best
}

// place returns where a function of the profile starts: in the binary if that has it.
func (m *matcher) place(name string) counts.Place {
	place := m.places[name]
	if source := m.source(name); source != nil {
		place = counts.Place{File: source.File, Line: source.Line}
	}
	return m.inModule(place)
}

// inModule gives a file of the main module its path from the module's folder, where -trimpath has put the module's name.
func (m *matcher) inModule(place counts.Place) counts.Place {
	if module := m.program.Build.Main.Path; module != "" {
		place.File = strings.TrimPrefix(place.File, module+"/")
	}
	return place
}

// source returns the source of a caller, under its own name if the binary has that.
func (m *matcher) source(name string) *gobin.Source {
	for _, copied := range m.copies[name] {
		if source := m.sources[copied]; source != nil {
			return source
		}
	}
	return nil
}
