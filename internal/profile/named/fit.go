package named

import (
	"github.com/pgogate/pgogate/internal/binary/cfg"
	"github.com/pgogate/pgogate/internal/branch"
	"github.com/pgogate/pgogate/internal/format/fdata"
	"github.com/pgogate/pgogate/internal/isa"
)

// holding returns the code at an address that is named after f, or nil if f does not reach that far.
// BOLT gives a function without a size the untyped symbols that follow it.
func (r *resolver) holding(f *function, addr uint64) *cfg.Func {
	own := r.code.Func(f.index)
	if addr-own.Addr < uint64(own.Size) {
		return own
	}
	i := r.code.FuncAt(addr)
	if i > f.index && r.code.Funcs[i].LabelLike {
		return r.code.Func(i)
	}
	return nil
}

// instAt returns the instruction that a line's source names, or -1. LLVM takes some
// prefixes for instructions, so the address may lie just behind one.
func instAt(fn *cfg.Func, addr uint64) int {
	i := fn.Holding(addr)
	if i < 0 || addr-fn.Address(i) > uint64(fn.Insts[i].OpAt) {
		return -1
	}
	return i
}

// source returns the address of the branch by which a line leaves its function, if there is one.
// In a function that does not decode nothing speaks against it.
func (r *resolver) source(f *function, addr uint64) (uint64, bool) {
	fn := r.holding(f, addr)
	if fn == nil {
		return 0, false
	}
	if fn.Err != nil {
		return addr, true
	}
	i := instAt(fn, addr)
	if i < 0 || !fn.Insts[i].Kind.IsBranch() {
		return 0, false
	}
	return fn.Address(i), true
}

// fit turns the lines within a function into records, and marks it as stale if any of its lines does not fit.
func (r *resolver) fit(f *function) {
	if r.code.Funcs[f.index].PLT {
		return
	}
	for _, line := range f.lines {
		if !r.fitLine(f, line) {
			f.stale = true
			return
		}
	}
	r.addSkippedFallThroughs(f)
}

func (r *resolver) fitLine(f *function, line *fdata.Branch) bool {
	from := r.address(line.From)
	if line.From.Name != line.To.Name {
		// Offsets that were mapped back from BOLT's output leave only the block certain.
		_, ok := r.source(f, from)
		return ok || r.file.Translated
	}
	to := r.address(line.To)
	fn := r.holding(f, from)
	if fn == nil || r.holding(f, to) == nil {
		return false
	}
	e := edge{fn: fn, to: to, count: line.Count, records: &f.records}
	if fn.Err != nil {
		e.take(from, to)
		return true
	}
	i := instAt(fn, from)
	if i < 0 {
		return false
	}
	if e.leave(i) || from == to {
		return true
	}
	return r.file.Translated && e.leaveBlock(i)
}

// An edge is a line within one function. BOLT writes it from a block's last instruction to
// another block's start, but leaves out padding and blocks that only jump on.
type edge struct {
	fn        *cfg.Func
	to, count uint64
	records   *[]branch.Record
}

func (e *edge) take(from, to uint64) {
	*e.records = append(*e.records, branch.Record{From: from, To: to, End: branch.None, Count: e.count})
}

func (e *edge) run(start, end uint64) {
	*e.records = append(*e.records, branch.Record{From: branch.None, To: start, End: end, Count: e.count})
}

// leave records the way from instruction i to the edge's target, and reports whether there is one.
func (e *edge) leave(i int) bool {
	in := e.fn.Insts[i]
	from := e.fn.Address(i)
	next := from + uint64(in.Len)
	jumps := in.Kind == isa.Jump || in.Kind == isa.CondJump
	goesOn := in.Kind.FallsThrough() || in.Kind.IsCall()
	switch {
	case jumps && e.afterPadding(e.fn.Target(i)):
		e.take(from, e.fn.Target(i))
		e.runOn(e.fn.Target(i), e.to)
	case goesOn && e.afterPadding(next):
		e.run(from, e.to)
	case in.Kind == isa.Call && e.fn.Target(i) == e.to:
		e.take(from, e.to)
	case in.Kind == isa.IndirectJump, in.Kind == isa.IndirectCall && e.to == e.fn.Addr:
		if e.fn.Find(e.to) < 0 {
			return false
		}
		e.take(from, e.to)
	case in.Kind == isa.Return: // from recursion; a profile of edges counts no returns
	case goesOn && e.leaveByJumpAt(next, func(jump uint64) { e.run(from, jump) }):
	default:
		return jumps && e.leaveByJumpAt(e.fn.Target(i), func(jump uint64) {
			e.take(from, e.fn.Target(i))
			e.runOn(e.fn.Target(i), jump)
		})
	}
	return true
}

func (e *edge) runOn(start, end uint64) {
	if start != end {
		e.run(start, end)
	}
}

// afterPadding reports whether the edge's target is addr, or follows it after nops alone.
func (e *edge) afterPadding(addr uint64) bool {
	for addr < e.to {
		i := e.fn.Find(addr)
		if i < 0 || e.fn.Insts[i].Kind != isa.Nop {
			return false
		}
		addr += uint64(e.fn.Insts[i].Len)
	}
	return addr == e.to
}

// leaveByJumpAt reports whether the code at addr only jumps to the edge's target. If so, it
// has reach record the way to that jump, and records the jump.
func (e *edge) leaveByJumpAt(addr uint64, reach func(jump uint64)) bool {
	i := e.fn.Find(addr)
	if i < 0 {
		return false
	}
	for e.fn.Insts[i].Kind == isa.Nop && i+1 < len(e.fn.Insts) {
		i++
	}
	if e.fn.Insts[i].Kind != isa.Jump || !e.afterPadding(e.fn.Target(i)) {
		return false
	}
	reach(e.fn.Address(i))
	return e.leave(i)
}

// leaveBlock is leave for a source that is only known to lie in the same block as instruction i.
// An edge within that block counts for nothing.
func (e *edge) leaveBlock(i int) bool {
	insts := e.fn.Insts
	if insts[i].Kind == isa.Jump && i > 0 && insts[i-1].Kind == isa.CondJump && e.leave(i-1) {
		return true // the two jumps end one block, and BOLT may have swapped them
	}
	for ; i < len(insts); i++ {
		if e.leave(i) {
			return true
		}
		if kind := insts[i].Kind; kind > isa.Nop && !kind.IsCall() {
			break
		}
	}
	return e.fn.Find(e.to) >= 0
}

// addSkippedFallThroughs adds the runs that fdata has no line for. To BOLT, a conditional jump
// and the plain one after it end one block, unless something else leads to the second.
func (r *resolver) addSkippedFallThroughs(f *function) {
	reached := map[uint64]bool{}
	for _, record := range f.records {
		reached[record.To] = true
		reached[record.End] = true
	}
	for _, record := range f.records {
		if !record.HasBranch() || reached[record.From] {
			continue
		}
		fn := r.holding(f, record.From)
		i := fn.Find(record.From)
		if i < 1 || fn.Insts[i].Kind != isa.Jump || fn.Insts[i-1].Kind != isa.CondJump {
			continue
		}
		if fn.Starts[i] == cfg.AfterBranch {
			f.records = append(f.records, branch.Record{From: branch.None, To: fn.Address(i - 1), End: record.From, Count: record.Count})
		}
	}
}
