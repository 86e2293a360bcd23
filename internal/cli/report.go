package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pgogate/pgogate/gate"
	"github.com/pgogate/pgogate/internal/analysis"
	"github.com/pgogate/pgogate/internal/atomicfile"
	"github.com/pgogate/pgogate/internal/render"
)

// A reporter holds the flags that say how results are written.
type reporter struct {
	*app
	format  string
	outputs []string // each FORMAT=FILE
}

func (a *app) reporter(c *cobra.Command) *reporter {
	r := &reporter{app: a}
	c.Flags().StringVar(&r.format, "format", "text", "the `FORMAT` of standard output: "+strings.Join(render.Names(), ", "))
	c.Flags().StringArrayVar(&r.outputs, "output", nil, "also write `FORMAT=FILE`; may be repeated")
	completeWith(c, "format", render.Names()...)
	return r
}

// An output is a file to write results to.
type output struct {
	format render.Format
	path   string
}

func (r *reporter) parseOutputs() ([]output, error) {
	var outputs []output
	for _, flag := range r.outputs {
		name, path, _ := strings.Cut(flag, "=")
		if path == "" {
			return nil, fmt.Errorf("found --output %s, want FORMAT=FILE, as in json=report.json", flag)
		}
		format, err := render.Lookup(name)
		if err != nil {
			return nil, err
		}
		outputs = append(outputs, output{format, path})
	}
	return outputs, nil
}

// publish writes the outputs. None may replace an input.
func (r *reporter) publish(outputs []output, results []*gate.Result) error {
	var paths, inputs []string
	for _, o := range outputs {
		paths = append(paths, o.path)
	}
	for _, result := range results {
		inputs = append(append(inputs, result.Golden), analysis.Inputs(result.Inputs).Files()...)
	}
	if err := atomicfile.Distinct(paths, inputs); err != nil {
		return err
	}
	for _, o := range outputs {
		// A failure to publish never changes the verdict.
		if err := atomicfile.Write(o.path, func(w io.Writer) error { return o.format(w, results) }); err != nil {
			r.say("warning", err.Error())
		}
	}
	return nil
}

// report writes the results of run, which is called only if the flags are sound, and
// returns the exit status that they call for.
func (r *reporter) report(run func() []*gate.Result) error {
	format, err := render.Lookup(r.format)
	if err != nil {
		return err
	}
	outputs, err := r.parseOutputs()
	if err != nil {
		return err
	}
	results := run()
	if err := format(r.stdout, results); err != nil {
		return err
	}
	for _, result := range results {
		r.remark(result, len(results) > 1)
	}
	if err := r.publish(outputs, results); err != nil {
		return err
	}
	switch render.Verdict(results) {
	case gate.Error:
		return exit(exitError)
	case gate.Regression:
		return exit(exitRegression)
	default:
		return nil
	}
}

// remark writes a result's error, warnings and notes to standard error.
func (a *app) remark(r *gate.Result, oneOfMany bool) {
	say := func(kind, message string) {
		if oneOfMany && !strings.HasPrefix(message, r.Golden) {
			message = r.Golden + ": " + message
		}
		a.say(kind, message)
	}
	if r.Err != nil {
		say("", r.Err.Error())
	}
	warnings, notes := render.Notes(r)
	for _, warning := range warnings {
		say("warning", warning)
	}
	for _, note := range notes {
		say("note", note)
	}
}
