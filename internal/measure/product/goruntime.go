package product

import (
	"slices"

	"github.com/pgogate/pgogate/internal/binary/cfg"
	"github.com/pgogate/pgogate/internal/branch"
	"github.com/pgogate/pgogate/internal/measure/golang"
	"github.com/pgogate/pgogate/internal/profile"
)

// LeaveOutGoRuntime takes Go's runtime out of the traces, as the C library is left out for a program in C.
// Call it before the first snapshot.
//
// The collector and the scheduler work by the clock, and move a program's total by up to 9% from
// run to run. A slack with room for that would pass more than PGO gains. The rest repeats to within 0.4%.
func (m *Meter) LeaveOutGoRuntime() {
	for _, part := range m.Parts {
		if part.Code.GoBuild() != nil {
			leaveOut(&part.Run, inGoRuntime(part.Code))
		}
	}
}

// inGoRuntime returns a test of whether an address lies in Go's runtime.
func inGoRuntime(code *cfg.Program) func(addr uint64) bool {
	isRuntime := make([]bool, len(code.Funcs))
	for i := range code.Funcs {
		fn := &code.Funcs[i]
		isRuntime[i] = code.InGoCode(fn.Addr) && !fn.Unnamed() && golang.IsRuntime(fn.Name)
	}
	return func(addr uint64) bool {
		i := code.FuncAt(addr)
		return i >= 0 && isRuntime[i]
	}
}

// leaveOut makes a trace read as if some of the code lay in another binary.
func leaveOut(trace *profile.Trace, outside func(addr uint64) bool) {
	trace.Jumps = slices.DeleteFunc(trace.Jumps, func(j profile.Jump) bool { return outside(j.Addr) })
	for i := range trace.Records {
		r := &trace.Records[i]
		if outside(r.From) {
			r.Foreign |= branch.From
		}
		if outside(r.To) {
			r.Foreign |= branch.To | branch.End
		}
	}
}
