package gate

import (
	"slices"

	"github.com/pgogate/pgogate/internal/analysis"
	"github.com/pgogate/pgogate/internal/measure"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/report/chart"
)

// addExtras gives a result what the extras ask for, while the binary is still open.
func (r *run) addExtras(result *Result, extras analysis.Extras, before metric.Baseline) {
	if extras.Charts {
		result.Charts = chart.Of(r.Loaded, before)
	}
	if extras.Golden != "" && result.Verdict == Measured {
		result.Proposed = r.newGolden(extras.Golden, Strict).Bytes()
	}
}

// approve puts the goldens and their inputs, overridden or not, to the extras' test.
// A golden that did not parse is nil.
func (o Options) approve(paths []string, goldens []*goldenFile) error {
	if o.Extras.Approve == nil {
		return nil
	}
	files := slices.Concat(paths, measure.Inputs(o.Override).Files())
	for _, g := range goldens {
		if g != nil {
			files = append(files, measure.Inputs(inputsOf(g.path, g.Settings, Inputs{})).Files()...)
		}
	}
	return o.Extras.Approve(files)
}
