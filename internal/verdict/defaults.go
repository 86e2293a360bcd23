package verdict

import (
	"slices"

	"github.com/pgogate/pgogate/golden"
	"github.com/pgogate/pgogate/internal/baseline"
	"github.com/pgogate/pgogate/internal/changes"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/snapshot"
)

// NewBaseline returns the baseline of a new golden. It has a rule for each metric that is gated
// on such inputs, and for the few watched ones that a later check needs. For an aging profile,
// limits take the place of slacks.
func NewBaseline(now *snapshot.Snapshot, aging bool) *baseline.Baseline {
	s := changes.Of(&baseline.Baseline{}, now)
	b := newBaseline(s, aging)
	for _, p := range s.Parts {
		part := newBaseline(p.Set, aging)
		part.Binary = p.Path
		b.Parts = append(b.Parts, part)
	}
	return b
}

// newBaseline takes a set that compares with no golden.
func newBaseline(s *changes.Set, aging bool) *baseline.Baseline {
	b := &baseline.Baseline{Facts: s.Now.Facts, Funcs: map[metric.Family][]snapshot.Row{}}
	b.Facts.Findings = s.FindingsFact()
	for _, def := range metric.Catalogue {
		if rule, ok := defaultRule(s, def, aging); ok {
			b.Rules = append(b.Rules, rule)
		}
	}
	for _, family := range familiesWithRows(b, s.Now) {
		b.Funcs[family] = updatedRows(s, family, rewriteAll)
	}
	return b
}

// NewFamilies returns which of the families that the inputs allow a new golden can have a rule for.
// The others need not be measured, which spares building BOLT's view of the code.
func NewFamilies(possible []metric.Family) (families []metric.Family) {
	for _, def := range metric.Catalogue {
		family := metric.FamilyOf(def.Name)
		standsIn := def.StandsInFor != "" && slices.Contains(possible, metric.FamilyOf(def.StandsInFor))
		if slices.Contains(possible, family) && hasLine(def, standsIn) {
			families = append(families, family)
		}
	}
	return slices.Compact(families)
}

func hasLine(def metric.Def, standsIn bool) bool { return def.Remembered || !def.Watch && !standsIn }

// defaultRule returns the rule that a new golden of this build has for a metric, if it has one.
func defaultRule(s *changes.Set, def metric.Def, aging bool) (golden.Rule, bool) {
	reading, measured := s.Reading(def.Name)
	_, standsIn := s.Reading(def.StandsInFor)
	if !measured || def.Omits(measured, reading.Value) || !hasRuleFor(s, def, standsIn) || hasNothingToCompare(s.Now, def) {
		return golden.Rule{}, false
	}
	r := golden.Rule{Metric: def.Name, Baseline: metric.Round(reading.Value), Slack: golden.Slack{Watch: true}}
	if def.Differential {
		r.Baseline = 0
	}
	if slack, sampled := sampledSlack(s.Now, def); sampled {
		def.Slack = slack
		// A limit must leave at least the room that the noise needs.
		if def.Aging.Value != 0 && slack.Of(r.Baseline) > def.Aging.Of(r.Baseline) {
			def.Aging = slack
		}
	}
	switch {
	case def.Watch || standsIn || cannotBeGated(s.Now, def):
	case def.Name == metric.WithPGO && isLauncher(s):
		// With so little code, any edit decides whether it shows its PGO. If it shows the lack, that is still a new finding.
	case def.Never:
		r.Slack = golden.Slack{}
		r.Limit = new(float64)
	case aging && def.Aging == metric.Unlimited:
	case aging && def.Aging.Value != 0:
		limit := baseline.AgingLimit(def, r.Baseline)
		r.Limit = &limit
	default:
		r.Slack = baseline.SlackOf(def.Slack)
	}
	return r, true
}

