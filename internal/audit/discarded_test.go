package audit_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pgogate/pgogate/internal/audit"
	"github.com/pgogate/pgogate/internal/metric"
)

// withBodies returns the snapshot of a build with an IR profile and these functions.
func withBodies(bodies ...metric.Body) *metric.Snapshot {
	s := &metric.Snapshot{Facts: metric.Facts{ProfdataKind: metric.IRKind}}
	s.Binary.Given, s.Binary.PGO = true, metric.Yes
	s.Use = metric.Use{Known: true, Counted: 10, Basis: metric.ProfileCounts, Bodies: bodies, Sources: map[string]metric.Source{}}
	for _, b := range bodies {
		if source := s.Use.Sources[b.Source]; b.State == metric.Counted {
			s.Use.Sources[b.Source] = metric.Source{Counted: true, CountedStatic: source.CountedStatic || b.Path != ""}
		}
	}
	return s
}

// outline returns each finding's ID, with a question mark if it is minor.
func outline(findings []audit.Finding) (ids []string) {
	for _, f := range findings {
		id := string(f.ID)
		if f.Minor {
			id += "?"
		}
		ids = append(ids, id)
	}
	return ids
}

func TestFunctionsWithoutTheirCounts(t *testing.T) {
	body := func(name, source, path string, share float64, state metric.State) metric.Body {
		return metric.Body{Symbol: name, Source: source, Path: path, Share: share, State: state}
	}
	const counted, discarded = metric.Counted, metric.Discarded
	main := body("main", "main.c", "", 0.5, counted)
	for name, tt := range map[string]struct {
		bodies []metric.Body
		want   []string
	}{
		"inlined or untrained":    {[]metric.Body{main, body("f", "a.c", "", 0.3, metric.Uncounted), body("g", "a.c", "", 0, metric.Untrained)}, nil},
		"next to nothing":         {[]metric.Body{main, body("f", "a.c", "", 0.0005, discarded)}, nil},
		"a little":                {[]metric.Body{main, body("f", "a.c", "", 0.005, discarded)}, []string{"stale-profile?"}},
		"a file's only function":  {[]metric.Body{main, body("f", "a.c", "", 0.3, discarded)}, []string{"stale-profile"}},
		"a whole file":            {[]metric.Body{main, body("f", "a.c", "", 0.3, discarded), body("g", "a.c", "a.c", 0.1, discarded)}, []string{"partly-applied"}},
		"its statics":             {[]metric.Body{main, body("f", "main.c", "main.c", 0.3, discarded), body("g", "main.c", "main.c", 0.1, discarded)}, []string{"profile-mismatch"}},
		"one of its statics":      {[]metric.Body{main, body("f", "main.c", "./main.c", 0.3, discarded), body("g", "main.c", "./main.c", 0.1, counted)}, []string{"stale-profile"}},
		"a file, and more edited": {[]metric.Body{main, body("h", "main.c", "", 0.3, discarded), body("f", "a.c", "", 0.1, discarded), body("g", "a.c", "", 0.1, discarded)}, []string{"stale-profile", "partly-applied"}},
		"most functions anywhere": {
			[]metric.Body{body("h", "main.c", "", 0.7, discarded), body("f", "a.c", "", 0.1, discarded), body("g", "a.c", "", 0.1, discarded), body("main", "main.c", "", 0.1, counted)},
			[]string{"stale-profile"},
		},
	} {
		assert.Equal(t, tt.want, outline(audit.Findings(withBodies(tt.bodies...), audit.Options{})), name)
	}
}

func TestMissingFunctionsMayBeADriversUnlessTheBinaryHasNewOnes(t *testing.T) {
	for state, want := range map[metric.State]string{metric.Counted: "profile-mismatch?", metric.Unrecorded: "profile-mismatch"} {
		s := withBodies(metric.Body{Symbol: "renamed", State: state})
		s.Readings = map[string]metric.Reading{metric.MissingShare: {Value: 0.3}}
		s.Profdata.Missing = []metric.MissingFunc{{Symbol: "old", Share: 0.3}}
		assert.Equal(t, []string{want}, outline(audit.Findings(s, audit.Options{})))
	}
}

func TestATinyProgramWithoutCountsMayHaveBeenEdited(t *testing.T) {
	for trained, mayBeStale := range map[float64]bool{1: true, 5: true, 6: false} {
		s := withBodies(metric.Body{Symbol: "main", Share: 1, State: metric.Discarded})
		s.Binary.PGO, s.Use.Counted = metric.No, 0
		s.Readings = map[string]metric.Reading{metric.FunctionsRun: {Value: trained}}
		findings := audit.Findings(s, audit.Options{})
		require.Equal(t, []string{"not-applied"}, outline(findings))
		assert.Equal(t, mayBeStale, strings.Contains(findings[0].NextStep, "train again"), trained)
	}
}

func TestOnlyMainCountedInRust(t *testing.T) {
	for compiler, want := range map[string][]string{"rustc 1.95.0": {"stale-profile"}, "clang 22.1.8": nil} {
		s := withBodies()
		s.Facts = metric.Facts{Compiler: compiler}
		s.Use.Counted, s.Use.Basis = 1, metric.TrainingCalls
		assert.Equal(t, want, outline(audit.Findings(s, audit.Options{})), compiler)
	}
}

func TestEntryCountsThatTheProfileDoesNotExplain(t *testing.T) {
	for name, tt := range map[string]struct {
		fit            metric.Fit
		found, harmful bool
	}{
		"its own":        {metric.Fit{Compared: 20, Explained: 10}, false, false},
		"less training":  {metric.Fit{Compared: 20, Explained: 2}, true, false},
		"too few":        {metric.Fit{Compared: 4}, false, false},
		"other data":     {metric.Fit{Compared: 20, Explained: 10, Excess: []metric.ExcessCount{{EntryCount: 105, Sum: 100}}}, true, false},
		"other training": {metric.Fit{Compared: 20, Explained: 10, Excess: []metric.ExcessCount{{EntryCount: 200, Sum: 100}}}, true, true},
		"one oddity":     {metric.Fit{Compared: 200, Explained: 100, Excess: []metric.ExcessCount{{EntryCount: 200, Sum: 100}}}, false, false},
	} {
		s := withBodies()
		s.Use.Fit = tt.fit
		assert.Equal(t, tt.found, len(audit.Findings(s, audit.Options{})) == 1, name)
		assert.Equal(t, tt.harmful, metric.Fit.OfOtherTraining(tt.fit), name)
	}
}
