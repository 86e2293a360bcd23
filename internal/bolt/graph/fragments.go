package graph

import (
	"debug/elf"
	"slices"

	"github.com/pgogate/pgogate/internal/binary/alias"
	"github.com/pgogate/pgogate/internal/binary/elfbin"
	"github.com/pgogate/pgogate/internal/symbol"
)

// joinFragments ties fragments to their parents. Where the linker has folded equal code,
// one fragment has several. An orphan, which BOLT refuses, stands alone.
func (b *Binary) joinFragments() {
	if !slices.ContainsFunc(b.Program.Funcs, func(fn elfbin.FuncExtent) bool { return fn.Part }) {
		return
	}
	symbols := b.Program.Symbols()
	start := func(i int) int32 {
		s := symbols.Unnamed(i)
		isCode := s.Type == elf.STT_FUNC || s.Type == elf.STT_NOTYPE // clang gives fragments no type
		if isCode && s.Defined() {
			if fn := b.FuncAt(s.Addr); fn != None && b.Funcs[fn].Addr == s.Addr && b.Funcs[fn].Origin == FromSymbol {
				return fn
			}
		}
		return None
	}
	type fragment struct {
		symbol int
		parent string
	}
	var fragments []fragment
	candidates := map[string][]int{} // symbols, by name
	for i, s := range symbols.All() {
		if parent, ok := symbol.Parent(s.Name); ok && alias.IsFragment(s.Name) && start(i) != None {
			fragments = append(fragments, fragment{i, parent})
			candidates[parent] = nil
		}
	}
	for i, s := range symbols.All() {
		if same, ok := candidates[s.Name]; ok && start(i) != None {
			candidates[s.Name] = append(same, i)
		}
	}
	for _, f := range fragments {
		fn := start(f.symbol)
		b.Funcs[fn].Fragment = true
		if len(candidates[f.parent]) > 0 {
			b.join(fn, start(elfbin.Nearest(candidates[f.parent], f.symbol)))
		}
	}
	for fn := range int32(len(b.Funcs)) {
		if b.Funcs[fn].family != None {
			b.Funcs[fn].family = b.head(fn)
		}
	}
}

func (b *Binary) join(fragment, parent int32) {
	if fragment == parent {
		return
	}
	b.parents[fragment] = append(b.parents[fragment], parent)
	for _, fn := range [...]int32{fragment, parent} {
		f := &b.Funcs[fn]
		f.opaque = f.opaque || !b.movable
		if f.family == None {
			f.family = fn
		}
	}
	b.Funcs[b.head(fragment)].family = b.head(parent)
}

// head returns the function that stands for a family, and shortens the way there.
func (b *Binary) head(fn int32) int32 {
	for f := &b.Funcs[fn]; f.family != fn; f = &b.Funcs[fn] {
		f.family = b.Funcs[f.family].family
		fn = f.family
	}
	return fn
}
