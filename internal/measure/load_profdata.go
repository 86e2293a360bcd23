package measure

import (
	"slices"

	"github.com/pgogate/pgogate/internal/counts"
	"github.com/pgogate/pgogate/internal/format/profdata"
	"github.com/pgogate/pgogate/internal/input"
)

const untrained = "check that the instrumented program ran, and ended without a crash or _exit"

func loadProfdata(paths []string) (*counts.Profile, error) {
	p, err := profdata.Load(paths)
	if err == nil && len(p.Records) == 0 {
		return nil, input.Errorf(paths[0], "found no functions, want the profile of a training run").Hint(untrained)
	}
	return p, err
}

// RequireTraining returns an error if there is profdata, and no count in it. Loading
// allows that, since a golden can fail such a profile and say what was lost.
func (a *Loaded) RequireTraining() error {
	counted := func(r counts.Record) bool {
		return slices.ContainsFunc(r.Counts, func(n uint64) bool { return n > 0 })
	}
	if a.Profdata == nil || slices.ContainsFunc(a.Profdata.Records, counted) {
		return nil
	}
	return input.Errorf(a.Inputs.Profdata[0], "found no count above 0, want the profile of a training run").Hint(untrained)
}
