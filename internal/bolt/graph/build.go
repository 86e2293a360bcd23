package graph

import (
	"slices"

	"github.com/pgogate/pgogate/internal/parallel"
)

// A Tool is one of BOLT's two programs, which do not see quite the same graphs.
type Tool uint8

// The tools.
const (
	// Optimizer is llvm-bolt.
	Optimizer Tool = iota
	// Converter is perf2bolt. It keeps functions with several entries, and with
	// relocations it trusts them to name every target of an indirect jump.
	Converter
)

// A builder makes the graphs of one set of functions.
type builder struct {
	*Binary
	tool    Tool
	strict  bool      // relocations are trusted
	surveys []*survey // by function; nil for one that gets no graph
	chosen  []int32
}

// Build makes the graphs of the wanted functions. A fragment goes with its parent,
// and the result is nil for a function that BOLT does not disassemble.
func (b *Binary) Build(wanted []bool, tool Tool) ([]*Graph, error) {
	m := builder{Binary: b, tool: tool, strict: tool == Converter && b.movable, surveys: make([]*survey, len(b.Funcs))}
	for i := range b.Funcs {
		needed := wanted[i]
		if b.Funcs[i].Fragment && len(b.parents[int32(i)]) > 0 {
			standsAlone := m.strict || b.Optimized
			needed = needed && standsAlone
			needed = needed || slices.ContainsFunc(b.parents[int32(i)], func(p int32) bool { return wanted[p] })
		}
		if needed && !b.Funcs[i].opaque {
			m.chosen = append(m.chosen, int32(i))
		}
	}
	parallel.ForWith(len(m.chosen), func(i int, scratch *survey) { m.surveys[m.chosen[i]] = m.survey(m.chosen[i], scratch) })

	// Where blocks start also depends on other functions, and on data.
	for _, fn := range m.chosen {
		if s := m.surveys[fn]; s != nil {
			m.addEntries(s.outward...)
		}
	}
	var scanned [][]uint64
	err := parallel.Do(func() error {
		m.readTables()
		return m.applyRelocations()
	}, func() error {
		scanned = m.scanOthers()
		return nil
	})
	if err != nil {
		return nil, err
	}
	m.addEntries(slices.Concat(scanned...)...)

	graphs := make([]*Graph, len(b.Funcs))
	parallel.ForWith(len(m.chosen), func(i int, d *divider) {
		if fn := m.chosen[i]; m.surveys[fn] != nil {
			graphs[fn] = m.graph(m.surveys[fn], d)
		}
	})
	return graphs, nil
}

// surveyAt returns the survey of the function that holds addr past its first byte, or nil.
func (m *builder) surveyAt(addr uint64) *survey {
	if fn := m.FuncAt(addr); fn != None && addr != m.Funcs[fn].Addr && m.Funcs[fn].Contains(addr) {
		return m.surveys[fn]
	}
	return nil
}

// addEntries makes a secondary entry of each address that lies inside a function. One in padding shows data there.
func (m *builder) addEntries(addrs ...uint64) {
	for _, addr := range addrs {
		fn := m.FuncAt(addr)
		if fn == None || m.surveys[fn] == nil {
			continue
		}
		if s := m.surveys[fn]; !s.contains(addr) {
			s.strayBytes = false
		} else if addr != s.Addr {
			s.entries = append(s.entries, s.offset(addr))
		}
	}
}
