package graph

import (
	"debug/elf"

	"github.com/pgogate/pgogate/internal/binary/elfbin"
)

// applyRelocations finds the absolute addresses inside functions that code and data hold.
func (m *builder) applyRelocations() error {
	p := m.Program
	for i := range p.Sections {
		s := &p.Sections[i]
		if s.Type != elf.SHT_RELA {
			continue
		}
		var apply func(elfbin.Relocation)
		switch {
		case s.Flags&elf.SHF_ALLOC != 0:
			apply = m.applyDynamic
		case !m.movable || m.Optimized || p.PIC || int(s.Info) >= len(p.Sections):
			continue // where the loader fills an address in, BOLT goes by the loader's relocation
		case p.Sections[s.Info].Flags&elf.SHF_ALLOC == 0 || p.Sections[s.Info].Name == ".eh_frame":
			continue
		default:
			apply = m.applyStatic
		}
		relocations, err := p.Relocations(s)
		if err != nil {
			return err
		}
		for r := range relocations {
			apply(r)
		}
	}
	return nil
}

func (m *builder) applyDynamic(r elfbin.Relocation) {
	if r.Type == elf.R_X86_64_RELATIVE {
		m.addEntries(uint64(r.Addend))
	}
}

func (m *builder) applyStatic(r elfbin.Relocation) {
	symbols := m.Program.Symbols()
	absolute := r.Type == elf.R_X86_64_64 || r.Type == elf.R_X86_64_32 || r.Type == elf.R_X86_64_32S
	if !absolute || r.Symbol >= symbols.Len() {
		return
	}
	addr := symbols.Unnamed(r.Symbol).Addr + uint64(r.Addend)
	s := m.surveyAt(addr)
	if s == nil {
		return
	}
	if holder := m.FuncAt(r.Addr); holder == None {
		s.referenced = append(s.referenced, s.offset(addr))
	} else {
		s.entries = append(s.entries, s.offset(addr))
		s.escapes = s.escapes || holder == s.index
	}
}
