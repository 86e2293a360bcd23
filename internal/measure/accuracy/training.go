package accuracy

import (
	"github.com/pgogate/pgogate/internal/isa"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/program/cfg"
	"github.com/pgogate/pgogate/internal/program/elfbin"
)

// training is what the address map tells of the run that the compiler was given.
type training struct {
	code  *cfg.Program
	funcs []elfbin.MapFunc
	// entered holds the entry count for each of the program's functions that has one.
	entered map[int]uint64
}

func newTraining(code *cfg.Program, funcs []elfbin.MapFunc) training {
	t := training{code, funcs, map[int]uint64{}}
	for _, fn := range funcs {
		var end uint64 // of the part that was seen last
		for _, b := range fn.Blocks {
			if i := code.FuncAt(b.Addr); fn.HasEntryCount && b.Size > 0 && i >= 0 && code.Funcs[i].End() != end {
				t.entered[i], end = max(t.entered[i], fn.EntryCount), code.Funcs[i].End()
			}
		}
	}
	return t
}

// known reports whether the binary holds entry counts at all.
func (t training) known() bool { return len(t.entered) > 0 }

// lacks reports whether the function at addr was compiled with an entry count of 0.
func (t training) lacks(addr uint64) bool {
	count, ok := t.entered[t.code.FuncAt(addr)]
	return ok && count == 0
}

// counted returns how many functions have an entry count above 0.
func (t training) counted() (n int) {
	for _, fn := range t.funcs {
		if fn.EntryCount > 0 {
			n++
		}
	}
	return n
}

// leastCall is the count from which training made a call. It is below 1 because block frequencies are rounded.
const leastCall = 0.9

// callersOfUnprofiled finds the direct calls from functions with an entry count to
// functions without one, and says for each callee whether training made any of them.
func (t training) callersOfUnprofiled() map[int]metric.Callers {
	callers := map[int]metric.Callers{}
	var calls []branch
	for _, fn := range t.funcs {
		if fn.EntryCount == 0 || !fn.HasFrequencies {
			continue
		}
		for i := range fn.Blocks {
			b := &fn.Blocks[i]
			count := float64(fn.EntryCount) * float64(b.Frequency) / float64(max(fn.Blocks[0].Frequency, 1))
			calls = branchesIn(t.code, b, isa.Call, calls[:0])
			if b.TailCall {
				calls = branchesIn(t.code, b, isa.Jump, calls)
			}
			for _, call := range calls {
				switch callee := t.code.FuncAt(call.target); {
				case !t.lacks(call.target):
				case count >= leastCall:
					callers[callee] = metric.CalledInTraining
				case callers[callee] == metric.CallersUnknown:
					callers[callee] = metric.NeverCalled
				}
			}
		}
	}
	return callers
}
