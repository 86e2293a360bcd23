package golang

import (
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
	isHot := map[counts.Call]bool{}
	for _, call := range hot {
		isHot[call.Edge()] = true
	}
	index := map[counts.Call]int{}
	for i, call := range missed {
		index[call.Edge()] = i
	}
	var foreign []counts.Program
	hasOwn := false
	for _, program := range programs {
		var all, absent float64
		for _, call := range program.Calls {
			if pkg, _ := symbol.SplitGo(call.Caller); !isHot[call.Edge()] || isStandard(pkg) {
				continue
			}
			all += float64(call.Weight)
			if i, ok := index[call.Edge()]; ok && (misses[i].Change == snapshot.Vanished || misses[i].Change == snapshot.Removed) {
				absent += float64(call.Weight)
			}
		}
		if absent > all/2 {
			foreign = append(foreign, program)
		} else {
			hasOwn = hasOwn || all > 0
		}
	}
	if !hasOwn {
		return
	}
	for _, program := range foreign {
		for _, call := range program.Calls {
			if i, ok := index[call.Edge()]; ok && 2*call.Weight > missed[i].Weight {
				misses[i].Change, misses[i].Module, misses[i].Was = snapshot.Foreign, "", program.Name
				misses[i].Detail = "it is from a recording of another program"
			}
		}
	}
}
