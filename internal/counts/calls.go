package counts

// A Call is an edge of the call graph that Go's compiler takes from a profile. The
// compiler looks it up by Caller, Callee and Offset alone.
type Call struct {
	Caller, Callee string
	// Offset is the call's line, less the line on which the caller starts.
	Offset int
	Weight uint64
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

// Preemption is the function that Go's runtime makes a goroutine seem to call, at any
// instruction, in order to stop it.
const Preemption = "runtime.asyncPreempt"
