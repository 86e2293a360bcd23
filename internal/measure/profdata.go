package measure

import (
	"slices"

	"github.com/pgogate/pgogate/internal/counts"
	"github.com/pgogate/pgogate/internal/format/profdata"
	"github.com/pgogate/pgogate/internal/input"
	"github.com/pgogate/pgogate/internal/measure/match"
	"github.com/pgogate/pgogate/internal/measure/summary"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/program/elfbin"
)

// reportSummary refuses a profile without counts, unless a golden is there to fail it.
func (a *Loaded) reportSummary(before metric.Baseline) (metric.Report, error) {
	counted := func(r counts.Record) bool {
		return slices.ContainsFunc(r.Counts, func(n uint64) bool { return n > 0 })
	}
	if _, gated := before.Values[metric.TotalCount]; !gated && !slices.ContainsFunc(a.Profdata.Records, counted) {
		return metric.Report{}, input.Errorf(a.Inputs.Profdata[0], "found no count above 0, want the profile of a training run").Hint(untrained)
	}
	return summary.Report(a.Profdata, before), nil
}

const untrained = "check that the instrumented program ran, and ended without a crash or _exit"

func loadProfdata(paths []string) (*counts.Profile, error) {
	p, err := profdata.Load(paths)
	if err == nil && len(p.Records) == 0 {
		return nil, input.Errorf(paths[0], "found no functions, want the profile of a training run").Hint(untrained)
	}
	return p, err
}

func (a *Loaded) reportMatch(before metric.Baseline) (metric.Report, error) {
	var binary *elfbin.File
	if a.Code != nil {
		binary = a.Code.File
	}
	return match.Report(a.Profdata, binary, before), nil
}