// hasNothingToCompare reports whether a metric compares builds by something that this one does not show.
func hasNothingToCompare(now *snapshot.Snapshot, def metric.Def) bool {
	switch def.Name {
	case metric.OptLevelChanged:
		return now.Facts.OptLevel == ""
	case metric.ResizedShare:
		return !slices.ContainsFunc(now.Funcs[metric.Match], func(fn snapshot.Row) bool { return fn.Size > 0 })
	}
	return false
}

// sampledSlack returns the wider slack of a metric that sampling moves by more than its usual one.
func sampledSlack(now *snapshot.Snapshot, def metric.Def) (metric.Amount, bool) {
	switch def.Name {
	case metric.CFGGap:
		// Going from stacks of 32 branches to stacks of 16 adds up to 0.033.
		return metric.Amount{Value: 0.035}, now.Profile.Sampled
	case metric.SampleProbDiffError:
		// Healthy recordings of one run on real hardware differ by more than the usual 0.002.
		return metric.Amount{Value: 0.005}, now.Profile.Sampled
	}
	return metric.Amount{}, false
}

// cannotBeGated reports whether, on these inputs, a harmless change could move a metric as far as a regression does.
func cannotBeGated(now *snapshot.Snapshot, def metric.Def) bool {
	measured := func(name string) bool {
		_, ok := now.Reading(name)
		return ok
	}
	form := now.Facts.ProfileForm
	hasHotRow := slices.ContainsFunc(now.Funcs[metric.FamilyOf(def.Name)], snapshot.Row.IsHot)
	switch def.Name {
	case metric.TakenShare:
		// Nothing shows an edit in this build, so none could be excused. The exact cost covers it.
		showsEdits := now.Facts.Source != "" || now.Facts.ControlFlow != ""
		return measured(metric.TakenBranches) && !measured(metric.ProbDiffError) && !showsEdits
	case metric.WorstFunctionRise:
		// A stripped binary's functions are named by address, which any rebuild changes.
		return now.Binary.Stripped
	case metric.FlowLostShare:
		return now.Binary.Stripped || !hasHotRow
	case metric.LostShare:
		return !hasHotRow
	case metric.CFGGap:
		// Sampling leaves gaps by itself. With straight runs, flow.excess tells those from damage.
		return form == snapshot.TracesForm && now.Profile.Sampled
	case metric.CallGap:
		return form == snapshot.EdgesForm || now.Profile.Sampled
	case metric.TSPScore:
		// A few samples would decide it.
		return form == snapshot.SamplesForm || now.Facts.ProfileCount < metric.FewCounts
	case metric.FunctionsRun:
		// Of under ten functions, inlining three would look like a collapse. In Go the number follows the
		// length of the recording. And in a profile that several binaries share, it counts the others' too.
		return now.Readings[def.Name].Value < 10 || now.Facts.ProfdataKind == snapshot.GoKind || mayBeShared(now)
	}
	return false
}

// mayBeShared reports whether the profdata has functions of programs that were not measured. For a
// product that is so common that it is assumed, unless every binary shows which functions it lacks.
func mayBeShared(now *snapshot.Snapshot) bool {
	isForeign := func(fn snapshot.MissingFunc) bool { return fn.Foreign }
	cannotTell := func(p snapshot.Part) bool { return p.Readings[metric.MissingShare].Unavailable != "" }
	return slices.ContainsFunc(now.Profdata.Missing, isForeign) || slices.ContainsFunc(now.Parts, cannotTell)
}

// familiesWithRows returns the families whose hot functions a golden with these rules lists.
func familiesWithRows(b *baseline.Baseline, now *snapshot.Snapshot) (families []metric.Family) {
	has := func(name string) bool {
		_, named := b.Rule(name)
		return named
	}
	for family := range now.Funcs {
		switch {
		case family == metric.Flow && !has(metric.FlowLostShare):
		case family == metric.Cost && !has(metric.Instructions) && !has(metric.Jumps):
		default:
			families = append(families, family)
		}
	}
	return families
}
