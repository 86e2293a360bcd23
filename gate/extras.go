package gate

import (
	"slices"

	"github.com/pgogate/pgogate/internal/analysis"
	"github.com/pgogate/pgogate/internal/measure"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/report/chart"
)

// addExtras gives a result what the extras ask for, while the binary is still open.
func (r *run) addExtras(result *Result, extras analysis.Extras, before []metric.Func) {
	if extras.Charts {
		result.Charts = chart.Of(r.loaded, before)
	}
	if extras.Golden != "" && result.Verdict == Measured {
		result.Proposed = r.newGolden(extras.Golden, Strict)
	}
}

// checkOutputs fails if an output of the command would overwrite a golden or one of its
// inputs. A golden that did not parse is nil.
func (o Options) checkOutputs(paths []string, goldens []*goldenFile) error {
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
