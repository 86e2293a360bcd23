package graph

import (
	"debug/elf"
	"encoding/binary"
	"math/bits"

	"github.com/pgogate/pgogate/internal/elfbin"
	"github.com/pgogate/pgogate/internal/parallel"
	"github.com/pgogate/pgogate/internal/x86"
)

// scanOthers returns the places inside surveyed functions that the other functions
// branch to. Decoding them all would cost more than the rest of the work together, so
// one is decoded only if some of its bytes, read as a branch, would hit such a place.
func (m *builder) scanOthers() [][]uint64 {
	const batch = 512
	found := make([][]uint64, (len(m.Funcs)+batch-1)/batch)
	parallel.For(len(found), func(n int) {
		for fn := n * batch; fn < min((n+1)*batch, len(m.Funcs)); fn++ {
			f := &m.Funcs[fn]
			if m.surveys[fn] != nil || f.InPLT() {
				continue
			}
			code := m.Program.From(f.Addr)
			if m.mayBranchNear(f, code) || m.mayBranchFar(f, code) {
				found[n] = branchesOut(found[n], f, code)
			}
		}
	})
	return found
}

// entersOther reports whether a branch from f to target would make a secondary entry.
func (m *builder) entersOther(f *Func, target uint64) bool {
	if f.Contains(target) {
		return false
	}
	i := m.Program.FuncAt(target)
	if i < 0 || m.index[i] == None {
		return false
	}
	s := m.surveys[m.index[i]]
	return s != nil && target != m.Funcs[m.index[i]].Addr && s.Find(target) >= 0
}

// mayBranchNear looks for jumps with an 8-bit distance, which leave a function only near its ends.
func (m *builder) mayBranchNear(f *Func, code []byte) bool {
	const reach = 130
	for i, size := 0, int(f.Size); i+1 < size; i++ {
		if i == reach && size > 2*reach {
			i = size - reach
		}
		if op := code[i]; (op&0xf0 == 0x70 || op == 0xeb) && m.entersOther(f, f.Addr+uint64(i+2)+uint64(int8(code[i+1]))) {
			return true
		}
	}
	return false
}

// mayBranchFar looks for e8, e9 and 0f 8x, the opcodes before a 32-bit distance, eight
// bytes at a time. Code is f's and what follows it.
func (m *builder) mayBranchFar(f *Func, code []byte) bool {
	const ones, high = 0x0101010101010101, 0x8080808080808080
	le := binary.LittleEndian
	for i := 0; i < int(f.Size); i += 8 {
		if len(code)-i < 16 {
			return true
		}
		this, next := le.Uint64(code[i:]), le.Uint64(code[i+1:])
		call := this&(0xfe*ones) ^ 0xe8*ones
		cond := (this ^ 0x0f*ones) | (next&(0xf0*ones) ^ 0x80*ones)
		// A byte of zero gets its high bit set. So may the one after it, which does no harm.
		for hits := ((call-ones)&^call | (cond-ones)&^cond) & high; hits != 0; hits &= hits - 1 {
			at := i + bits.TrailingZeros64(hits)/8 + 1
			at += int(^code[at-1] >> 7) // 0f has a second byte
			if at < int(f.Size) && m.entersOther(f, f.Addr+uint64(at+4)+uint64(int32(le.Uint32(code[at:])))) {
				return true
			}
		}
	}
	return false
}

// branchesOut appends the targets of the direct branches that leave f, as far as it decodes.
func branchesOut(targets []uint64, f *Func, code []byte) []uint64 {
	for off := 0; off < int(f.Size); {
		in, ok := x86.Decode(code[off:], x86.Mode64)
		if !ok {
			break
		}
		off += int(in.Len)
		if target := f.Addr + uint64(off) + uint64(in.Rel); in.Kind.IsDirect() && !f.Contains(target) {
			targets = append(targets, target)
		}
	}
	return targets
}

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
		m.addEntries([]uint64{uint64(r.Addend)})
	}
}

func (m *builder) applyStatic(r elfbin.Relocation) {
	symbols := m.Program.Symbols()
	if r.Type != elf.R_X86_64_64 && r.Type != elf.R_X86_64_32 && r.Type != elf.R_X86_64_32S || r.Symbol >= symbols.Len() {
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
		s.entries, s.escapes = append(s.entries, s.offset(addr)), s.escapes || holder == s.index
	}
}
