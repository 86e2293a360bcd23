package alias

import (
	"debug/elf"

	"github.com/pgogate/pgogate/internal/binary/elfbin"
	"github.com/pgogate/pgogate/internal/isa"
)

// A Slot is a part of a PLT that has a name of its own.
type Slot struct {
	Name string // empty if there is a Resolver
	Addr uint64
	Size uint32
	// Resolver is the function that picks the slot's target at load time, or 0. The slot is named after it.
	Resolver uint64
	Head     bool // the code before the first slot
	// HasSymbol says that a symbol starts it, as in mold's output. BOLT prefers that to Name, which may be empty.
	HasSymbol bool
}

// Slots returns the parts of an x86-64 program's PLTs, by the index of their PLT in the binary's Funcs.
func Slots(binary *elfbin.File) (map[int][]Slot, error) {
	if binary.Arch.Name() != "x86_64" {
		return nil, nil
	}
	words, err := gotWords(binary)
	if err != nil {
		return nil, err
	}
	slots := map[int][]Slot{}
	for i := range binary.Funcs {
		if fn := &binary.Funcs[i]; fn.PLT {
			slots[i] = divide(binary, fn, words, symbolsIn(binary, fn))
		}
	}
	return slots, nil
}

// symbolsIn returns the addresses in a PLT that have a symbol for code.
func symbolsIn(binary *elfbin.File, plt *elfbin.FuncExtent) map[uint64]bool {
	found := map[uint64]bool{}
	symbols := binary.Symbols()
	for i := range symbols.Len() {
		s := symbols.Unnamed(i)
		isCode := s.Type == elf.STT_FUNC || s.Type == elf.STT_NOTYPE
		if s.Addr-plt.Addr < uint64(plt.Size) && isCode && s.Defined() {
			found[s.Addr] = true
		}
	}
	return found
}

// gotWords returns, by address, the words that the loader fills in, each as a slot that lacks its place.
func gotWords(binary *elfbin.File) (map[uint64]Slot, error) {
	words := map[uint64]Slot{}
	static := binary.Section(".dynamic") == nil
	for i := range binary.Sections {
		s := &binary.Sections[i]
		if s.Type != elf.SHT_RELA || s.Flags&elf.SHF_ALLOC == 0 {
			continue
		}
		// Of a static program's relocations BOLT finds those that lld writes, and not GNU ld's.
		if static && s.Name != ".rela.dyn" {
			continue
		}
		relocations, err := binary.Relocations(s)
		if err != nil {
			return nil, err
		}
		symbols, err := binary.SymbolTable(dynamicSymbols(binary, s))
		if err != nil {
			return nil, err
		}
		for r := range relocations {
			switch r.Type {
			case elf.R_X86_64_IRELATIVE:
				words[r.Addr] = Slot{Resolver: uint64(r.Addend)}
			case elf.R_X86_64_JMP_SLOT, elf.R_X86_64_GLOB_DAT:
				if r.Symbol < symbols.Len() {
					words[r.Addr] = Slot{Name: OfSlot(symbols.At(r.Symbol).Name)}
				}
			}
		}
	}
	return words, nil
}

// dynamicSymbols returns the symbol table that a section of relocations refers to, or nil.
func dynamicSymbols(binary *elfbin.File, relocations *elfbin.Section) *elfbin.Section {
	link := int(relocations.Link)
	if link < len(binary.Sections) && binary.Sections[link].Type == elf.SHT_DYNSYM {
		return &binary.Sections[link]
	}
	return nil
}

// slotSize returns the size of a PLT's slots, or 0 for one that BOLT does not divide.
func slotSize(section string, code []byte) int {
	startsWithEndbr := len(code) > 0 && code[0] == 0xf3
	switch {
	case section == ".plt", section == ".iplt":
		return 16
	case section != ".plt.got" && section != ".plt.sec":
		return 0
	case startsWithEndbr:
		return 16
	}
	return 8
}

// divide cuts a PLT into slots. Code that is no slot belongs to the part before it.
func divide(binary *elfbin.File, plt *elfbin.FuncExtent, words map[uint64]Slot, symbols map[uint64]bool) []Slot {
	code := binary.Bytes(plt.Addr, uint64(plt.Size))
	size := slotSize(plt.Name, code)
	if size == 0 {
		return nil
	}
	var slots []Slot
	for off := 0; off < len(code); off += size {
		addr := plt.Addr + uint64(off)
		part := code[off:min(off+size, len(code))]
		slot, ok := words[jumpsThrough(binary.Arch, part, addr)]
		if !ok && off > 0 && !symbols[addr] {
			slots[len(slots)-1].Size += uint32(len(part))
			continue
		}
		if !ok && off == 0 {
			slot = Slot{Name: headPrefix + plt.Name, Head: true}
		}
		slot.HasSymbol = symbols[addr]
		slot.Addr = addr
		slot.Size = uint32(len(part))
		slots = append(slots, slot)
	}
	return slots
}

// jumpsThrough returns the address of the word that the code at addr jumps through, or 0.
func jumpsThrough(arch isa.Arch, code []byte, addr uint64) uint64 {
	for off := 0; off < len(code); {
		in, ok := isa.Decode(arch, code[off:])
		if !ok {
			break
		}
		if in.Kind == isa.IndirectJump && in.PCRelative() {
			return in.TargetFrom(addr + uint64(off))
		}
		off += int(in.Len)
	}
	return 0
}
