package compare

import (
	"slices"

	"github.com/pgogate/pgogate/internal/metric"
)

// blameUnnamed gives the records that the binary can no longer name the names that they have in the golden.
func (c *comparison) blameUnnamed() []metric.Culprit {
	before := map[string]string{}
	for _, f := range c.counted.hot {
		if f.now != nil {
			before[f.now.Symbol] = f.was.Key
		}
	}
	culprits := slices.Clone(c.now.Readings[metric.GCCMissingShare].Blame)
	for i := range culprits {
		if name, listed := before[culprits[i].Symbol]; listed {
			culprits[i].Symbol = name
		}
	}
	return culprits
}
