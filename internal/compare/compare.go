// Package compare judges a snapshot by a golden. It is pure: it reads no file, and its
// result follows from its two arguments.
//
// A [Baseline] is a golden's rules and the snapshot that they were taken from. [Compare]
// holds each rule against a new snapshot, and gives every excuse, doubt, blame and cause.
// [Result.Accept] then works out the baseline that an update leaves.
//
// Whether a value is beyond its slack is decided in one place, [rule.movement].
package compare

import (
	"cmp"
	"maps"
	"slices"

	"github.com/pgogate/pgogate/golden"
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
	// Allowed is the worst value that passes. It is nil for a rule that cannot fail.
	Allowed *float64
	Blame   []metric.Culprit // for a failure, worst first
}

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
	Warnings []string

	comparison *comparison
}

// Has reports whether any metric has one of the statuses.
func (r *Result) Has(statuses ...Status) bool {
	return slices.ContainsFunc(r.Outcomes, func(o Outcome) bool { return slices.Contains(statuses, o.Status) })
}

// Failed reports whether any metric fails the gate.
func (r *Result) Failed() bool { return r.Has(Regressed, OverLimit) }

// A comparison is a snapshot beside a baseline, with the functions of the two paired.
type comparison struct {
	base *Baseline
	now  *metric.Snapshot
	// readings are the snapshot's, with those that depend on the golden filled in.
	readings map[string]metric.Reading
	traced   tracedFuncs
	counted  countedFuncs
	// branchLosses are the hot functions that the branch profile has lost.
	branchLosses []loss
}

func newComparison(base *Baseline, now *metric.Snapshot) *comparison {
	c := &comparison{base: base, now: now, readings: maps.Clone(now.Readings)}
	c.noteOmitted()
	c.traced = c.pairTraced()
	c.counted = c.pairCounted()
	c.setValue(metric.WorstFunctionRise, c.worstRise())
	c.setValue(metric.LostShare, c.lostShare())
	c.setValue(metric.MissingShare, c.missingShare())
	c.branchLosses = c.findBranchLosses()
	c.setValue(metric.FlowLostShare, shareOf(c.branchLosses))
	return c
}

// setValue gives a metric the value that it has beside this golden, if it was measured.
func (c *comparison) setValue(name string, value float64) {
	if reading, ok := c.reading(name); ok {
		reading.Value = value
		c.readings[name] = reading
	}
}

// reading returns a metric's reading, and whether it has a value.
func (c *comparison) reading(name string) (metric.Reading, bool) {
	reading, ok := c.readings[name]
	return reading, ok && reading.Unavailable == ""
}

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
	excuses := c.excuses()
	for _, r := range base.rules() {
		outcome := r.judge(c.readings[r.Metric])
		if excuse := excuses[r.Metric]; excuse != "" && outcome.Status == Regressed {
			outcome.Status = Excused
			outcome.Reason = excuse
		}
		if outcome.Status.Failed() {
			outcome.Blame = c.blame(r.Metric)
		}
		result.Outcomes = append(result.Outcomes, outcome)
	}
	result.Causes = c.causes(result)
	result.Warnings = c.warnings()
	return result, nil
}

// excuses returns, by metric, why a value beyond the slack would be no regression.
func (c *comparison) excuses() map[string]string {
	excuses := map[string]string{metric.RunShare: c.depthExcuse()}
	maps.Copy(excuses, c.speedUpExcuses())
	return excuses
}

// blame returns the functions that made a metric worse.
func (c *comparison) blame(name string) []metric.Culprit {
	switch name {
	case metric.ProbDiffError, metric.ProbDiffErrorUnique:
		return c.blameRatio(errorRatio)
	case metric.MatchPercent, metric.MatchPercentUnique:
		return c.blameRatio(mismatchRatio)
	case metric.TakenShare:
		return c.blameRatio(takenRatio)
	case metric.UnprofiledShare:
		return c.blameRatio(unprofiledRatio)
	case metric.WorstFunctionRise:
		return c.blameRises()
	case metric.LostShare:
		return c.blameLosses()
	case metric.FlowLostShare:
		return c.blameBranchLosses()
	case metric.MissingShare:
		return c.blameMissing()
	}
	return c.readings[name].Blame
}

func (c *comparison) warnings() []string {
	return slices.Concat(
		c.now.Warnings,
		c.edgeWarnings(),
		c.profileWarnings(),
		c.unprofiledWarnings(),
		c.nearMissWarnings(),
	)
}
