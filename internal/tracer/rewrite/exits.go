package rewrite

import (
	"github.com/pgogate/pgogate/internal/isa"
	"github.com/pgogate/pgogate/internal/isa/x86"
	"github.com/pgogate/pgogate/internal/tracer/tally"
)

// Exit returns how straight-line code that starts at addr ends, for [tally.Counts.Complete].
func (p *Plan) Exit(addr uint64) tally.Exit {
	var in inst
	for code := p.from(addr); ; code = code[in.Len:] {
		size := x86.Mode64.DecodeInto(&in.Inst, code)
		in.addr = addr
		in.bytes = code[:size]
		switch {
		case size == 0 || !p.canMove(&in):
			return tally.Exit{Kind: tally.Other, Addr: addr}
		case in.Kind.IsBranch():
			return p.branchExit(&in)
		case in.Kind == isa.Trap && in.bytes[0] != int3:
			return tally.Exit{Kind: tally.Other, Addr: addr}
		case in.isSyscall():
			return tally.Exit{Kind: tally.Syscall, Addr: addr, Next: in.end()}
		}
		addr = in.end()
	}
}

func (p *Plan) branchExit(in *inst) tally.Exit {
	switch {
	case !supported(in):
		return tally.Exit{Kind: tally.Other, Addr: in.addr}
	case in.Kind == isa.CondJump:
		return tally.Exit{Kind: tally.Conditional, Addr: in.addr, Next: in.end()}
	case p.isDerived(in):
		return tally.Exit{Kind: tally.Forward, Addr: in.addr, Next: in.target()}
	}
	return tally.Exit{Kind: tally.Counted, Addr: in.addr}
}

// isDerived reports whether an instruction is a jump or call that needs no counter, since it
// is taken as often as it is reached. That holds for those that go forward: every cycle keeps a counter.
func (p *Plan) isDerived(in *inst) bool {
	if in.Kind != isa.Jump && in.Kind != isa.Call || in.Rel < 0 || in.target()-p.Low >= p.TextSize {
		return false
	}
	return in.Kind == isa.Jump || p.hasThunk(p.offset(in.target())) && !p.callsOtherObject(in)
}
