package compare

import (
	"errors"
	"fmt"
	"math"

	"github.com/pgogate/pgogate/golden"
	"github.com/pgogate/pgogate/internal/metric"
)

const (
	// noiseRoom is the slack that a run's distance from the baseline earns, as a multiple of it.
	// The baseline is one noisy run too. Twice the largest distance in four runs failed 3% of
	// further runs; four times that in five leaves room for the rare one.
	noiseRoom = 4
	// EnoughNoiseRuns is how many runs should be declared before the slacks can be trusted.
	EnoughNoiseRuns = 5
)

// AcceptNoise returns the baseline with slacks that cover this run, which is declared to
// differ from the golden only by chance. It moves no baseline and widens no signal. It is
// an error if the run shows more than chance.
func (r *Result) AcceptNoise() (*Baseline, error) {
	c := r.comparison
	if err := r.beyondChance(); err != nil {
		return nil, err
	}
	next := c.base.clone()
	next.Facts.NoiseRuns++
	for i, o := range r.Outcomes {
		old := newRule(o.Rule)
		needed := noiseRoom * math.Abs(metric.Round(o.Value)-o.Baseline)
		if o.Status == Unavailable || old.Slack.Watch || old.def.Signal || needed <= old.slack() {
			continue
		}
		next.Rules[i].Slack = widened(old, needed)
		if old.canFail() && !newRule(next.Rules[i]).canFail() {
			return nil, fmt.Errorf("%s is %s against %s, and a slack with room for that could never fail. Make the workload repeatable, or only watch this metric",
				o.Metric, metric.Format(o.Value), metric.Format(o.Baseline))
		}
	}
	return next, nil
}

// widened returns a slack of at least a distance, in the form that the rule has, and to two digits.
func widened(r rule, distance float64) golden.Slack {
	slack := golden.Slack{Amount: distance, Percent: r.Slack.Percent && r.Baseline > 0}
	if slack.Percent {
		slack.Amount = 100 * distance / r.Baseline
	}
	step := math.Pow(10, math.Floor(math.Log10(slack.Amount))-1)
	slack.Amount = metric.Round(math.Ceil(slack.Amount/step) * step)
	return slack
}

// beyondChance returns an error that says why a run is not noise.
func (r *Result) beyondChance() error {
	c := r.comparison
	for _, cause := range r.Causes {
		// Other data takes a few paths that training did not, so that cause alone is no fault.
		if cause.fault && (cause.ID != trainingMissed || r.showsFault()) {
			return errors.New(cause.Summary + " " + cause.NextStep)
		}
	}
	for _, o := range r.Outcomes {
		if o.Status == OverLimit || o.isFailedSignal() {
			return fmt.Errorf("%s is %s against %s, which chance does not explain. Run the check without --update for the details",
				o.Metric, metric.Format(o.Value), metric.Format(o.Baseline))
		}
	}
	for _, f := range c.news {
		if isSerious(f) {
			return errors.New(f.Summary + " " + f.NextStep)
		}
	}
	const updateFirst = "Accept that with --update first, and then declare the noise of that build"
	switch {
	case len(c.edits.edited) > 0:
		return fmt.Errorf("hot code was edited since the golden (%s). %s", c.edits.names(), updateFirst)
	case changed(c.base.Facts.Compiler, c.now.Facts.Compiler):
		return fmt.Errorf("the compiler is no longer %s. %s", c.base.Facts.Compiler, updateFirst)
	}
	return nil
}
