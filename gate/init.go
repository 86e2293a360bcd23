package gate

import (
	"fmt"
	"io/fs"
	"os"

	"github.com/pgogate/pgogate/golden"
	"github.com/pgogate/pgogate/internal/atomicfile"
	"github.com/pgogate/pgogate/internal/input"
	"github.com/pgogate/pgogate/internal/metric"
)

// A Policy is a choice of slacks and limits for a new golden.
type Policy string

// The policies.
const (
	// Strict suits a build that retrains its profile: any change beyond noise fails.
	Strict Policy = "strict"
	// Aging suits a checked-in profile, of which ordinary edits lose a little. It
	// watches with limits, so that only the loss summed over many changes fails.
	Aging Policy = "aging"
)

// Init measures the inputs and writes a new golden file at path. It never replaces a
// file: the error then matches [fs.ErrExist]. The empty policy is Strict.
func Init(path string, in Inputs, policy Policy) (result *Result, err error) {
	if policy != "" && policy != Strict && policy != Aging {
		return nil, fmt.Errorf("the policy is %s, want %s or %s", input.Quote(string(policy)), Strict, Aging)
	}
	if _, err := os.Lstat(path); err == nil {
		return nil, fmt.Errorf("%s: %w; to accept new values, run `pgogate check --update` on it", path, fs.ErrExist)
	}
	err = measuring(in, func(r *run) error {
		result = r.measured()
		result.Golden, result.Written, result.Proposed = path, true, r.newGolden(path, policy).Bytes()
		return atomicfile.Create(path, atomicfile.Bytes(result.Proposed))
	})
	if err != nil {
		return nil, err
	}
	return result, nil
}

func (r *run) newGolden(path string, policy Policy) *golden.File {
	u := newUpdate(golden.File{Settings: Inputs(r.Inputs).relativeTo(path)}, metric.Baseline{}, false)
	for _, def := range metric.Catalogue {
		if reading, ok := r.readings[def.Name]; ok && reading.Unavailable == "" {
			u.Rules = append(u.Rules, policy.rule(def, reading))
		}
	}
	u.generated(r)
	return &u.File
}

func (p Policy) rule(def metric.Def, reading metric.Reading) golden.Rule {
	rule := golden.Rule{Metric: def.Name, Baseline: metric.Round(reading.Value), Slack: golden.Slack{Watch: true}}
	switch aging := p == Aging && def.Aging.Value != 0; {
	case def.Watch || reading.Watch || aging && def.Aging == metric.Unlimited:
	case def.Never:
		rule.Slack, rule.Limit = golden.Slack{}, new(0.0)
	case aging:
		rule.Limit = new(max(0, metric.Round(rule.Baseline+def.Worse.Sign()*def.Aging.Of(rule.Baseline))))
	default:
		rule.Slack = golden.Slack{Amount: def.Slack.Value, Percent: def.Slack.Relative}
	}
	return rule
}
