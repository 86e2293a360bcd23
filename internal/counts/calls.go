package counts

import "slices"

// A Call is an edge of the call graph that Go's compiler takes from a profile. The
// compiler looks it up by Caller, Callee and Offset alone.
type Call struct {
	Caller, Callee string
	// Offset is the call's line, less the line on which the caller starts.
	Offset int
	Weight uint64
}

// Edge returns the call without its weight, to look it up by.
func (c Call) Edge() Call {
	c.Weight = 0
	return c
}

// A Place is where a function starts in the source.
type Place struct {
	File string
	Line int
}

// A CallGraph is what a Go profile holds beside each function's own samples.
type CallGraph struct {
	// Calls are heaviest first, and of equal ones in the order of caller, callee and offset.
	Calls []Call
	// Places holds every function that the profile names, anywhere in a stack.
	Places map[string]Place
	// Preprocessed is set if the calls come from `go tool preprofile`, which keeps no files and no start lines.
	Preprocessed bool
	// Digest stands for the calls as they were recorded. It stays the same when the profile follows the source.
	Digest string
	// Programs divides the calls among the executables that were recorded. It is nil if there was only one.
	Programs []Program
}

// A Program is the part of a merged profile that was recorded from one executable.
type Program struct {
	Name  string // the last element of its path
	Calls []Call
}

// hotPercent is the part of all weight that the compiler takes for hot.
const hotPercent = 99

// Weight returns the sum of the calls' weights.
func Weight(calls []Call) (sum float64) {
	for _, c := range calls {
		sum += float64(c.Weight)
	}
	return sum
}

// Hot returns the calls that the compiler may inline beyond its usual budget.
func (g *CallGraph) Hot() []Call {
	total := Weight(g.Calls)
	var sum float64
	for i, c := range g.Calls {
		sum += float64(c.Weight)
		if sum/total*100 > hotPercent {
			return g.Calls[:i+1]
		}
	}
	return g.Calls
}

// HotCalls returns the hot edges that are calls.
func (g *CallGraph) HotCalls() []Call {
	return slices.DeleteFunc(slices.Clone(g.Hot()), func(call Call) bool { return !g.IsCall(call) })
}

// IsCall reports whether an edge is a call in Go source. The others lead into what interrupts
// a goroutine, join the runtime's stand-ins for a stack that it could not read, or touch C,
// whose frames have no start line.
func (g *CallGraph) IsCall(call Call) bool {
	isGo := func(name string) bool { return (g.Preprocessed || g.Places[name].Line > 0) && !standIns[name] }
	return call.Callee != Preemption && call.Callee != "runtime.sigpanic" && isGo(call.Caller) && isGo(call.Callee)
}

var standIns = map[string]bool{
	"":                true,
	"runtime._System": true, "runtime._GC": true, "runtime._VDSO": true, "runtime._ExternalCode": true,
	"runtime._LostExternalCode": true, "runtime._LostSIGPROFDuringAtomic64": true,
}

// Preemption is the function that Go's runtime makes a goroutine seem to call, at any
// instruction, in order to stop it.
const Preemption = "runtime.asyncPreempt"
