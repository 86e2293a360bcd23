// Package diagnose says why a check failed: what the run costs now, the likely causes, and the
// functions to blame. It starts from a finished verdict, and nothing here can change that.
//
// A cause needs evidence, and is reported only if it accounts for a metric that failed. No cause
// is better than a wrong one. They come in the order of how sure they are:
//
//  1. the doubt, and faults of the recording
//  2. findings that are new since the golden
//  3. changes in what the binary records of its making
//  4. what the profile or the trace shows, for the metrics that none of those accounts for
//  5. the functions whose cost rose
package diagnose

import (
	"slices"

	"github.com/pgogate/pgogate/internal/api"
	"github.com/pgogate/pgogate/internal/audit"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/snapshot"
	"github.com/pgogate/pgogate/internal/verdict"
)

// A Diagnosis explains a verdict.
type Diagnosis struct {
	// Price is a sentence on what the run costs. It is empty without an exact trace.
	Price  string
	Causes []api.Cause
	// Blame holds, for each metric that failed, the functions that made it worse, worst first.
	Blame map[string][]snapshot.Suspect
	// PartBlame holds the same for each of the verdict's parts.
	PartBlame []map[string][]snapshot.Suspect
	// PipelineFault says that a failure comes from how the binary was built or trained, which an update would not mend.
	PipelineFault bool
	// BeyondChance, if set, is a cause which shows that the run differs from the golden by more than noise.
	BeyondChance *api.Cause
}

// A lead is something that could be the cause of a regression. It counts as one if it explains a failure.
type lead struct {
	ID       string // stable, such as "not-applied"
	Summary  string // a sentence, with the evidence
	NextStep string // a sentence

	explains []string // metrics, or whole families
	fault    bool     // it is a fault of the pipeline, and no change that someone may have meant
}

func (c *lead) covers(name string) bool {
	return slices.Contains(c.explains, name) || slices.Contains(c.explains, string(metric.FamilyOf(name)))
}

// ComesWithAge reports whether a cause is one that ordinary edits bring to a checked-in profile.
func ComesWithAge(id string) bool {
	return id == string(audit.StaleProfile) || id == string(audit.ProfileMismatch) || id == trainingMissed
}

// A Locator returns the source line of an address, or an empty file if that is not known.
type Locator func(addr uint64) (file string, line int)

// An inquiry gathers the diagnosis of one verdict.
type inquiry struct {
	*verdict.Result
	Diagnosis
	locate Locator
	leads  []lead // those that explain a failure
	parts  []*inquiry
}

// Of explains a verdict.
func Of(result *verdict.Result, locate Locator) *Diagnosis {
	q := &inquiry{Result: result, locate: locate}
	q.Blame = map[string][]snapshot.Suspect{}
	for _, o := range result.Outcomes {
		if o.Failed() {
			q.Blame[o.Metric] = q.blame(o.Metric)
		}
	}
	q.askParts()
	q.Price = q.price()
	if result.Failed() {
		q.findCauses()
		q.PipelineFault = result.SignalFailed() || result.Unaccepted() != nil || q.foundFault()
	}
	for _, l := range q.leads {
		cause := api.Cause{ID: l.ID, Summary: l.Summary, NextStep: l.NextStep}
		q.Causes = append(q.Causes, cause)
		// Other data takes a few paths that training did not, so that fault alone may be chance.
		if q.BeyondChance == nil && l.fault && l.ID != trainingMissed {
			q.BeyondChance = &cause
		}
	}
	return &q.Diagnosis
}

// A fallback looks for causes of a metric only if no surer cause accounts for it. The first that it finds counts.
type fallback struct {
	metric string
	tests  []func(*inquiry) *lead
}

var fallbacks = []fallback{
	{metric.GoLostShare, []func(*inquiry) *lead{(*inquiry).goLossCause}},
	{metric.GoInlinedShare, []func(*inquiry) *lead{(*inquiry).goInliningCause}},
	{metric.Rounds, []func(*inquiry) *lead{(*inquiry).secondRoundCause}},
	{metric.LostShare, []func(*inquiry) *lead{(*inquiry).lossCause}},
	{metric.TotalCount, []func(*inquiry) *lead{(*inquiry).fallCause}},
	{metric.TakenShare, []func(*inquiry) *lead{(*inquiry).placementCause, (*inquiry).resizedCause}},
	{metric.ProbDiffError, []func(*inquiry) *lead{(*inquiry).workloadCause, (*inquiry).unprofiledCause, (*inquiry).untrainedCause, (*inquiry).unscoredCause}},
}

func (q *inquiry) findCauses() {
	q.add(causeOf(q.Doubt))
	q.add(q.recordingCause())
	q.add(q.staleBranchesCause())
	q.add(q.branchLossCause())
	// Another -O level also makes the compiler discard counts, so it goes before the findings that it brings.
	recipe := q.recipeCauses()
	for _, cause := range recipe {
		if cause.ID == optLevelChanged {
			q.add(cause)
		}
	}
	for _, f := range q.NewFindings {
		explains := f.Explains
		if !f.Minor {
			explains = append(slices.Clone(explains), metric.NewFindings)
		}
		q.add(&lead{ID: string(f.ID), Summary: f.Summary, NextStep: f.NextStep, explains: explains, fault: true})
	}
	for _, cause := range recipe {
		q.add(cause)
	}
	for _, f := range fallbacks {
		for _, judge := range q.judging(f.metric) {
			if !q.explained(f.metric) {
				q.add(judge.first(f.tests))
			}
		}
	}
	q.add(q.lostProfileCause())
	// A lost profile loses its inlining too, which is then no news. Under other flags it is what was seen.
	if !slices.ContainsFunc(q.leads, func(cause lead) bool { return cause.fault && cause.ID != optLevelChanged }) {
		q.add(q.lostInliningCause())
	}
	if !q.foundFault() {
		q.add(q.costCause())
	}
}

func (q *inquiry) first(tests []func(*inquiry) *lead) *lead {
	for _, test := range tests {
		if cause := test(q); cause != nil {
			return cause
		}
	}
	return nil
}

// add reports a cause, which may be nil, if it accounts for a failure and has not been reported yet.
func (q *inquiry) add(cause *lead) {
	if cause == nil || slices.ContainsFunc(q.leads, func(other lead) bool { return other.Summary == cause.Summary }) {
		return
	}
	if slices.ContainsFunc(q.AllOutcomes(), func(o verdict.Outcome) bool { return o.Failed() && cause.covers(o.Metric) }) {
		q.leads = append(q.leads, *cause)
	}
}

func (q *inquiry) explained(name string) bool {
	return slices.ContainsFunc(q.leads, func(cause lead) bool { return cause.covers(name) })
}

func (q *inquiry) foundFault() bool {
	return slices.ContainsFunc(q.leads, func(cause lead) bool { return cause.fault })
}

// causeOf returns a doubt, which may be nil, as the cause of a failure in its families.
func causeOf(d *verdict.Doubt) *lead {
	if d == nil {
		return nil
	}
	return &lead{ID: d.ID, Summary: d.Summary, NextStep: d.NextStep, explains: families(d.Families...), fault: d.ID == "no-probabilities"}
}

func families(list ...metric.Family) (names []string) {
	for _, family := range list {
		names = append(names, string(family))
	}
	return names
}

// worseCode returns what worse machine code can make worse, and some metrics more.
func worseCode(more ...string) []string {
	return append(families(metric.Cost, metric.Accuracy), append(more, metric.ResizedShare)...)
}
