package verdict_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pgogate/pgogate/golden"
	"github.com/pgogate/pgogate/internal/api"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/snapshot"
	"github.com/pgogate/pgogate/internal/verdict"
)

// worseHash makes one function's predictions worse, for no reason that the inputs show.
var worseHash = trace{"hash": {10_000, figures{Error: 0.02, Taken: 0.2, Size: 300}}}

func TestFallThroughsAreLostOnlyIfTheGoldenHadThem(t *testing.T) {
	profile := func(runs, matched float64) *snapshot.Snapshot {
		s := emptySnapshot()
		s.Profile = snapshot.BranchProfile{LacksRuns: runs == 0, RunShare: runs, Misfits: []string{"parse"}}
		set(s, metric.RunShare, runs)
		set(s, metric.MatchedShare, matched)
		return s
	}
	assert.Equal(t, []string{"lost-fall-throughs", "stale-profile"}, causeIDs(check(t, profile(1, 1), profile(0, 0.5))))
	assert.Equal(t, []string{"stale-profile"}, causeIDs(check(t, profile(0, 1), profile(0, 0.5))))
}

func TestTheRemedyForACollapseSuitsTheKindOfProfile(t *testing.T) {
	for kind, want := range map[string]string{
		snapshot.IRKind: "LLVM_PROFILE_FILE", snapshot.GCCKind: ".gcda", snapshot.GoKind: "Record for longer", snapshot.SampleKind: "Record for longer",
	} {
		counting := func(total float64) *snapshot.Snapshot {
			s := emptySnapshot()
			s.Facts.ProfdataKind = kind
			set(s, metric.TotalCount, total)
			return s
		}
		causes := check(t, counting(10_000), counting(100)).Causes
		require.Len(t, causes, 1, kind)
		assert.Contains(t, causes[0].NextStep, want, kind)
	}
}

func TestLostProbabilitiesAreNamedOnlyWhereAFunctionHasNone(t *testing.T) {
	halved := program.and(func(s *snapshot.Snapshot) { set(s, metric.ScoredShare, 0.5) })
	doubt := check(t, program.snapshot(), halved.snapshot()).Doubt
	require.NotNil(t, doubt)
	assert.Equal(t, "Only 50% of the executed jumps have a probability, where 100% had.", doubt.Summary)
}

func TestAMetricWithoutAReadingIsUnavailable(t *testing.T) {
	base := rules(t, "summary.total_count 105000 20%\nmatch.missing_share 0.25 watch\n")
	result := checkBy(t, base, program.profdata.with(profdata{"parse": {1, 90_000}}).snapshot())
	assert.Equal(t, api.Unavailable, outcome(result, metric.MissingShare).Status)
	assert.Equal(t, 0.25, result.AcceptAll().Rules[1].Baseline)

	_, err := verdict.Judge(rules(t, "match.missing_share 0 0.005\n"), program.snapshot())
	assert.ErrorContains(t, err, "cannot be measured: this kind of profile does not give it")
}

func TestALossWithinItsSlackExplainsNoOtherFailure(t *testing.T) {
	tight := 0.001
	for name, c := range map[string]struct {
		count uint64 // of the function that training no longer runs
		limit *float64
		want  []string
	}{
		"within the slack":      {count: 200},
		"beyond it":             {count: 2000, want: []string{"training-lost"}},
		"beyond a strict limit": {count: 200, limit: &tight, want: []string{"training-lost"}},
	} {
		base := verdict.NewBaseline(program.with(nil, profdata{"rare": {7, c.count}}).snapshot(), false)
		base.Rules[slices.IndexFunc(base.Rules, func(r golden.Rule) bool { return r.Metric == metric.LostShare })].Limit = c.limit
		result := checkBy(t, base, program.with(worseHash, profdata{"rare": {7, 0}}).snapshot())
		assert.Positive(t, outcome(result, metric.LostShare).Value, name)
		assert.Contains(t, regressions(result), metric.ProbDiffError, name)
		assert.Equal(t, c.want, causeIDs(result), name)
		_, err := result.AcceptNoise()
		assert.Equal(t, c.want != nil, err != nil, "%s: %v", name, err)
	}
}

func TestASmallLossDoesNotHideAFallInAllCounts(t *testing.T) {
	before := profdata{"parse": {1, 100_000}, "rare": {2, 200}}
	causes := check(t, before.snapshot(), profdata{"parse": {1, 50_000}, "rare": {2, 0}}.snapshot()).Causes
	require.Len(t, causes, 1)
	assert.Contains(t, causes[0].Summary, "Part of the training is not in the profile")
}
