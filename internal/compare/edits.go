package compare

import (
	"fmt"
	"math"
	"slices"

	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/symbol"
)

// edits tells "the source changed" from "PGO got worse". The evidence is the hash of each
// function's control flow, in the golden's profdata and in this one: a function with a new
// hash was edited and trained again.
type edits struct {
	// edited holds the keys of the hot functions that were edited, renamed or removed, hottest first.
	edited []string
	// touched holds those, the functions that are new, and all that any of them is inlined into.
	touched map[string]bool
	// unchanged holds the binary's other hot functions.
	unchanged []*countedFunc
}

func (c *comparison) findEdits() edits {
	e := edits{touched: map[string]bool{}}
	touch := func(key string) {
		e.touched[key] = true
		for _, host := range c.now.Profdata.Hosts[key] {
			e.touched[symbol.Key(host)] = true
		}
	}
	for _, f := range c.counted.hot {
		switch {
		case f.was.Missing > 0 || f.was.Hash == "" || c.base.Ignore.matches(f.was.Key):
		case f.edited():
			e.edited = append(e.edited, f.now.Key)
			touch(f.now.Key)
		case f.now == nil && f.was.IsHot() && !f.lost:
			e.edited = append(e.edited, f.was.Key)
			touch(f.was.Key)
		case f.now != nil && !f.now.Corrupt:
			e.unchanged = append(e.unchanged, f)
		}
	}
	if len(e.edited) == 0 {
		return e
	}
	for i := range c.counted.warm {
		if fn := &c.counted.warm[i]; c.counted.paired[fn] == nil && fn.Share >= clearlyHot {
			touch(fn.Key)
		}
	}
	return e
}

// fewEdited is how many hot functions one change may edit in a program that has few.
const fewEdited = 5

// isOrdinary reports whether some hot functions were edited, and not most. Other flags or
// another compiler change the hash of most functions, and so leave none to vouch for the build.
func (e edits) isOrdinary() bool {
	return len(e.edited) > 0 && len(e.edited) <= max(fewEdited, len(e.unchanged))
}

func (e edits) names() string { return symbol.List(e.edited, func(key string) string { return key }) }

const (
	// takenDrift is how far edits elsewhere may raise the taken share through functions that
	// were not edited. On real commits they raise it by at most 0.0023.
	takenDrift = 0.005
	// mostSurprise is the part of a rise in error from which an edit's own paths went untrained.
	mostSurprise = 0.5
)

// editExcuses excuses a ratio that got worse only through code that was edited and trained again.
func (c *comparison) editExcuses() map[string]string {
	if changed(c.base.Facts.Compiler, c.now.Facts.Compiler) || c.manyResized() {
		return nil
	}
	if c.traced.where(tracedFunc.listed).shareBefore() < leastListed {
		return nil
	}
	if _, untrained := c.surprised(); untrained > mostSurprise {
		return nil
	}
	if len(c.edits.edited) == 0 {
		return c.resizeExcuses()
	}
	if !c.edits.isOrdinary() {
		return nil
	}
	excuse := fmt.Sprintf("only through code that was edited and trained again (%s), while the other functions held", c.edits.names())
	excuses := map[string]string{}
	affected := func(f tracedFunc) bool { return c.edits.touched[f.was.Key] || c.wasGivenOtherWork(f) }
	others := c.traced.where(func(f tracedFunc) bool { return f.listed() && f.ran() && !affected(f) })
	for _, r := range []ratio{errorRatio, mismatchRatio, takenRatio} {
		total, _ := c.base.rule(r.total)
		rise := others.sum(r.rise)
		if total.allows(rise) || r.total == metric.TakenShare && rise <= takenDrift {
			excuses[r.total] = excuse
		}
	}
	unexplained := func(f tracedFunc) bool { return !affected(f) && !f.isSmall() }
	if !slices.ContainsFunc(c.risenTooFar(), unexplained) {
		excuses[metric.WorstFunctionRise] = excuse
	}
	return excuses
}

// inStep is how far the change in a function's counts may be from that in its executed jumps.
// The two count other things, and unrolling moves only the jumps.
const inStep = 0.25

// wasGivenOtherWork reports whether an edit elsewhere changed what a function is asked to do,
// and training followed: its executed jumps and its counts both moved, and about alike.
func (c *comparison) wasGivenOtherWork(f tracedFunc) bool {
	i := slices.IndexFunc(c.edits.unchanged, func(counted *countedFunc) bool { return counted.was.Key == f.was.Key })
	work, known := c.work()
	if i < 0 || !known || len(c.edits.edited) == 0 || c.didItsPart(f) {
		return false
	}
	counted := c.edits.unchanged[i]
	training := metric.Ratio(counted.now.Count, counted.was.Count)
	return math.Abs(training-1) > sameWork && math.Abs(metric.Ratio(training, f.workRatio(work))-1) <= inStep
}
