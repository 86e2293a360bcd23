package verdict

import (
	"fmt"
	"slices"

	"github.com/pgogate/pgogate/golden"
	"github.com/pgogate/pgogate/internal/api"
	"github.com/pgogate/pgogate/internal/baseline"
	"github.com/pgogate/pgogate/internal/changes"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/snapshot"
	"github.com/pgogate/pgogate/internal/text"
)

// A product is judged as if it were one binary, by the families in snapshot.OfTheWhole. Beside
// that, each binary is judged by how it was built, and by its own cost, so that a large one
// cannot hide what happened to a smaller.

// A Part is one binary of a product that ran, held against its own rules. A new one has none.
type Part struct {
	*Result
	Binary *changes.Part
}

// leastHarm is the part of the whole run's slack that a binary's own cost may always move by. At the
// default slack that is 0.5% of the run's instructions, just above the 0.3% by which a rebuild moves them.
const leastHarm = 1.0 / 8

func (r *Result) judgeParts() {
	for _, binary := range r.Set.Parts {
		if !binary.Ran() {
			continue
		}
		p := Part{&Result{Set: binary.Set}, binary}
		if r.Mismatch == nil {
			r.Mismatch = mismatch(p.Set)
		}
		if err := checkMeasured(p.Set); err != nil && r.unmeasured == nil {
			err.Message = binary.Name + ": " + err.Message
			r.unmeasured = err
		}
		for _, rule := range p.Base.AllRules() {
			p.Outcomes = append(p.Outcomes, p.judge(rule))
		}
		r.Parts = append(r.Parts, p)
	}
}

// judge is [Result.judge], but for the binary's cost. That may move by what does not matter to the
// whole run, and by work that it traded with other binaries. The cost of the whole run judges both.
func (p Part) judge(rule baseline.Rule) Outcome {
	if metric.FamilyOf(rule.Metric) != metric.Cost {
		return p.Result.judge(rule)
	}
	whole, _ := p.Product().Base.Rule(rule.Metric)
	if least := leastHarm * whole.Room(); !rule.Slack.Watch && rule.Room() < least {
		rule.Slack = golden.Slack{Amount: float64(int64(least))}
	}
	o := p.Result.judge(rule)
	switch traded := p.Binary.Traded(rule.Metric); {
	case traded && o.Status == api.Regressed:
		o.Status, o.Reason = api.Excused, "the other binaries do that much less, so the cost of the whole run decides"
	case traded && o.Status == api.Improved:
		o.Status = api.Held
	}
	return o
}

// AllOutcomes returns the outcomes of the whole, and then those of each part.
func (r *Result) AllOutcomes() []Outcome {
	all := slices.Clone(r.Outcomes)
	for _, p := range r.Parts {
		all = append(all, p.Outcomes...)
	}
	return all
}

// stoppedBinaries finds binaries that no longer run, and whose work has not turned up in the others.
func stoppedBinaries(s *changes.Set) *Doubt {
	var names []string
	var lost float64
	for _, p := range s.Parts {
		if !p.Ran() && !p.Traded(metric.Instructions) {
			share, _ := p.Share()
			names, lost = append(names, p.Name), lost+share
		}
	}
	if lost <= skippedShare {
		return nil
	}
	return &Doubt{
		ID: "binary-stopped", Families: ofTheTrace,
		Summary: fmt.Sprintf("The command no longer runs %s, where the golden's run had %s of its instructions, and no other binary has taken that work over.",
			text.List(names), text.Percent(lost)),
		NextStep: "Check the command, and that it does not use an installed copy in place of the project's.",
	}
}

// hasRuleFor reports whether a metric is judged where this set stands: on a product, on one of its
// binaries, or on a binary by itself. A product's snapshot has no readings of the other families.
func hasRuleFor(s *changes.Set, def metric.Def, standsIn bool) bool {
	product, family := s.Product(), metric.FamilyOf(def.Name)
	switch {
	case product == nil:
		return hasLine(def, standsIn)
	case family == metric.Cost:
		return !def.Watch && !standsIn && len(product.Now.Parts) > 1
	}
	return hasLine(def, standsIn) && !slices.Contains(snapshot.OfTheWhole, family)
}

// isLauncher reports whether a set is that of a binary which does next to none of a product's work.
func isLauncher(s *changes.Set) bool {
	const most = 0.001
	return s.Product() != nil && s.Value(metric.Instructions) < most*s.Product().Now.Readings[metric.Instructions].Value
}

// acceptParts returns the parts as a full update leaves them: the binaries that ran, under the paths that they have now.
func (r *Result) acceptParts() (parts []*baseline.Baseline) {
	for _, p := range r.Parts {
		next := newBaseline(p.Set, isAging(r.Base))
		if p.Binary.Was != nil {
			next = p.AcceptAll()
		}
		next.Binary = p.Binary.Path
		parts = append(parts, next)
	}
	return parts
}

// changeParts returns the golden's parts, with those that ran replaced by what change makes of them.
func (r *Result) changeParts(change func(Part) *baseline.Baseline) []*baseline.Baseline {
	parts := slices.Clone(r.Base.Parts)
	for _, p := range r.Parts {
		if i := slices.Index(parts, p.Binary.Was); i >= 0 {
			parts[i] = change(p)
		}
	}
	return parts
}

// AcceptImprovements is [Result.AcceptImprovements], unless the binary's cost fell only because it handed work on.
func (p Part) AcceptImprovements() *baseline.Baseline {
	if !p.Has(api.Improved) {
		return p.Base
	}
	return p.Result.AcceptImprovements()
}
