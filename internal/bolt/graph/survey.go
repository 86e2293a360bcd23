package graph

import (
	"debug/elf"
	"slices"

	"github.com/pgogate/pgogate/internal/binary/cfg"
	"github.com/pgogate/pgogate/internal/bolt/jumptable"
	"github.com/pgogate/pgogate/internal/isa"
	"github.com/pgogate/pgogate/internal/isa/x86"
)

// A survey is what is known of a function before its blocks are.
type survey struct {
	*cfg.Func
	index  int32
	padded bool // bytes lie between it and the next function
	// strayBytes says that those are neither filler nor data that code refers to. BOLT dare not move it then.
	strayBytes bool

	calls   []Call // without blocks
	jumps   []jump // the indirect ones, in order
	tables  []*table
	outward []uint64 // the addresses in other functions, and in padding, that it refers to

	labels     []uint32 // the targets of its own branches and tables, and landing pads
	entries    []uint32 // the secondary ones
	referenced []uint32 // offsets that data refers to
	escapes    bool     // it takes an address inside itself
	split      bool     // a table or a landing pad of its family crosses fragments
}

// A jump is an indirect jump.
type jump struct {
	jumptable.Dispatch
	inst   int32
	call   int32  // index in calls
	table  *table // or nil
	tail   bool   // known to be a tail call before blocks exist
	direct bool   // goes through a constant to Addr, inside the function

	targets []uint32 // in order, once blocks exist
}

func (s *survey) offset(addr uint64) uint32 { return uint32(addr - s.Addr) }

func (s *survey) contains(addr uint64) bool { return addr-s.Addr < uint64(s.Size) }

// voided reports whether a direct branch goes to the padding just after the function.
// Compilers emit that for unreachable code, and BOLT reads it as a nop.
func (s *survey) voided(target uint64) bool { return target == s.End() && s.padded }

// survey reads a function's instructions. It returns nil where BOLT gives up.
func (m *builder) survey(fn int32, scratch *survey) *survey {
	f := &m.Funcs[fn]
	s := &survey{Func: m.Program.Func(int(f.Source)), index: fn, padded: f.span > f.Size}
	if len(s.Insts) == 0 {
		return nil
	}
	s.entries = slices.Clone(m.labels[fn])
	s.strayBytes = m.movable && !m.Optimized && !isPadding(m.Program.Bytes(f.end(), uint64(f.span-f.Size)))
	s.calls = scratch.calls[:0]
	s.labels = scratch.labels[:0]
	dispatcher := jumptable.NewDispatcher(s.Func)
	for i := range s.Insts {
		in := &s.Insts[i]
		switch {
		case in.RelAt|uint8(in.Kind&^isa.Nop) == 0: // most are plain or a nop, with no PC-relative operand
			continue
		case in.Kind.IsDirect():
			if op := s.Code[in.Off+uint32(in.OpAt)]; op&0xfc == 0xe0 { // loop and jrcxz have no long form
				return nil
			}
			m.noteBranch(s, in, s.Target(i))
			continue
		case in.Kind == isa.IndirectCall:
			s.calls = append(s.calls, Call{Off: in.Off, Callee: None, Kind: Indirect})
		case in.Kind == isa.IndirectJump:
			m.noteJump(s, jump{Dispatch: dispatcher.At(i), inst: int32(i), call: int32(len(s.calls))})
		}
		if in.RelAt != 0 {
			m.noteReference(s, s.Target(i))
		}
	}
	m.notePads(s)
	scratch.calls = s.calls
	scratch.labels = s.labels
	s.calls = slices.Clone(s.calls)
	s.labels = slices.Clone(s.labels)
	return s
}

func (m *builder) noteBranch(s *survey, in *cfg.Inst, target uint64) {
	call := Call{Off: in.Off, Callee: None, Tail: in.Kind != isa.Call}
	switch {
	case s.voided(target):
		return
	case in.Kind == isa.Call && target == s.Addr:
		call.Callee = s.index
	case s.contains(target):
		s.labels = append(s.labels, s.offset(target))
		if in.Kind != isa.Call {
			return
		}
	default:
		call.Callee = m.FuncAt(target)
		if call.Callee != None && m.Funcs[call.Callee].Addr != target {
			s.outward = append(s.outward, target)
		} else if call.Callee != None && m.Program.Funcs[m.Funcs[call.Callee].Source].LabelLike {
			call.Callee = None // BOLT knows the target by its label, which it ties to no function
		}
		if in.Kind == isa.CondJump {
			call.Kind = Conditional
		}
	}
	s.calls = append(s.calls, call)
}

// noteReference deals with an address that an instruction takes or reads from.
func (m *builder) noteReference(s *survey, addr uint64) {
	switch {
	case s.contains(addr):
		if addr != s.Addr {
			s.entries = append(s.entries, s.offset(addr))
			s.escapes = true
		}
	case m.FuncAt(addr) != None:
		s.outward = append(s.outward, addr)
	case m.movable && m.isTable(s, jumptable.OffsetTable, addr):
		s.table(jumptable.OffsetTable, addr)
	}
}

func (m *builder) noteJump(s *survey, j jump) {
	const notrack = 0x3e // which LLVM reads as a segment for the jump's operand
	section := m.Program.SectionAt(j.Addr)
	switch {
	case j.Form == jumptable.UnknownForm, j.First == int(j.inst) && s.Code[s.Insts[j.inst].Off] == notrack:
	case section == nil || section.Type == elf.SHT_NOBITS:
		j.tail = true
	case j.Form == jumptable.Pointer:
		if section.Flags&elf.SHF_WRITE == 0 {
			m.followPointer(s, &j)
		}
	case m.isTable(s, j.Form, j.Addr):
		j.table = s.table(j.Form, j.Addr)
	default:
		j.tail = j.Form == jumptable.AddressTable // an array of functions
	}
	s.jumps = append(s.jumps, j)
	s.calls = append(s.calls, Call{Off: s.Insts[j.inst].Off, Callee: None, Kind: Dispatch, Tail: true})
}

func (m *builder) followPointer(s *survey, j *jump) {
	for target := range jumptable.Entries(m.Program, jumptable.AddressTable, j.Addr, j.Addr+8) {
		j.direct = s.contains(target)
		if j.direct {
			j.Addr = target
			s.labels = append(s.labels, s.offset(target))
		} else {
			j.tail = true
			s.outward = append(s.outward, target)
		}
	}
}

// notePads starts a block at each landing pad, up to the first that lies in another fragment.
func (m *builder) notePads(s *survey) {
	for _, site := range s.CallSites {
		if site.Pad == 0 {
			continue
		}
		if !s.contains(site.Pad) {
			s.split = true
			return
		}
		s.labels = append(s.labels, s.offset(site.Pad))
	}
}

// isPadding reports whether the bytes after a function are only filler, which may start with a jump over it.
func isPadding(code []byte) bool {
	for first := true; ; first = false {
		for len(code) > 0 && (code[0] == 0 || code[0] == 0xcc) {
			code = code[1:]
		}
		if len(code) == 0 {
			return true
		}
		in, ok := x86.Decode(code, x86.Mode64)
		jumpsOver := first && in.Kind == isa.Jump
		fills := in.Kind == isa.Nop || jumpsOver
		if !ok || !fills {
			return false
		}
		code = code[in.Len:]
	}
}
