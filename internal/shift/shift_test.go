package shift_test

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"pgregory.net/rapid"

	"github.com/pgogate/pgogate/internal/fixturetest"
	"github.com/pgogate/pgogate/internal/shift"
	"github.com/pgogate/pgogate/internal/snapshot"
)

type (
	costs map[string]float64
	edges map[string][]string
	graph struct{ callers, hosts edges }
)

func (g graph) Callers(key string) []string { return g.callers[key] }
func (g graph) Hosts(key string) []string   { return g.hosts[key] }

func (c costs) rows() (rows []snapshot.Row) {
	for _, key := range slices.Sorted(maps.Keys(c)) {
		rows = append(rows, snapshot.Row{Key: key, Costs: snapshot.Costs{Instructions: c[key]}})
	}
	return rows
}

var instructions = snapshot.Currencies[0]

// An outcome holds the changes that are not 0, the sources of each receiver, and the receivers that were guessed.
type outcome struct {
	changes costs
	from    edges
	guessed []string
}

func outcomeOf(funcs []*shift.FuncShift) (o outcome) {
	o.changes, o.from = costs{}, edges{}
	for _, f := range funcs {
		if f.Change() != 0 {
			o.changes[f.Key] = f.Change()
		}
		if f.From != nil {
			o.from[f.Key] = f.From
		}
		if f.Guessed {
			o.guessed = append(o.guessed, f.Key)
		}
	}
	return o
}

func TestBetween(t *testing.T) {
	for name, test := range map[string]struct {
		was, is costs
		graph   snapshot.CallGraph
		want    outcome
	}{
		"more work moves nothing": {
			was: costs{"a": 100, "b": 100}, is: costs{"a": 150, "b": 60}, graph: graph{callers: edges{"b": {"a"}}},
			want: outcome{costs{"a": 50, "b": -40}, edges{}, nil},
		},
		"inlining leaves the saving": {
			was: costs{"main": 10, "f": 100}, is: costs{"main": 90}, graph: graph{hosts: edges{"f": {"main.llvm.3"}}},
			want: outcome{costs{"f": -20}, edges{"main": {"f"}}, nil},
		},
		"a host keeps the blame for what it gained beyond that": {
			was: costs{"main": 10, "f": 100}, is: costs{"main": 300}, graph: graph{hosts: edges{"f": {"main"}}},
			want: outcome{costs{"main": 190}, edges{"main": {"f"}}, nil},
		},
		"a saving is shared in proportion": {
			was: costs{"main": 10, "f": 100, "g": 300}, is: costs{"main": 310}, graph: graph{hosts: edges{"f": {"main"}, "g": {"main"}}},
			want: outcome{costs{"f": -25, "g": -75}, edges{"main": {"g", "f"}}, nil},
		},
		"two hosts": {
			was: costs{"a": 10, "b": 10, "f": 100}, is: costs{"a": 70, "b": 40}, graph: graph{hosts: edges{"f": {"a", "b"}}},
			want: outcome{costs{"f": -10}, edges{"a": {"f"}, "b": {"f"}}, nil},
		},
		"no longer inlined": {
			was: costs{"main": 100}, is: costs{"main": 20, "f": 95}, graph: graph{callers: edges{"f": {"main"}}},
			want: outcome{costs{"f": 15}, edges{"f": {"main"}}, []string{"f"}},
		},
		"renamed, to the nearest in cost": {
			was: costs{"old": 100, "other": 500}, is: costs{"new": 104, "other": 900},
			want: outcome{costs{"new": 4, "other": 400}, edges{"new": {"old"}}, []string{"new"}},
		},
		"a small gain is no new name": {
			was: costs{"gone": 100}, is: costs{"new": 49},
			want: outcome{costs{"gone": -100, "new": 49}, edges{}, nil},
		},
		"evidence comes before a guess": {
			was: costs{"f": 100, "main": 10}, is: costs{"main": 80, "new": 100}, graph: graph{hosts: edges{"f": {"main"}}},
			want: outcome{costs{"f": -30, "new": 100}, edges{"main": {"f"}}, nil},
		},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, test.want, outcomeOf(shift.Between(test.was.rows(), test.is.rows(), instructions, test.graph)))
		})
	}
}

