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

// A run maps each function to its instructions. A tenth of them are taken branches.
type run map[string]float64

func (r run) with(changes run) run {
	r = maps.Clone(r)
	maps.Copy(r, changes)
	maps.DeleteFunc(r, func(_ string, instructions float64) bool { return instructions == 0 })
	return r
}

func (r run) snapshot(g graph) *snapshot.Snapshot {
	s := emptySnapshot()
	s.Binary.Graph = g
	var total float64
	for _, instructions := range r {
		total += instructions
	}
	for _, name := range slices.Sorted(maps.Keys(r)) {
		costs := snapshot.Costs{Instructions: r[name], TakenBranches: r[name] / 10}
		s.Funcs[metric.Cost] = append(s.Funcs[metric.Cost], snapshot.Row{Key: name, Symbol: name, Share: r[name] / total, Costs: costs})
	}
	set(s, metric.Instructions, total)
	set(s, metric.TakenBranches, total/10)
	set(s, metric.Jumps, total/5)
	return s
}

var usualRun = run{"parse": 50e6, "print": 30e6, "hash": 15e6, "free": 5e6}

func TestPrice(t *testing.T) {
	hashInParse := graph{hosts: map[string][]string{"hash": {"parse"}}}
	for name, tt := range map[string]struct {
		changes run
		graph   graph
		want    string
	}{
		"the same":         {nil, graph{}, "The run executes 100 M instructions (±0%) and takes 10 M branches (±0%)."},
		"within the slack": {run{"parse": 54e6}, graph{}, "The run executes 104 M instructions (+4%) and takes 10.4 M branches (+4%)."},
		"cheaper":          {run{"parse": 30e6}, graph{}, "The run executes 80 M instructions (−20%) and takes 8 M branches (−20%)."},
		"dearer":           {run{"parse": 56e6}, graph{}, "The run executes 6% more instructions: +6 M in parse."},
		"and one cheaper":  {run{"parse": 60e6, "print": 26e6}, graph{}, "The run executes 6% more instructions: +10 M in parse."},
		"one was inlined":  {run{"hash": 0, "parse": 64e6, "free": 11e6}, hashInParse, "The run executes 5% more instructions: +6 M in free."},
		"without DWARF":    {run{"hash": 0, "parse": 64e6, "free": 11e6}, graph{}, "The run executes 5% more instructions: +6 M in free."},
		"one was renamed":  {run{"hash": 0, "digest": 15e6, "free": 11e6}, graph{}, "The run executes 6% more instructions: +6 M in free."},
		"both costs": {
			run{"parse": 65e6, "free": 11e6}, graph{},
			"The run executes 21% more instructions: +15 M in parse and +6 M in free. It takes 21% more branches: +1.5 M in parse and +600 k in free.",
		},
	} {
		assert.Equal(t, tt.want, check(t, usualRun.snapshot(graph{}), usualRun.with(tt.changes).snapshot(tt.graph)).Price, name)
	}
}

func TestNoFunctionOfAStrippedBinaryIsBlamed(t *testing.T) {
	stripped := func(r run) *snapshot.Snapshot {
		s := r.snapshot(graph{})
		for i := range s.Funcs[metric.Cost] {
			s.Funcs[metric.Cost][i].Unnamed = true
		}
		return s
	}
	result := check(t, stripped(run{"func_1000": 100e6}), stripped(run{"func_1040": 106e6}))
	assert.Equal(t, "The run executes 6% more instructions.", result.Price)
	assert.Empty(t, result.Causes)
}

func TestAStandInIsGatedOnlyWithoutTheBetterCost(t *testing.T) {
	assert.False(t, verdict.NewBaseline(usualRun.snapshot(graph{}), false).Gates(metric.Jumps))
	assert.True(t, verdict.NewBaseline(program.snapshot(), false).Gates(metric.Jumps))
}

func TestSmallStepsAddUpToTheFunctionThatTookThem(t *testing.T) {
	base := verdict.NewBaseline(usualRun.snapshot(graph{}), false)
	step := usualRun.with(run{"free": 8e6}).snapshot(graph{})
	step.Facts.ProfileCount = 1 // a reason to write the golden
	base = checkBy(t, base, step).AcceptAll()
	assert.Equal(t, "The run executes 6% more instructions: +6 M in free.", checkBy(t, base, usualRun.with(run{"free": 11e6}).snapshot(graph{})).Price)
}

func TestAnUpdateAddsTheCostAndKeepsOneThatIsWatched(t *testing.T) {
	now := usualRun.snapshot(graph{})
	set(now, metric.CFGGap, 0)
	after := checkBy(t, rules(t, "flow.cfg_gap 0 0.005\ncost.taken_branches 10000000 watch"), now).AcceptAll()
	assert.True(t, after.Gates(metric.Instructions))
	assert.False(t, after.Gates(metric.TakenBranches))
	assert.Len(t, after.Funcs[metric.Cost], len(usualRun))
	assert.Equal(t, after, checkBy(t, after, now).AcceptAll())
}
