package graph

import (
	"debug/elf"
	"strings"

	"github.com/pgogate/pgogate/internal/binary/alias"
)

// Names returns the name under which perf2bolt writes each function that is wanted.
func (b *Binary) Names(wanted func(fn int32) bool) []string {
	names := make([]string, len(b.Funcs))
	first := b.firstSymbols(wanted)
	locals := map[string]bool{}
	for fn := range int32(len(names)) {
		if !wanted(fn) {
			continue
		}
		pltName, isBareSlot := b.pltNames[fn]
		switch f := &b.Funcs[fn]; {
		case f.Origin == FromFrame:
			names[fn] = alias.OfFrame(f.Addr)
		case isBareSlot:
			names[fn] = pltName
		default:
			s := b.Program.Symbols().At(int(first[fn]))
			names[fn] = s.Name
			if s.Bind == elf.STB_LOCAL {
				locals[s.Name] = true
			}
		}
	}
	for _, a := range alias.List(b.Program.File, func(name string, local bool) bool { return local && locals[name] }) {
		fn := b.FuncAt(a.Addr)
		if fn != None && first[fn] == a.Symbol {
			names[fn] = a.Name
			first[fn] = 0 // the symbol's second alias is not wanted
		}
	}
	return names
}

// NameByFile replaces the names of local functions by those that hold their source file, where
// they have one. A plain name's number goes by address, so BOLT's output and input may not share it.
func (b *Binary) NameByFile(names []string) {
	renamed := make([]bool, len(names))
	for _, a := range alias.List(b.Program.File, func(_ string, local bool) bool { return local }) {
		fn := b.FuncAt(a.Addr)
		if fn != None && b.Funcs[fn].Addr == a.Addr && names[fn] != "" && !renamed[fn] && strings.Count(a.Name, "/") > 1 {
			names[fn] = a.Name
			renamed[fn] = true
		}
	}
}

// firstSymbols returns the index of the symbol that names each wanted function, or 0. That is
// the first at its start, with those of functions before the others.
func (b *Binary) firstSymbols(wanted func(fn int32) bool) []int32 {
	symbols := b.Program.Symbols()
	first := make([]int32, len(b.Funcs))
	for i := range symbols.Len() {
		s := symbols.Unnamed(i)
		namesCode := s.Type == elf.STT_FUNC || s.Type == elf.STT_NOTYPE || s.Type == elf.STT_GNU_IFUNC
		if !namesCode || !s.Defined() {
			continue
		}
		fn := b.FuncAt(s.Addr)
		if fn == None || b.Funcs[fn].Addr != s.Addr || !wanted(fn) {
			continue
		}
		outranks := s.Type == elf.STT_FUNC && symbols.Unnamed(int(first[fn])).Type != elf.STT_FUNC
		if first[fn] == 0 || outranks {
			first[fn] = int32(i)
		}
	}
	return first
}
