package verdict_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/snapshot"
	"github.com/pgogate/pgogate/internal/verdict"
)

// A build is a program with its trace and its profdata.
type build struct {
	trace    trace
	profdata profdata
	adjust   func(*snapshot.Snapshot)
}

func (b build) snapshot() *snapshot.Snapshot {
	s := b.trace.addTo(b.profdata.snapshot())
	s.Binary.Given = true
	for i, fn := range s.Funcs[metric.Match] {
		s.Funcs[metric.Match][i].Size = b.trace[fn.Symbol].Size
	}
	for _, name := range []string{metric.MisplacedShare, metric.ResizedShare, metric.OptLevelChanged, metric.NewFindings} {
		set(s, name, 0)
	}
	if b.adjust != nil {
		b.adjust(s)
	}
	return s
}

func (b build) with(t trace, p profdata) build {
	return build{trace: b.trace.with(t), profdata: b.profdata.with(p)}
}

func (b build) and(adjust func(*snapshot.Snapshot)) build {
	b.adjust = adjust
	return b
}

func resizing(b build, names ...string) build {
	changes := trace{}
	for _, name := range names {
		f := b.trace[name]
		f.Size += 8
		changes[name] = f
	}
	return b.with(changes, nil)
}

var program = build{
	trace: trace{
		"parse": {40_000, figures{Taken: 0.2, Size: 900}},
		"print": {30_000, figures{Taken: 0.2, Size: 800}},
		"hash":  {10_000, figures{Taken: 0.2, Size: 300}},
		"sort":  {10_000, figures{Taken: 0.2, Size: 200}},
		"free":  {10_000, figures{Taken: 0.2, Size: 100}},
	},
	profdata: profdata{"parse": {1, 40_000}, "print": {2, 30_000}, "hash": {3, 10_000}, "sort": {4, 10_000}, "free": {5, 10_000}, "peek": {6, 5000}},
}

// worseParse makes every ratio of the hottest function worse.
var worseParse = trace{"parse": {40_000, figures{Error: 0.05, Mismatched: 0.1, Taken: 0.25, Size: 950}}}

func peekIsInlined(s *snapshot.Snapshot) {
	s.Binary.Graph = graph{hosts: map[string][]string{"peek": {"parse"}}}
}

func TestOptLevel(t *testing.T) {
	at := func(level string) *snapshot.Snapshot {
		return program.and(func(s *snapshot.Snapshot) { s.Facts.OptLevel = level }).snapshot()
	}
	for levels, fails := range map[[2]string]bool{
		{"-O2", "-O2"}: false, {"-O2", "-O1"}: true, {"-O2", ""}: false, {"-O2", snapshot.ForSpeed}: false,
		{snapshot.ForSpeed, snapshot.ForSize}: true, {snapshot.ForSpeed, "-Os"}: true, {snapshot.ForSpeed, "-O2"}: false, {snapshot.ForSize, snapshot.ForSpeed}: false,
	} {
		result := check(t, at(levels[0]), at(levels[1]))
		assert.Equal(t, fails, result.Failed(), levels)
		assert.Equal(t, fails, len(result.Causes) == 1 && result.Causes[0].ID == "opt-level-changed", levels)
	}
}

func TestFallInTraining(t *testing.T) {
	fall := []string{metric.TrainingFall}
	threeQuarters := profdata{"parse": {1, 30_000}, "print": {2, 22_500}, "hash": {3, 7500}, "sort": {4, 7500}, "free": {5, 7500}, "peek": {6, 3750}}
	fewerCalls := profdata{"parse": {9, 40_000}, "print": {2, 5000}}
	for name, tt := range map[string]struct {
		now       build
		regressed []string
	}{
		"a tenth less":                   {program.with(nil, profdata{"parse": {1, 30_000}}), nil},
		"a quarter lost":                 {program.with(nil, threeQuarters), fall},
		"a quarter lost, beside an edit": {program.with(nil, threeQuarters).with(nil, profdata{"parse": {9, 30_000}}), fall},
		"an edit makes up for the loss":  {program.with(nil, threeQuarters).with(nil, profdata{"parse": {9, 60_000}}), []string{metric.TrainingFall}},
		"a faster function":              {program.with(nil, profdata{"parse": {9, 10_000}}), nil},
		"fewer calls, in the trace too":  {program.with(trace{"print": {5000, program.trace["print"].Row}}, fewerCalls), nil},
		"fewer calls in training only":   {program.with(nil, fewerCalls), fall},
		"both workloads shrank":          {build{trace: program.trace.scaled(0.75), profdata: threeQuarters}, fall},
	} {
		result := check(t, program.snapshot(), tt.now.snapshot())
		assert.Equal(t, tt.regressed, regressions(result), name)
		assert.Equal(t, tt.regressed != nil, result.PipelineFault, name)
	}
	assert.False(t, check(t, program.profdata.snapshot(), program.profdata.with(fewerCalls).snapshot()).Failed(), "without a trace, most functions vouch")
	assert.True(t, check(t, program.profdata.snapshot(), threeQuarters.with(profdata{"parse": {9, 30_000}}).snapshot()).Failed())
}

