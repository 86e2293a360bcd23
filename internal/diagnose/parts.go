package diagnose

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/pgogate/pgogate/internal/audit"
	"github.com/pgogate/pgogate/internal/changes"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/snapshot"
	"github.com/pgogate/pgogate/internal/text"
)

// askParts starts an inquiry for each binary of a product, and finds what to blame for its own failures.
func (q *inquiry) askParts() {
	for i, p := range q.Parts {
		part := &inquiry{Result: p.Result}
		part.Blame = map[string][]snapshot.Suspect{}
		for _, o := range p.Outcomes {
			currency, isCost := snapshot.CurrencyOf(o.Metric)
			_, wholeFailed := q.Blame[o.Metric]
			switch {
			case !o.Failed():
			case isCost && wholeFailed: // the whole run's list has these functions
			case isCost:
				part.Blame[o.Metric] = q.blameCost(currency, p.Binary)
			default:
				part.Blame[o.Metric] = inProduct(i, part.blame(o.Metric))
			}
		}
		q.parts = append(q.parts, part)
		q.PartBlame = append(q.PartBlame, part.Blame)
	}
}

func inProduct(part int, suspects []snapshot.Suspect) []snapshot.Suspect {
	suspects = slices.Clone(suspects)
	for i := range suspects {
		suspects[i].Addr = snapshot.InProduct(part, suspects[i].Addr)
	}
	return suspects
}

// judging returns the inquiries that judge a metric: this one, or those of the binaries for a family that each has to itself.
func (q *inquiry) judging(name string) []*inquiry {
	if q.IsProduct() && !slices.Contains(snapshot.OfTheWhole, metric.FamilyOf(name)) {
		return q.parts
	}
	return []*inquiry{q}
}

// A rise is a cost that failed, of the whole run or of one binary.
type rise struct {
	changes.Cost
	binary *changes.Part // nil for the whole run
	blame  []snapshot.Suspect
}

// rises returns the whole run's costs that failed or, if none did, those of the first binary that has any.
func (q *inquiry) rises() []rise {
	rises := q.ownRises(nil)
	for i := 0; rises == nil && i < len(q.parts); i++ {
		rises = q.parts[i].ownRises(q.Result.Parts[i].Binary)
	}
	return rises
}

func (q *inquiry) ownRises(binary *changes.Part) (rises []rise) {
	for _, cost := range q.Costs() {
		blame, failed := q.Blame[cost.Metric]
		// A stripped library names only its exports, and the worst of those may have little part in the rise.
		if len(blame) > 0 && q.Now.Binary.Stripped && blame[0].Weight < leastPart*(cost.Value-cost.Rule.Baseline) {
			blame = nil
		}
		if failed {
			rises = append(rises, rise{cost, binary, blame})
		}
	}
	return rises
}

// Dearest returns the binary whose instructions rose most or, if none rose, the one that executes
// most. It is nil unless the run is a product's.
func Dearest(s *changes.Set) *changes.Part {
	var dearest *changes.Part
	var mostAdded, most float64
	for _, p := range s.Parts {
		was, is := p.Cost(metric.Instructions)
		if p.Ran() && (is-was > mostAdded || mostAdded == 0 && is >= most) {
			dearest, mostAdded, most = p, max(0, is-was), is
		}
	}
	return dearest
}

// rebuilt returns the only binary of a product whose code is not the golden's. It is nil if there are several, or none.
func (q *inquiry) rebuilt() *changes.Part {
	others := slices.DeleteFunc(slices.Clone(q.Set.Parts), func(p *changes.Part) bool { return !p.Ran() || p.SameCode() })
	if len(others) != 1 {
		return nil
	}
	return others[0]
}

// whereMost names the binary in which most of the whole run's rise arose, if there are several and one stands out.
func (q *inquiry) whereMost(cost changes.Cost) string {
	for _, p := range q.Set.Parts {
		was, is := p.Cost(cost.Metric)
		if len(q.Set.Parts) > 1 && is-was > (cost.Value-cost.Rule.Baseline)/2 && !p.Traded(cost.Metric) {
			return ", most of them in " + p.Name
		}
	}
	return ""
}

// aboutBinary adds to a cause what is known of the binary that its function lies in.
func aboutBinary(cause *lead, p *changes.Part) {
	cause.Summary = "In " + p.Name + ", " + text.Uncapitalise(cause.Summary)
	switch {
	case p.Was == nil:
		cause.Summary += " That binary is new."
	case p.SameCode():
		cause.Summary += " That binary's code is the golden's, so it is given more work."
	default:
		askForProfile(cause, p)
	}
}

// lostProfileCause finds a binary whose cost rose, and which now shows that it had no profile. The golden's
// build showed nothing either way, so the finding alone could not fail the check.
func (q *inquiry) lostProfileCause() *lead {
	if q.foundFault() {
		return nil
	}
	for _, p := range q.Parts {
		binary := p.Binary
		costsMore := p.Failed() || binary == Dearest(q.Set)
		knownWithout := slices.Contains(strings.Fields(p.Base.Facts.Findings), string(audit.NotApplied))
		if !costsMore || binary.Was == nil || p.SameCode() || knownWithout {
			continue
		}
		for _, f := range p.Findings {
			if f.ID == audit.NotApplied {
				summary := "In " + binary.Name + ", " + text.Uncapitalise(f.Summary)
				return &lead{ID: string(f.ID), Summary: summary, NextStep: f.NextStep, explains: worseCode(), fault: true}
			}
		}
	}
	return nil
}

// askForProfile starts a cause's next step with the likeliest reason for worse code, if the binary cannot rule that out.
func askForProfile(cause *lead, p *changes.Part) {
	if p != nil && p.Now.Binary.PGO == snapshot.Unknown {
		cause.NextStep = fmt.Sprintf("Check that all of %s is still built with its profile, which it does not record. If it is, %s", p.Name, text.Uncapitalise(cause.NextStep))
	}
}

// partWarnings says which binaries have come and gone, and what measuring each of them warned of.
func partWarnings(s *changes.Set) (warnings []string) {
	for _, p := range s.Parts {
		switch was, is := p.Share(); {
		case len(s.Base.Parts) == 0: // there is no golden
		case p.Was == nil:
			warnings = append(warnings, fmt.Sprintf("%s is new, and executes %s of the run's instructions", p.Name, text.Percent(is)))
		case p.Successor:
			warnings = append(warnings, fmt.Sprintf("%s is new, and is judged in place of %s, which no longer runs", p.Name, path.Base(p.Was.Binary)))
		case !p.Ran():
			warnings = append(warnings, fmt.Sprintf("%s no longer runs; it executed %s of the instructions of the golden's run", p.Name, text.Percent(was)))
		}
	}
	own := func(part *changes.Set) []string { return part.Now.Warnings }
	for _, warning := range changes.Gather(s, own, func(warning *string) *string { return warning }) {
		warnings = append(warnings, text.Uncapitalise(warning))
	}
	return warnings
}
