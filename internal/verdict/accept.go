package verdict

import (
	"slices"

	"github.com/pgogate/pgogate/internal/api"
	"github.com/pgogate/pgogate/internal/baseline"
)

// isFull reports whether regressions are accepted too.
func isFull(accept api.Acceptance) bool {
	return accept == api.AcceptAll || accept == api.AcceptFindings
}

// Verdict returns whether the build passes.
func (r *Result) Verdict() api.Verdict {
	if r.Failed() {
		return api.Regression
	}
	return api.Pass
}

// Refusal returns an error for a run that the golden cannot judge, unless that is accepted whole.
// The command is the one that would accept it.
func (r *Result) Refusal(accept api.Acceptance, command string) error {
	ifIntended := "If the change is intended, run: " + command
	switch fault := r.Unaccepted(); {
	case accept != api.AcceptNothing && r.unmeasured != nil:
		return r.unmeasured
	case accept == api.AcceptAll && fault != nil && (!r.Failed() || r.Mismatch != nil):
		// A check that fails says this in its report.
		return r.Base.Errorf(0, "was not updated, since this build has a new fault. %s %s %s", fault.Summary, fault.NextStep, ifIntended)
	case isFull(accept):
		return nil
	case r.Mismatch != nil:
		return r.Mismatch
	case r.Doubt == nil:
		return nil
	case accept == api.AcceptNothing && r.Failed():
		return nil // the failure stands, and the doubt is its cause
	}
	return r.Base.Errorf(0, "cannot be judged. %s %s %s", r.Doubt.Summary, r.Doubt.NextStep, ifIntended)
}

// Proposal returns the baseline as an update leaves it. It is nil if the run may not be accepted:
// a metric is beyond its limit or has no value, or the build has a new fault.
func (r *Result) Proposal(accept api.Acceptance) *baseline.Baseline {
	switch {
	case r.Has(api.OverLimit) || r.unmeasured != nil:
		return nil
	case r.Unaccepted() != nil && accept != api.AcceptFindings:
		return nil
	case accept == api.AcceptImprovements:
		return r.AcceptImprovements()
	}
	return r.AcceptAll()
}

// MarkUpdated records that the proposal was written. What it accepted no longer fails.
func (r *Result) MarkUpdated(accept api.Acceptance) {
	r.accepted = isFull(accept)
	for _, p := range r.Parts {
		p.MarkUpdated(accept)
	}
	for i, o := range r.Outcomes {
		if o.Status == api.Improved || o.awaitsUpdate() && isFull(accept) {
			r.Outcomes[i].Status = api.Updated
			r.Outcomes[i].Reason = "" // it no longer needs its excuse
		}
	}
}

// AwaitsUpdate reports whether a value has left its slack or other binaries run, and an update could accept that.
func (r *Result) AwaitsUpdate() bool {
	changed := slices.ContainsFunc(r.AllOutcomes(), Outcome.awaitsUpdate) || r.OtherBinaries() && !r.accepted
	return changed && !r.Has(api.OverLimit) && r.unmeasured == nil
}

func (o Outcome) awaitsUpdate() bool {
	return o.Status == api.Improved || o.Status == api.Regressed || o.Status == api.Excused
}
