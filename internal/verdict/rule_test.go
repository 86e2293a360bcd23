package verdict_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/pgogate/pgogate/golden"
	"github.com/pgogate/pgogate/internal/api"
	"github.com/pgogate/pgogate/internal/baseline"
	"github.com/pgogate/pgogate/internal/fixturetest"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/verdict"
)

func TestStatus(t *testing.T) {
	for _, tt := range []struct {
		rule    string
		value   float64
		want    api.Status
		allowed float64
	}{
		{"accuracy.taken_share 0.3 0.01", 0.31, api.Held, 0.31},
		{"accuracy.taken_share 0.3 0.01", 0.310001, api.Regressed, 0.31},
		{"accuracy.taken_share 0.3 0.01", 0.29, api.Held, 0.31},
		{"accuracy.taken_share 0.3 0.01", 0.289999, api.Improved, 0.31},
		{"accuracy.taken_share 0.3 10%", 0.330001, api.Regressed, 0.33},
		{"accuracy.taken_share 0.35331 5%", 0.3709762, api.Held, 0.370976},
		{"accuracy.taken_share 0.3 0", 0.3000004, api.Held, 0.3},
		{"accuracy.match_percent 0.9 0.01", 0.89, api.Held, 0.89},
		{"accuracy.match_percent 0.9 0.01", 0.889999, api.Regressed, 0.89},
		{"accuracy.match_percent 0.9 0.01", 0.92, api.Improved, 0.89},
		{"accuracy.match_percent 0.9 0.1 0.85", 0.85, api.Held, 0.85},
		{"accuracy.match_percent 0.9 0.1 0.85", 0.84, api.OverLimit, 0.85},
		{"accuracy.match_percent 0.9 0.01 0.85", 0.86, api.Regressed, 0.89},
		{"accuracy.match_percent 0.9 0.01 0.85", 0.84, api.OverLimit, 0.85},
		{"accuracy.taken_share 0.3 watch 0.5", 0.5, api.Held, 0.5},
		{"accuracy.taken_share 0.3 watch 0.5", 0.1, api.Held, 0.5},
		{"accuracy.taken_share 0.3 watch 0.5", 0.51, api.OverLimit, 0.5},
	} {
		base, now := rules(t, tt.rule), emptySnapshot()
		set(now, base.Rules[0].Metric, tt.value)
		got := checkBy(t, base, now).Outcomes[0]
		assert.Equal(t, tt.want, got.Status, "%s at %v", tt.rule, tt.value)
		allowed := got.Allowed()
		if got.Status == api.OverLimit {
			allowed = *got.Limit
		}
		assert.Equal(t, tt.allowed, allowed, "%s at %v", tt.rule, tt.value)
	}
}

func TestVerdictAgreesWithThePrintedBound(t *testing.T) {
	fixturetest.Property(t, func(rt *rapid.T) {
		rule := golden.Rule{
			Metric:   metric.TakenShare,
			Baseline: float64(rapid.IntRange(1, 500_000).Draw(rt, "baseline")) / 1e6,
			Slack:    golden.Slack{Amount: float64(rapid.IntRange(1, 50).Draw(rt, "slack")), Percent: true},
		}
		now := emptySnapshot()
		set(now, rule.Metric, rule.Baseline*(1+rule.Slack.Amount/100)+rapid.Float64Range(-2e-6, 2e-6).Draw(rt, "offset"))
		got := checkBy(rt, &baseline.Baseline{Rules: []golden.Rule{rule}}, now).Outcomes[0]
		require.Equal(rt, metric.Round(got.Value) > got.Allowed(), got.Failed())
	})
}

func TestValidate(t *testing.T) {
	const other = "\nflow.cfg_gap 0 0.005"
	for lines, want := range map[string]string{
		"accuracy.taken_share 0.37 2%":                    "",
		"accuracy.taken_share 0.37 2" + other:             "the slack",
		"accuracy.taken_share 0.37 0.7" + other:           "the slack",
		"accuracy.taken_share 0.37 200%" + other:          "the slack",
		"accuracy.taken_share 0.37 2 0.5":                 "the slack",
		"accuracy.match_percent 0.9 0.95" + other:         "the slack",
		"accuracy.unprofiled_share 1 2" + other:           "the slack",
		"summary.total_count 1000 100%" + other:           "the slack",
		"summary.total_count 1000 1000" + other:           "the slack",
		"accuracy.taken_share 0.37 watch 40" + other:      "the limit",
		"accuracy.match_percent 0.9 0.01 85" + other:      "the limit",
		"accuracy.taken_share 37.1 2%" + other:            "the baseline",
		"accuracy.taken_share 0.37 watch":                 "gates nothing",
		"accuracy.taken_share 0.37 watch 1":               "gates nothing",
		"accuracy.match_percent 0.9 watch 0":              "gates nothing",
		"accuracy.unprofiled_share 1 0.0025":              "gates nothing",
		"accuracy.unprofiled_share 1 0.0025" + other:      "", // as init writes it of a build without PGO
		"accuracy.unprofiled_share 1 watch 1.05" + other:  "", // and with the aging policy
		"accuracy.worst_function_rise 0.1 0.01" + other:   "want 0",
		"accuracy.worst_function_rise 0 watch 10" + other: "the limit",
		"accuracy.taken 0.37 2%":                          "unknown metric",
	} {
		if err := rules(t, lines).Validate(); want == "" {
			assert.NoError(t, err, lines)
		} else {
			assert.ErrorContains(t, err, want, lines)
		}
	}
}

func TestRuleAtTheEdgeIsNotCountedAsGated(t *testing.T) {
	now := emptySnapshot()
	set(now, metric.UnprofiledShare, 1)
	set(now, metric.CFGGap, 0)
	result := checkBy(t, rules(t, "accuracy.unprofiled_share 1 0.0025\nflow.cfg_gap 0 0.005"), now)
	assert.False(t, result.Outcomes[0].CanFail())
	assert.Equal(t, api.Watched, result.Outcomes[0].Status)
	assert.Contains(t, result.Warnings[0], "accuracy.unprofiled_share cannot fail")
}

func TestOnlyAGatedMetricMustHaveAValue(t *testing.T) {
	now := withoutProbabilities(trace{"f": {jumps: 10}}.snapshot())
	result := checkBy(t, rules(t, "accuracy.taken_share 0 0.1\naccuracy.match_percent 1 watch"), now)
	assert.Equal(t, api.Unavailable, result.Outcomes[1].Status)

	_, err := verdict.Judge(rules(t, "accuracy.match_percent 1 watch 0.9"), now)
	assert.ErrorContains(t, err, "g:2: accuracy.match_percent is gated but cannot be measured: no probabilities")
}
