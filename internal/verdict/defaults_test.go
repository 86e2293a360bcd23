package verdict_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/snapshot"
	"github.com/pgogate/pgogate/internal/verdict"
)

func TestANewGoldensSlackFollowsItsInputs(t *testing.T) {
	const absent = ""
	branches := func(form string, sampled bool, count float64) func(*snapshot.Snapshot) {
		return func(s *snapshot.Snapshot) {
			s.Facts.ProfileForm, s.Profile.Sampled, s.Facts.ProfileCount = form, sampled, count
		}
	}
	exact, stacks := branches(snapshot.TracesForm, false, 1e6), branches(snapshot.TracesForm, true, 1e6)
	fdata, sampledFdata := branches(snapshot.EdgesForm, false, 1e6), branches(snapshot.EdgesForm, true, 1e6)
	hot := func(s *snapshot.Snapshot) { s.Funcs[metric.Match] = []snapshot.Row{{Key: "f", Share: 1}} }
	plain := func(*snapshot.Snapshot) {}
	productMissing := func(share snapshot.Reading) func(*snapshot.Snapshot) {
		part := emptySnapshot()
		part.Readings[metric.MissingShare] = share
		return func(s *snapshot.Snapshot) { s.Parts = []snapshot.Part{{Path: "app", Snapshot: part}} }
	}
	for _, c := range []struct {
		metric string
		value  float64
		inputs func(*snapshot.Snapshot)
		slack  string
	}{
		{metric.CFGGap, 0, exact, "0.005"},
		{metric.CFGGap, 0, stacks, "watch"},
		{metric.CFGGap, 0, fdata, "0.005"},
		{metric.CFGGap, 0, sampledFdata, "0.035"},
		{metric.CallGap, 0, exact, "0.001"},
		{metric.CallGap, 0, stacks, "watch"},
		{metric.CallGap, 0, fdata, "watch"},
		{metric.SampleProbDiffError, 0, exact, "0.002"},
		{metric.SampleProbDiffError, 0, stacks, "0.005"},
		{metric.TSPScore, 0.6, exact, "0.1"},
		{metric.TSPScore, 0.6, branches(snapshot.TracesForm, false, 9), "watch"},
		{metric.TSPScore, 0.6, branches(snapshot.SamplesForm, false, 1e6), "watch"},
		{metric.TSPScore, 0.6, func(s *snapshot.Snapshot) { set(s, metric.TakenShare, 0.2) }, absent},
		{metric.FunctionsRun, 10, plain, "30%"},
		{metric.FunctionsRun, 9, plain, "watch"},
		{metric.FunctionsRun, 10, func(s *snapshot.Snapshot) { s.Facts.ProfdataKind = snapshot.GoKind }, "watch"},
		{metric.FunctionsRun, 10, productMissing(snapshot.Reading{Value: 0}), "30%"},
		{metric.FunctionsRun, 10, productMissing(snapshot.Reading{Unavailable: "no DWARF"}), "watch"},
		{metric.LostShare, 0, hot, "0.003"},
		{metric.LostShare, 0, plain, "watch"},
		{metric.WorstFunctionRise, 0, plain, "0.01"},
		{metric.WorstFunctionRise, 0, func(s *snapshot.Snapshot) { s.Binary.Stripped = true }, "watch"},
		{metric.OptLevelChanged, 0, func(s *snapshot.Snapshot) { s.Facts.OptLevel = "-O2" }, "0"},
		{metric.OptLevelChanged, 0, plain, absent},
		{metric.ScoredShare, 1, plain, "watch"},
		{metric.MaxBlockCount, 1, plain, absent},
	} {
		s := emptySnapshot()
		set(s, c.metric, c.value)
		c.inputs(s)
		slack := absent
		if rule, named := verdict.NewBaseline(s, false).Rule(c.metric); named {
			slack = rule.Slack.String()
		}
		assert.Equal(t, c.slack, slack, "%s on %+v", c.metric, s.Facts)
	}
}
