package graph

import (
	"debug/elf"

	"github.com/pgogate/pgogate/internal/isa"
	"github.com/pgogate/pgogate/internal/isa/x86"
	"github.com/pgogate/pgogate/internal/program/elfbin"
)

// A gotSlot is a word that the loader fills in with a symbol, or with what a resolver returns.
type gotSlot struct {
	symbol   string
	resolver uint64
}

// gotSlots returns the words that a PLT can jump through, by address.
func (b *Binary) gotSlots() (map[uint64]gotSlot, error) {
	p, slots := b.Program, map[uint64]gotSlot{}
	if b.static {
		return slots, nil
	}
	for i := range p.Sections {
		s := &p.Sections[i]
		if s.Type != elf.SHT_RELA || s.Flags&elf.SHF_ALLOC == 0 {
			continue
		}
		relocations, err := p.Relocations(s)
		if err != nil {
			return nil, err
		}
		var symbols elfbin.SymbolTable
		if int(s.Link) < len(p.Sections) && p.Sections[s.Link].Type == elf.SHT_DYNSYM {
			symbols, err = p.SymbolTable(&p.Sections[s.Link])
		} else {
			symbols, err = p.SymbolTable(nil)
		}
		if err != nil {
			return nil, err
		}
		for r := range relocations {
			switch {
			case r.Type == elf.R_X86_64_IRELATIVE:
				slots[r.Addr] = gotSlot{resolver: uint64(r.Addend)}
			case (r.Type == elf.R_X86_64_JMP_SLOT || r.Type == elf.R_X86_64_GLOB_DAT) && r.Symbol < symbols.Len():
				slots[r.Addr] = gotSlot{symbol: symbols.At(r.Symbol).Name}
			}
		}
	}
	return slots, nil
}

// addPLT makes a function of each slot of a PLT, and of the code before the first. It
// notes the resolvers of those that have no symbol.
func (b *Binary) addPLT(source int32, slots map[uint64]gotSlot, resolvers map[int32]uint64) {
	plt := &b.Program.Funcs[source]
	code, step := b.Program.Bytes(plt.Addr, uint64(plt.Size)), 16
	switch endbr := len(code) > 0 && code[0] == 0xf3; {
	case plt.Name == ".plt.got" || plt.Name == ".plt.sec":
		if !endbr {
			step = 8
		}
	case plt.Name != ".plt":
		return
	}
	for off := 0; off < len(code); off += step {
		addr, slot := plt.Addr+uint64(off), code[off:min(off+step, len(code))]
		name, origin := "__BOLT_PSEUDO_"+plt.Name, FromPLTHead
		target, ok := slots[jumpsThrough(slot, addr)]
		if ok {
			name, origin = target.symbol+"@PLT", FromPLT
		} else if off > 0 {
			b.Funcs[len(b.Funcs)-1].Size += uint32(len(slot))
			continue
		}
		i := int32(len(b.Funcs))
		if b.pltNames[i] = name; target.resolver != 0 {
			resolvers[i] = target.resolver
		}
		b.Funcs = append(b.Funcs, Func{Addr: addr, Size: uint32(len(slot)), Source: source, family: None, Origin: origin, opaque: true})
	}
}

// nameAfterResolvers names the PLT slots that have no symbol, given their resolvers' addresses.
func (b *Binary) nameAfterResolvers(resolvers map[int32]uint64) {
	if len(resolvers) == 0 {
		return
	}
	wanted := map[int32]bool{}
	for _, addr := range resolvers {
		wanted[b.FuncAt(addr)] = true
	}
	names := b.Names(func(fn int32) bool { return wanted[fn] })
	for slot, addr := range resolvers {
		if fn := b.FuncAt(addr); fn != None {
			b.pltNames[slot] = names[fn] + "@PLT"
		}
	}
}

// jumpsThrough returns the address of the word that the slot at addr jumps through, or 0.
func jumpsThrough(slot []byte, addr uint64) uint64 {
	for off := 0; off < len(slot); {
		in, ok := x86.Decode(slot[off:], x86.Mode64)
		if !ok {
			break
		}
		if off += int(in.Len); in.Kind == isa.IndirectJump && in.PCRelative() {
			return addr + uint64(off) + uint64(in.Rel)
		}
	}
	return 0
}
