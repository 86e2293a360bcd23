package verdict_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/pgogate/pgogate/internal/api"
	"github.com/pgogate/pgogate/internal/baseline"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/snapshot"
	"github.com/pgogate/pgogate/internal/verdict"
)

// misses holds the weight of the hot calls that each function no longer matches.
type misses map[string]float64

func goBuild(inlined float64, missed misses) *snapshot.Snapshot {
	s := emptySnapshot()
	s.Facts.GoProfile = "digest"
	matched := 1.0
	for _, name := range slices.Sorted(maps.Keys(missed)) {
		s.Go.Misses = append(s.Go.Misses, snapshot.Miss{Suspect: snapshot.Suspect{Symbol: name, Weight: missed[name]}})
		matched -= missed[name]
	}
	set(s, metric.GoMatchedShare, matched)
	set(s, metric.GoInlinedShare, inlined)
	return s
}

func TestOnlyNewMissesExcuseTheInlinedShare(t *testing.T) {
	healthy := goBuild(0.8, nil)
	stale := goBuild(0.6, misses{"main.ignored": 0.2})
	lessInlined := goBuild(0.45, misses{"main.ignored": 0.2})
	for name, c := range map[string]struct {
		accepted []*snapshot.Snapshot // by init, and then by updates
		now      *snapshot.Snapshot
		want     api.Status
	}{
		"new misses":                     {[]*snapshot.Snapshot{healthy}, stale, api.Excused},
		"new misses, and more":           {[]*snapshot.Snapshot{healthy}, lessInlined, api.Regressed},
		"accepted misses":                {[]*snapshot.Snapshot{healthy, stale}, lessInlined, api.Regressed},
		"misses from the start":          {[]*snapshot.Snapshot{stale}, lessInlined, api.Regressed},
		"those, after an update":         {[]*snapshot.Snapshot{stale, stale}, lessInlined, api.Regressed},
		"misses that were never inlined": {[]*snapshot.Snapshot{goBuild(0.6, nil), stale}, lessInlined, api.Regressed},
		"further misses":                 {[]*snapshot.Snapshot{healthy, stale}, goBuild(0.45, misses{"main.ignored": 0.35}), api.Excused},
		"misses that come back":          {[]*snapshot.Snapshot{healthy, stale, healthy}, stale, api.Excused},
	} {
		base := verdict.NewBaseline(c.accepted[0], false)
		base.Ignore = baseline.NewIgnore("main.ignored")
		for _, s := range c.accepted[1:] {
			base = checkBy(t, base, s).AcceptAll()
		}
		assert.Equal(t, c.want, outcome(checkBy(t, base, c.now), metric.GoInlinedShare).Status, name)
	}
}

func TestMissesWithinAWideSlackExcuseOnlyOnce(t *testing.T) {
	base := rules(t, "go.matched_share 1 0.3\ngo.inlined_share 0.8 0.05\n")
	base = checkBy(t, base, goBuild(0.6, misses{"main.f": 0.2})).AcceptAll()
	assert.Equal(t, []string{metric.GoInlinedShare}, regressions(checkBy(t, base, goBuild(0.45, misses{"main.f": 0.2}))))
}

func TestAcceptingImprovementsKeepsTrackOfTheMisses(t *testing.T) {
	stale := goBuild(0.6, misses{"main.f": 0.2})
	mended := checkBy(t, verdict.NewBaseline(stale, false), goBuild(0.8, nil)).AcceptImprovements()
	assert.Equal(t, api.Excused, outcome(checkBy(t, mended, stale), metric.GoInlinedShare).Status)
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

func TestTheMissedShareIsAFactFromZeroToOne(t *testing.T) {
	fact := snapshot.FactDefs[slices.IndexFunc(snapshot.FactDefs, func(d snapshot.FactDef) bool { return d.Name == "go-missed" })]
	var read snapshot.Facts
	assert.NoError(t, fact.Set(&read, fact.Get(&snapshot.Facts{GoMissed: 0.0125})))
	assert.Equal(t, 0.0125, read.GoMissed)
	for _, bad := range []string{"20", "20%", "0", "-0.1", "NaN"} {
		assert.ErrorContains(t, fact.Set(&read, bad), "want a share", bad)
	}
}
