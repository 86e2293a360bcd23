package verdict_test

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pgogate/pgogate/golden"
	"github.com/pgogate/pgogate/internal/api"
	"github.com/pgogate/pgogate/internal/baseline"
	"github.com/pgogate/pgogate/internal/diagnose"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/snapshot"
	"github.com/pgogate/pgogate/internal/symbol"
	"github.com/pgogate/pgogate/internal/verdict"
)

// A traced is a function in a trace: its executed jumps, and its figures.
type traced struct {
	jumps float64
	snapshot.Row
}

// A trace holds functions by symbol.
type trace map[string]traced

// with returns the trace with some functions replaced, and without those that have no jumps.
func (t trace) with(changes trace) trace {
	t = maps.Clone(t)
	maps.Copy(t, changes)
	maps.DeleteFunc(t, func(_ string, f traced) bool { return f.jumps == 0 })
	return t
}

func (t trace) scaled(factor float64) trace {
	t = maps.Clone(t)
	for name, f := range t {
		f.jumps *= factor
		t[name] = f
	}
	return t
}

func emptySnapshot() *snapshot.Snapshot {
	return &snapshot.Snapshot{Readings: map[string]snapshot.Reading{}, Funcs: map[metric.Family][]snapshot.Row{}}
}

func set(s *snapshot.Snapshot, name string, value float64) {
	s.Readings[name] = snapshot.Reading{Name: name, Value: value}
}

func (t trace) snapshot() *snapshot.Snapshot { return t.addTo(emptySnapshot()) }

// addTo adds what measuring would make of the trace.
func (t trace) addTo(s *snapshot.Snapshot) *snapshot.Snapshot {
	for _, f := range t {
		s.Facts.ExecutedJumps += f.jumps
	}
	var total snapshot.Row
	for _, name := range slices.Sorted(maps.Keys(t)) {
		fn := t[name].Row
		fn.Key, fn.Symbol, fn.Share, fn.Scored = symbol.Key(name), name, t[name].jumps/s.Facts.ExecutedJumps, 1
		s.Funcs[metric.Accuracy] = append(s.Funcs[metric.Accuracy], fn)
		s.Binary.Symbols = append(s.Binary.Symbols, name)
		total.Error += fn.Share * fn.Error
		total.Mismatched += fn.Share * fn.Mismatched
		total.Taken += fn.Share * fn.Taken
		total.Unprofiled += fn.Share * fn.Unprofiled
		total.Untrained += fn.Untrained
		costs := snapshot.Costs{Jumps: t[name].jumps, TakenJumps: math.Round(t[name].jumps * fn.Taken)}
		s.Funcs[metric.Cost] = append(s.Funcs[metric.Cost], snapshot.Row{Key: fn.Key, Symbol: name, Share: fn.Share, Costs: costs})
		total.TakenJumps += costs.TakenJumps
	}
	set(s, metric.Jumps, s.Facts.ExecutedJumps)
	set(s, metric.TakenJumps, total.TakenJumps)
	set(s, metric.UntrainedPaths, total.Untrained)
	set(s, metric.ProbDiffError, total.Error)
	set(s, metric.MatchPercent, 1-total.Mismatched)
	set(s, metric.TakenShare, total.Taken)
	set(s, metric.UnprofiledShare, total.Unprofiled)
	set(s, metric.WorstFunctionRise, 0)
	set(s, metric.ScoredShare, 1)
	return s
}

// withoutProbabilities makes a snapshot that of a GCC build.
func withoutProbabilities(s *snapshot.Snapshot) *snapshot.Snapshot {
	for name := range s.Readings {
		if name != metric.TakenShare && metric.FamilyOf(name) != metric.Cost {
			s.Readings[name] = snapshot.Reading{Name: name, Unavailable: "no probabilities"}
		}
	}
	return s
}

// A profdata maps a function's name to its hash and count.
type profdata map[string][2]uint64

