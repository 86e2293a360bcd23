// Package compare judges a snapshot by a golden. It is pure: it reads no file, and its
// result follows from its two arguments.
//
// A [Baseline] is a golden's rules and the snapshot that they were taken from. [Compare]
// holds each rule against a new snapshot, and gives every excuse, doubt, blame and cause.
// [Result.AcceptAll] then works out the baseline that an update leaves.
//
// Whether a value is beyond its slack is decided in one place, [rule.movement].
package compare

import (
	"cmp"
	"maps"
	"slices"

	"github.com/pgogate/pgogate/golden"
	"github.com/pgogate/pgogate/internal/audit"
	"github.com/pgogate/pgogate/internal/metric"
)

// A Status is how a metric fared. The values are those of gate.Status, which explains them.
type Status string

// The statuses.
const (
	Watched     Status = "watched"
	Unavailable Status = "unavailable"
	Held        Status = "ok"
	Improved    Status = "improved"
	Excused     Status = "excused"
	Regressed   Status = "regressed"
	OverLimit   Status = "over-limit"
)

// Failed reports whether the status fails the gate.
func (s Status) Failed() bool { return s == Regressed || s == OverLimit }

// An Outcome is how a run fared on one rule.
type Outcome struct {
	golden.Rule
	Value  float64
	Status Status
	Reason string // why it is Unavailable or Excused
	// Moved says that the value has left its slack or, if it is only watched, its usual noise.
	Moved bool
	// Allowed is the worst value that passes. It is nil for a rule that cannot fail.
	Allowed *float64
	Blame   []metric.Culprit // for a failure, worst first
}

func (o Outcome) isFailedSignal() bool { return o.Status.Failed() && newRule(o.Rule).def.Signal }

// A Result is a snapshot held against a baseline.
type Result struct {
	Outcomes []Outcome // one for each rule, in their order
	// Causes are the faults that the evidence supports and that explain a failure.
	Causes []Cause
	// Doubt, if set, says why good values would not vouch for the run. It is among the
	// causes if it explains a failure. Without a failure, the run cannot be judged.
	Doubt *Cause
	// Mismatch, if set, says why the baseline does not apply to the run at all. Only a full
	// update mends that.
	Mismatch error
	// PipelineFault says that a failure comes from how the binary was built or trained, which an update would not mend.
	PipelineFault bool
	Warnings      []string

	comparison *comparison
}

// Has reports whether any metric has one of the statuses.
func (r *Result) Has(statuses ...Status) bool {
	return slices.ContainsFunc(r.Outcomes, func(o Outcome) bool { return slices.Contains(statuses, o.Status) })
}

// Accepted returns the warnings that stand in place of the causes, once an update has accepted the failures.
func (r *Result) Accepted() (warnings []string) {
	return slices.DeleteFunc(r.comparison.findingWarnings(nil), func(w string) bool { return slices.Contains(r.Warnings, w) })
}

// Failed reports whether any metric fails the gate.
func (r *Result) Failed() bool { return r.Has(Regressed, OverLimit) }

// A comparison is a snapshot beside a baseline, with the functions of the two paired.
type comparison struct {
	base    *Baseline
	now     *metric.Snapshot
	traced  tracedFuncs
	counted countedFuncs
	edits   edits
	// branchLosses are the hot functions that the branch profile has lost.
	branchLosses []loss
	// findings are all that an audit finds, and news those that the golden was not accepted with.
	findings, news []audit.Finding
}

func newComparison(base *Baseline, measured *metric.Snapshot) *comparison {
	// The copy gets the readings and facts that depend on the golden.
	now := *measured
	now.Readings = maps.Clone(measured.Readings)
	c := &comparison{base: base, now: &now}
	c.noteOmitted()
	c.traced = c.pairTraced()
	c.counted = c.pairCounted()
	c.edits = c.findEdits()
	now.Profdata.Missing = c.ownMissing()
	c.audit()

	c.setValue(metric.WorstFunctionRise, c.worstRise())
	c.setValue(metric.LostShare, shareOf(c.counted.losses))
	c.setValue(metric.GoLostShare, shareOf(c.goLosses()))
	c.setValue(metric.GoMatchedShare, c.goMatchedShare())
	c.setValue(metric.MissingShare, metric.ShareMissing(c.missing()))
	c.setValue(metric.UnappliedShare, c.unappliedShare())
	c.setValue(metric.TrainingFall, c.trainingFall())
	c.setValue(metric.ResizedShare, c.resizedShare())
	c.setValue(metric.OtherProfile, metric.FlagOf(audit.OfOtherTraining(now.Use.Fit) || audit.LacksSecondRound(now.Use.SecondRound)))
	c.setValue(metric.OptLevelChanged, metric.FlagOf(c.optLevelChanged()))
	c.branchLosses = c.findBranchLosses()
	c.setValue(metric.FlowLostShare, shareOf(c.branchLosses))
	return c
}

// changed reports whether a fact is known on both sides, and differs.
func changed(was, is string) bool { return was != "" && is != "" && was != is }

