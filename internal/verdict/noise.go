package verdict

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/pgogate/pgogate/golden"
	"github.com/pgogate/pgogate/internal/api"
	"github.com/pgogate/pgogate/internal/baseline"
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
func (r *Result) AcceptNoise() (*baseline.Baseline, error) {
	if err := r.beyondChance(); err != nil {
		return nil, err
	}
	next, err := r.widenSlacks()
	if err != nil {
		return nil, err
	}
	next.Facts.NoiseRuns++
	next.Parts = r.changeParts(func(p Part) *baseline.Baseline {
		part, partErr := p.widenSlacks()
		err = cmp.Or(err, partErr)
		return part
	})
	return next, err
}

func (r *Result) widenSlacks() (*baseline.Baseline, error) {
	next := r.Base.Clone()
	for i, o := range r.Outcomes {
		needed := o.needsRoom()
		if needed == 0 {
			continue
		}
		next.Rules[i].Slack = widened(o.Rule, needed)
		if o.CanFail() && !baseline.RuleOf(next.Rules[i]).CanFail() {
			return nil, fmt.Errorf("%s is %s against %s, and a slack with room for that could never fail. Make the workload repeatable, or only watch this metric",
				o.Metric, metric.Format(o.Value), metric.Format(o.Baseline))
		}
	}
	return next, nil
}

// widened returns a slack of at least a distance, in the form that the rule has, and to two digits.
func widened(r baseline.Rule, distance float64) golden.Slack {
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
	if f := r.Unaccepted(); f != nil {
		return errors.New(f.Summary + " " + f.NextStep)
	}
	for _, o := range r.AllOutcomes() {
		if o.Status == api.OverLimit || o.Failed() && o.Def.Signal {
			return fmt.Errorf("%s is %s against %s, which chance does not explain. Run the check without --update for the details",
				o.Metric, metric.Format(o.Value), metric.Format(o.Baseline))
		}
	}
	const updateFirst = "Accept that with --update first, and then declare the noise of that build"
	switch {
	case len(r.Recipe) > 0:
		return fmt.Errorf("%s %s", r.Recipe[0].Summary, updateFirst)
	case r.OtherBinaries():
		return fmt.Errorf("other binaries ran than for the golden. %s", updateFirst)
	case r.Source.Changed || len(r.Source.Edited) > 0:
		return fmt.Errorf("the source was edited since the golden. %s", updateFirst)
	}
	return nil
}
