package compare

import (
	"fmt"
	"slices"

	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/symbol"
)

// A function's size tells of the flags that it was compiled with. An edit changes the size
// of a few functions, and another -O level that of most.
const (
	// leastSize is the size in bytes below which a function may be the same at every -O
	// level, so that keeping its size shows nothing.
	leastSize = 64
	// leastResized is the number of functions below which new sizes may all come from edits
	// that left the control flow alone.
	leastResized = 3
)

// resized returns the hot functions whose code has another size though nothing in them was
// edited, and how many there are to compare.
func (c *comparison) resized() (funcs []*countedFunc, compared int) {
	for _, f := range c.edits.unchanged {
		switch {
		case f.was.Size == 0 || f.now.Missing > 0 || f.now.Unapplied > 0 || c.edits.touched[f.was.Key]:
		case f.now.Size != f.was.Size:
			funcs = append(funcs, f)
			compared++
		case f.was.Size >= leastSize:
			compared++
		}
	}
	return funcs, compared
}

func (c *comparison) resizedShare() float64 {
	funcs, compared := c.resized()
	if len(funcs) < leastResized {
		return 0
	}
	return float64(len(funcs)) / float64(compared)
}

// manyResized reports whether half of the unedited functions have another size. In a small
// program that is too few to fail by, but leaves too few to vouch for the flags.
func (c *comparison) manyResized() bool {
	funcs, compared := c.resized()
	return len(funcs) > 0 && 2*len(funcs) >= compared
}

// resizeExcuses covers an edit that leaves the control flow's hash alone, such as a new case
// in a table. It can change which jumps are taken. So the taken share is excused if only a
// few functions changed, and they are predicted and laid out as well as before.
func (c *comparison) resizeExcuses() map[string]string {
	funcs, _ := c.resized()
	if len(funcs) == 0 || !c.held(metric.ProbDiffError) || !c.held(metric.MatchPercent) || !c.held(metric.MisplacedShare) {
		return nil
	}
	others := c.traced.where(func(f tracedFunc) bool {
		return f.listed() && !slices.ContainsFunc(funcs, func(resized *countedFunc) bool { return resized.was.Key == f.was.Key })
	})
	if total, _ := c.base.rule(metric.TakenShare); !total.allows(others.sum(takenRatio.rise)) {
		return nil
	}
	names := symbol.List(funcs, func(f *countedFunc) string { return f.was.Key })
	return map[string]string{
		metric.TakenShare: fmt.Sprintf("only through code that changed (%s), which is predicted and laid out as well as before", names),
	}
}

func (c *comparison) blameResized() []metric.Culprit {
	funcs, _ := c.resized()
	return metric.Worst(len(funcs), func(i int) float64 { return funcs[i].was.Share }, func(i int) metric.Culprit {
		return metric.Culprit{Symbol: funcs[i].now.Symbol, Detail: fmt.Sprintf("%.0f → %.0f bytes", funcs[i].was.Size, funcs[i].now.Size)}
	})
}

// optLevelChanged reports whether the binary shows another -O level than the golden's: by
// its recorded flags, or because it no longer aligns its hot functions.
func (c *comparison) optLevelChanged() bool {
	was, is := c.base.Facts.OptLevel, c.now.Facts.OptLevel
	if was == metric.ForSpeed || is == metric.ForSpeed || was == metric.ForSize || is == metric.ForSize {
		return was == metric.ForSpeed && (is == metric.ForSize || is == "-Os" || is == "-Oz")
	}
	return changed(was, is)
}

func (c *comparison) optLevelCause() *Cause {
	cause := &Cause{
		ID: "opt-level-changed", fault: true,
		explains: []string{metric.OptLevelChanged, metric.ResizedShare, string(metric.Accuracy), string(metric.Layout)},
		NextStep: "Look for a change in the -O level or in other flags that shape the code. Of several -O flags, the last one counts.",
	}
	resized, compared := c.resized()
	switch was, is := c.base.Facts.OptLevel, c.now.Facts.OptLevel; {
	case c.optLevelChanged() && was == metric.ForSpeed:
		cause.Summary = "The optimisation level changed: the hot functions are no longer aligned, which is how -Os and -Oz leave them."
	case c.optLevelChanged():
		cause.Summary = fmt.Sprintf("The optimisation level changed: the golden's build recorded %s, and this one %s.", was, is)
	case c.worse(metric.ResizedShare) || c.manyResized() && len(resized) > 1:
		cause.Summary = fmt.Sprintf("The optimisation level (-O) or a flag like it changed: %d of the %d hot functions that were not edited have code of another size.",
			len(resized), compared)
	default:
		return nil
	}
	return cause
}
