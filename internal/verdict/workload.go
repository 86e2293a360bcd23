package verdict

import (
	"fmt"
	"math"
	"slices"

	"github.com/pgogate/pgogate/internal/api"
	"github.com/pgogate/pgogate/internal/changes"
	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/snapshot"
	"github.com/pgogate/pgogate/internal/text"
)

const (
	// tinyRun is the count of instructions below which a program has done no more than start, or print its usage.
	tinyRun = 10_000
	// briefRun is the count below which start-up can be most of a run. Static constructors and tables take several hundred thousand.
	briefRun = 1_000_000
)

// Length returns an error if a command's run is too short to make a golden of, and a warning if it may be.
func Length(now *snapshot.Snapshot) (warning string, err error) {
	const remedy = "give the command a larger input, so that it spends most of its time in the code that matters"
	switch work, measured := now.Reading(metric.Instructions); {
	case !measured:
	case work.Value < tinyRun:
		return "", fmt.Errorf("the workload is too short to judge: the project's binaries executed only %s instructions; %s", text.Count(work.Value), remedy)
	case work.Value < briefRun:
		return fmt.Sprintf("the workload is short: much of its %s instructions may be start-up, which hides a regression; %s", text.Count(work.Value), remedy), nil
	}
	return "", nil
}

// Repeats reports whether the run did what the golden's did. Two runs that merely came close say little of a third.
func (r *Result) Repeats() bool {
	// This much may go to printing a time or a process ID of another length.
	const same = 0.0001
	differs := func(c changes.Cost) bool { return math.Abs(c.Change()) > same }
	return r.Varies() == nil && !slices.ContainsFunc(r.Costs(), differs)
}

// Varies returns the outcome that moved furthest among those whose slacks are too tight for
// this run, if that differs from the golden's only by chance. It is nil if all have room to spare.
func (r *Result) Varies() (furthest *Outcome) {
	// A cost says more to a reader than a ratio does.
	distance := func(o *Outcome) float64 {
		change := metric.Ratio(math.Abs(o.Value-o.Baseline), max(o.Value, o.Baseline))
		return change + metric.FlagOf(metric.FamilyOf(o.Metric) == metric.Cost)
	}
	for _, o := range r.AllOutcomes() {
		if (o.Failed() || o.needsRoom() > 0) && (furthest == nil || distance(&o) > distance(furthest)) {
			furthest = &o
		}
	}
	return furthest
}

// needsRoom returns the slack that would cover the value as noise. It is 0 if the slack does, or cannot be widened.
func (o Outcome) needsRoom() float64 {
	needed := noiseRoom * math.Abs(metric.Round(o.Value)-o.Baseline)
	if o.Status == api.Unavailable || o.Slack.Watch || o.Def.Signal || needed <= o.Room() {
		return 0
	}
	return needed
}
