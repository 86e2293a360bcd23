package golang

import (
	"slices"

	"github.com/pgogate/pgogate/internal/counts"
	"github.com/pgogate/pgogate/internal/snapshot"
	"github.com/pgogate/pgogate/internal/symbol"
)

// markForeign puts misses down to the recordings of other programs that were merged into the profile.
// The misses are those of the missed calls, in their order.
//
// A recording is another program's if the binary has no trace of most of its hot calls outside
// Go's own code. If that holds for all of them, nothing was merged in: the whole profile is wrong.
func markForeign(programs []counts.Program, hot, missed []counts.Call, misses []snapshot.Miss) {
	// absent holds the hot calls outside Go's own code, and says whether the binary has no trace of each.
	absent := map[counts.Call]bool{}
	for _, call := range hot {
		if pkg, _ := symbol.SplitGo(call.Caller); !isStandard(pkg) {
			absent[call.Edge()] = false
		}
	}
	index := map[counts.Call]int{}
	for i, call := range missed {
		index[call.Edge()] = i
		if misses[i].Change == snapshot.Vanished || misses[i].Change == snapshot.Removed {
			absent[call.Edge()] = true
		}
	}
	if !slices.ContainsFunc(programs, func(p counts.Program) bool { return balance(p, absent) > 0 }) {
		return
	}
	for _, program := range programs {
		if balance(program, absent) >= 0 {
			continue
		}
		for _, call := range program.Calls {
			if i, ok := index[call.Edge()]; ok && 2*call.Weight > missed[i].Weight {
				misses[i].Change, misses[i].Module, misses[i].Was = snapshot.Foreign, "", program.Name
				misses[i].Detail = "it is from a recording of another program"
			}
		}
	}
}

// balance returns the weight of a recording's calls that the binary has a trace of, less that of the absent ones.
func balance(program counts.Program, absent map[counts.Call]bool) (weight float64) {
	for _, call := range program.Calls {
		if isAbsent, listed := absent[call.Edge()]; isAbsent {
			weight -= float64(call.Weight)
		} else if listed {
			weight += float64(call.Weight)
		}
	}
	return weight
}
