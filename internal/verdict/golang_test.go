package verdict_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/pgogate/pgogate/internal/baseline"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/snapshot"
	"github.com/pgogate/pgogate/internal/verdict"
)

// A goCall is a hot call of a caller that has no other.
type goCall struct {
	caller string
	share  float64
	fate   fate
}

type fate int

const (
	called fate = iota
	inlined
	calledInACopy // the caller itself is only inlined
	moved         // it does not match, and so is a call
)

func goBuild(profile string, calls ...goCall) *snapshot.Snapshot {
	s := emptySnapshot()
	s.Facts.GoProfile = profile
	matchedShare, inlinedShare := 1.0, 0.0
	for _, call := range calls {
		row := snapshot.Row{Key: call.caller + " -> main.callee", Share: call.share, Hash: "call"}
		switch call.fate {
		case called:
			row.Denied = call.share
		case inlined:
			row.Inlined, row.Granted, row.Hash = call.share, call.share, "inlined"
		case moved:
			row.Missed = call.share
			s.Go.Misses = append(s.Go.Misses, snapshot.Miss{Suspect: snapshot.Suspect{Symbol: call.caller, Weight: call.share}, Call: row.Key})
		}
		matchedShare -= row.Missed
		inlinedShare += row.Inlined
		s.Funcs[metric.GoCalls] = append(s.Funcs[metric.GoCalls], row)
	}
	set(s, metric.GoMatchedShare, matchedShare)
	set(s, metric.GoInlinedShare, inlinedShare)
	return s
}

// threeCalls is a build from the golden's profile, in which a, b and c were inlined, inlined and called.
func threeCalls(a, b, c fate) *snapshot.Snapshot {
	return goBuild("first", goCall{"main.a", 0.4, a}, goCall{"main.b", 0.3, b}, goCall{"main.c", 0.3, c})
}

func TestGoBuildsAreJudgedOnTheSameCalls(t *testing.T) {
	matched, fewer := []string{metric.GoMatchedShare}, []string{metric.GoInlinedShare}
	for name, c := range map[string]struct {
		now  *snapshot.Snapshot
		want []string
	}{
		"a call that was never inlined moved": {threeCalls(inlined, inlined, moved), nil},
		"an inlined call moved":               {threeCalls(inlined, moved, called), matched},
		"a call is no longer inlined":         {threeCalls(inlined, called, called), fewer},
		"both":                                {threeCalls(called, moved, called), append(matched, fewer...)},
		"calls were renamed and followed":     {goBuild("first", goCall{"main.x", 0.7, inlined}, goCall{"main.y", 0.3, called}), nil},
		"those, with less inlined":            {goBuild("first", goCall{"main.x", 0.7, called}, goCall{"main.y", 0.3, inlined}), fewer},
		"a helper's call was added": {
			goBuild("first", goCall{"main.a", 0.32, inlined}, goCall{"main.b", 0.24, inlined}, goCall{"main.c", 0.24, called}, goCall{"main.d", 0.2, called}), nil,
		},
		"a new profile has other weights":  {goBuild("second", goCall{"main.a", 0.1, inlined}, goCall{"main.c", 0.9, called}), nil},
		"a new profile inlines the caller": {goBuild("second", goCall{"main.a", 0.5, inlined}, goCall{"main.b", 0.5, calledInACopy}), nil},
		"a new profile, and no inlining":   {goBuild("second", goCall{"main.a", 0.1, called}, goCall{"main.x", 0.9, inlined}), fewer},
		"a new profile shares no call":     {goBuild("second", goCall{"main.x", 1, called}), fewer},
	} {
		base := verdict.NewBaseline(threeCalls(inlined, inlined, called), false)
		assert.Equal(t, c.want, regressions(checkBy(t, base, c.now)), name)

		updated := checkBy(t, base, c.now).AcceptAll()
		assert.False(t, checkBy(t, updated, c.now).AwaitsUpdate(), "after an update: %s", name)
	}
}

