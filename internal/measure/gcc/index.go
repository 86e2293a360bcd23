package gcc

import (
	"cmp"
	"debug/elf"
	"path"
	"slices"
	"strings"

	"github.com/pgogate/pgogate/internal/binary/debuginfo"
	"github.com/pgogate/pgogate/internal/binary/elfbin"
	"github.com/pgogate/pgogate/internal/format/gcda"
	"github.com/pgogate/pgogate/internal/symbol"
)

// A definition is a function of the binary.
type definition struct {
	// symbol is empty if only DWARF knows the function, and not its mangled name.
	symbol, plain string
	external      bool
	// inlined says that some call of it was inlined, or that DWARF does not tell.
	inlined bool
	global  bool   // it has a symbol that other objects can call
	file    string // from the compiler's folder; empty without DWARF
	line    int
	// spellings holds the ways in which the compiler may have seen its file.
	spellings []string
	// code holds the addresses of its copies, without the parts that were split off as cold.
	code []uint64
	unit *unit
}

func (d *definition) name() string { return cmp.Or(d.symbol, d.plain) }

// mustBeHot reports whether GCC places the function as hot whenever its counts are. The
// counts of one that was inlined may all lie in its callers. And where GCC sees all of a
// function's callers, it goes by their calls, and overlooks a hot loop.
func (d *definition) mustBeHot() bool { return d.global && !d.inlined }

// A unit is a compilation unit: by DWARF, or else by the symbol table.
type unit struct {
	source, folder string
	internal       []*definition
	external       []*definition // only those that DWARF gives code
}

// An index finds the binary's functions by their checksums.
type index struct {
	byIdent        map[uint32]*definition // the external ones
	byLineChecksum map[uint32][]*definition
	byStem         map[string][]*unit // by the source's name without folder and extension
	described      bool
}

func newIndex(binary *elfbin.File) *index {
	x := &index{byIdent: map[uint32]*definition{}, byLineChecksum: map[uint32][]*definition{}, byStem: map[string][]*unit{}}
	described := map[uint64]bool{} // the functions' addresses
	for _, u := range binary.Definitions() {
		x.addUnit(binary, u, described)
	}
	x.described = len(described) > 0
	x.addSymbols(binary, described)
	return x
}

func (x *index) newUnit(source, folder string) *unit {
	u := &unit{source: source, folder: folder}
	stem := strings.TrimSuffix(path.Base(source), path.Ext(source))
	x.byStem[stem] = append(x.byStem[stem], u)
	return u
}

func (x *index) addUnit(binary *elfbin.File, from debuginfo.UnitDefinitions, described map[uint64]bool) {
	if len(from.Definitions) == 0 {
		return
	}
	u := x.newUnit(from.Name, from.Dir)
	spellings := map[string][]string{}
	for _, d := range from.Definitions {
		if spellings[d.File] == nil {
			spellings[d.File] = u.spell(d.File)
		}
		def := &definition{symbol: d.Symbol, plain: d.Name, external: d.External, inlined: d.Inlined, file: d.File, line: d.Line, spellings: spellings[d.File], unit: u}
		if !path.IsAbs(d.File) && path.IsAbs(u.folder) {
			def.file = path.Join(u.folder, d.File)
		}
		// In C++, an external function without a linkage name is extern "C".
		if def.symbol == "" && (from.IsC || d.External) {
			def.symbol = d.Name
		}
		for _, addr := range d.Code {
			if i := binary.FuncAt(addr); i >= 0 && !binary.Funcs[i].Unnamed() {
				root := &binary.Funcs[binary.Funcs[i].Root]
				def.symbol = cmp.Or(def.symbol, symbol.Profiled(root.Name))
				def.code = append(def.code, root.Addr)
				described[root.Addr] = true
			}
		}
		x.add(def)
	}
}

// spell returns the ways in which the compiler may have seen a file of the line table.
func (u *unit) spell(file string) []string {
	relative := strings.TrimPrefix(file, u.folder+"/")
	all := []string{relative, "./" + relative, file, path.Join(u.folder, relative)}
	// The line table's names are tidied, and the unit's is not. A header beside it starts as it does.
	folder := u.source[:strings.LastIndexByte(u.source, '/')+1]
	if beside := folder + path.Base(file); slices.Contains(all, path.Clean(beside)) {
		all = append(all, beside)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// addSymbols adds the functions that DWARF does not describe, and the further names of those that it does.
func (x *index) addSymbols(binary *elfbin.File, described map[uint64]bool) {
	var u *unit
	var source string
	for _, s := range binary.Symbols().All() {
		if s.Type == elf.STT_FILE {
			u, source = nil, s.Name
		}
		if _, isPart := symbol.Parent(s.Name); s.Type != elf.STT_FUNC || !s.Defined() || isPart {
			continue
		}
		// A local symbol may be an external function's too: a hidden one, or a clone.
		name, _, _ := strings.Cut(symbol.Profiled(s.Name), "@")
		x.add(&definition{symbol: name, external: true, inlined: true, global: s.Bind != elf.STB_LOCAL, code: []uint64{s.Addr}})
		if s.Bind == elf.STB_LOCAL && source != "" && !described[s.Addr] {
			if u == nil {
				u = x.newUnit(source, "")
			}
			x.add(&definition{symbol: name, spellings: []string{source}, code: []uint64{s.Addr}, unit: u})
		}
	}
}

func (x *index) add(def *definition) {
	if !def.external {
		def.unit.internal = append(def.unit.internal, def)
	} else if def.unit != nil && def.code != nil {
		def.unit.external = append(def.unit.external, def)
	}
	if def.symbol == "" {
		return
	}
	ident := gcda.ExternalIdent(def.symbol)
	switch first := x.byIdent[ident]; {
	case !def.external:
	case first == nil:
		x.byIdent[ident] = def
	case first.symbol == def.symbol:
		first.inlined = first.inlined || def.inlined && def.unit != nil
		first.global = first.global || def.global
		first.code = append(first.code, def.code...)
	}
	if def.line > 0 {
		for _, file := range def.spellings {
			sum := gcda.LineChecksum(def.line, file, def.symbol)
			x.byLineChecksum[sum] = append(x.byLineChecksum[sum], def)
		}
	}
}