// with returns p with some functions replaced, and without those that are set to {}.
func (p profdata) with(changes profdata) profdata {
	p = maps.Clone(p)
	maps.Copy(p, changes)
	maps.DeleteFunc(p, func(_ string, f [2]uint64) bool { return f[0] == 0 })
	return p
}

const corrupt = 1 << 60

func (p profdata) snapshot() *snapshot.Snapshot {
	s := emptySnapshot()
	var total float64
	for _, f := range p {
		total += float64(f[1] % corrupt)
	}
	names := slices.SortedFunc(maps.Keys(p), func(a, b string) int { return cmp.Or(cmp.Compare(p[b][1], p[a][1]), cmp.Compare(a, b)) })
	var flow snapshot.ControlFlowSum
	for _, name := range names {
		hash, count := p[name][0], p[name][1]
		flow.Add(name, strconv.FormatUint(hash, 16))
		fn := snapshot.Row{Key: symbol.Key(name), Symbol: name, Hash: strconv.FormatUint(hash, 16), Share: float64(count%corrupt) / total, Corrupt: count == corrupt}
		fn.Count = float64(count % corrupt)
		if fn.Share >= snapshot.WarmShare || fn.Corrupt {
			s.Funcs[metric.Match] = append(s.Funcs[metric.Match], fn)
		} else {
			s.Profdata.Cold = append(s.Profdata.Cold, snapshot.ColdFunc{Symbol: name, Share: fn.Share, Count: fn.Count, Hash: fn.Hash})
		}
	}
	s.Facts.ProfdataKind = "ir"
	s.Facts.ControlFlow = flow.ControlFlow()
	set(s, metric.TotalCount, total)
	set(s, metric.LostShare, 0)
	set(s, metric.TrainingFall, 0)
	return s
}

// check holds a snapshot against the golden that init would write of another.
func check(t require.TestingT, before, now *snapshot.Snapshot) *judged {
	return checkBy(t, verdict.NewBaseline(before, false), now)
}

func checkBy(t require.TestingT, base *baseline.Baseline, now *snapshot.Snapshot) *judged {
	require.NoError(t, base.Validate())
	result, err := verdict.Judge(base, now)
	require.NoError(t, err)
	diagnosis := diagnose.Of(result, func(uint64) (string, int) { return "", 0 })
	return &judged{result, diagnosis, diagnose.Warnings(result.Set, diagnosis.Causes)}
}

// judged is a verdict with all that is said of it.
type judged struct {
	*verdict.Result
	*diagnose.Diagnosis
	Warnings []string
}

// A graph maps a function to those that call it, and to those that it is inlined into.
type graph struct{ callers, hosts map[string][]string }

func (g graph) Callers(key string) []string { return g.callers[key] }
func (g graph) Hosts(key string) []string   { return g.hosts[key] }

func outcome(r *judged, name string) verdict.Outcome {
	return r.Outcomes[slices.IndexFunc(r.Outcomes, func(o verdict.Outcome) bool { return o.Metric == name })]
}

// regressions names the metrics that regressed.
func regressions(r *judged) (names []string) {
	for _, o := range r.Outcomes {
		if o.Status == api.Regressed {
			names = append(names, o.Metric)
		}
	}
	return names
}

func ruleOf(b *baseline.Baseline, name string) *golden.Rule {
	return &b.Rules[slices.IndexFunc(b.Rules, func(r golden.Rule) bool { return r.Metric == name })]
}

func causeIDs(r *judged) (ids []string) {
	for _, c := range r.Causes {
		ids = append(ids, c.ID)
	}
	return ids
}

// rules parses the rules of a golden.
func rules(t testing.TB, lines string) *baseline.Baseline {
	file, err := golden.Parse("g", []byte("pgogate golden v1\n"+lines))
	require.NoError(t, err)
	return &baseline.Baseline{Path: "g", Rules: file.Rules}
}
