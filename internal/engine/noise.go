package engine

import (
	"errors"
	"fmt"

	"github.com/pgogate/pgogate/internal/api"
	"github.com/pgogate/pgogate/internal/diagnose"
	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/text"
	"github.com/pgogate/pgogate/internal/verdict"
)

// declareNoise widens the golden's slacks to cover a run, and judges the run by them.
func declareNoise(g *goldenFile, r *run, judged *verdict.Result) (*api.Result, error) {
	widened, err := judged.AcceptNoise()
	// A cause says more than the metric that shows it.
	if cause := diagnose.Of(judged, r.line).BeyondChance; cause != nil {
		err = errors.New(cause.Summary + " " + cause.NextStep)
	}
	if err != nil {
		return nil, fileio.Errorf(g.path, "this run is not noise, so nothing was written. %v", err)
	}
	covered, err := verdict.Judge(widened, r.now)
	if err != nil {
		return nil, err
	}
	result := r.resultOf(covered)
	result.Proposed = widened.Rewrite(*g.File)
	if err := g.replace(result.Proposed); err != nil {
		return nil, err
	}
	result.Written = true
	for i, before := range judged.Outcomes {
		if covered.Outcomes[i].Slack != before.Slack {
			result.Metrics[i].Status = api.Updated
			result.Metrics[i].Reason = "its slack was " + before.Slack.String()
		}
	}
	if runs := int(widened.Facts.NoiseRuns); runs < verdict.EnoughNoiseRuns {
		result.Warnings = append(result.Warnings, fmt.Sprintf("the slacks cover the noise of %s; declare at least %d, or chance will still fail some",
			text.Plural(runs, "run"), verdict.EnoughNoiseRuns))
	}
	return result, nil
}
