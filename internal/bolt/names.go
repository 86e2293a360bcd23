package bolt

import (
	"github.com/pgogate/pgogate/internal/binary/alias"
	"github.com/pgogate/pgogate/internal/bolt/graph"
)

// resolve finds the place that each of a profile's names stands for. The function is
// graph.None where the binary has none.
func resolve(binary *graph.Binary, names []string) ([]place, error) {
	addrs, err := alias.Resolve(binary.Program.File, names)
	places := make([]place, len(addrs))
	for i, addr := range addrs {
		places[i].fn = graph.None
		fn := binary.FuncAt(addr)
		if fn != graph.None && binary.Funcs[fn].Contains(addr) {
			places[i] = place{fn, addr - binary.Funcs[fn].Addr}
		}
	}
	return places, err
}

func markPlaces(wanted []bool, places []place) {
	for _, at := range places {
		if at.fn != graph.None {
			wanted[at.fn] = true
		}
	}
}
