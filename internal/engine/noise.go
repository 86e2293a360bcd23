package engine

import (
	"errors"
	"fmt"
	"strings"

	"github.com/pgogate/pgogate/internal/api"
	"github.com/pgogate/pgogate/internal/baseline"
	"github.com/pgogate/pgogate/internal/diagnose"
	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/text"
	"github.com/pgogate/pgogate/internal/verdict"
	"github.com/pgogate/pgogate/internal/workload"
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
	after := covered.AllOutcomes()
	for i, before := range judged.AllOutcomes() {
		if after[i].Slack != before.Slack {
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

const makeItRepeat = "fix its input and its random and hash seeds, give it one thread, and let no run leave files for the next"

// coverNoise runs a new golden's command again: once if that repeats the first run, and otherwise often enough
// to see its noise. If the slacks are too tight for that, it returns a baseline with wider ones, and a warning.
func coverNoise(first *baseline.Baseline, next func() (*run, error)) (covering *baseline.Baseline, warning string, err error) {
	var evidence string
	base := first
	for runs := 1; runs <= verdict.EnoughNoiseRuns; runs++ {
		judged, err := judgeNext(base, next)
		switch {
		case errors.Is(err, workload.ErrInterrupted):
			return nil, "", err
		case err != nil:
			return nil, "", fmt.Errorf("the workload does not repeat, and init runs it again to see whether it does: in run %d, %w", runs+1, err)
		}
		if o := judged.Varies(); o != nil && evidence == "" {
			evidence = fmt.Sprintf("%s was %s and then %s", o.Metric, metric.Format(o.Baseline), metric.Format(o.Value))
		}
		switch {
		case judged.OtherBinaries():
			return nil, "", fmt.Errorf("the workload does not repeat: run %d started other binaries than the first; build before you run it, and %s", runs+1, makeItRepeat)
		case judged.Doubt != nil:
			return nil, "", fmt.Errorf("the workload does not repeat: %s. To judge it, %s", strings.TrimSuffix(text.Uncapitalise(judged.Doubt.Summary), "."), makeItRepeat)
		case runs == 1 && judged.Repeats():
			return first, "", nil
		}
		if base, err = judged.AcceptNoise(); err != nil {
			return nil, "", fmt.Errorf("the workload does not repeat, and varies too much to judge: %s; %s", evidence, makeItRepeat)
		}
	}
	if evidence == "" {
		return first, "", nil
	}
	instructions, _ := base.Rule(metric.Instructions)
	return base, fmt.Sprintf("the workload does not repeat: %s. The slacks now cover the noise of %d runs, so up to %s more instructions will pass. For a tighter gate, %s",
		evidence, verdict.EnoughNoiseRuns+1, instructions.Slack, makeItRepeat), nil
}

func judgeNext(base *baseline.Baseline, next func() (*run, error)) (*verdict.Result, error) {
	r, err := next()
	if err != nil {
		return nil, err
	}
	defer r.close()
	return verdict.Judge(base, r.now)
}
