package bolt

import (
	"github.com/pgogate/pgogate/internal/bolt/graph"
)

// resolve finds the place that each of a profile's names stands for. The function is
// graph.None where the binary has none.
//
// A clone's name, such as f.llvm.123, changes from build to build. One that the binary
// lacks is paired with a clone of the same function that no other name has taken.
func resolve(binary *graph.Binary, names []string) []place {
	stems := make(map[string]bool, len(names))
	for _, name := range names {
		stems[graph.Stem(name)] = true
	}
	aliases := binary.Aliases(stems)
	exact := make(map[string]place, len(aliases))
	for _, a := range aliases {
		exact[a.Name] = place{a.Func, uint64(a.Offset)}
	}
	places, taken := make([]place, len(names)), make([]bool, len(binary.Funcs))
	for i, name := range names {
		var ok bool
		if places[i], ok = exact[name]; ok {
			taken[places[i].fn] = true
		} else {
			places[i].fn = graph.None
		}
	}

	clones := map[string][]int32{}
	for _, a := range aliases {
		if stem, ok := cloneStem(a.Name); ok && a.Offset == 0 && !taken[a.Func] {
			clones[stem], taken[a.Func] = append(clones[stem], a.Func), true
		}
	}
	paired := map[string]place{}
	for i, name := range names {
		stem, ok := cloneStem(name)
		if !ok || places[i].fn != graph.None {
			continue
		}
		if _, done := paired[name]; !done && len(clones[stem]) > 0 {
			paired[name], clones[stem] = place{fn: clones[stem][0]}, clones[stem][1:]
		}
		if at, ok := paired[name]; ok {
			places[i] = at
		}
	}
	return places
}

// cloneStem is graph.CloneStem, with a clone's fragments kept apart from the clone.
func cloneStem(name string) (string, bool) {
	stem, ok := graph.CloneStem(name)
	if ok && graph.IsFragment(name) {
		stem += "cold"
	}
	return stem, ok
}

func markPlaces(wanted []bool, places []place) {
	for _, at := range places {
		if at.fn != graph.None {
			wanted[at.fn] = true
		}
	}
}