// setValue gives a metric the value that it has beside this golden, if it was measured.
func (c *comparison) setValue(name string, value float64) {
	if reading, ok := c.reading(name); ok {
		reading.Value = value
		c.now.Readings[name] = reading
	}
}

// reading returns a metric's reading, and whether it has a value.
func (c *comparison) reading(name string) (metric.Reading, bool) { return c.now.Reading(name) }

// worse reports whether the golden has a rule for a metric, and the run is beyond its slack.
func (c *comparison) worse(name string) bool {
	r, named := c.base.rule(name)
	reading, measured := c.reading(name)
	return named && measured && r.movement(reading.Value) == worse
}

// held reports whether the golden has a rule for a metric, and the run is no worse than it allows.
func (c *comparison) held(name string) bool {
	_, named := c.base.rule(name)
	_, measured := c.reading(name)
	return named && measured && !c.worse(name)
}

// Compare judges a snapshot by a baseline that is valid. It is an error if a gated
// metric has no value, or no function to judge.
func Compare(base *Baseline, now *metric.Snapshot) (*Result, error) {
	c := newComparison(base, now)
	result := &Result{comparison: c, Mismatch: c.mismatch(), Doubt: c.doubt()}
	if err := c.checkMeasured(); err != nil {
		if result.Doubt != nil {
			err.Hint("the likely cause: %s %s", result.Doubt.Summary, result.Doubt.NextStep)
		}
		return nil, cmp.Or(result.Mismatch, error(err))
	}
	for _, r := range base.rules() {
		result.Outcomes = append(result.Outcomes, r.judge(c.now.Readings[r.Metric]))
	}
	result.excuse(c.signalExcuses())
	result.excuse(map[string]string{metric.RunShare: c.depthExcuse()})
	result.excuse(c.goExcuses())
	if !result.showsFault() {
		result.excuse(c.speedUpExcuses())
		result.excuse(c.editExcuses())
	}
	for i, o := range result.Outcomes {
		if o.Status.Failed() {
			result.Outcomes[i].Blame = c.blame(o.Metric)
		}
	}
	result.Causes = c.causes(result)
	result.PipelineFault = result.Failed() && (result.showsFault() || slices.ContainsFunc(result.Causes, func(c Cause) bool { return c.fault }))
	result.Warnings = slices.Concat(c.warnings(result.Causes), result.withholdPraise())
	return result, nil
}

// excuse takes, by metric, why a value beyond the slack is no regression.
func (r *Result) excuse(excuses map[string]string) {
	for i, o := range r.Outcomes {
		if excuse := excuses[o.Metric]; excuse != "" && o.Status == Regressed {
			r.Outcomes[i].Status = Excused
			r.Outcomes[i].Reason = excuse
		}
	}
}

// showsFault reports whether there is a sign of a broken pipeline: a signal that fails, or a
// serious finding that is new. Then no ratio is excused, and the run is no noise.
func (r *Result) showsFault() bool {
	return slices.ContainsFunc(r.Outcomes, Outcome.isFailedSignal) || slices.ContainsFunc(r.comparison.news, isSerious) || r.comparison.isMisplaced()
}

// blame returns the functions that made a metric worse.
func (c *comparison) blame(name string) []metric.Culprit {
	switch name {
	case metric.ProbDiffError, metric.ProbDiffErrorUnique:
		return c.blameRatio(errorRatio)
	case metric.MatchPercent, metric.MatchPercentUnique:
		return c.blameRatio(mismatchRatio)
	case metric.TakenShare, metric.MisplacedShare:
		return c.blameRatio(takenRatio)
	case metric.UnprofiledShare:
		return c.blameRatio(unprofiledRatio)
	case metric.WorstFunctionRise:
		return c.blameRises()
	case metric.LostShare:
		return blameLosses(c.counted.losses)
	case metric.FlowLostShare:
		return blameLosses(c.branchLosses)
	case metric.MissingShare:
		return c.blameMissing()
	case metric.UnappliedShare:
		return c.blameUnapplied()
	case metric.TrainingFall, metric.TotalCount:
		return c.blameFalls()
	case metric.GoMatchedShare, metric.GoOwnMatchedShare:
		return c.blameMisses()
	case metric.GCCMissingShare:
		return c.blameUnnamed()
	case metric.GoInlinedShare:
		return c.blameNotInlined()
	case metric.GoLostShare:
		return c.blameGoLosses()
	case metric.ResizedShare:
		return c.blameResized()
	}
	return c.now.Readings[name].Blame
}

// warnings returns what deserves a look, beside the causes that are reported.
func (c *comparison) warnings(reported []Cause) []string {
	return slices.Concat(
		c.findingWarnings(reported),
		c.now.Warnings,
		c.edgeWarnings(),
		c.profileWarnings(),
		c.goWarnings(),
		c.unprofiledWarnings(),
	)
}

// Alone returns the readings and warnings of a snapshot that has no golden.
func Alone(now *metric.Snapshot) (map[string]metric.Reading, []string) {
	c := newComparison(&Baseline{}, now)
	return c.now.Readings, c.warnings(nil)
}