func TestBetweenBinaries(t *testing.T) {
	for name, test := range map[string]struct {
		was, is            costs
		oldGraph, newGraph graph
		want               outcome
	}{
		"no longer inlined, two calls deep": {
			was: costs{"main": 300}, is: costs{"main": 100, "f": 110, "g": 110},
			oldGraph: graph{hosts: edges{"f": {"main"}, "g": {"main"}}},
			want:     outcome{costs{"f": 10, "g": 10}, edges{"f": {"main"}, "g": {"main"}}, nil},
		},
		"no longer inlined in one of its callers": {
			was: costs{"main": 300, "f": 50}, is: costs{"main": 200, "f": 160},
			oldGraph: graph{hosts: edges{"f": {"main"}}}, newGraph: graph{callers: edges{"f": {"main"}}},
			want: outcome{costs{"f": 10}, edges{"f": {"main"}}, nil},
		},
		"a former host that does not call it handed nothing on": {
			was: costs{"main": 300, "f": 50}, is: costs{"main": 200, "f": 160},
			oldGraph: graph{hosts: edges{"f": {"main"}}},
			want:     outcome{costs{"main": -100, "f": 110}, edges{}, nil},
		},
		"without DWARF, the old calls show the host": {
			was: costs{"main": 10, "f": 100, "g": 100, "other": 10}, is: costs{"main": 190, "other": 110},
			oldGraph: graph{callers: edges{"f": {"main"}, "g": {"f"}}},
			want:     outcome{costs{"f": -10, "g": -10, "other": 100}, edges{"main": {"f", "g"}}, []string{"main"}},
		},
		"with DWARF, a function that is inlined nowhere was bypassed": {
			was: costs{"main": 10, "f": 100, "g": 5}, is: costs{"main": 90, "g": 5},
			oldGraph: graph{callers: edges{"f": {"main"}}}, newGraph: graph{hosts: edges{"g": {"main"}}},
			want: outcome{costs{"main": 80, "f": -100}, edges{}, nil},
		},
		"a new name has the old one's caller": {
			was: costs{"old": 100}, is: costs{"new": 120, "unrelated": 100},
			oldGraph: graph{callers: edges{"old": {"main"}}}, newGraph: graph{callers: edges{"new": {"main"}, "unrelated": {"other"}}},
			want: outcome{costs{"new": 20, "unrelated": 100}, edges{"new": {"old"}}, []string{"new"}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, test.want, outcomeOf(shift.BetweenBinaries(test.was.rows(), test.is.rows(), instructions, test.oldGraph, test.newGraph)))
		})
	}
}

func TestChangesAddUp(t *testing.T) {
	keys := rapid.SampledFrom([]string{"a", "b", "c", "d", "e", "f", "g"})
	someCosts := rapid.MapOf(keys, rapid.Map(rapid.Int64Range(0, 1<<45), func(n int64) float64 { return float64(n) }))
	someEdges := rapid.MapOf(keys, rapid.SliceOfN(keys, 0, 4))
	fixturetest.Property(t, func(t *rapid.T) {
		was, is := costs(someCosts.Draw(t, "was")), costs(someCosts.Draw(t, "is"))
		oldGraph := graph{someEdges.Draw(t, "old callers"), someEdges.Draw(t, "old hosts")}
		newGraph := graph{someEdges.Draw(t, "new callers"), someEdges.Draw(t, "new hosts")}
		var want float64
		for _, n := range is {
			want += n
		}
		for _, n := range was {
			want -= n
		}
		for _, funcs := range [][]*shift.FuncShift{
			shift.Between(was.rows(), is.rows(), instructions, nil),
			shift.Between(was.rows(), is.rows(), instructions, newGraph),
			shift.BetweenBinaries(was.rows(), is.rows(), instructions, oldGraph, newGraph),
		} {
			var sum float64
			for _, f := range funcs {
				sum += f.Change()
				raw := is[f.Key] - was[f.Key]
				assert.True(t, min(raw, 0) <= f.Change() && f.Change() <= max(raw, 0), "a move only explains part of the difference in %s", f.Key)
				assert.Equal(t, math.Round(f.Moved), f.Moved)
				assert.Equal(t, f.Moved > 0, f.From != nil)
			}
			assert.Equal(t, want, sum)
			assert.True(t, slices.IsSortedFunc(funcs, func(a, b *shift.FuncShift) int { return cmp.Compare(b.Change(), a.Change()) }))
		}
	})
}
