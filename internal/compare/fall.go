package compare

import (
	"fmt"
	"slices"

	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/text"
)

// sameCount is how far a function's counts may fall while training does the same work, as on other data of the same size.
const sameCount = 0.05

func (f *countedFunc) keptCount() bool {
	return f.was.Count > 0 && f.now.Count >= (1-sameCount)*f.was.Count
}

// trainingFall returns by how much the counts of the functions that were not edited fell.
func (c *comparison) trainingFall() float64 {
	var was, is float64
	for _, f := range c.edits.unchanged {
		was += f.was.Count
		is += f.now.Count
	}
	return max(0, metric.Ratio(was-is, was))
}

func (c *comparison) blameFalls() []metric.Culprit {
	funcs := slices.DeleteFunc(slices.Clone(c.edits.unchanged), (*countedFunc).keptCount)
	fall := func(i int) float64 { return funcs[i].was.Count - funcs[i].now.Count }
	return metric.Worst(len(funcs), fall, func(i int) metric.Culprit {
		return metric.Culprit{Symbol: funcs[i].now.Symbol, Detail: fmt.Sprintf("counts %.0f → %.0f", funcs[i].was.Count, funcs[i].now.Count)}
	})
}

// signalExcuses returns, by metric, why a signal beyond its slack shows no fault.
func (c *comparison) signalExcuses() map[string]string {
	excuses := map[string]string{}
	if excuse := c.fallExcuse(); excuse != "" {
		excuses[metric.TotalCount] = excuse
		excuses[metric.SecondRoundCount] = excuse
		excuses[metric.TrainingFall] = excuse
	}
	if c.onlyOtherBinariesFell() {
		const excuse = "only in the counts of other binaries that share the profile"
		excuses[metric.TotalCount] = excuse
		excuses[metric.FunctionsRun] = excuse
	}
	// The second round must not have fallen further than the first.
	second, _ := c.base.rule(metric.SecondRoundCount)
	if second.movement(metric.Ratio(c.now.Readings[metric.SecondRoundCount].Value, c.totalLeft())) == worse {
		delete(excuses, metric.SecondRoundCount)
	}
	return excuses
}

// fell reports whether one of the training's counts is beyond its slack, and has no excuse.
func (c *comparison) fell(name string) bool { return c.worse(name) && c.signalExcuses()[name] == "" }

// totalLeft returns the total count as a multiple of the golden's.
func (c *comparison) totalLeft() float64 {
	return metric.Ratio(c.now.Readings[metric.TotalCount].Value, c.base.value(metric.TotalCount))
}

// fallExcuse tells a speed-up from lost training. Both lower the counts. But a speed-up
// takes an edit, lowers the trace's jumps too, and leaves most other functions alone.
func (c *comparison) fallExcuse() string {
	if !c.edits.isOrdinary() {
		return ""
	}
	kept := 0
	for _, f := range c.edits.unchanged {
		if f.keptCount() {
			kept++
		}
	}
	total, _ := c.base.rule(metric.TotalCount)
	work, traced := c.work()
	var evidence string
	switch {
	case kept > 0 && c.trainingFall() <= sameCount:
		evidence = "the other functions kept their counts"
	case traced && work <= 1-leastSpeedUp && total.movement(total.Baseline*c.totalLeft()/work) != worse:
		evidence = fmt.Sprintf("the trace has %s fewer jumps too", text.Percent(1-work))
	case !traced && 2*kept > len(c.edits.unchanged):
		evidence = "most other functions kept their counts"
	default:
		return ""
	}
	return fmt.Sprintf("this looks like a speed-up: code was edited and trained again (%s), and %s", c.edits.names(), evidence)
}

// onlyOtherBinariesFell reports whether the profile is shared, and this binary's own functions kept their counts.
func (c *comparison) onlyOtherBinariesFell() bool {
	shared := slices.ContainsFunc(c.counted.hot, func(f *countedFunc) bool { return f.was.Missing > 0 })
	return shared && len(c.edits.unchanged) > 0 && len(c.counted.losses) == 0 && c.held(metric.TrainingFall)
}

// collapsed is the part of the golden's counts below which training is said to have collapsed.
const collapsed = 0.05

func (c *comparison) fallCause() *Cause {
	cause := &Cause{
		ID: "training-lost", fault: true,
		explains: []string{metric.TotalCount, metric.TrainingFall, metric.ResizedShare, string(metric.Accuracy)},
		NextStep: fallRemedy(c.now.Facts.ProfdataKind),
	}
	switch left := c.totalLeft(); {
	case c.fell(metric.TotalCount) && left <= collapsed:
		cause.ID = "training-collapsed"
		cause.Summary = fmt.Sprintf("Most of the training is not in the profile: it has %s of the golden's counts.", text.Percent(left))
	case c.fell(metric.TotalCount):
		cause.Summary = fmt.Sprintf("Part of the training is not in the profile: it has %s of the golden's counts.", text.Percent(left))
	case c.fell(metric.TrainingFall):
		cause.Summary = fmt.Sprintf("Part of the training is not in the profile: the functions that were not edited have %s of the golden's counts.",
			text.Percent(1-c.trainingFall()))
	default:
		return nil
	}
	return cause
}

func fallRemedy(kind string) string {
	switch kind {
	case metric.GoKind, metric.SampleKind:
		return "Record for longer or under more load, and check that every recording is merged."
	case metric.GCCKind:
		return "Check that the training ran to its end, and that every process exits normally, which is when it writes its .gcda files."
	}
	return "Check that the training ran to its end, that every raw profile is merged, and that LLVM_PROFILE_FILE " +
		"has %p or %m in it, without which processes overwrite each other's output."
}
