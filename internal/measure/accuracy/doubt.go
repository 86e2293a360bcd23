package accuracy

import (
	"fmt"

	"github.com/pgogate/pgogate/internal/metric"
	"github.com/pgogate/pgogate/internal/text"
)

// doubt returns a reason why the ratios, however good, would not vouch for the build.
func (c comparison) doubt() *metric.Cause {
	var stillRunning float64 // the share that the functions which ran had in the golden
	for _, fn := range c.Funcs {
		stillRunning += c.rows[fn.Key].Share
	}
	telling := len(c.rows) > 1 // a lone function may just have been renamed
	_, compared := c.before.Values[metric.WorstFunctionRise]
	switch executed, scored := float64(c.Executed), metric.Ratio(c.Scored, c.Executed); {
	case executed < c.executed/100 || executed < c.executed/2 && telling && stillRunning < 0.25:
		return &metric.Cause{
			ID: "short-run", Explains: wholeFamily,
			Summary:  fmt.Sprintf("The traced run ended early or did something else: %s ran, where the golden's had %.0f.", text.Plural(c.Executed, "jump"), c.executed),
			NextStep: "Check the traced program's arguments and exit status, and that the trace is whole.",
		}
	case c.Missing == nil && scored < c.before.Values[metric.ScoredShare]-0.25:
		return &metric.Cause{
			ID: "no-probabilities", Explains: wholeFamily,
			Summary: fmt.Sprintf("Only %s of the executed jumps have a probability, where %s had. These have none: %s.",
				text.Percent(scored), text.Percent(c.before.Values[metric.ScoredShare]), names(c.unscoredFuncs())),
			NextStep: "Check that their source files are still compiled with the profile and the address map.",
		}
	case compared && telling && stillRunning == 0:
		return &metric.Cause{
			ID: "other-functions", Explains: wholeFamily,
			Summary:  "None of the golden's hot functions ran, so no function can be compared.",
			NextStep: "Check that this is the right binary. If it is stripped, pass --debug-file.",
		}
	}
	return nil
}

func (c comparison) unscoredFuncs() []*Func {
	var funcs []*Func
	for _, fn := range c.Funcs {
		if fn.Scored == 0 && c.share(fn) >= hotShare {
			funcs = append(funcs, fn)
		}
	}
	return hottestFirst(funcs)
}
