package graph

import (
	"cmp"
	"debug/elf"
	"math"
	"slices"

	"github.com/pgogate/pgogate/internal/bolt/jumptable"
)

// A table is a jump table, as one function uses it.
type table struct {
	form    jumptable.Form
	addr    uint64
	user    *survey
	targets []uint32 // the distinct offsets in the user, in order
}

// table records that the function uses a table.
func (s *survey) table(form jumptable.Form, addr uint64) *table {
	if n := len(s.tables); n == 0 || s.tables[n-1].addr != addr {
		s.tables = append(s.tables, &table{form: form, addr: addr, user: s})
	}
	return s.tables[len(s.tables)-1]
}

// related returns the function that holds addr if it is s or another of its family, or None.
func (m *builder) related(s *survey, addr uint64) int32 {
	if s.contains(addr) {
		return s.index
	}
	family := m.Funcs[s.index].family
	if family == None {
		return None
	}
	if fn := m.FuncAt(addr); fn != None && m.Funcs[fn].family == family && m.Funcs[fn].Contains(addr) {
		return fn
	}
	return None
}

// isTable reports whether the data at addr starts with two entries for the function.
// Its start and its end may stand for one of them, but an array of functions is no table.
func (m *builder) isTable(s *survey, form jumptable.Form, addr uint64) bool {
	ordinary := 0
	special := 0
	for target := range jumptable.Entries(m.Program, form, addr, math.MaxUint64) {
		switch {
		case target == s.Addr || target == s.End():
			special = 1
		case m.related(s, target) == None:
			return false
		default:
			ordinary++
		}
		if ordinary+special >= 2 {
			section := m.Program.SectionAt(addr)
			return section != nil && !section.IsCode()
		}
	}
	return false
}

// readTables reads every table up to the next, now that all are known.
func (m *builder) readTables() {
	var tables []*table
	for _, fn := range m.chosen {
		if s := m.surveys[fn]; s != nil {
			tables = append(tables, s.tables...)
		}
	}
	slices.SortStableFunc(tables, func(a, b *table) int { return cmp.Compare(a.addr, b.addr) })
	sizes := m.objectSizes(tables)
	for len(tables) > 0 {
		addr := tables[0].addr
		n := 1
		for n < len(tables) && tables[n].addr == addr {
			n++
		}
		section := m.Program.SectionAt(addr)
		limit := section.Addr + section.Size
		if n < len(tables) {
			limit = min(limit, tables[n].addr)
		}
		if size := sizes[addr]; size > 0 {
			limit = addr + min(limit-addr, size)
		}
		m.readTable(tables[:n], limit)
		tables = tables[n:]
	}
	m.spreadSplits()
}

// objectSizes returns the sizes of the symbols that name tables, which are in address order.
func (m *builder) objectSizes(tables []*table) map[uint64]uint64 {
	sizes := map[uint64]uint64{}
	symbols := m.Program.Symbols()
	for i := range symbols.Len() {
		if s := symbols.Unnamed(i); s.Type == elf.STT_OBJECT && s.Size > 0 {
			if _, ok := slices.BinarySearchFunc(tables, s.Addr, func(t *table, addr uint64) int { return cmp.Compare(t.addr, addr) }); ok {
				sizes[s.Addr] = s.Size
			}
		}
	}
	return sizes
}

// readTable reads one table for all its uses, which come function by function.
func (m *builder) readTable(uses []*table, limit uint64) {
	first := uses[0]
	shared := first.user != uses[len(uses)-1].user
	var targets []uint64
	for target := range jumptable.Entries(m.Program, first.form, first.addr, limit) {
		if target == first.user.End() {
			continue
		}
		fn := m.related(first.user, target)
		if fn == None {
			break
		}
		if s := m.surveys[fn]; s != nil && s.Find(target) < 0 {
			break
		}
		targets = append(targets, target)
	}
	slices.Sort(targets)
	targets = slices.Compact(targets)
	for i, use := range uses {
		s := use.user
		if i > 0 && uses[i-1].user == s {
			use.targets = uses[i-1].targets
			continue
		}
		for _, target := range targets {
			if s.contains(target) {
				use.targets = append(use.targets, s.offset(target))
			}
			if shared || !s.contains(target) {
				s.split = true
				m.addEntries(target)
			}
		}
		s.labels = append(s.labels, use.targets...)
	}
}

// spreadSplits marks a whole family if one of its functions is marked.
func (m *builder) spreadSplits() {
	families := map[int32]bool{}
	for _, fn := range m.chosen {
		if s := m.surveys[fn]; s != nil && s.split && m.Funcs[fn].family != None {
			families[m.Funcs[fn].family] = true
		}
	}
	for _, fn := range m.chosen {
		if s := m.surveys[fn]; s != nil {
			s.split = s.split || families[m.Funcs[fn].family]
		}
	}
}
