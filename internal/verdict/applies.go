package verdict

import (
	"slices"

	"github.com/pgogate/pgogate/internal/baseline"
	"github.com/pgogate/pgogate/internal/changes"
	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/snapshot"
)

// checkMeasured returns an error if a gated metric has no value, or nothing to judge.
func checkMeasured(s *changes.Set) *fileio.Error {
	for _, r := range s.Base.AllRules() {
		if !r.Gated() {
			continue
		}
		if reading, ok := s.Reading(r.Metric); !ok {
			return s.Base.Errorf(r.Line, "%s is gated but cannot be measured: %s", r.Metric, reading.Unavailable)
		}
		family := metric.FamilyOf(r.Metric)
		if r.Def.PerFunction && slices.ContainsFunc(s.Now.Funcs[family], snapshot.Row.IsHot) && !hasHot(s, family) {
			return s.Base.Errorf(r.Line, "%s is gated, and the ignore lines leave it no hot function to judge", r.Metric).
				Hint("ignore fewer functions, or only watch this metric")
		}
	}
	return nil
}

// hasHot reports whether the run has a hot function that the golden does not ignore.
func hasHot(s *changes.Set, family metric.Family) bool {
	return slices.ContainsFunc(s.Now.Funcs[family], func(fn snapshot.Row) bool { return fn.IsHot() && !s.Base.Ignore.Matches(fn.Symbol) })
}

// mismatch returns an error if the golden was measured on another kind of input, or lacks
// what the run is to be compared with.
func mismatch(s *changes.Set) error {
	for _, fact := range snapshot.FactDefs {
		was, is := fact.Get(&s.Base.Facts), fact.Get(&s.Now.Facts)
		if fact.Binding && changes.Differ(was, is) {
			return s.Base.Errorf(s.Base.FactLines[fact.Name], "the baselines were measured with %s %s, and cannot judge a run with %s", fact.Name, was, is).
				Hint("%s, or run `pgogate check --update`", fact.Remedy)
		}
	}
	for _, r := range s.Base.AllRules() {
		_, measured := s.Reading(r.Metric)
		if lack := lackFor(s, r); lack != "" && r.Gated() && measured {
			return s.Base.Errorf(r.Line, "%s %s", r.Metric, lack).
				Hint("run `pgogate check --update` to list them, or remove this line")
		}
	}
	return nil
}

// lackFor says what the golden lacks for a differential metric to be compared with. It is empty if it lacks nothing.
func lackFor(s *changes.Set, r baseline.Rule) string {
	family := metric.FamilyOf(r.Metric)
	rows := s.Base.Funcs[family]
	lacks := func(column snapshot.Column) bool {
		has := func(fn snapshot.Row) bool {
			return fn.IsHot() && *column.Of(&fn) > 0 && !s.Base.Ignore.Matches(fn.Symbol)
		}
		return !slices.ContainsFunc(rows, has) && slices.ContainsFunc(s.Now.Funcs[family], has)
	}
	switch {
	case r.Metric == metric.OptLevelChanged && s.Base.Facts.OptLevel == "" && s.Now.Facts.OptLevel != "":
		return "compares -O levels, and the golden's facts have none"
	case !r.Def.Differential:
	case len(rows) == 0 && hasHot(s, family):
		return "compares hot functions, and the golden lists none"
	case r.Metric == metric.TrainingFall && lacks(snapshot.CountColumn):
		return "compares the counts of hot functions, and the golden lists none"
	case r.Metric == metric.ResizedShare && lacks(snapshot.SizeColumn):
		return "compares the sizes of hot functions, and the golden lists none"
	}
	return ""
}
