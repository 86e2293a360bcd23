package gate

import (
	"github.com/pgogate/pgogate/golden"
	"github.com/pgogate/pgogate/internal/metric"
)

// comparable returns an error if the golden lacks what the run is to be compared with.
// An update mends that.
func (g *goldenFile) comparable(r *run) error {
	for _, family := range r.families() {
		for _, now := range r.reports[family].Facts {
			for _, was := range g.Facts {
				if now.Binding && was.Name == now.Name && was.Value != now.Value {
					return g.errorf(was.Line, "the baselines were measured with %s %s, and cannot judge a run with %s", was.Name, was.Value, now.Value).
						Hint("record the input as before, or run `pgogate check --update`")
				}
			}
		}
	}
	for _, rule := range g.Rules {
		def, _ := metric.Lookup(rule.Metric)
		family := metric.Family(def.Name)
		if def.Differential && gates(rule) && len(g.baseline.Rows[family]) == 0 && r.reports[family].Table.HasHot() && r.readings[def.Name].Unavailable == "" {
			return g.errorf(rule.Line, "%s compares hot functions, and the golden lists none", def.Name).
				Hint("run `pgogate check --update` to list them, or remove this line")
		}
	}
	return nil
}

// doubt returns an error if a family would not vouch for a run that passes.
func (g *goldenFile) doubt(r *run, options Options) error {
	for _, family := range r.families() {
		if d := r.reports[family].Doubt; d != nil {
			return g.errorf(0, "cannot be judged. %s %s If the change is intended, run: %s", d.Summary, d.NextStep, g.acceptCommand(options))
		}
	}
	return nil
}

// judge holds each of the golden's rules against the run.
func (g *goldenFile) judge(r *run) ([]Metric, error) {
	metrics := make([]Metric, len(g.Rules))
	for i, rule := range g.Rules {
		reading := r.readings[rule.Metric]
		if reading.Unavailable != "" && gates(rule) {
			return nil, g.errorf(rule.Line, "%s is gated but cannot be measured: %s", rule.Metric, reading.Unavailable)
		}
		metrics[i] = judge(rule, reading)
	}
	return metrics, nil
}

func judge(rule golden.Rule, reading metric.Reading) Metric {
	def, _ := metric.Lookup(rule.Metric)
	m := unjudged(def, reading)
	m.Line, m.Baseline, m.Slack = rule.Line, rule.Baseline, rule.Slack.String()
	if !gates(rule) {
		return m
	}
	sign := def.Worse.Sign()
	if m.Allowed = rule.Limit; !rule.Slack.Watch {
		bound := metric.Round(rule.Baseline + sign*slackOf(def, rule))
		if rule.Limit == nil || sign*bound < sign**rule.Limit {
			m.Allowed = &bound
		}
	}
	switch moved := movement(def, rule, m.Value); {
	case rule.Limit != nil && sign*metric.Round(m.Value) > sign**rule.Limit:
		m.Status, m.Allowed = OverLimit, rule.Limit
	case rule.Slack.Watch || moved == 0:
		m.Status = Held
	case moved < 0:
		m.Status = Improved
	case reading.Excuse != "":
		m.Status, m.Reason = Excused, reading.Excuse
	default:
		m.Status = Regressed
	}
	return m
}

// movement says where a value lies: 1 if it is worse than the rule's baseline by more
// than the slack, -1 if it is that much better, and otherwise 0.
func movement(def metric.Def, rule golden.Rule, value float64) int {
	switch worse, slack := metric.Round(def.Worse.Sign()*(metric.Round(value)-rule.Baseline)), slackOf(def, rule); {
	case worse > slack:
		return 1
	case worse < -slack:
		return -1
	}
	return 0
}