func TestTheSameMachineCodeFromTheSameProfilePasses(t *testing.T) {
	withCode := func(s *snapshot.Snapshot, code string) *snapshot.Snapshot {
		s.Facts.Code = code
		return s
	}
	base := verdict.NewBaseline(withCode(threeCalls(inlined, inlined, called), "same"), false)
	assert.False(t, checkBy(t, base, withCode(threeCalls(moved, inlined, called), "same")).Failed())
	assert.True(t, checkBy(t, base, withCode(threeCalls(moved, inlined, called), "other")).Failed())
}

func TestAnAcceptedMissHidesNoOtherLoss(t *testing.T) {
	base := verdict.NewBaseline(threeCalls(moved, inlined, inlined), false)
	assert.Equal(t, []string{metric.GoMatchedShare}, regressions(checkBy(t, base, threeCalls(moved, moved, inlined))))

	base = verdict.NewBaseline(threeCalls(inlined, inlined, called), false)
	base.Ignore = baseline.NewIgnore("main.a")
	for range 2 {
		assert.Empty(t, regressions(checkBy(t, base, threeCalls(moved, inlined, called))))
		assert.Equal(t, []string{metric.GoInlinedShare}, regressions(checkBy(t, base, threeCalls(moved, called, called))))
		base = checkBy(t, base, threeCalls(moved, inlined, called)).AcceptAll()
	}
}

func TestAGoldenWithoutCallsStillGatesAndAnUpdateAddsThem(t *testing.T) {
	base := rules(t, "go.matched_share 1 0.02\ngo.inlined_share 0.7 0.05\nfact go-profile first\nfact go-missed 0.1\n")
	healthy := threeCalls(inlined, inlined, called)
	assert.False(t, checkBy(t, base, healthy).Failed())
	assert.True(t, checkBy(t, base, goBuild("second", goCall{"main.a", 1, called})).Failed())
	assert.Len(t, checkBy(t, base, healthy).AcceptAll().Funcs[metric.GoCalls], 3)
}

// evenly returns a profile whose samples are spread evenly over the functions with some numbers.
func evenly(samples float64, from, to int) *snapshot.Snapshot {
	s := emptySnapshot()
	s.Go.Samples = samples
	for i := from; i < to; i++ {
		name, share := fmt.Sprint("main.step", i), 1/float64(to-from)
		s.Funcs[metric.Go] = append(s.Funcs[metric.Go], snapshot.Row{Key: name, Symbol: name, Share: share, GoShares: snapshot.GoShares{Sampled: share}})
	}
	set(s, metric.TotalCount, samples)
	set(s, metric.GoLostShare, 0)
	return s
}

func TestSmallGoFunctionsAreLostTogether(t *testing.T) {
	busy := evenly(1000, 0, 100)
	assert.Equal(t, []string{metric.GoLostShare}, regressions(check(t, busy, evenly(200, 100, 102))), "an idle server")
	assert.Equal(t, []string{metric.GoLostShare}, regressions(check(t, busy, evenly(500, 0, 50))), "half of the work")
	assert.Empty(t, regressions(check(t, busy, evenly(60, 0, 40))), "60 samples reach about 45 of 100 functions")
	assert.Empty(t, regressions(check(t, evenly(50, 0, 50), evenly(1000, 30, 300))), "a single sample may lie anywhere")
}

func TestAGoLossWithinItsSlackDoesNotExplainACollapse(t *testing.T) {
	profile := func(samples, minor float64) *snapshot.Snapshot {
		s := emptySnapshot()
		s.Go.Samples = samples
		s.Funcs[metric.Go] = []snapshot.Row{
			{Key: "main.major", Symbol: "main.major", Share: 1 - minor, GoShares: snapshot.GoShares{Sampled: 1 - minor}},
			{Key: "main.minor", Symbol: "main.minor", Share: minor, GoShares: snapshot.GoShares{Sampled: minor}},
		}
		set(s, metric.TotalCount, samples)
		set(s, metric.GoLostShare, 0)
		return s
	}
	assert.Equal(t, []string{"training-collapsed"}, causeIDs(check(t, profile(100_000, 0.02), profile(2000, 0))))
}
