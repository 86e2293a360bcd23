package gate

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"github.com/pgogate/pgogate/golden"
	"github.com/pgogate/pgogate/internal/measure"
	"github.com/pgogate/pgogate/internal/metric"
)

// An update works out what a golden says once a run is accepted.
type update struct {
	golden.File
	before       metric.Baseline
	improvedOnly bool
	// moved holds the families in which a gated metric left its slack or the run is in
	// doubt, and worse those in which that is for the worse.
	moved, worse map[string]bool
}

// newUpdate starts from a copy of the file's entries.
func newUpdate(file golden.File, before metric.Baseline, improvedOnly bool) *update {
	file.Rules, file.Facts, file.Functions = slices.Clone(file.Rules), slices.Clone(file.Facts), slices.Clone(file.Functions)
	return &update{file, before, improvedOnly, map[string]bool{}, map[string]bool{}}
}

// updated returns the golden with the run's values, wherever they left their slack.
// The metrics are the golden's rules as the run fared on them.
func (g *goldenFile) updated(r *run, metrics []Metric, improvedOnly bool) *golden.File {
	u := newUpdate(*g.File, g.baseline, improvedOnly)
	for i, m := range metrics {
		if m.Status != Unavailable {
			u.rule(&u.Rules[i], m.Value)
		}
	}
	u.generated(r)
	return &u.File
}

func (u *update) rule(rule *golden.Rule, value float64) {
	def, _ := metric.Lookup(rule.Metric)
	moved := movement(def, *rule, value)
	if moved != 0 && gates(*rule) {
		for _, family := range []string{metric.Family(def.Name), measure.General} {
			u.moved[family], u.worse[family] = true, u.worse[family] || moved > 0
		}
	}
	if !def.Differential && (moved < 0 || moved > 0 && !u.improvedOnly) {
		rule.Baseline = metric.Round(value)
	}
}

// generated brings the facts and the hot functions up to date.
func (u *update) generated(r *run) {
	for _, family := range r.families() {
		report := r.reports[family]
		if report.Doubt != nil {
			u.moved[family], u.worse[family] = true, true
		}
		// Facts describe the baselines, so they stay while an old baseline does.
		if !u.improvedOnly || u.moved[family] && !u.worse[family] {
			for _, fact := range report.Facts {
				u.fact(fact)
			}
		}
		if report.Table != nil {
			u.table(family, report.Table)
		}
	}
}

func (u *update) fact(now metric.Fact) {
	i := slices.IndexFunc(u.Facts, func(f golden.Fact) bool { return f.Name == now.Name })
	if i < 0 {
		u.Facts = append(u.Facts, golden.Fact{Name: now.Name, Value: now.Value})
		return
	}
	was, errWas := strconv.ParseFloat(u.Facts[i].Value, 64)
	is, errIs := strconv.ParseFloat(now.Value, 64)
	if errWas != nil || errIs != nil || math.Abs(is-was) > now.Noise.Of(was) {
		u.Facts[i].Value = now.Value
	}
}

// table updates a family's hot functions. They are all written anew when the family's
// baselines move, and otherwise only those that changed beyond their noise.
func (u *update) table(family string, t *metric.Table) {
	old := u.before.Rows[family]
	anew := !u.improvedOnly && (u.moved[family] || len(old) == 0)
	now := make(map[string]metric.Row, len(t.Rows))
	for _, row := range t.Rows {
		now[row.Key] = row
	}
	u.Functions = slices.DeleteFunc(u.Functions, func(fn golden.Function) bool {
		_, warm := now[fn.Name]
		return fn.Family == family && !warm && !u.improvedOnly
	})
	for i, fn := range u.Functions {
		if row, ok := now[fn.Name]; ok && fn.Family == family && (anew || u.outdated(t, old[fn.Name], row)) {
			u.Functions[i].Fields = fieldsOf(row)
		}
	}
	for _, row := range t.Rows {
		if _, listed := old[row.Key]; !listed && !u.improvedOnly && (row.Share >= 2*t.Floor || anew && row.Share >= t.Floor) {
			u.Functions = append(u.Functions, golden.Function{Family: family, Name: row.Key, Fields: fieldsOf(row)})
		}
	}
	slices.SortStableFunc(u.Functions, func(a, b golden.Function) int {
		return cmp.Or(cmp.Compare(a.Family, b.Family), cmp.Compare(a.Name, b.Name))
	})
}

func (u *update) outdated(t *metric.Table, was, is metric.Row) bool {
	drift := 0
	if t.Drift != nil {
		drift = t.Drift(was, is)
	}
	if u.improvedOnly {
		return drift < 0
	}
	return drift != 0 || is.Hash != was.Hash || is.Share < was.Share/2 || is.Share > 2*was.Share
}
