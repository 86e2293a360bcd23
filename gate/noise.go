package gate

import (
	"errors"
	"fmt"

	"github.com/pgogate/pgogate/internal/diagnose"
	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/text"
	"github.com/pgogate/pgogate/internal/verdict"
)

// declareNoise widens the golden's slacks to cover a run, and judges the run by them.
func (g *goldenFile) declareNoise(r *run, judged *verdict.Result, options Options) (*Result, error) {
	widened, err := judged.AcceptNoise()
	// A cause says more than the metric that shows it.
	for _, cause := range diagnose.Of(judged, r.line).Causes {
		if cause.RulesOutNoise() {
			err = errors.New(cause.Summary + " " + cause.NextStep)
			break
		}
	}
	if err != nil {
		return nil, fileio.Errorf(g.path, "this run is not noise, so nothing was written. %v", err)
	}
	covered, err := verdict.Judge(widened, r.snapshot)
	if err != nil {
		return nil, err
	}
	result := r.resultOf(g.path, covered)
	result.Proposed = rewrite(*g.File, widened)
	if err := g.replace(g.Bytes(), result.Proposed); err != nil {
		return nil, err
	}
	result.Written = true
	for i, before := range judged.Outcomes {
		if covered.Outcomes[i].Slack != before.Slack {
			result.Metrics[i].Status = Updated
			result.Metrics[i].Reason = "its slack was " + before.Slack.String()
		}
	}
	if runs := int(widened.Facts.NoiseRuns); runs < verdict.EnoughNoiseRuns {
		result.Warnings = append(result.Warnings, fmt.Sprintf("the slacks cover the noise of %s; declare at least %d, or chance will still fail some",
			text.Plural(runs, "run"), verdict.EnoughNoiseRuns))
	}
	r.explain(result, covered)
	r.addExtras(result, options.Extras, g.baseline.Funcs[metric.Accuracy])
	return result, nil
}
