package objects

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

// A Definition is a function of the binary.
type Definition struct {
	// Symbol is empty if only DWARF knows the function, and not its mangled name.
	Symbol string
	plain  string
	// label is the symbol of its code, if that is not its name in the source.
	label    string
	external bool
	// inlined says that some call of it was inlined, or that DWARF does not tell.
	inlined bool
	global  bool   // it has a symbol that other objects can call
	File    string // from the compiler's folder; empty without DWARF
	Line    int
	// spellings holds the ways in which the compiler may have seen its file.
	spellings []string
	// Code holds the addresses of its copies, without the parts that were split off as cold.
	Code []uint64
	unit *Unit
}

// Name returns the symbol or, without one, the name in the source.
func (d *Definition) Name() string { return cmp.Or(d.Symbol, d.plain) }

// labelMark stands, inside GCC, before a name that an asm label gave.
const labelMark = "*"

// MustBeHot reports whether GCC places the function as hot whenever its counts are. The
// counts of one that was inlined may all lie in its callers. And where GCC sees all of a
// function's callers, it goes by their calls, and overlooks a hot loop.
func (d *Definition) MustBeHot() bool { return d.global && !d.inlined }

// A Unit is a compilation unit: by DWARF, or else by the symbol table.
type Unit struct {
	Source, Folder string
	internal       []*Definition
	external       []*Definition // only those that DWARF gives code
}

// An index finds the binary's functions by their checksums.
type index struct {
	byIdent        map[uint32]*Definition // the external ones
	byLineChecksum map[uint32][]*Definition
	byStem         map[string][]*Unit // by the source's name without folder and extension
	described      bool
}

func newIndex(binary *elfbin.File) *index {
	x := &index{byIdent: map[uint32]*Definition{}, byLineChecksum: map[uint32][]*Definition{}, byStem: map[string][]*Unit{}}
	described := map[uint64]bool{} // the functions' addresses
	for _, u := range binary.Definitions() {
		x.addUnit(binary, u, described)
	}
	x.described = len(described) > 0
	x.addSymbols(binary, described)
	return x
}

func (x *index) newUnit(source, folder string) *Unit {
	u := &Unit{Source: source, Folder: folder}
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
		def := &Definition{Symbol: d.Symbol, plain: d.Name, external: d.External, inlined: d.Inlined, File: d.File, Line: d.Line, spellings: spellings[d.File], unit: u}
		if !path.IsAbs(d.File) && path.IsAbs(u.Folder) {
			def.File = path.Join(u.Folder, d.File)
		}
		// In C++, an external function without a linkage name is extern "C".
		if def.Symbol == "" && (from.IsC || d.External) {
			def.Symbol = d.Name
		}
		for _, addr := range d.Code {
			if i := binary.FuncAt(addr); i >= 0 && !binary.Funcs[i].Unnamed() {
				root := &binary.Funcs[binary.Funcs[i].Root]
				def.Symbol = cmp.Or(def.Symbol, symbol.Profiled(root.Name))
				if name := symbol.Profiled(root.Name); name != d.Name && from.IsC {
					def.label = name
				}
				def.Code = append(def.Code, root.Addr)
				described[root.Addr] = true
			}
		}
		x.add(def)
	}
}

// spell returns the ways in which the compiler may have seen a file of the line table.
func (u *Unit) spell(file string) []string {
	relative := strings.TrimPrefix(file, u.Folder+"/")
	all := []string{relative, "./" + relative, file, path.Join(u.Folder, relative)}
	// The line table's names are tidied, and the unit's is not. A header beside it starts as it does.
	folder := u.Source[:strings.LastIndexByte(u.Source, '/')+1]
	if beside := folder + path.Base(file); slices.Contains(all, path.Clean(beside)) {
		all = append(all, beside)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// addSymbols adds the functions that DWARF does not describe, and the further names of those that it does.
func (x *index) addSymbols(binary *elfbin.File, described map[uint64]bool) {
	var u *Unit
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
		x.add(&Definition{Symbol: name, external: true, inlined: true, global: s.Bind != elf.STB_LOCAL, Code: []uint64{s.Addr}})
		if s.Bind == elf.STB_LOCAL && source != "" && !described[s.Addr] {
			if u == nil {
				u = x.newUnit(source, "")
			}
			x.add(&Definition{Symbol: name, spellings: []string{source}, Code: []uint64{s.Addr}, unit: u})
		}
	}
}

func (x *index) add(def *Definition) {
	if !def.external {
		def.unit.internal = append(def.unit.internal, def)
	} else if def.unit != nil && def.Code != nil {
		def.unit.external = append(def.unit.external, def)
	}
	if def.Symbol == "" {
		return
	}
	ident := gcda.ExternalIdent(def.Symbol)
	switch first := x.byIdent[ident]; {
	case !def.external:
	case first == nil:
		x.byIdent[ident] = def
		if labelled := gcda.ExternalIdent(labelMark + def.Symbol); x.byIdent[labelled] == nil {
			x.byIdent[labelled] = def
		}
	case first.Symbol == def.Symbol:
		first.inlined = first.inlined || def.inlined && def.unit != nil
		first.global = first.global || def.global
		first.Code = append(first.Code, def.Code...)
	}
	if def.Line > 0 {
		for _, file := range def.spellings {
			sum := gcda.LineChecksum(def.Line, file, def.Symbol)
			x.byLineChecksum[sum] = append(x.byLineChecksum[sum], def)
		}
	}
}
