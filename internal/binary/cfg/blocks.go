package cfg

import (
	"iter"

	"github.com/pgogate/pgogate/internal/isa"
)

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

// Entries yields the instructions that are an [Entry] or a [LandingPad], and which. One may come several times.
func (fn *Func) Entries() iter.Seq2[int, Start] {
	return func(yield func(int, Start) bool) {
		visit := func(addr uint64, why Start) bool {
			i := fn.Find(addr)
			return i < 0 || yield(i, why)
		}
		if !visit(fn.Addr, Entry) {
			return
		}
		for _, off := range fn.Labels {
			if !visit(fn.Addr+uint64(off), Entry) {
				return
			}
		}
		for _, site := range fn.CallSites {
			if !visit(site.Pad, LandingPad) {
				return
			}
		}
	}
}

// findStarts sets Starts. It returns the direct branches that go into the middle of one of the function's instructions.
func (fn *Func) findStarts() (stray []int) {
	starts := make([]Start, len(fn.Insts)+1)
	for i, why := range fn.Entries() {
		starts[i] |= why
	}
	for i := range fn.Insts {
		kind := fn.Insts[i].Kind
		starts[i+1] |= startsAfter[kind]
		if !kind.IsDirect() {
			continue
		}
		switch target, atStart := fn.locate(fn.Target(i)); {
		case target < 0:
		case !atStart:
			stray = append(stray, i)
		case kind != isa.Call:
			starts[target] |= Targeted
		}
	}
	fn.Starts = starts[:len(fn.Insts)]
	return stray
}
