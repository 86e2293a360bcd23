// Package alias knows the names by which fdata and BOLT's YAML refer to code:
//
//	NAME                    a global symbol
//	NAME/N, NAME/FILE/N     a local one, where N tells equal names apart, from 1 in address order
//	NAME@PLT                a slot of a PLT
//	__BOLT_PSEUDO_SECTION   the code before a PLT's first slot
//	__BOLT_FDE_FUNCatHEX    a function that has an unwind entry and no symbol
//
// It needs only symbols and relocations, so it also serves code that BOLT cannot read.
package alias

import (
	"cmp"
	"debug/elf"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/pgogate/pgogate/internal/binary/elfbin"
)

const (
	slotSuffix  = "@PLT"
	headPrefix  = "__BOLT_PSEUDO_"
	moldMark    = "$plt" // in the symbols that mold gives to slots
	framePrefix = "__BOLT_FDE_FUNCat"
	goFile      = "/go.go"
)

// An Alias is one of the names that a symbol gives to an address.
type Alias struct {
	Name   string
	Addr   uint64
	Symbol int32 // index in the symbol table
}

// OfFrame returns the name of the function at addr, if it has only an unwind entry.
func OfFrame(addr uint64) string { return framePrefix + strconv.FormatUint(addr, 16) }

// OfSlot returns the name of the PLT slot that leads to a function.
func OfSlot(function string) string { return function + slotSuffix }

// IsPLT reports whether a name stands for a part of a PLT.
func IsPLT(name string) bool {
	return strings.HasSuffix(name, slotSuffix) || strings.HasPrefix(name, headPrefix) || strings.Contains(name, moldMark)
}

// Stem returns what all names that may mean one function share: the name without a
// local's file and number, and without the number that a compiler gives a clone.
func Stem(name string) string {
	if stem, ok := cloneStem(name); ok {
		name = stem
	}
	name, _, _ = strings.Cut(name, "/")
	return name
}

// Symbol returns an alias without the file and the number that a local symbol gets.
func Symbol(name string) string {
	i := strings.LastIndexByte(name, '/')
	if i <= 0 || strings.Trim(name[i+1:], "0123456789") != "" {
		return name
	}
	name = name[:i]
	// Only Go's symbols have slashes of their own, and its linker puts them all in one file.
	if symbol, isGo := strings.CutSuffix(name, goFile); isGo {
		return symbol
	}
	symbol, file, _ := strings.Cut(name, "/")
	isMangled := strings.HasPrefix(symbol, "_Z") || strings.HasPrefix(symbol, "_R")
	if isMangled || slices.Contains(fileExtensions, path.Ext(file)) {
		return symbol
	}
	return name
}

// fileExtensions tell the file in "f/file.c" from the end of a Go symbol such as "net/http.Serve".
var fileExtensions = []string{".c", ".cc", ".cpp", ".cxx", ".C", ".m", ".mm", ".s", ".S", ".o"}

// IsFragment reports whether BOLT takes a function of this name for a part of another.
func IsFragment(name string) bool {
	return strings.Contains(name, ".cold") || strings.Contains(name, ".warm")
}

// cloneStem cuts a name after the mark of a suffix that changes from build to build, if it has one.
func cloneStem(name string) (stem string, ok bool) {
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

// List returns the aliases that the chosen symbols give, by address and then in BOLT's order.
// Choose either all symbols of a name or none, since their numbers depend on each other.
func List(binary *elfbin.File, chosen func(name string, local bool) bool) []Alias {
	type entry struct {
		Alias
		file          string
		local, isFunc bool
	}
	var entries []entry
	file := ""
	for i, s := range binary.Symbols().All() {
		local := s.Bind == elf.STB_LOCAL
		switch {
		case s.Type == elf.STT_FILE:
			file = s.Name
		case !s.Defined(), s.Type == elf.STT_TLS, s.Name == "":
		case chosen(s.Name, local):
			entries = append(entries, entry{Alias{s.Name, s.Addr, int32(i)}, file, local, s.Type == elf.STT_FUNC})
		}
	}
	rank := func(e entry) int64 {
		if e.isFunc {
			return int64(e.Symbol)
		}
		return int64(e.Symbol) + 1<<32
	}
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Or(cmp.Compare(a.Addr, b.Addr), cmp.Compare(rank(a), rank(b))) })

	aliases := make([]Alias, 0, len(entries))
	seen := map[string]int{}
	addNumbered := func(e entry, name string) {
		seen[name]++
		aliases = append(aliases, Alias{name + "/" + strconv.Itoa(seen[name]), e.Addr, e.Symbol})
	}
	for _, e := range entries {
		if !e.local {
			aliases = append(aliases, e.Alias)
			continue
		}
		addNumbered(e, e.Name)
		if e.isFunc && e.file != "" {
			addNumbered(e, e.Name+"/"+e.file)
		}
	}
	return aliases
}
