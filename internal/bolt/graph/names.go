package graph

import (
	"cmp"
	"debug/elf"
	"slices"
	"strconv"
	"strings"
)

// An Alias is one of the names under which BOLT knows a place in a function.
type Alias struct {
	// Name is a global symbol as it is, or a local one as NAME/N or NAME/FILE/N,
	// where N tells equal names apart, from 1 in address order.
	Name   string
	Func   int32
	Offset uint32 // not 0 for the symbol of a secondary entry
}

// Names returns the name under which perf2bolt writes each function that is wanted.
func (b *Binary) Names(wanted func(fn int32) bool) []string {
	names, stems := make([]string, len(b.Funcs)), map[string]bool{}
	symbols, first := b.Program.Symbols(), make([]int32, len(b.Funcs)) // symbol indexes; 0 is no symbol
	for i := range symbols.Len() {
		s := symbols.Unnamed(i)
		if !s.Defined() || s.Type != elf.STT_FUNC && s.Type != elf.STT_NOTYPE && s.Type != elf.STT_GNU_IFUNC {
			continue
		}
		if fn := b.FuncAt(s.Addr); fn != None && b.Funcs[fn].Addr == s.Addr && wanted(fn) &&
			(first[fn] == 0 || s.Type == elf.STT_FUNC && symbols.Unnamed(int(first[fn])).Type != elf.STT_FUNC) {
			first[fn] = int32(i)
		}
	}
	for fn, i := range first {
		if !wanted(int32(fn)) {
			continue
		}
		if names[fn] = b.madeUpName(int32(fn)); names[fn] == "" {
			s := symbols.At(int(i))
			if names[fn] = s.Name; s.Bind == elf.STB_LOCAL {
				stems[s.Name] = true
			}
		}
	}
	b.eachSymbol(func(name string, local bool) bool { return local && stems[name] }, func(symbol int32, a Alias) {
		if first[a.Func] == symbol {
			names[a.Func], first[a.Func] = a.Name, 0
		}
	})
	return names
}

// madeUpName returns the name of a function that has no symbol, or "".
func (b *Binary) madeUpName(fn int32) string {
	switch f := &b.Funcs[fn]; f.Origin {
	case FromSymbol:
		return ""
	case FromFrame:
		return "__BOLT_FDE_FUNCat" + strconv.FormatUint(f.Addr, 16)
	default:
		return b.pltNames[fn]
	}
}

// Aliases returns the aliases whose [Stem] is among stems, by address and then in BOLT's order.
func (b *Binary) Aliases(stems map[string]bool) []Alias {
	var aliases []Alias
	b.eachSymbol(func(name string, _ bool) bool { return stems[Stem(name)] }, func(_ int32, a Alias) { aliases = append(aliases, a) })
	for fn := range int32(len(b.Funcs)) {
		if name := b.madeUpName(fn); name != "" && stems[Stem(name)] {
			aliases = append(aliases, Alias{Name: name, Func: fn})
		}
	}
	return aliases
}

// Stem returns what all names that may mean one function share: the name without a
// local's file and number, and without the number that a compiler gives a clone.
func Stem(name string) string {
	if stem, ok := CloneStem(name); ok {
		name = stem
	}
	name, _, _ = strings.Cut(name, "/")
	return name
}

// Symbol returns an alias without the number that BOLT gives a local symbol.
func Symbol(name string) string {
	if i := strings.LastIndexByte(name, '/'); i > 0 && strings.Trim(name[i+1:], "0123456789") == "" {
		return name[:i]
	}
	return name
}

// IsFragment reports whether BOLT takes a function of this name for a part of another.
func IsFragment(name string) bool {
	return strings.Contains(name, ".cold") || strings.Contains(name, ".warm")
}

// CloneStem cuts a name after the mark of a suffix that changes from build to build, if it has one.
func CloneStem(name string) (stem string, ok bool) {
	if strings.IndexByte(name, '.') < 0 {
		return "", false
	}
	for _, mark := range [...]string{".__uniq.", ".lto_priv.", ".constprop.", ".llvm."} {
		if i := strings.Index(name, mark); i >= 0 {
			return name[:i+len(mark)], true
		}
	}
	return "", false
}

// eachSymbol visits the aliases that the chosen symbols give to functions, in address order.
func (b *Binary) eachSymbol(chosen func(name string, local bool) bool, visit func(symbol int32, a Alias)) {
	type entry struct {
		name, file    string
		addr          uint64
		index         int32
		local, isFunc bool
	}
	var entries []entry
	file := ""
	for i, s := range b.Program.Symbols().All() {
		if local := s.Bind == elf.STB_LOCAL; s.Type == elf.STT_FILE {
			file = s.Name
		} else if s.Defined() && s.Type != elf.STT_TLS && s.Name != "" && chosen(s.Name, local) {
			entries = append(entries, entry{s.Name, file, s.Addr, int32(i), local, s.Type == elf.STT_FUNC})
		}
	}
	rank := func(e entry) int64 {
		if e.isFunc {
			return int64(e.index)
		}
		return int64(e.index) + 1<<32
	}
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Or(cmp.Compare(a.addr, b.addr), cmp.Compare(rank(a), rank(b))) })

	seen := map[string]int{}
	numbered := func(name string) string {
		seen[name]++
		return name + "/" + strconv.Itoa(seen[name])
	}
	for _, e := range entries {
		names := []string{e.name}
		if e.local {
			names[0] = numbered(e.name)
		}
		if e.local && e.isFunc && e.file != "" {
			names = append(names, numbered(e.name+"/"+e.file))
		}
		if fn := b.FuncAt(e.addr); fn != None && b.Funcs[fn].Contains(e.addr) {
			for _, name := range names {
				visit(e.index, Alias{name, fn, uint32(e.addr - b.Funcs[fn].Addr)})
			}
		}
	}
}
