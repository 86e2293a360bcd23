// Package jumptable recognises how the indirect jumps of x86-64 code come by their targets.
package jumptable

import (
	"encoding/binary"
	"iter"

	"github.com/pgogate/pgogate/internal/binary/cfg"
	"github.com/pgogate/pgogate/internal/isa"
	"github.com/pgogate/pgogate/internal/isa/x86"
)

// A Form is the way in which an indirect jump comes by its target.
type Form uint8

// The forms.
const (
	UnknownForm  Form = iota
	Pointer           // jmp *X
	AddressTable      // jmp *T(,%i,8), or the same through a register
	OffsetTable       // lea T(%rip),%a; movslq (%a,%i,4),%b; add %a,%b; jmp *%b
)

// A Dispatch is what the code before an indirect jump says of its target.
type Dispatch struct {
	Form Form
	Addr uint64 // of the pointer or the table
	// First is the earliest instruction of the form. The search goes by address,
	// so the form is certain only if no block starts between there and the jump.
	First int
}

// A Dispatcher recognises the indirect jumps of one 64-bit function. Asking for
// all of them in order takes time linear in the function's size.
type Dispatcher struct {
	fn *cfg.Func
	// searched holds, for each register, the last search for a write of it.
	searched [x86.RIP]struct{ from, found int }
}

// NewDispatcher returns a Dispatcher for the function.
func NewDispatcher(fn *cfg.Func) Dispatcher { return Dispatcher{fn: fn} }

// At describes the indirect jump that is instruction i.
func (d *Dispatcher) At(i int) Dispatch {
	jump := d.operands(i)
	if jump.First == x86.NoReg {
		if jump.Mem.Index == x86.NoReg {
			return d.fixed(Pointer, i, jump.Mem)
		}
		return d.indexed(i, jump.Mem)
	}
	at := d.lastWrite(jump.First, i)
	switch write := d.operands(at); {
	case write.Op == x86.Load:
		return d.indexed(at, write.Mem)
	case write.Op == x86.AddRegs && write.First != write.Second:
		return d.relative(at, write.First, write.Second)
	}
	return Dispatch{}
}

// fixed returns the form if the operand of instruction i has a base that the code fixes.
func (d *Dispatcher) fixed(form Form, i int, m x86.Mem) Dispatch {
	switch {
	case m.Segmented:
	case m.Base == x86.RIP:
		return Dispatch{form, d.fn.Target(i), i}
	case m.Base == x86.NoReg:
		return Dispatch{form, uint64(m.Disp), i}
	}
	return Dispatch{}
}

func (d *Dispatcher) indexed(i int, m x86.Mem) Dispatch {
	if m.Index == x86.NoReg || m.Scale != 8 {
		return Dispatch{}
	}
	return d.fixed(AddressTable, i, m)
}

// relative follows the two registers that instruction add sums: one must hold a
// table's address, and the other an entry of that table.
func (d *Dispatcher) relative(add int, a, b x86.Reg) Dispatch {
	at := max(d.lastWrite(a, add), d.lastWrite(b, add))
	load := d.operands(at)
	base := a
	if load.First == a {
		base = b
	}
	if load.Op != x86.LoadOffset || load.Mem.Index == x86.NoReg || load.Mem != (x86.Mem{Base: base, Index: load.Mem.Index, Scale: 4}) {
		return Dispatch{}
	}
	at = d.lastWrite(base, at)
	if lea := d.operands(at); lea.Op == x86.LoadAddress && lea.Mem.Base == x86.RIP {
		return d.fixed(OffsetTable, at, lea.Mem)
	}
	return Dispatch{}
}

// lastWrite returns the nearest instruction before from that writes r, or -1.
func (d *Dispatcher) lastWrite(r x86.Reg, from int) int {
	last := &d.searched[r]
	i := from - 1
	for ; i >= 0; i-- {
		if i < last.from && i >= last.found {
			i = last.found
			break
		}
		if d.fn.Insts[i].Kind == isa.Plain && d.operands(i).Writes(r) {
			break
		}
	}
	if from > last.from {
		last.from = from
		last.found = i
	}
	return i
}

func (d *Dispatcher) operands(i int) x86.Operands {
	if i < 0 {
		return x86.Operands{}
	}
	return x86.DecodeOperands(d.fn.Bytes(i))
}

// Entries yields the targets of a jump table of either form at addr, as far
// as limit. Nothing marks a table's end: the caller stops at the first that is no target.
func Entries(p *cfg.Program, form Form, addr, limit uint64) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		data := p.From(addr)
		data = data[:min(uint64(len(data)), limit-addr)]
		for ; form == OffsetTable && len(data) >= 4; data = data[4:] {
			if !yield(addr + uint64(int32(binary.LittleEndian.Uint32(data)))) {
				return
			}
		}
		for ; form == AddressTable && len(data) >= 8; data = data[8:] {
			if !yield(binary.LittleEndian.Uint64(data)) {
				return
			}
		}
	}
}
