package cfg

import "github.com/pgogate/pgogate/internal/isa"

// A Start says why a block starts at an instruction. Zero means that none does.
type Start uint8

// The reasons, of which an instruction may have several.
const (
	Entry       Start = 1 << iota // the function's start, or a symbol inside it
	LandingPad                    // an exception can land here
	Targeted                      // a branch goes here
	AfterBranch                   // a jump, return or trap precedes it
	AfterCall                     // a call precedes it
)

// startsAfter holds, by an instruction's kind, why a block starts after it. Testing the kind would mispredict.
var startsAfter = [...]Start{
	isa.Trap: AfterBranch, isa.CondJump: AfterBranch, isa.Jump: AfterBranch, isa.IndirectJump: AfterBranch, isa.Return: AfterBranch,
	isa.Call: AfterCall, isa.IndirectCall: AfterCall,
}

// Starts returns, for each instruction, why a block starts there, as far as the
// function's own code shows. The caller may add to the result.
func (fn *Func) Starts() []Start {
	starts := make([]Start, len(fn.Insts)+1)
	mark := func(addr uint64, why Start) {
		if i := fn.Find(addr); i >= 0 {
			starts[i] |= why
		}
	}
	starts[0] = Entry
	for _, off := range fn.Labels {
		mark(fn.Addr+uint64(off), Entry)
	}
	for _, site := range fn.CallSites {
		mark(site.Pad, LandingPad)
	}
	for i, in := range fn.Insts {
		starts[i+1] |= startsAfter[in.Kind]
		if in.Kind == isa.CondJump || in.Kind == isa.Jump {
			mark(fn.Target(i), Targeted)
		}
	}
	return starts[:len(fn.Insts)]
}
