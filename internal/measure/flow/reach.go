package flow

import (
	"github.com/pgogate/pgogate/internal/binary/cfg"
	"github.com/pgogate/pgogate/internal/isa"
	"github.com/pgogate/pgogate/internal/profile"
)

// reach reports, for each block, whether counted jumps and fall-throughs lead to it
// from an entry, a landing pad, or a block that a call, a return or other code entered.
func reach(p *profile.Profile, flow *profile.Flow) []bool {
	reached := make([]bool, len(flow.Blocks))
	var pending []int32
	visit := func(block int32) {
		if !reached[block] {
			reached[block] = true
			pending = append(pending, block)
		}
	}

	for _, fn := range flow.Funcs {
		for inst, why := range fn.Entries() {
			// A split-off part is entered by its parent's jumps, like any other block.
			if why == cfg.LandingPad || inst > 0 || !fn.Part || fn.Root == fn.Index {
				visit(flow.BlockAt(profile.Place{Func: fn.Index, Inst: int32(inst)}))
			}
		}
	}

	// Each block's jumps form a list, linked by positions from 1.
	type jump struct{ to, next int32 }
	first := make([]int32, len(flow.Blocks))
	jumps := make([]jump, 0, len(p.Branches))
	for _, b := range p.Branches {
		switch {
		case !b.To.Inside():
		case !b.From.Inside() || b.Kind.IsCall() || b.Kind == isa.Return || p.Code.Funcs[b.From.Func].Root != p.Code.Funcs[b.To.Func].Root:
			visit(flow.BlockAt(b.To))
		default:
			from := flow.BlockAt(b.From)
			jumps = append(jumps, jump{flow.BlockAt(b.To), first[from]})
			first[from] = int32(len(jumps))
		}
	}

	for len(pending) > 0 {
		block := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if flow.Blocks[block].FellOut > 0 {
			visit(block + 1)
		}
		for i := first[block]; i != 0; i = jumps[i-1].next {
			visit(jumps[i-1].to)
		}
	}
	return reached
}
