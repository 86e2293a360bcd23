package audit_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pgogate/pgogate/internal/audit"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/snapshot"
)

// withBodies returns the snapshot of a build with an IR profile and these functions.
func withBodies(bodies ...snapshot.Body) *snapshot.Snapshot {
	s := &snapshot.Snapshot{Facts: snapshot.Facts{ProfdataKind: snapshot.IRKind}}
	s.Binary.Given, s.Binary.PGO = true, snapshot.Yes
	s.Use = snapshot.Use{Known: true, Counted: 10, Basis: snapshot.ProfileCounts, Bodies: bodies, Sources: map[string]snapshot.Source{}}
	for _, b := range bodies {
		if source := s.Use.Sources[b.Source]; b.State == snapshot.Counted {
			s.Use.Sources[b.Source] = snapshot.Source{Counted: true, CountedStatic: source.CountedStatic || b.Path != ""}
		}
	}
	return s
}

// outline returns each finding's ID, with a question mark if it is minor.
func outline(findings []audit.Fault) (ids []string) {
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
	body := func(name, source, path string, share float64, state snapshot.State) snapshot.Body {
		return snapshot.Body{Symbol: name, Source: source, Path: path, Share: share, State: state}
	}
	const counted, discarded = snapshot.Counted, snapshot.Discarded
	main := body("main", "main.c", "", 0.5, counted)
	for name, tt := range map[string]struct {
		bodies []snapshot.Body
		want   []string
	}{
		"inlined or untrained":    {[]snapshot.Body{main, body("f", "a.c", "", 0.3, snapshot.Uncounted), body("g", "a.c", "", 0, snapshot.Untrained)}, nil},
		"next to nothing":         {[]snapshot.Body{main, body("f", "a.c", "", 0.0005, discarded)}, nil},
		"a little":                {[]snapshot.Body{main, body("f", "a.c", "", 0.005, discarded)}, []string{"stale-profile?"}},
		"a file's only function":  {[]snapshot.Body{main, body("f", "a.c", "", 0.3, discarded)}, []string{"stale-profile"}},
		"a whole file":            {[]snapshot.Body{main, body("f", "a.c", "", 0.3, discarded), body("g", "a.c", "a.c", 0.1, discarded)}, []string{"partly-applied"}},
		"its statics":             {[]snapshot.Body{main, body("f", "main.c", "main.c", 0.3, discarded), body("g", "main.c", "main.c", 0.1, discarded)}, []string{"profile-mismatch"}},
		"one of its statics":      {[]snapshot.Body{main, body("f", "main.c", "./main.c", 0.3, discarded), body("g", "main.c", "./main.c", 0.1, counted)}, []string{"stale-profile"}},
		"a file, and more edited": {[]snapshot.Body{main, body("h", "main.c", "", 0.3, discarded), body("f", "a.c", "", 0.1, discarded), body("g", "a.c", "", 0.1, discarded)}, []string{"stale-profile", "partly-applied"}},
		"most functions anywhere": {
			[]snapshot.Body{body("h", "main.c", "", 0.7, discarded), body("f", "a.c", "", 0.1, discarded), body("g", "a.c", "", 0.1, discarded), body("main", "main.c", "", 0.1, counted)},
			[]string{"stale-profile"},
		},
	} {
		assert.Equal(t, tt.want, outline(audit.Faults(withBodies(tt.bodies...), audit.Options{})), name)
	}
}

func TestMissingFunctionsMayBeADriversUnlessTheBinaryHasNewOnes(t *testing.T) {
	for state, want := range map[snapshot.State]string{snapshot.Counted: "profile-mismatch?", snapshot.Unrecorded: "profile-mismatch"} {
		s := withBodies(snapshot.Body{Symbol: "renamed", State: state})
		s.Readings = map[string]snapshot.Reading{metric.MissingShare: {Value: 0.3}}
		s.Profdata.Missing = []snapshot.MissingFunc{{Symbol: "old", Share: 0.3}}
		assert.Equal(t, []string{want}, outline(audit.Faults(s, audit.Options{})))
	}
}

func TestATinyProgramWithoutCountsMayHaveBeenEdited(t *testing.T) {
	for trained, mayBeStale := range map[float64]bool{1: true, 5: true, 6: false} {
		s := withBodies(snapshot.Body{Symbol: "main", Share: 1, State: snapshot.Discarded})
		s.Binary.PGO, s.Use.Counted = snapshot.No, 0
		s.Readings = map[string]snapshot.Reading{metric.FunctionsRun: {Value: trained}}
		findings := audit.Faults(s, audit.Options{})
		require.Equal(t, []string{"not-applied"}, outline(findings))
		assert.Equal(t, mayBeStale, strings.Contains(findings[0].NextStep, "train again"), trained)
	}
}

func TestOnlyMainCountedInRust(t *testing.T) {
	for compiler, want := range map[string][]string{"rustc 1.95.0": {"stale-profile"}, "clang 22.1.8": nil} {
		s := withBodies()
		s.Facts = snapshot.Facts{Compiler: compiler}
		s.Use.Counted, s.Use.Basis = 1, snapshot.TrainingCalls
		assert.Equal(t, want, outline(audit.Faults(s, audit.Options{})), compiler)
	}
}

func TestEntryCountsThatTheProfileDoesNotExplain(t *testing.T) {
	for name, tt := range map[string]struct {
		fit            snapshot.Fit
		found, harmful bool
	}{
		"its own":        {snapshot.Fit{Compared: 20, Explained: 10}, false, false},
		"less training":  {snapshot.Fit{Compared: 20, Explained: 2}, true, false},
		"too few":        {snapshot.Fit{Compared: 4}, false, false},
		"other data":     {snapshot.Fit{Compared: 20, Explained: 10, Excess: []snapshot.ExcessCount{{EntryCount: 105, Sum: 100}}}, true, false},
		"other training": {snapshot.Fit{Compared: 20, Explained: 10, Excess: []snapshot.ExcessCount{{EntryCount: 200, Sum: 100}}}, true, true},
		"one oddity":     {snapshot.Fit{Compared: 200, Explained: 100, Excess: []snapshot.ExcessCount{{EntryCount: 200, Sum: 100}}}, false, false},
	} {
		s := withBodies()
		s.Use.Fit = tt.fit
		assert.Equal(t, tt.found, len(audit.Faults(s, audit.Options{})) == 1, name)
		assert.Equal(t, tt.harmful, snapshot.Fit.OfOtherTraining(tt.fit), name)
	}
}
