package use

import (
	"slices"

	"github.com/pgogate/pgogate/internal/snapshot"
)

const (
	// leastCounter is the count below which some block has about that count by chance.
	leastCounter = 100
	// rounding is how far the fixed-point frequencies and probabilities leave a count from its counter.
	rounding = 0.001
)

// secondRoundFit counts the counters of context-sensitive training that turn up again as the
// count of a block or an edge. That round is applied after inlining, so nearly all do.
func (s *study) secondRoundFit() (fit snapshot.SecondRoundFit) {
	for _, p := range s.profiled {
		if len(p.second) != 1 || len(p.funcs) != 1 || p.folded || !s.Run.HasFrequencies(p.funcs[0]) {
			continue
		}
		compiled := s.Run.Counts(p.funcs[0])
		for _, counter := range slices.Compact(slices.Sorted(slices.Values(p.second[0].Counts))) {
			if counter < leastCounter {
				continue
			}
			fit.Counters++
			margin := max(1, rounding*float64(counter))
			i, _ := slices.BinarySearch(compiled, float64(counter)-margin)
			if i < len(compiled) && compiled[i] <= float64(counter)+margin {
				fit.Found++
			}
		}
	}
	return fit
}
