package verdict_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/snapshot"
	"github.com/pgogate/pgogate/internal/verdict"
)

// A branchProfile maps each function of a binary to its size and its samples.
type branchProfile map[string][2]float64

// with returns p with some functions replaced, and without those that are set to {}.
func (p branchProfile) with(changes branchProfile) branchProfile {
	p = maps.Clone(p)
	maps.Copy(p, changes)
	maps.DeleteFunc(p, func(_ string, f [2]float64) bool { return f[0] == 0 })
	return p
}

func (p branchProfile) snapshot() *snapshot.Snapshot {
	const countsPerSample = 64
	s := emptySnapshot()
	s.Binary.Symbols = slices.Sorted(maps.Keys(p))
	for _, f := range p {
		s.Profile.Samples += f[1]
	}
	for _, name := range s.Binary.Symbols {
		if size, samples := p[name][0], p[name][1]; samples > 0 {
			row := snapshot.Row{Key: name, Symbol: name, Size: size, Share: samples / s.Profile.Samples, Faint: samples < metric.FewSamples}
			s.Funcs[metric.Flow] = append(s.Funcs[metric.Flow], row)
		}
	}
	s.Facts.ProfileCount = countsPerSample * s.Profile.Samples
	set(s, metric.FlowTotalCount, s.Facts.ProfileCount)
	set(s, metric.FlowLostShare, 0)
	return s
}

func TestBranchProfileLosesFunctions(t *testing.T) {
	before := branchProfile{"main": {50, 0}, "parse": {400, 4000}, "print": {300, 3000}, "hash": {100, 2000}, "sort": {200, 800}, "rare": {80, 200}}
	for name, c := range map[string]struct {
		changes branchProfile
		lost    float64
	}{
		"a workload is lost":            {branchProfile{"hash": {100, 0}, "sort": {200, 10}}, 0.28},
		"another takes its place":       {branchProfile{"hash": {100, 0}, "main": {50, 2000}}, 0.2},
		"lost beside an edit":           {branchProfile{"hash": {100, 0}, "parse": {420, 4100}}, 0.2},
		"lost beside a renaming":        {branchProfile{"sort": {200, 0}, "hash": {}, "digest": {100, 2000}}, 0.08},
		"renamed":                       {branchProfile{"hash": {}, "digest": {100, 2000}}, 0},
		"removed":                       {branchProfile{"hash": {}}, 0},
		"inlined, with a copy left":     {branchProfile{"hash": {100, 0}, "parse": {480, 6000}}, 0},
		"missed by a shorter recording": {branchProfile{"parse": {400, 400}, "print": {300, 300}, "hash": {100, 200}, "sort": {200, 80}, "rare": {80, 0}}, 0},
	} {
		result := check(t, before.snapshot(), before.with(c.changes).snapshot())
		assert.InDelta(t, c.lost, outcome(result, metric.FlowLostShare).Value, 1e-9, name)
		assert.Equal(t, c.lost > 0, slices.Contains(causeIDs(result), "training-lost"), name)
	}
}

func TestAGoldenWithoutTheRuleGetsNoRows(t *testing.T) {
	now := branchProfile{"main": {50, 1000}}.snapshot()
	assert.Empty(t, checkBy(t, rules(t, "flow.total_count 64000 95%"), now).AcceptAll().Funcs[metric.Flow])
	assert.Len(t, verdict.NewBaseline(now, false).Funcs[metric.Flow], 1)
}