func TestEditsLoseNoCode(t *testing.T) {
	edit := profdata{"parse": {9, 40_000}}
	for name, tt := range map[string]struct {
		now  build
		lost bool
	}{
		"behind a wrapper":               {program.with(nil, profdata{"hash": {9, 1}, "hash_body": {3, 10_000}}), false},
		"its loop is gone":               {program.with(nil, profdata{"hash": {9, 100}}), false},
		"removed by an edit":             {program.with(nil, edit).with(nil, profdata{"peek": {}}), false},
		"removed, and nothing else":      {program.with(nil, profdata{"peek": {}}), false},
		"inlined, and no longer counted": {program.with(nil, profdata{"peek": {}}).and(peekIsInlined), true},
		"no longer instrumented":         {program.with(nil, edit).with(nil, profdata{"hash": {}}), true},
		"no longer called":               {program.with(trace{"hash": {}}, edit).with(nil, profdata{"hash": {3, 0}}), false},
		"untrained, beside an edit":      {program.with(nil, edit).with(nil, profdata{"hash": {3, 0}}), true},
		"neither run, with no edit":      {program.with(trace{"hash": {}}, profdata{"hash": {3, 0}}), true},
		"others gained much":             {program.with(nil, profdata{"other": {8, 1e8}}), false},
		"unique names for C statics":     {program.with(nil, profdata{"peek": {}, "_ZL4peekPKc.__uniq.123": {7, 1000}}), false},
	} {
		value := outcome(check(t, program.snapshot(), tt.now.snapshot()), metric.LostShare).Value
		assert.Equal(t, tt.lost, value > 0, name)
	}
}

func TestASmallFunctionFailsOnlyOnARepeatableWorkload(t *testing.T) {
	base := program.with(trace{"small": {jumps: 500}}, nil)
	withCode := func(code string) func(*snapshot.Snapshot) { return func(s *snapshot.Snapshot) { s.Facts.Code = code } }
	rise := func(now build, noiseRuns float64) float64 {
		golden := verdict.NewBaseline(base.and(withCode("a")).snapshot(), false)
		golden.Facts.NoiseRuns = noiseRuns
		return outcome(checkBy(t, golden, now.snapshot()), metric.WorstFunctionRise).Value
	}
	worse := base.with(trace{"small": {500, figures{Error: 0.05}}}, nil)
	assert.Equal(t, 0.05, rise(worse.and(withCode("b")), 0))
	assert.Zero(t, rise(worse.and(withCode("a")), 0), "the same code")
	assert.Zero(t, rise(worse.and(withCode("b")), 5), "declared noise")
	assert.Zero(t, rise(base.with(trace{"small": {450, figures{Error: 0.05}}}, nil), 0), "other work")
}

func TestNoise(t *testing.T) {
	noisy := program.with(trace{"parse": {40_000, figures{Error: 0.005, Taken: 0.22, Size: 900}}}, nil)
	before := verdict.NewBaseline(program.snapshot(), false)
	after, err := checkBy(t, before, noisy.snapshot()).AcceptNoise()
	require.NoError(t, err)
	slacks := map[string]string{}
	for i, rule := range after.Rules {
		assert.Equal(t, before.Rules[i].Baseline, rule.Baseline)
		if rule.Slack != before.Rules[i].Slack {
			slacks[rule.Metric] = rule.Slack.String()
		}
	}
	assert.Equal(t, map[string]string{metric.ProbDiffError: "0.008", metric.TakenShare: "16%", metric.WorstFunctionRise: "0.02"}, slacks)
	assert.Equal(t, 1.0, after.Facts.NoiseRuns)

	for want, now := range map[string]build{
		"the source was edited":   noisy.with(nil, profdata{"parse": {9, 40_000}}),
		"match.lost_share is":     noisy.with(nil, profdata{"hash": {3, 0}}),
		"chance does not explain": noisy.and(func(s *snapshot.Snapshot) { set(s, metric.UnprofiledShare, 0.1) }),
		"that could never fail":   program.with(trace{"parse": {40_000, figures{Taken: 0.9, Size: 900}}}, nil),
	} {
		_, err := checkBy(t, before, now.snapshot()).AcceptNoise()
		assert.ErrorContains(t, err, want)
	}
}

func TestAnUpdateFollowsOnlyHotCode(t *testing.T) {
	before := verdict.NewBaseline(program.snapshot(), false)
	for name, tt := range map[string]struct {
		now     build
		changes bool
	}{
		"other code":     {program.with(nil, nil).and(func(s *snapshot.Snapshot) { s.Facts.Code = "b" }), false},
		"an edit":        {program.with(nil, profdata{"peek": {9, 5000}}), true},
		"a new name":     {program.with(nil, profdata{"peek": {}, "look": {6, 5000}}), true},
		"more work":      {build{trace: program.trace.scaled(1.1), profdata: program.profdata}, true},
		"a little more":  {build{trace: program.trace.scaled(1.03), profdata: program.profdata}, false},
		"a moved metric": {program.with(worseParse, nil), true},
	} {
		after := checkBy(t, before, tt.now.snapshot()).AcceptAll()
		assert.Equal(t, tt.changes, !assert.ObjectsAreEqual(before, after), name)
	}
}

func TestASharedProfileFailsOnlyForTheBinarysOwnFunctions(t *testing.T) {
	// lacking makes the named functions another binary's.
	lacking := func(b build, names ...string) *snapshot.Snapshot {
		s := b.profdata.snapshot()
		set(s, metric.MissingShare, 0)
		for i, fn := range s.Funcs[metric.Match] {
			for _, name := range names {
				if fn.Symbol == name {
					s.Funcs[metric.Match][i].Missing = 1
					s.Profdata.Missing = append(s.Profdata.Missing, snapshot.MissingFunc{Symbol: name, Share: fn.Share, Foreign: true})
				}
			}
		}
		return s
	}
	before := lacking(program, "parse")
	assert.False(t, check(t, before, lacking(program.with(nil, profdata{"main": {8, 90_000}}), "parse", "main")).Failed(), "the other gains training")
	assert.False(t, check(t, before, lacking(program.with(nil, profdata{"parse": {}}))).Failed(), "the other loses its training")
	assert.InDelta(t, 10.0/65, outcome(check(t, before, lacking(program, "parse", "hash")), metric.MissingShare).Value, 1e-9)
}
